"""Against the one-node Slurm that `.ci/slurm` starts."""

import re
import subprocess
import sys
import time

import pytest

import spareparts as sp
from spareparts import machine
from spareparts.chapters.speed.specs import TimeCommand
from spareparts.data.corpus import open_corpus
from spareparts.errors import UserError
from spareparts.experiments.pretrained import Pretrained
from spareparts.experiments.scoring import Likelihood
from spareparts.experiments.shrinking.configuration import Cut, Round
from spareparts.experiments.shrinking.specs import Teach
from spareparts.models.export.engine import CTranslate2
from spareparts.models.export.exporting import export
from spareparts.records.folders import trained_folder
from spareparts.records.sample import Sample
from spareparts.records.spec import KINDS
from spareparts.report.origin import Origin
from spareparts.study.options import Options
from spareparts.study.store import Store

COMPUTE = """
import json, sys
from spareparts.records.record import parse_spec
from spareparts.study.options import Options
from spareparts.study.store import Store
Store(Options(executor="slurm")).compute([parse_spec(json.loads(sys.argv[1]))])
"""

TWO_RANKS = """
import os, subprocess, time
import spareparts as sp

def progress(done, total):
    from spareparts.models.fairseq import loop
    loop.SAVE_SECONDS = 0
    print("made update", done, flush=True)
    if done == 3:  # the warning that Slurm gives before the time limit
        subprocess.run(["scancel", "--signal=USR2", os.environ["SLURM_JOB_ID"]])
        time.sleep(120)

@sp.experiment
def two_ranks(context, training: str):
    from spareparts.data.corpus import open_corpus
    from spareparts.models.fairseq.binarise import binarise
    from spareparts.models.fairseq.training import Training
    spec = sp.Train.model_validate_json(training)
    data = binarise(open_corpus(spec.corpus), spec.subwords)
    history = Training(spec, data, context.folder, progress=progress, ranks=2).run()
    return {"ranks": history.ranks, "updates": history.updates}
"""


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def wait_for(condition):
    for _ in range(1200):
        if found := condition():
            return found
        time.sleep(0.1)
    pytest.fail("it never happened")


@pytest.mark.slurm
def test_an_array_runs_with_our_options_and_survives_one_failure(tiny, home):
    diverging = tiny.but(recipe=tiny.recipe.but(learning_rate=1e4))
    measure = Likelihood(model=tiny, corpus="toy", split="valid")
    options = Options(executor="slurm", sbatch=("comment=two words", "--cpus-per-task=2", "time=9"))
    with pytest.raises(UserError, match=r"(?s)diverged.*Its log: .*\.log"):
        Store(options).compute([measure, diverging])
    assert Store().find(measure).provenance.threads == 2
    first = min(script.name.split("_")[0] for script in home.glob("logs/slurm/*_submission.sh"))
    shown = slurm("scontrol", "show", "job", first)
    assert shown.count("ArrayTaskId=") == shown.count("Comment=two words") == 2
    assert "TimeLimit=00:09:00" in shown


@pytest.mark.slurm
def test_a_job_outlives_its_run_is_preempted_and_is_found_again(tiny, home):
    spec = tiny.but(recipe=tiny.recipe.but(updates=300))
    run = subprocess.Popen([sys.executable, "-c", COMPUTE, spec.model_dump_json()])
    (log,) = wait_for(lambda: list(home.glob("logs/train/*.log")))
    wait_for(lambda: spec.title() in log.read_text())
    run.kill()
    run.wait()
    assert list(home.glob("corpora/toy/train.*")), "the data was fetched before the job began"
    (ticket,) = home.glob("jobs/*/slurm.id")
    job = ticket.read_text()
    slurm(
        "sbatch", "--partition=urgent", "--exclusive", "--wait", "--output=/dev/null", "--wrap=true"
    )
    assert "Restarts=1" in slurm("scontrol", "show", "job", job)

    Store(Options(executor="slurm")).compute([spec])
    assert len(Store().find(spec).arrays["loss"]) == 300
    assert log.read_text().count(spec.title()) == 2
    assert len(list(home.glob("logs/slurm/*_submission.sh"))) == 1, "it was not submitted again"


@pytest.mark.slurm
def test_an_option_that_slurm_refuses_is_one_message(tiny):
    with pytest.raises(UserError, match=r"(?s)Slurm refused the jobs.*partition"):
        Store(Options(executor="slurm", sbatch=("partition=nowhere",))).compute([tiny])


def test_without_slurm_the_error_says_so(tiny, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UserError, match="needs sbatch"):
        Store(Options(executor="slurm")).compute([tiny])


@pytest.mark.slurm
def test_a_timing_is_taken_on_a_node_and_names_its_processor(home):
    timing, options = TimeCommand(command="help", repeats=1), Options(executor="slurm", retime=True)
    Store(options).compute([timing])
    record = Store(options).find(timing)
    assert f"timed on {machine.processor()}" in Origin((record,), True, False).small_print()
    assert "--exclusive" in next(home.glob("logs/slurm/*_submission.sh")).read_text()
    assert Store(options.but(sbatch=("partition=urgent",))).find(timing) is None


@pytest.mark.slurm
def test_a_readers_job_on_two_ranks_is_capped_requeued_and_goes_on(tiny, home, tmp_path):
    (tmp_path / "ranked.py").write_text(TWO_RANKS)
    sp.include(tmp_path / "ranked.py")
    recipe = tiny.recipe.but(optimiser="muon", updates=6)
    spec = KINDS.entry("two_ranks").value(training=tiny.but(recipe=recipe).model_dump_json())
    options = Options(executor="slurm", sbatch=("partition=short", "time=2-0", "cpus-per-task=2"))
    Store(options).compute([spec])
    assert Store().find(spec).values == {"ranks": 2, "updates": 6}
    (script,) = home.glob("logs/slurm/*_submission.sh")
    shown = slurm("scontrol", "show", "job", script.name.split("_")[0])
    assert "TimeLimit=00:10:00" in shown
    assert "Restarts=1" in shown
    (log,) = home.glob("logs/two_ranks/*.log")
    assert re.findall(r"^made update (\d)", log.read_text(), re.MULTILINE) == list("12345")


@pytest.mark.slurm
def test_a_student_is_distilled_on_a_node_and_exported_from_the_login_node(trained, home, tmp_path):
    teacher = Pretrained(family="fairseq", name=trained.folder)
    text = Sample(corpus="toy", split="train", size=200)
    lessons = Teach(model=teacher, text=text, corpus="toy", seed=1)
    student = lessons.student([Round(cut=Cut(layers=50, heads=50), updates=5)])
    Store(Options(executor="slurm")).compute([student])
    assert len(list(home.glob("logs/slurm/*_submission.sh"))) == 2
    made = Store().find(student).values
    assert made["size"]["layers"] == 1

    folder, out = trained_folder(made["weights"]), tmp_path / "fast"
    export(sp.open_translator(folder), "ctranslate2", out)
    lines = list(open_corpus("toy").texts("test"))[:5]
    ours = sp.open_translator(folder, device="cpu")
    assert CTranslate2(ours, folder=out).translate(lines, 1) == ours.translate(lines, 1)
