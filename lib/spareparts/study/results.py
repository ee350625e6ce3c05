"""All that is stored, as a table."""

import json
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd

from spareparts.errors import UserError
from spareparts.files import checkout, workspace
from spareparts.records.experiment import Experiment
from spareparts.records.keys import digest, key
from spareparts.records.record import Record
from spareparts.records.spec import KINDS, PlainSpec, flattened
from spareparts.records.timing import Timing
from spareparts.report.intervals import Interval
from spareparts.report.measurements import METRICS, points, scored
from spareparts.report.tables import OTHERS, Row, as_text
from spareparts.study.corrections import correction
from spareparts.study.parameters import check_names
from spareparts.study.planning.plan import names_of

WORDS = "what was measured"


def results(kind: str | None = None, *, published: bool = True) -> pd.DataFrame:
    """The stored measurements, one to a row. It computes nothing, and needs no PyTorch.

    A record of a curve has a row for each point, and a timing one for each contender. The columns
    are the record's key, the spec's fields under dotted names such as `model.recipe.updates`, the
    point, each score with the ends of its 95% interval (`BLEU`, `BLEU low`, `BLEU high`), the
    record's other numbers, and when and on what it was measured.

    Args:
        kind: one kind of measurement, such as "translate". By default, all of them.
        published: whether the book's records follow your own.
    """
    rows = [row for found in stored(kind, published) for row in _rows(*found)]
    return pd.DataFrame(rows, columns=None if rows else ["kind", "key"])


def listing(kind: str | None = None, *, published: bool = True) -> str:
    """The same for a terminal, with a line for each record and a few words in place of its spec.

    If a kind is named, each of its curves and timings has a table of its own.
    """
    records = sorted((record for record, _ in stored(kind, published)), key=lambda r: r.spec.kind)
    names, tables = names_of(dict.fromkeys(record.spec for record in records)), []
    for name, alike in groupby(records, key=lambda record: record.spec.kind):
        lines = []
        for record in alike:
            count = len(record.arrays if isinstance(record.spec, Timing) else points(record))
            if kind and count > 1:
                tables.append(f"{record.key}: {names[record.spec]}\n{_table(scored(record))}")
            else:
                shown = {"rows": count} if count > 1 else scored(record)[0] or _values(record)
                shown.pop("weights", None)
                line = _joined({"key": record.key, WORDS: names[record.spec]}, shown, "values.")
                lines.append(line)
        tables += [f"{name}\n{_table(lines)}"] if lines else []
    return "\n\n".join(tables) or "No such record is stored yet."


def _table(rows: list[Row]) -> str:
    frame = pd.DataFrame(rows, dtype=object)
    formats = {name: ".2f" for name in frame if str(name).removesuffix(" change") in METRICS}
    return as_text(frame[sorted(frame, key=lambda name: name == WORDS)], formats | {OTHERS: ".3g"})


def stored(kind: str | None, published: bool, pattern: str = "*") -> Iterator[tuple[Record, bool]]:
    """The records whose key fits a pattern, each with whether it is the book's.

    One that cannot be read is named in a warning. One whose experiment has since been found wrong,
    and so has a new version or a correction, is left out.
    """
    folders = [workspace() / "results", checkout() / "book" / "results"]
    kinds = [path for folder in folders for path in sorted(folder.glob("[!.]*")) if path.is_dir()]
    if kind is not None and kind not in (present := [path.name for path in kinds]):
        check_names([kind], dict.fromkeys([*present, *KINDS]), "kind of measurement")
    for folder in (path for path in kinds if kind in (None, path.name)):
        if published or folder.parent == folders[0]:
            records = filter(None, map(_load, sorted(folder.glob(f"[!.]*-{pattern}.json"))))
            yield from ((record, folder.parent != folders[0]) for record in records)


def _load(path: Path) -> Record | None:
    try:
        record = Record.load(path)
    except UserError as error:
        warnings.warn(str(error), stacklevel=1)
        return None
    with suppress(UserError):  # its corpus may be gone
        if record.inputs.correction < correction(record.spec):
            warnings.warn(
                "Some of your records are left out, as version 0.1.0 may have scored them wrongly. "
                "They are still in the workspace. Run their commands again for the right scores.",
                stacklevel=1,
            )
            return None
    readers = record.inputs.code or isinstance(record.spec, PlainSpec)
    return record if readers or key(record.spec, record.inputs) == record.key else None


def _rows(record: Record, published: bool) -> Iterator[Row]:
    fields = flattened(record.spec.model_dump(mode="json"))
    asked = {n: json.dumps(v) if isinstance(v, list) else v for n, v in fields.items()}
    first = _joined({"kind": asked.pop("kind"), "key": record.key}, asked, "spec.")
    made = {
        "published": published,
        "code": digest(record.inputs.code)[:8] if record.inputs.code else None,
        **{name: getattr(record.provenance, name) for name in ("date", "processor", "cpu_seconds")},
    }
    for measured in scored(record):
        row = _joined(first, dict(_with_ends(measured)), "point.")
        yield _joined(_joined(row, _values(record), "values."), made, "provenance.")


def _values(record: Record) -> Row:
    """Its numbers and words. A reader's may be nested; our own nested ones are for the chapters."""
    readers = isinstance(record.spec, Experiment | PlainSpec)
    values = flattened(record.values) if readers else record.values
    return {name: value for name, value in values.items() if isinstance(value, str | int | float)}


def _with_ends(measured: Row) -> Iterator[tuple[str, Any]]:
    for name, cell in measured.items():
        if isinstance(cell, Interval):
            yield from ((name, cell.value), (f"{name} low", cell.low), (f"{name} high", cell.high))
        else:
            yield name, cell


def _joined(row: Row, more: Mapping[str, Any], prefix: str) -> Row:
    """A name that is taken gets the prefix, so that no column hides another."""
    return row | {prefix + name if name in row else name: cell for name, cell in more.items()}
