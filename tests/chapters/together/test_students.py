"""Students from the first lesson to the report, on toy models. Jobs run in this process."""

import re
import shutil
from pathlib import Path

import nbformat
import pandas as pd
import pytest
import torch

from spareparts.chapters.together import students
from spareparts.data.corpus import open_corpus
from spareparts.evaluation.outcomes import from_arrays
from spareparts.experiments.context import Context
from spareparts.experiments.shrinking.shrinker import in_int8
from spareparts.experiments.shrinking.specs import TIMED_BATCH
from spareparts.experiments.stopwatch import in_batches
from spareparts.files import project_root
from spareparts.models.folder import open_translator
from spareparts.models.huggingface.t5 import T5
from spareparts.models.subject import TranslatorSubject
from spareparts.records.folders import WEIGHTS, trained_folder
from spareparts.records.record import Record
from spareparts.report import display
from spareparts.study import store
from spareparts.study.catalogue import Baseline, catalogue
from spareparts.study.chapter import Chapter
from spareparts.study.needs import satisfy
from spareparts.study.parameters import validate
from spareparts.study.shrinking import ShrinkRecipe, deliver
from spareparts.study.shrinking_parameters import ShrinkParameters

QUICK = {
    "beam": 2,
    "sentences": 30,
    "search_sentences": 30,
    "calibration_sentences": 20,
    "timed_sentences": 10,
    "repeats": 2,
    "distil_updates": 2,
    "levels": "{heads: [10], vocabulary: [6], bits: [8]}",
    "students": "{speed: [{heads: 50, layers: 50}], size: [{heads: 50, units: 50}]}",
}


@pytest.fixture(autouse=True)
def in_process(monkeypatch, origin, trained, tmp_path):
    """The store computes here. Every training gives the toy model that the tests share."""

    def compute(self, specs):
        while jobs := self._ready_jobs(self.plan(specs).missing):
            job = jobs[0]
            job.folder.mkdir(parents=True)
            models = dict(zip(job.spec.trainings(), job.models, strict=True))
            if job.spec.kind == "train":
                found = trained.measured
                shutil.copytree(
                    trained.folder, trained_folder(found.values["weights"]), dirs_exist_ok=True
                )
            else:
                found = job.spec.run(
                    Context(job.folder, torch.device("cpu"), models, lambda *_: None)
                )
            data = {str(split): "0" * 64 for split in job.spec.splits()}
            made = origin.records[1].provenance.but(seconds=1, data=data)
            Record(job.key, job.spec, job.inputs, found.values, found.arrays, made).save(
                job.records
            )

    monkeypatch.setattr(store.Store, "compute", compute)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def notebook(monkeypatch, tmp_path):
    """Runs the chapter as JupyterLab does, for some exhibits and claims. Returns what they show."""
    ask, shown = Chapter._ask, {}

    def exhibit(exhibit, files):
        for ending, content in files.items():
            (tmp_path / f"{exhibit.id}.{ending}").write_bytes(content)
            shown[exhibit.id] = tmp_path / f"{exhibit.id}.csv"

    monkeypatch.setattr(display, "exhibit", exhibit)
    monkeypatch.setattr(display, "judgement", lambda claim: shown.update({claim.id: claim}))
    monkeypatch.setattr(display, "publish_display_data", lambda *_: None)

    def run(ids, **values):
        def only(self, kind, id, needs):
            return ask(self, kind, id, needs) if re.fullmatch(ids, id) else None

        monkeypatch.setattr(Chapter, "_ask", only)
        cells = nbformat.read(project_root() / "notebooks/together.ipynb", 4).cells
        first, *others = (cell.source for cell in cells if cell.cell_type == "code")
        exec(first, names := {})
        names |= QUICK | values
        for source in others:
            exec(source, names)
        return shown

    return run


