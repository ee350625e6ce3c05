"""Keeping an executor fed until every job that can be done is done."""

import os
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import Protocol

from spareparts.errors import MAKE_ROOM, UserError
from spareparts.records.spec import Fitting
from spareparts.records.timing import Timing
from spareparts.study.executors.job import Job
from spareparts.study.executors.local import LocalExecutor
from spareparts.study.executors.progress import Display
from spareparts.study.options import Options

Failures = list[tuple[str, Job]]
"""Each job that failed, after its reason."""
LISTED = 5
FULL_BYTES = 1 << 20
"""A disk with less room than this is full."""


class Executor(Protocol):
    """Somewhere for jobs to run. A job's outcome is in its files."""

    poll_seconds: float

    def start(self, ready: Sequence[Job]) -> list[Job]:
        """Start some or all of these jobs, and return those."""

    def ended(self) -> list[Job]:
        """The jobs that have ended since the last call."""

    def close(self) -> None: ...


def run_jobs(ready_jobs: Callable[[], list[Job]], options: Options, display: Display) -> None:
    """Run what `ready_jobs` offers, asking again whenever a job ends, since others may wait for it.

    A failure stops no other job. Timings come last, one at a time.
    """
    tried: set[str] = set()

    def untried(timings: bool) -> list[Job]:
        jobs = (job for job in ready_jobs() if isinstance(job.spec, Timing) == timings)
        return sorted((job for job in jobs if job.key not in tried), key=_urgency)

    failed = _drain(_executor(options), lambda: untried(False), tried, display)
    failed += _drain(_executor(options.but(jobs=1)), lambda: untried(True), tried, display)
    if failed:
        raise UserError(_report(failed, display))


def _executor(options: Options) -> Executor:
    if options.executor == "local":
        return LocalExecutor(options)
    from spareparts.study.executors.slurm import SlurmExecutor

    return SlurmExecutor(options)


def _urgency(job: Job) -> tuple[bool, float]:
    """Measure a model while its weights are sure to be there; otherwise the longest job first."""
    return isinstance(job.spec, Fitting), -job.seconds


def _drain(
    executor: Executor, untried: Callable[[], list[Job]], tried: set[str], display: Display
) -> Failures:
    failed, running, waiting = [], 0, untried()
    with closing(executor):
        while waiting or running:
            for job in waiting:
                job.folder.mkdir(parents=True, exist_ok=True)
                job.error_file.unlink(missing_ok=True)
            for job in executor.start(waiting):
                tried.add(job.key)
                display.started(job)
                running += 1
            while not (ended := executor.ended()) and running:
                time.sleep(executor.poll_seconds)
                display.refresh()
            for job in ended:
                running -= 1
                display.ended(job, job.is_done())
                if not job.is_done():
                    failed.append((_reason(job), job))
            waiting = untried()
    return failed


def _reason(job: Job) -> str:
    with suppress(FileNotFoundError):
        if reason := job.error_file.read_bytes():
            return os.fsdecode(reason)
    if shutil.disk_usage(job.folder.parent).free < FULL_BYTES:  # it could not even say so
        return f"No space is left for {job.folder.parent}. {MAKE_ROOM}"
    return "It ended without a word: it may have run out of memory or time."


def _report(failed: Failures, display: Display) -> str:
    """One message, which gives each reason once."""
    by_reason: dict[str, list[Job]] = {}
    for reason, job in failed:
        by_reason.setdefault(reason, []).append(job)
    lines = []
    for reason, (job, *others) in by_reason.items():
        more = f" (and {len(others):,} more)" if others else ""
        lines.append(f"Could not {display.name(job)}{more}. {reason}\n  Its log: {job.log}")
    if len(lines) > LISTED:
        lines[LISTED:] = ["Others failed too: their logs say why."]
    return "\n".join([*lines, "All that finished has been kept."])
