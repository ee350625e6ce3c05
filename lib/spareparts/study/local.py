"""Running jobs in processes on this machine, which share its cores."""

import os
from collections.abc import Sequence

from spareparts import machine
from spareparts.records.timing import Timing
from spareparts.study.job import Job
from spareparts.study.options import Options
from spareparts.study.runner import Runner, can_fork

JOB_BYTES = 6 << 30
"""The memory set aside for each job when their number is not given."""


def default_jobs(device: str) -> int:
    """One-thread jobs side by side get more done than one job on all the cores."""
    if device.startswith("cuda") or (device == "auto" and machine.has_gpu()):
        return 1
    return max(1, min(machine.cores(), round(machine.memory() / JOB_BYTES)))


class LocalExecutor:
    """Gives each job to a runner. No runner outlives this process."""

    poll_seconds = 0.1

    def __init__(self, options: Options) -> None:
        self.slots = options.jobs or default_jobs(options.device)
        self._running: list[tuple[Job, Runner]] = []
        self._free: list[Runner] = []

    def start(self, ready: Sequence[Job]) -> list[Job]:
        """Start as many of these jobs as there is room for, and return them."""
        sharing = min(self.slots, len(self._running) + len(ready))
        started = list(ready[: self.slots - len(self._running)])
        for job in started:
            self._launch(job.but(threads=_threads(job, sharing)))
        return started

    def ended(self) -> list[Job]:
        """The jobs that have ended, well or badly, since the last call."""
        ended = [(job, runner) for job, runner in self._running if not runner.busy()]
        for job, runner in ended:
            self._running.remove((job, runner))
            if runner.can_go_on():
                self._free.append(runner)
            else:
                runner.stop()
        return [job for job, _ in ended]

    def close(self) -> None:
        for runner in [*self._free, *(runner for _, runner in self._running)]:
            runner.stop()
        self._free, self._running = [], []

    def _launch(self, job: Job) -> None:
        runner = self._free.pop() if self._free and can_fork(job) else Runner(job)
        self._running.append((job, runner))
        runner.give(job)


def _threads(job: Job, sharing: int) -> int:
    if isinstance(job.spec, Timing):
        return job.spec.threads
    fixed = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(fixed) if fixed.isdigit() else machine.cores() // sharing)
