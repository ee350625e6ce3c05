"""Running jobs in processes on this machine, which share its cores."""

import multiprocessing
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.process import BaseProcess
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

from spareparts import machine
from spareparts.records.timing import Timing
from spareparts.study.executors.job import Job, Sealed, open_log
from spareparts.study.executors.worker import work
from spareparts.study.options import Options
from spareparts.study.planning.plan import JOB_BYTES

PRELOADED = [__name__, "spareparts.experiments.context", "spareparts.experiments.train"]
"""Importing PyTorch and fairseq takes longer than a small job, so the fork server does it once.
It passes over what it cannot import, as the last of these where there is no fairseq."""


def default_jobs(device: str) -> int:
    """One-thread jobs side by side get more done than one job on all the cores."""
    if device.startswith("cuda") or (device == "auto" and machine.has_gpu()):
        return 1
    return max(1, min(machine.cores(), round(machine.memory() / JOB_BYTES)))


def can_fork(job: Job) -> bool:
    """Neither a pool of threads nor a GPU's driver survives a fork. A timing starts afresh."""
    plain = sys.platform == "linux" and job.threads == 1 and not isinstance(job.spec, Timing)
    return plain and job.device in ("cpu", "auto") and not machine.has_gpu()


class LocalExecutor:
    """Gives each job a process. None outlives this one."""

    poll_seconds = 0.1

    def __init__(self, options: Options) -> None:
        self.slots = options.jobs or default_jobs(options.device)
        self._running: list[tuple[Job, BaseProcess]] = []

    def start(self, ready: Sequence[Job]) -> list[Job]:
        """Start as many of these jobs as there is room for, and return them."""
        sharing = min(self.slots, len(self._running) + len(ready))
        started = list(ready[: self.slots - len(self._running)])
        for job in started:
            self._launch(job.but(threads=_threads(job, sharing)))
        return started

    def ended(self) -> list[Job]:
        """The jobs that have ended, well or badly, since the last call."""
        ended = [(job, process) for job, process in self._running if not process.is_alive()]
        for job, process in ended:
            self._running.remove((job, process))
            _stop(process)
        return [job for job, _ in ended]

    def close(self) -> None:
        while self._running:
            _stop(self._running.pop()[1])

    def _launch(self, job: Job) -> None:
        threads = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(job.threads))
        forking = multiprocessing.get_context("forkserver")
        forking.set_forkserver_preload(PRELOADED)
        context = forking if can_fork(job) else multiprocessing.get_context("spawn")
        arguments = job.sealed(), {**os.environ, **threads}, Path.cwd()
        process = context.Process(target=_serve, args=arguments)
        with _clean_start(threads, job.log):
            process.start()
            self._running.append((job, process))


@contextmanager
def _clean_start(variables: dict[str, str], log: Path) -> Iterator[None]:
    """Keep from a new interpreter what multiprocessing would pass on to it.

    It would run the user's script again, import a `random.py` of their current folder in place of
    Python's own, and write to their terminal.
    """
    sys.stdout.flush()
    with ExitStack() as undo:
        undo.enter_context(patch.dict(os.environ, variables))
        undo.callback(sys.modules.__setitem__, "__main__", sys.modules["__main__"])
        sys.modules["__main__"] = ModuleType("__main__")
        undo.callback(os.chdir, Path.cwd())
        os.chdir("/")
        output = undo.enter_context(open_log(log))
        for descriptor in (1, 2):
            undo.callback(os.close, saved := os.dup(descriptor))
            undo.callback(os.dup2, saved, descriptor)
            os.dup2(output.fileno(), descriptor)
        yield


def _serve(job: Sealed, environment: dict[str, str], folder: Path) -> None:
    """Do a job in a process group that ends when the executor does, however that ends."""
    os.setsid()
    executor = multiprocessing.parent_process()
    assert executor
    # A thread could not keep this watch: sentencepiece holds the interpreter's lock for minutes.
    subprocess.Popen("read line; kill -s KILL 0", shell=True, stdin=executor.sentinel)
    multiprocessing.set_start_method(None, force=True)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    work(job)


def _stop(process: BaseProcess) -> None:
    assert process.pid
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.kill()  # it may have no group of its own yet
    process.join()
    process.close()


def _threads(job: Job, sharing: int) -> int:
    if isinstance(job.spec, Timing):
        return job.spec.threads
    fixed = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(fixed) if fixed.isdigit() else machine.cores() // sharing)
