"""Running notebooks with papermill, each in a new kernel of this interpreter."""

import logging
import os
import sys
import tempfile
import warnings
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import cloudpickle
import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from spareparts.errors import UserError
from spareparts.machine import cores, python_command
from spareparts.study.outline import FOLDER, Handover, Outline, receive

if TYPE_CHECKING:
    from jupyter_client.manager import AsyncKernelManager

_ADDED = "spareparts-added"
"""The tag of the first and the last cell, which are ours."""
_EXPECTED = "raises-exception"
_CALL = "__import__('importlib').import_module('spareparts.study.outline').{}()"
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
_ONE_THREAD = {"OMP_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Execution:
    """A notebook to run, under the name that messages call it, with the values to inject."""

    name: str
    source: NotebookNode
    parameters: dict[str, Any]
    handover: Handover


class Result(NamedTuple):
    """An executed notebook, and what it asked for. If a cell failed, the outline has its fault."""

    executed: NotebookNode
    outline: Outline


def execute(executions: Sequence[Execution]) -> list[Result]:
    """Run notebooks side by side, to the end of the last."""
    return list(results(executions))


def results(executions: Sequence[Execution]) -> Generator[Result, None, None]:
    """Run notebooks side by side, and give each one's result while the later ones still run.

    A cell that fails is an error, but for one case. In the planning pass, a reader's cell may fail
    only for lack of the results above it, so that is left to the caller.
    """
    kernels: list[AsyncKernelManager] = []
    log = logging.getLogger("papermill")
    log.setLevel(logging.ERROR)  # it would warn of the lines that its inspector cannot read
    with tempfile.TemporaryDirectory(prefix="spareparts-") as scratch:
        folders = [Path(scratch, str(number)) for number in range(len(executions))]
        for folder, execution in zip(folders, executions, strict=True):
            folder.mkdir()
            (folder / "handover").write_bytes(cloudpickle.dumps(execution.handover))
        with ThreadPoolExecutor(cores()) as pool:
            try:
                ran = pool.map(partial(_papermill, kernels=kernels), executions, folders)
                yield from map(_result, executions, folders, ran)
            except BaseException:
                pool.shutdown(wait=False, cancel_futures=True)
                log.setLevel(logging.CRITICAL)
                for kernel in kernels:
                    if process := getattr(kernel.provisioner, "process", None):
                        process.kill()
                raise


def _result(execution: Execution, folder: Path, ran: NotebookNode | Exception) -> Result:
    """`ran` is the executed notebook, or papermill's error."""
    outline, handover = receive(folder), execution.handover
    if not outline:
        raise UserError(f"{execution.name}: {getattr(ran, 'evalue', None) or 'its kernel ended.'}")
    for warning in outline.warnings:
        warnings.warn(warning, stacklevel=1)  # which says each of them once
    if not isinstance(ran, Exception):
        outline.fault = None  # `sys.exit(0)` is none
        ran.cells = [cell for cell in ran.cells if _ADDED not in cell.metadata.get("tags", [])]
        return Result(ran, outline)
    if not handover.folder:
        raise UserError(outline.fault) if outline.refused else ran
    cells = [cell.source for cell in execution.source.cells]
    failed = vars(ran)["source"]
    place = f", cell {cells.index(failed) + 1}" if failed in cells else ""
    outline.fault = f"{execution.name}{place}: {outline.fault}"
    if outline.refused or handover.output or not outline.has_chapter:
        raise UserError(outline.fault)
    return Result(execution.source, outline)


def _papermill(
    execution: Execution, folder: Path, kernels: list["AsyncKernelManager"]
) -> NotebookNode | Exception:
    import papermill
    from nbclient.exceptions import DeadKernelError

    source = nbformat.v4.upgrade(nbformat.from_dict(execution.source))
    source.metadata.kernelspec = KERNEL
    first, last = (
        new_code_cell(_CALL.format(name), metadata={"tags": [_ADDED]})
        for name in ("begin", "finish")
    )
    source.cells = [first, *source.cells, last]
    nbformat.write(source, folder / "notebook.ipynb")
    theirs = bool(execution.handover.folder)
    try:
        return papermill.execute_notebook(
            folder / "notebook.ipynb",
            folder / "executed.ipynb" if theirs else None,
            execution.parameters,
            request_save_on_cell_execute=False,
            progress_bar=False,
            stderr_file=sys.stderr if theirs else None,
            kernel_manager_class=_own_kernel(folder, kernels, ours=not theirs),
        )
    except papermill.PapermillExecutionError as error:
        return (theirs and _despite_expected_errors(folder / "executed.ipynb")) or error
    except DeadKernelError:
        raise UserError(
            f"The kernel of {execution.name} died, as it does when it runs out of memory."
        ) from None


def _despite_expected_errors(path: Path) -> NotebookNode | None:
    """The executed notebook, if only cells tagged `raises-exception` failed, as Jupyter allows."""
    from papermill.execute import remove_error_markers

    executed = remove_error_markers(nbformat.read(path, as_version=4))
    for cell in executed.cells:
        shown = any(output.output_type == "error" for output in cell.get("outputs", ()))
        if cell.metadata.papermill.exception or (shown and _EXPECTED not in cell.metadata.tags):
            return None
    return executed


def _own_kernel(scratch: Path, kernels: list["AsyncKernelManager"], *, ours: bool) -> type:
    """A kernel manager that ignores the registered kernels and the user's IPython settings.

    A notebook of `ours` only plans and draws in its kernel, where a reader's may compute.
    """
    from jupyter_client.kernelspec import KernelSpec
    from jupyter_client.manager import AsyncKernelManager

    spec = KernelSpec(
        argv=[
            *python_command("ipykernel.kernelapp:launch_new_instance", draws=ours),
            *("-f", "{connection_file}"),
            "--InteractiveShellApp.ignore_cwd=True",
            "--log-level=CRITICAL",  # or it may report being shut down as an error
        ],
        language="python",
        env={
            FOLDER: str(scratch),
            "IPYTHONDIR": str(scratch),
            "MPLBACKEND": "module://matplotlib_inline.backend_inline",
            "PYDEVD_DISABLE_FILE_VALIDATION": "1",
            "PYTHONHASHSEED": "0",
            **(_ONE_THREAD if ours else {}),
        },
    )

    class OwnKernel(AsyncKernelManager):
        kernel_spec = spec

        def __init__(self, **options: Any) -> None:
            super().__init__(**options, connection_file=str(scratch / "kernel.json"))
            socket = scratch / "socket"
            # Kernels that start together may pick the same ports. A socket's path must be short.
            if os.name == "posix" and len(os.fsencode(socket)) < 100:
                self.transport, self.ip = "ipc", str(socket)
            kernels.append(self)

    return OwnKernel
