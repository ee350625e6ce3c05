"""What a job asks Slurm for: the user's options, fitted to the job and to the partition."""

import math
import os
import re
from collections.abc import Mapping, Sequence

from spareparts.errors import UserError
from spareparts.machine import output_of
from spareparts.records.timing import Timing
from spareparts.records.training import Train
from spareparts.study.executors.job import Job
from spareparts.study.options import Options

LONGEST_MINUTES = 24 * 60
GPUS = ("gpus", "gpus-per-node", "gpus-per-task", "gres")
"""The options that ask for GPUs."""
_COUNT = re.compile(r"(^|^[\w.-]+:)(\d+)$")
_GRES_COUNT = re.compile(r"(\bgpu(?::[\w.-]+)?:)(\d+)(?=,|$)")


def resources(job: Job, options: Options) -> dict[str, str | bool]:
    """A job's options for sbatch, all but its time.

    Only a translator's training uses several GPUs, so any other job asks for one. A timing has a
    node to itself, and as many cores as threads.
    """
    asked = {name: value for name, value in options.for_sbatch().items() if name != "time"}
    if options.device.startswith("cuda") and not any(name in asked for name in GPUS):
        asked["gpus-per-node"] = "1"
    cores = 1
    for name in filter(asked.__contains__, GPUS):
        count = _GRES_COUNT if name == "gres" else _COUNT
        if (found := count.search(str(asked[name]))) and int(found[2]) > 1:
            if isinstance(job.spec, Train) or ":" in options.device:
                cores = int(found[2])
            else:
                asked[name] = count.sub(r"\g<1>1", str(asked[name]))
    if isinstance(job.spec, Timing):
        asked.pop("cpus-per-gpu", None)
        asked |= {"exclusive": True, "cpus-per-task": str(job.spec.threads)}
    elif "cpus-per-gpu" not in asked:  # sbatch refuses the two together
        asked.setdefault("cpus-per-task", str(cores))
    return {"ntasks": "1", **asked}


def minutes_for(jobs: Sequence[Job], options: Options) -> int:
    """The time limit of an array. Beyond its partition's, a job would wait for ever."""
    given = options.for_sbatch()
    if "time" not in given:
        wanted = min(15 + 3 * max(job.seconds for job in jobs) / 60, LONGEST_MINUTES)
    else:
        wanted = parse_minutes(str(given["time"]))
    minutes = min(wanted, _partition_minutes(given))
    return 0 if math.isinf(minutes) else math.ceil(minutes)


def parse_minutes(time: str) -> float:
    """A time in any of Slurm's forms. Zero, like `infinite`, is no limit."""
    if time.lower() in ("infinite", "unlimited", "-1"):
        return math.inf
    if not (found := re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", time)):
        raise UserError(f"--sbatch time={time} is no time: write 90, 12:00:00 or 2-00:00:00.")
    numbers = [int(number) for number in found[2].split(":")]
    units = (60, 1, 1 / 60) if found[1] or len(numbers) == 3 else (1, 1 / 60)
    within_a_day = sum(number * unit for number, unit in zip(numbers, units, strict=False))
    return 24 * 60 * int(found[1] or 0) + within_a_day or math.inf


def _partition_minutes(given: Mapping[str, str | bool]) -> float:
    """The shortest limit of the partitions that the job may go to. sinfo stars the default one."""
    named = str(os.environ.get("SBATCH_PARTITION") or given.get("partition", ""))
    listed = output_of("sinfo", "--noheader", "--all", "--format=%P %l") or ""
    limits = (
        parse_minutes(limit)
        for name, limit in map(str.split, listed.splitlines())
        if (name.rstrip("*") in named.split(",") if named else name.endswith("*"))
    )
    return min(limits, default=math.inf)
