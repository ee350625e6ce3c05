"""Keeping a reader's own text and absolute paths out of all that leaves their workspace."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from spareparts.records.record import Record
from spareparts.records.spec import Spec
from spareparts.report.escaping import latex

SHARE = "SPAREPARTS_SHARE"
"""The environment variable that `--share` sets to 1."""
WITHHELD = "(private)"

_OWN = re.compile(r'"(own-[\w-]+-[0-9a-f]{12}"|~?/)')
"""In a spec's JSON: the name of a reader's corpus or model, or an absolute path."""
_START = r"(?<![\w/+.:<~-])"
_ANY_PATH = re.compile(rf"""(?<=["'])/[^"'\n]+(?=\\?["'])|{_START}(/[^\s"'`/\\,;:<>()]+){{2,}}""")
_LATEX_TEXT = re.compile(r"(?:[^\\{}&$\n]|\\[&%$#_]|(?<=-)\{\}(?=-))+")
"""A run of LaTeX that has no markup but for the escapes that a path may need."""


def sharing() -> bool:
    """Whether the reader has asked for their text and paths to be shown."""
    return os.environ.get(SHARE) == "1"


def is_private(spec: Spec) -> bool:
    """Whether it reads a reader's text or model, or a model that was trained on their text."""
    return not sharing() and bool(_OWN.search(spec.model_dump_json(serialize_as_any=True)))


def withheld(records: Mapping[Spec, Record]) -> dict[Spec, Record]:
    """The same records, with a stand-in for each sentence and word that a private one quotes."""
    return {
        spec: replace(record, values=_blanked(record.values, spec.quoted))
        if spec.quoted and is_private(spec)
        else record
        for spec, record in records.items()
    }


def _blanked(value: Any, names: tuple[str, ...], within: bool = False) -> Any:
    if isinstance(value, dict):
        return {n: _blanked(part, names, within or n in names) for n, part in value.items()}
    if isinstance(value, list):
        return [_blanked(part, names, within) for part in value]
    return WITHHELD if within and isinstance(value, str) else value


def paths_in(name: str, value: Any) -> dict[str, str]:
    """Each absolute path in a parameter's JSON value, and what is shown in its place."""
    if isinstance(value, dict | list):
        parts = value.items() if isinstance(value, dict) else ((name, part) for part in value)
        return {path: shown for part in parts for path, shown in paths_in(*part).items()}
    is_path = isinstance(value, str) and re.match(r"(~[\w.-]*)?/.", value)
    return {value: f"PATH/TO/{str(name).rpartition('.')[2].upper()}"} if is_path else {}


def without_paths(value: Any, paths: Mapping[str, str]) -> Any:
    """A JSON value without these paths, and without any other that is a file of this machine."""
    if isinstance(value, dict):
        return {name: without_paths(part, paths) for name, part in value.items()}
    if isinstance(value, list):
        return [without_paths(part, paths) for part in value]
    if sharing() or not isinstance(value, str):
        return value
    for path in sorted(paths, key=len, reverse=True):
        # papermill writes what is not ASCII as escapes.
        for written in {path, path.encode("unicode_escape").decode()}:
            if written in value:
                shown = paths[path].replace("\\", r"\\")
                value = re.sub(rf"{_START}{re.escape(written)}(?![\w+-])", shown, value)
    return _ANY_PATH.sub(_hidden_if_real, value)


def latex_without_paths(source: str, paths: Mapping[str, str]) -> str:
    """The same for LaTeX or BibTeX, where a path is escaped, and so must be what replaces it."""

    def hidden(found: re.Match[str]) -> str:
        text = re.sub(r"\\|\{\}", "", found[0])
        shown = without_paths(text, paths)
        return found[0] if shown == text else latex(shown)

    return _LATEX_TEXT.sub(hidden, source)


def _hidden_if_real(found: re.Match[str]) -> str:
    path = found[0].rstrip(".\\")
    real = path.strip("/") and os.path.exists(path)  # noqa: PTH110 (any text at all)
    return found[0].replace(path, "PATH/HIDDEN") if real else found[0]