def test_for_speed_the_model_that_is_written_is_the_one_that_was_tested(
    trained, notebook, capsys, home, monkeypatch
):
    Path("text").mkdir()
    lines = [*open_corpus("toy").texts("test"), *list(open_corpus("toy").texts("train"))[:20]]
    Path("text/train.txt").write_text("\n".join(lines))
    monkeypatch.setattr(ShrinkRecipe, "choose", lambda self, found: [*self.candidates(found)][1])
    values = {"objective": "speed", "max_bleu_drop": 99, "output": "fast", "source_text": "text"}
    shown = notebook("together-(c[ah].*|costs)", model=str(trained.folder), corpus="toy", **values)
    said, costs = capsys.readouterr().out, pd.read_csv(shown["together-costs"])
    assert list(costs["runtime"]) == ["CTranslate2 int8", *["spareparts"] * 2, "CTranslate2 int8"]
    assert costs["memory (MB)"][1] > costs["memory (MB)"][2] > 1.8 * costs["disk (MB)"][2]
    assert "−50% layers −50% heads, 2 updates, CTranslate2 int8, shortlist" in said
    assert said.endswith("export ./fast --to ctranslate2 --quantization int8 --out ./fast-int8\n")

    (lessons,), (kept,) = (home.glob(f"results/{kind}/*.json") for kind in ("teach", "keep_shrunk"))
    kept, model = Record.load(kept), TranslatorSubject(open_translator("fast"))
    assert Record.load(lessons).values["items"] <= 20
    assert Record.load(lessons).values["shortlist"] == len(model.conventions.shortlist)
    task, engine = model.task(kept.spec.of.sample), in_int8(model, torch.device("cpu"))
    found = [
        line for part in in_batches(task.sources, TIMED_BATCH) for line in engine.translate(part, 2)
    ]
    assert (task.scorer.bleu(found) == from_arrays(kept.arrays).score[1]).all()
    assert (engine.bytes, len(model.network.decoder.layers)) == (
        kept.values["points"][0]["bytes"],
        1,
    )


def test_a_t5_is_searched_for_size_and_its_student_reloads_at_its_size():
    T5.tiny(open_corpus("toy").texts("train"), (2, 2, 16)).save(Path("t5"))
    p = validate(
        ShrinkParameters, QUICK | {"model": "t5", "corpus": "toy", "reading.prefix": "to yy: "}
    )
    recipe, found = ShrinkRecipe(p.own((), 0), p), store.Store()
    records = satisfy([recipe.stages()], found.find, found.compute)
    *path, student = recipe.candidates(records)
    assert any(form.heads and form.vocabulary and form.coded for form in path)
    found.compute(keep := recipe.kept(student, *recipe.lessons(records)))
    kept = found.find(keep)
    folder = deliver(kept, "small")
    assert (folder / WEIGHTS).stat().st_size == kept.values["points"][0]["bytes"]
    again = open_translator(folder).model
    loss = again.task(keep.of.sample).measure(again, "loss")
    assert loss == pytest.approx(from_arrays(kept.arrays).loss[1], rel=1e-4)


def test_the_book_judges_its_targets_on_students(trained, notebook, monkeypatch):
    fields = {
        name: getattr(trained.spec, name) for name in ("corpus", "subwords", "model", "recipe")
    }
    monkeypatch.setitem(catalogue(), "toy", Baseline(title="Toy", **fields))
    updates = {"speed_updates": [2], "size_updates": [2]}
    subject = students.Subject(
        title="Its teacher", model="toy", corpus="toy", taught=40, judged=True, **updates
    )
    monkeypatch.setitem(students.subjects(), "toy", subject)
    levels = "{heads: [], vocabulary: [], bits: [8]}"
    shown = notebook(
        "X.|together-(students|speed-|target).*",
        subjects="toy",
        distilled="toy",
        levels=levels,
        packings="[{vocabulary: 6, coded: true, bits: 4}]",
    )
    assert [len(shown[id].amendments) for id in ("X3", "X4")] == [2, 1]
    assert all(shown[id].ours is not None and len(shown[id].checks) == 3 for id in ("X3", "X4"))
    speed, size = (pd.read_csv(shown[f"together-students-{x}"]) for x in ("speed", "size"))
    common = {"plain int8", "students", "from scratch"}
    assert set(speed["kind"]) == {*common, "shortlist", "students + shortlist"}
    assert set(size["kind"]) == {*common, "bits only", "combined"}
    coded = size[size["name"].str.endswith("6× coded vocabulary, 4 bits")]
    assert list(coded["kind"]) == ["combined", "students", "from scratch", "from scratch"]
    assert ["updates" in form for form in pd.read_csv(shown["together-target"])["form"]] == [0, 1]
    picked = pd.read_csv(shown["together-speed-target"])["form"]
    assert [form.endswith("shortlist") for form in picked] == [False, True]
    assert len(pd.read_csv(shown["together-students"])) == 5
