"""What is asked of Slurm. Its commands here are stand-ins."""

import math

import pytest

from spareparts import machine
from spareparts.chapters.speed.specs import TimeCommand
from spareparts.errors import UserError
from spareparts.experiments.scoring import Likelihood
from spareparts.records.keys import Inputs
from spareparts.study.executors.job import Job
from spareparts.study.executors.sbatch import minutes_for, parse_minutes, resources
from spareparts.study.options import Options
from spareparts.study.store import Store

TIMING = TimeCommand(command="help", repeats=1, threads=2)


def job(spec, seconds=0):
    places = dict.fromkeys(("records", "folder", "log"), "unused")
    return Job(
        spec=spec, inputs=Inputs(splits={}), models=(), device="cuda", seconds=seconds, **places
    )


def on_gpus(*sbatch):
    return Options(executor="slurm", device="cuda", sbatch=sbatch)


@pytest.fixture
def commands(tmp_path, monkeypatch):
    """Puts shell scripts on an otherwise empty path."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("SBATCH_PARTITION", raising=False)

    def write(**scripts):
        for name, script in scripts.items():
            (tmp_path / name).write_text(f"#!/bin/sh\ncd '{tmp_path}'\n{script}\n")
            (tmp_path / name).chmod(0o755)

    return write


@pytest.mark.parametrize(
    ("time", "minutes"),
    {
        "90": 90,
        "2:30": 2.5,
        "12:00:00": 720,
        "1-2": 1560,
        "1-02:05": 1565,
        "2-00:01:30": 2881.5,
        "0": math.inf,
        "infinite": math.inf,
    }.items(),
)
def test_every_form_of_time_is_read(time, minutes):
    assert parse_minutes(time) == minutes


def test_what_is_no_time_is_refused():
    with pytest.raises(UserError, match="time=12h is no time"):
        parse_minutes("12h")


@pytest.mark.parametrize(
    ("sbatch", "minutes"),
    [
        ((), 240),
        (("time=2-0",), 240),
        (("time=30",), 30),
        (("partition=long",), 24 * 60),
        (("partition=long", "time=3-0"), 3 * 24 * 60),
        (("partition=long,debug", "time=0"), 20),
    ],
)
def test_no_job_asks_for_more_time_than_its_partition_has(tiny, commands, sbatch, minutes):
    commands(sinfo="echo 'gpu* 4:00:00'; echo 'long infinite'; echo 'debug 20:00'")
    assert minutes_for([job(tiny, 1e7), job(tiny)], on_gpus(*sbatch)) == minutes


@pytest.mark.parametrize(
    ("name", "eight", "one"),
    [
        ("gpus-per-node", "8", "1"),
        ("gpus", "a100:8", "a100:1"),
        ("gres", "gpu:8", "gpu:1"),
        ("gres", "gpu:2080:8,scratch:20", "gpu:2080:1,scratch:20"),
    ],
)
def test_a_training_has_a_core_for_each_gpu_and_other_jobs_one_gpu(tiny, name, eight, one):
    options, score = on_gpus(f"{name}={eight}"), Likelihood(model=tiny, corpus="toy", split="valid")
    assert resources(job(tiny), options) == {"ntasks": "1", name: eight, "cpus-per-task": "8"}
    assert resources(job(score), options) == {"ntasks": "1", name: one, "cpus-per-task": "1"}


def test_the_users_cores_stand_but_for_a_timing_which_has_its_node_to_itself(tiny):
    assert resources(job(tiny), on_gpus("cpus-per-task=16"))["cpus-per-task"] == "16"
    assert "cpus-per-task" not in resources(job(tiny), on_gpus("cpus-per-gpu=4"))
    assert resources(job(TIMING), on_gpus("cpus-per-task=16")) == {
        "ntasks": "1",
        "gpus-per-node": "1",
        "cpus-per-task": "2",
        "exclusive": True,
    }


def test_a_timing_goes_to_the_nodes_and_a_job_that_can_never_start_is_cancelled(
    commands, tmp_path, monkeypatch
):
    commands(
        sbatch='while read -r line; do echo "$line"; done < "$1" > script; echo Submitted job 7',
        squeue="[ -e cancelled ] || echo 7 QOSMaxWallDurationPerJobLimit",
        scancel='echo "$1" > cancelled',
        srun="",
    )
    monkeypatch.setattr("spareparts.study.executors.slurm.SlurmExecutor.poll_seconds", 0)
    monkeypatch.setattr(machine, "processor", lambda *_: pytest.fail("it asked the login node"))
    with pytest.raises(UserError, match=r"never start it \(QOSMaxWallDurationPerJobLimit\)"):
        Store(on_gpus()).compute([TIMING])
    assert "#SBATCH --gpus-per-node=1\n" in (tmp_path / "script").read_text()
    assert (tmp_path / "cancelled").read_text() == "7\n"
