"""What passes between a command and the kernel in which it runs a notebook.

The command leaves a `Handover` in a folder, and adds a first cell that calls `begin` and a last one
that calls `finish`. In between, the notebook's `Chapter` fills in an `Outline`. That goes back by
cloudpickle, since later stages and messages are functions of the notebook.
"""

import os
import pickle
import sys
import traceback
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import cloudpickle
from pydantic import ValidationError

from spareparts.errors import UserError, message_for
from spareparts.files import PACKAGE
from spareparts.records.spec import Fitting
from spareparts.registry import MAIN, REGISTRIES
from spareparts.report.exhibits import Output
from spareparts.study.executors.parcel import Parcel
from spareparts.study.needs import Needs, Records
from spareparts.study.parameters import explain
from spareparts.study.settings import Settings

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionResult

    from spareparts.study.store import Store

FOLDER = "SPAREPARTS_HANDOVER"
"""The environment variable that names the folder."""

Kind = Literal["figure", "table", "claim", "glue", "records"]


@dataclass(frozen=True)
class Request:
    """One thing that a notebook shows or reads, and what it needs."""

    kind: Kind
    id: str
    needs: Needs

    @property
    def is_exhibit(self) -> bool:
        return self.kind in ("figure", "table", "claim")


@dataclass(frozen=True)
class Message:
    """Something for the terminal: before all other work if `first`, or else after it."""

    needs: Needs
    text: Callable[[Records], str]
    first: bool


@dataclass
class Outline:
    """All that a notebook asks for.

    Attributes:
        has_chapter: whether it made a `Chapter`. If not, to plan it was to run it.
        has_methods: whether its own cells registered a score, a compressor or the like.
        fault: what a cell raised, as the reader is to see it.
        refused: whether that is a fault which they can mend, such as a bad value.
        reseeded: by the name of a seed's parameter, what it asks for with another value of that.
    """

    settings: Settings
    requests: list[Request] = field(default_factory=list)
    releases: dict[str, Fitting] = field(default_factory=dict)
    messages: list[Message] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    has_chapter: bool = False
    has_methods: bool = False
    fault: str | None = None
    refused: bool = False
    reseeded: dict[str, "Outline"] = field(default_factory=dict)


@dataclass(frozen=True)
class Handover:
    """What a command tells a kernel.

    Attributes:
        settings: those of a notebook that has no `Parameters`.
        given: values that papermill cannot inject, such as `recipe.dropout`.
        folder: where a reader's own notebook lies. It runs there, as in Jupyter.
        output: where the exhibits go. None in the planning pass, which draws and computes nothing.
        computes: whether a record that is still missing is computed, or else shown as pending.
        as_published: whether to set aside every value of the user's.
        only: the figures and tables to draw, if not all.
        authors: those whom a reader's own notebook names. None for one of the book's.
        cells: the notebook's code, if it is to be planned with other seeds once it has run.
    """

    settings: Settings
    store: "Store"
    given: Mapping[str, Any]
    folder: Path | None
    output: Output | None = None
    rerun: bool = True
    computes: bool = False
    as_published: bool = False
    only: Sequence[str] = ()
    authors: tuple[str, ...] | None = None
    cells: Sequence[str] = ()


class MissingRecordsError(Exception):
    """Ends a planning pass at a cell that reads records which are not there yet."""


running: tuple[Handover, Outline] | None = None
"""Set in a command's kernel, and never in JupyterLab or under bare papermill."""


def begin() -> None:
    """In the kernel, before the notebook's first cell."""
    from IPython import get_ipython

    global running
    handover = pickle.loads(Path(os.environ[FOLDER], "handover").read_bytes())
    running = handover, (outline := Outline(handover.settings))

    def note(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
        if category is UserWarning:
            outline.warnings.append(str(message))

    def after(cell: "ExecutionResult") -> None:
        error = cell.error_before_exec or cell.error_in_exec
        if isinstance(error, BaseException):  # papermill goes no further
            finish(error)

    warnings.showwarning = note
    if shell := get_ipython():
        shell.events.register("post_run_cell", after)
    if handover.folder:
        for name in ("SPAREPARTS_HOME", "SPAREPARTS_DATA"):
            if os.environ.get(name):
                os.environ[name] = str(Path(os.environ[name]).expanduser().absolute())
        sys.path[:] = [*(str(Path(each).absolute()) for each in sys.path), str(handover.folder)]
        os.chdir(handover.folder)


def finish(error: BaseException | None = None) -> None:
    """In the kernel, after the last cell or one that failed."""
    assert running
    handover, outline = running
    if isinstance(error, MissingRecordsError):
        outline.fault, outline.refused = str(error), False
    elif error:
        mendable = explain(error) if isinstance(error, ValidationError) else message_for(error)
        outline.fault, outline.refused = mendable or _their_lines(error), bool(mendable)
    entries = [each.entry(name) for each in list(REGISTRIES.values()) for name in each]
    outline.has_methods = any(entry.module == MAIN for entry in entries)
    if not (error or outline.has_methods or any(r.kind == "records" for r in outline.requests)):
        _reseed(handover, outline)
    parcel = Parcel.of(entries if outline.has_chapter else ())
    try:
        pickled = cloudpickle.dumps(outline)
    except (pickle.PickleError, TypeError) as fault:
        raise UserError(
            f"A function among the needs reads a variable that cannot leave the kernel ({fault}). "
            "Make it inside the function."
        ) from None
    Path(os.environ[FOLDER], "outline").write_bytes(pickle.dumps((sys.path, parcel, pickled)))


def _reseed(handover: Handover, outline: Outline) -> None:
    """Make a planning pass for each other seed. It is quick in a kernel that has all imported."""
    from IPython import get_ipython
    from IPython.core.inputtransformer2 import TransformerManager

    global running
    for name, seed in outline.settings.other_seeds().items() if handover.cells else ():
        given = outline.settings.injection() | {name: seed}
        running = replace(handover, given=given, output=None), (other := Outline(handover.settings))
        namespace = {"__name__": MAIN, "get_ipython": get_ipython}
        with suppress(UserError):  # the chapter refuses that value, so it is not suggested
            for cell in handover.cells:
                exec(TransformerManager().transform_cell(cell), namespace)
            outline.reseeded[name] = other
    running = handover, outline


def receive(folder: Path) -> Outline | None:
    """In the command: the outline that a kernel left, with the reader's methods registered."""
    if not (folder / "outline").exists():
        return None
    path, parcel, pickled = pickle.loads((folder / "outline").read_bytes())
    sys.path += [each for each in path if each and each not in sys.path]
    parcel.open()
    return pickle.loads(pickled)


def _their_lines(error: BaseException) -> str:
    """An exception, and the last lines of the reader's that led to it."""
    libraries = tuple(map(str, (PACKAGE, sys.prefix, sys.base_prefix)))
    frames = traceback.extract_tb(error.__traceback__)
    lines = [f"    {f.line}" for f in frames if f.line and not f.filename.startswith(libraries)]
    return "\n".join([f"{type(error).__name__}: {error}", *lines[-3:]])
