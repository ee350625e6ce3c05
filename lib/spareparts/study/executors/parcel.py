"""A reader's code on its way to another process, which may be on another machine."""

import linecache
import pickle
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import cloudpickle

from spareparts.errors import UserError, fault_in
from spareparts.files import file_hash
from spareparts.registry import INCLUDED, MAIN, REGISTRIES, Entry, run_as_module


@dataclass(frozen=True)
class Parcel:
    """Some registered things. Files are run again where they arrive; a notebook's code is pickled.

    Attributes:
        path: the folders from which the sender imports.
        modules: the file of each module to run.
        files: the SHA-256 of each file that went into the keys.
        cells: the lines of the pickled code, by the name that it was compiled under.
    """

    path: tuple[str, ...]
    modules: dict[str, Path]
    files: dict[Path, str]
    cells: dict[str, list[str]]
    pickled: bytes | None

    @classmethod
    def of(cls, entries: Iterable[Entry[Any]]) -> "Parcel":
        """The reader's among these entries, with every included file, which they may call on."""
        theirs = [entry for entry in entries if not entry.ours]
        prints = [entry.fingerprint() for entry in theirs]
        modules = {name: path for path, name in INCLUDED.items() if theirs}
        for name in (entry.module for entry in theirs if entry.module != MAIN):
            modules[name] = Path(str(sys.modules[name].__file__)).absolute()
        loose = [entry for entry in theirs if entry.module == MAIN]
        return cls(
            path=tuple(str(Path(folder).absolute()) for folder in sys.path if theirs),
            modules=modules,
            files={path: digest for each in prints for path, digest in each.files.items()},
            cells={name: linecache.getlines(name) for each in prints for name in each.cells},
            pickled=cloudpickle.dumps(loose) if loose else None,
        )

    def open(self) -> None:
        """Register its things in this process."""
        sys.path += [folder for folder in self.path if folder not in sys.path]
        for name, path in self.modules.items():
            if "." in name:  # its package may import it
                with suppress(ImportError):
                    import_module(name)
            if name not in sys.modules:
                INCLUDED.setdefault(path, name)
                run_as_module(name, path)
        for name, lines in self.cells.items():
            linecache.cache[name] = (sum(map(len, lines)), None, lines, name)
        for entry in pickle.loads(self.pickled) if self.pickled else ():
            REGISTRIES[entry.what].adopt(entry)
        for path, digest in self.files.items():
            if file_hash(path) != digest:
                raise UserError(f"{path} was edited while this waited. Run the command again.")

    def explain(self, error: BaseException) -> str:
        """An exception as its message, and the reader's own lines that led to it."""
        return fault_in(error, {*map(str, [*self.modules.values(), *self.files]), *self.cells})
