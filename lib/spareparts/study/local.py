"""Running jobs in processes on this machine, which share its cores."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress

from spareparts import machine
from spareparts.records.timing import Timing
from spareparts.study.job import Job
from spareparts.study.options import Options

JOB_BYTES = 6 << 30
"""The memory set aside for each job when their number is not given."""


def default_jobs(device: str) -> int:
    """One-thread jobs side by side get more done than one job on all the cores."""
    if device.startswith("cuda") or (device == "auto" and machine.has_gpu()):
        return 1
    return max(1, min(machine.cores(), round(machine.memory() / JOB_BYTES)))


class LocalExecutor:
    """Starts a worker for each job. No worker outlives this process."""

    poll_seconds = 0.1

    def __init__(self, options: Options) -> None:
        self.slots = options.jobs or default_jobs(options.device)
        self._running: list[tuple[Job, subprocess.Popen[bytes]]] = []

    def start(self, ready: Sequence[Job]) -> list[Job]:
        """Start as many of these jobs as there is room for, and return them."""
        sharing = min(self.slots, len(self._running) + len(ready))
        started = list(ready[: self.slots - len(self._running)])
        for job in started:
            self._launch(job.but(threads=_threads(job, sharing)))
        return started

    def ended(self) -> list[Job]:
        """The jobs that have ended, well or badly, since the last call."""
        ended = [pair for pair in self._running if pair[1].poll() is not None]
        for pair in ended:
            self._running.remove(pair)
            _stop(pair[1])
        return [job for job, _ in ended]

    def close(self) -> None:
        while self._running:
            _stop(self._running.pop()[1])

    def _launch(self, job: Job) -> None:
        threads = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(job.threads))
        with job.open_log() as log:
            worker = subprocess.Popen(
                machine.python_command("spareparts.study.worker:main"),
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                bufsize=0,
                env={**os.environ, **threads},
                start_new_session=True,  # so that it and all its children can be ended together
            )
        self._running.append((job, worker))
        assert worker.stdin is not None
        worker.stdin.write(job.model_dump_json().encode() + b"\n")


def _threads(job: Job, sharing: int) -> int:
    if isinstance(job.spec, Timing):
        return job.spec.threads
    fixed = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(fixed) if fixed.isdigit() else machine.cores() // sharing)


def _stop(worker: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(worker.pid, signal.SIGKILL)
    worker.communicate()
