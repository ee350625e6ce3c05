"""Where a stock model states which way it translates. Needs no PyTorch."""

import pickle
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from spareparts.data.languages import Direction, among, as_code
from spareparts.errors import UserError

_LEGACY_HEADERS = 3
"""Before PyTorch 1.6, a checkpoint was no zip file, and so many pickles came before its own."""


def of_task(task: Mapping[str, object]) -> Direction | None:
    """The direction in a task's options, unless `fairseq-train` was left to infer it."""
    pair = f"{task.get('source_lang') or ''} {task.get('target_lang') or ''}"
    named = re.fullmatch(r"([\w-]+) ([\w-]+)", pair)
    return (named[1], named[2]) if named else None


def language_list(task: Mapping[str, object], folder: Path) -> Path | None:
    """The file of a multilingual task's `--lang-dict`, which must lie beside the dictionaries."""
    if not task.get("lang_dict"):
        return None
    if not (path := folder / Path(str(task["lang_dict"])).name).is_file():
        raise UserError(f"The model was trained with --lang-dict. Copy that file to {path}.")
    return path


def task_in(path: Path) -> Mapping[str, object]:
    """The options of a checkpoint's task, read without its weights."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                (name,) = (name for name in archive.namelist() if name.endswith("/data.pkl"))
                state = _read_inert(archive.open(name))
        else:
            with path.open("rb") as file:
                *_, state = (_read_inert(file) for _ in range(_LEGACY_HEADERS + 1))
        return dict(state.get("args") or state["cfg"]["task"])
    except Exception as error:  # a pickle can be damaged in any way
        raise UserError(f"{path} is damaged, or not a fairseq checkpoint ({error}).") from error


def of_binarised(folder: Path) -> Direction | None:
    """The one direction in the names of `fairseq-preprocess`'s files, which training infers."""
    name = re.compile(r"[^.]+\.([^.-]+)-([^.-]+)\.(\1|\2)\.idx")
    found = {(m[1], m[2]) for path in folder.glob("*.idx") if (m := name.fullmatch(path.name))}
    return found.pop() if len(found) == 1 else None


def check_direction(stated: Direction | None, asked: tuple[str, ...]) -> None:
    """Refuse to translate from a model's target language, or into its source language."""
    if not stated or tuple(asked) == stated:
        return
    source, target = codes = list(map(as_code, stated))
    if among(as_code(asked[0]), codes) == target or among(as_code(asked[1]), codes) == source:
        raise UserError("This model was trained from {} to {}, not the other way.".format(*stated))


class _Inert(dict):
    """Stands in for every class and function that a pickle names, and keeps an object's fields."""

    def __init__(self, *_: object) -> None:
        super().__init__()

    def __setstate__(self, fields: object) -> None:
        self.update(fields if isinstance(fields, dict) else {})


class _InertUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[_Inert]:
        return _Inert

    def persistent_load(self, storage: object) -> None:
        return None


def _read_inert(file: IO[bytes]) -> _Inert:
    return _InertUnpickler(file).load()
