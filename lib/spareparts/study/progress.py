"""Showing jobs: a bar for each on a terminal, and elsewhere a line as each starts and ends."""

from types import TracebackType

from rich.progress import (
    BarColumn,
    Progress,
    TaskID,
    TaskProgressColumn,
    TextColumn,
    TimeRemainingColumn,
)

from spareparts.study.job import Job
from spareparts.terminal import console


class Display:
    """Writes to standard error."""

    def __init__(self) -> None:
        self._console = console()
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeRemainingColumn(),
            console=self._console,
            auto_refresh=False,
            transient=True,
            disable=not self._console.is_terminal,
        )
        self._tasks: dict[str, tuple[Job, TaskID]] = {}

    def __enter__(self) -> "Display":
        self._bars.start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        if self._console.is_terminal:
            self._bars.stop()

    def say(self, text: str) -> None:
        self._console.print(text, soft_wrap=True)

    def started(self, job: Job) -> None:
        self._tasks[job.key] = job, self._bars.add_task(job.spec.title(), total=None)
        if not self._console.is_terminal:
            self.say(f"Started: {job.spec.title()}")

    def ended(self, job: Job, well: bool) -> None:
        self._bars.remove_task(self._tasks.pop(job.key)[1])
        self.say(f"{'Done' if well else 'Failed'}: {job.spec.title()}")

    def refresh(self) -> None:
        if self._console.is_terminal:
            for job, task in self._tasks.values():
                reading = job.meter.read()
                self._bars.update(task, completed=reading.done, total=reading.total or None)
            self._bars.refresh()
