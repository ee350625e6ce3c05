"""Running jobs on a Slurm cluster, as job arrays submitted through submitit."""

import getpass
import os
import re
import shutil
import subprocess
from collections.abc import Sequence

import submitit
from submitit.core.utils import FailedJobError

from spareparts.errors import UserError
from spareparts.files import workspace, write_text
from spareparts.records.timing import Timing
from spareparts.study.executors.job import Job, Sealed, open_log
from spareparts.study.executors.sbatch import minutes_for, resources
from spareparts.study.executors.worker import work
from spareparts.study.options import Options

NAME = "spareparts"
ARRAY = 1000
"""Slurm refuses larger arrays by default."""
REQUEUES = 100
"""How often a job may reach its time limit and go on. Pre-emptions are not counted."""
PATIENCE = 30
"""Polls in a row that squeue may fail before we stop waiting."""
HOPELESS = re.compile(r"PartitionTimeLimit|(QOS|Assoc)Max\w+Per(Job|Node)\w*")
"""The reasons for which a job stays pending, however long it waits."""
ASK_LESS = "Ask for less with --sbatch: a job that reaches its time limit is requeued and goes on."
SETUP = [
    # The srun of Slurm 22.05 does not inherit this from sbatch.
    '[ -z "$SLURM_CPUS_PER_TASK" ] || export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK',
    "export {OMP,MKL}_NUM_THREADS=${SLURM_CPUS_PER_TASK:-${SLURM_CPUS_ON_NODE:-1}}",
]


class Task(submitit.helpers.Checkpointable):
    """What runs on a node. On Slurm's warning signal, submitit requeues it as it is."""

    def __call__(self, job: Sealed) -> None:
        if not work(job, threads=int(os.environ["OMP_NUM_THREADS"])):
            raise SystemExit(1)


class SlurmExecutor:
    """Jobs outlive this process, and a later run takes over those that it finds in the queue."""

    poll_seconds = 2.0

    def __init__(self, options: Options) -> None:
        if not all(map(shutil.which, ("sbatch", "squeue", "srun"))):
            raise UserError("--executor slurm needs sbatch, squeue and srun, and cannot find them.")
        self._options = options
        self._running: dict[str, Job] = {}
        self._failed_polls = 0

    def start(self, ready: Sequence[Job]) -> list[Job]:
        """Submit these jobs as arrays, less those that are in the queue already."""
        if not ready or (queued := self._queue()) is None:
            return []
        alike: dict[str, list[Job]] = {}
        for job in ready:
            ticket = job.folder / "slurm.id"
            if ticket.exists() and ticket.read_text() in queued:
                self._running[ticket.read_text()] = job
            else:
                alike.setdefault(repr(resources(job, self._options)), []).append(job)
        arrays = (new[n : n + ARRAY] for new in alike.values() for n in range(0, len(new), ARRAY))
        for array in arrays:
            for job, submitted in zip(array, self._submit(array), strict=True):
                write_text(job.folder / "slurm.id", submitted.job_id)
                self._running[submitted.job_id] = job
                _note_in_log(job, submitted)
        return list(ready)

    def ended(self) -> list[Job]:
        """The jobs that have left the queue since the last call."""
        if not self._running or (queued := self._queue()) is None:
            return []
        for name, job in self._running.items():
            if HOPELESS.fullmatch(reason := queued.get(name, "")):
                write_text(job.error_file, f"Slurm would never start it ({reason}). {ASK_LESS}")
                subprocess.run(["scancel", name], capture_output=True, check=False)
        return [self._running.pop(name) for name in list(self._running) if name not in queued]

    def close(self) -> None:
        """Leave the jobs to run."""

    def _submit(self, jobs: list[Job]) -> list[submitit.Job]:
        """Submit jobs that need the same resources, as one array."""
        asked, timings = resources(jobs[0], self._options), isinstance(jobs[0].spec, Timing)
        executor = submitit.SlurmExecutor(workspace() / "logs" / "slurm", max_num_timeout=REQUEUES)
        executor.update_parameters(
            array_parallelism=1 if timings else self._options.jobs or len(jobs),
            stderr_to_stdout=True,
            wckey=None,
            time=minutes_for(jobs, self._options),  # by this, submitit knows a time-out
            setup=SETUP,
            additional_parameters={"job-name": NAME, "requeue": True, **asked},
        )
        try:
            return executor.map_array(Task(), [job.sealed() for job in jobs])
        except FailedJobError as error:
            raise UserError(f"Slurm refused the jobs: {str(error).strip()}") from error

    def _queue(self) -> dict[str, str] | None:
        """Why each of the user's unfinished jobs waits, by id; None if Slurm does not answer now.

        submitit would ask sacct, which needs an accounting database and lags behind the queue.
        """
        command = ["squeue", "--noheader", "--array", "--all", "--format=%i %r"]
        command.append(f"--user={getpass.getuser()}")
        answer = subprocess.run(command, capture_output=True, text=True, check=False)
        self._failed_polls = self._failed_polls + 1 if answer.returncode else 0
        if self._failed_polls > (PATIENCE if self._running else 0):
            raise UserError(f"Slurm does not answer: {answer.stderr.strip()}")
        lines = (line.partition(" ") for line in answer.stdout.splitlines())
        return None if answer.returncode else {name: reason for name, _, reason in lines}


def _note_in_log(job: Job, submitted: submitit.Job) -> None:
    """If the job dies before our code runs, this is all that its log will hold."""
    note = f"Slurm job {submitted.job_id}; Slurm's own output: {submitted.paths.stdout}\n"
    with open_log(job.log) as log:
        log.write(os.fsencode(note))
