"""Tables: rounded for the page and for LaTeX, at full precision in CSV and JSON."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from tabulate import tabulate

from spareparts.report.escaping import latex, needs_unicode, spreadsheet
from spareparts.report.exhibits import Exhibit, Grid
from spareparts.report.intervals import Interval, Spread, written
from spareparts.report.origin import Origin
from spareparts.report.ruin import RUINED, is_ruined

Row = dict[str, Any]
"""A table's cells, by column."""
Tabulation: TypeAlias = pd.DataFrame | tuple[pd.DataFrame, str]
"""A table, alone or with a note to go under it."""

OTHERS = "*"
"""In a mapping of formats, the key for all other columns. It does not apply to integers."""
_PARTS = {Interval: ("low", "high"), Spread: ("deviation",)}


_WRAPPED_FROM = 45
"""Letters in a cell."""


def export_table(
    exhibit: Exhibit, origin: Origin, make: Callable[[], Tabulation], formats: Mapping[str, str]
) -> tuple[Exhibit, dict[str, bytes]]:
    """Make a table. Returns it as the page shows it, and its files by suffix."""
    made = make()
    frame, note = made if isinstance(made, tuple) else (made, "")
    grid = as_grid(frame, formats)
    exhibit = exhibit.made_from(origin, grid=grid, note=note)
    return exhibit, {"tex": _latex(exhibit, grid).encode(), **data_files(exhibit, origin, frame)}


def data_files(exhibit: Exhibit, origin: Origin, frame: pd.DataFrame) -> dict[str, bytes]:
    """The files that figures and tables both have: CSV, JSON and BibTeX."""
    rows = data_rows(frame)
    return {
        "csv": _csv([list(_with_ends(frame)), *(list(row.values()) for row in rows)]),
        **exhibit.citation_files(origin, rows),
    }


def data_rows(frame: pd.DataFrame) -> list[Row]:
    """A frame's rows as JSON can hold them, with columns for the ends of each interval."""
    columns = _with_ends(frame)
    rows = zip(*columns.values(), strict=True)
    return [dict(zip(columns, map(_plain, row), strict=True)) for row in rows]


def _with_ends(frame: pd.DataFrame) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    for name, cells in (given := _columns(frame)).items():
        columns[name] = [cell.value if type(cell) in _PARTS else cell for cell in cells]
        for part in dict.fromkeys(part for cell in cells for part in _PARTS.get(type(cell), ())):
            if f"{name} {part}" in given:
                raise ValueError(
                    f"rename the column '{name} {part}', which the files need for {name!r}"
                )
            columns[f"{name} {part}"] = [getattr(cell, part, None) for cell in cells]
    return columns


def as_csv(frame: pd.DataFrame) -> bytes:
    """A frame of plain cells at full precision, in UTF-8. No text in it runs as a formula."""
    rows = frame.convert_dtypes().astype(object).to_numpy()  # a count with gaps stays whole
    return _csv([list(frame), *([_plain(cell) for cell in row] for row in rows)])


def _csv(rows: list[list[Any]]) -> bytes:
    safe = pd.DataFrame([list(map(spreadsheet, row)) for row in rows], dtype=object)
    return safe.to_csv(header=False, index=False, lineterminator="\r\n").encode()


def as_text(frame: pd.DataFrame, formats: Mapping[str, str]) -> str:
    """A frame for a terminal, with each row on one line."""
    grid = as_grid(frame, formats)
    sides = ["right" if numeric else "left" for numeric in grid.numeric]
    return tabulate(grid.rows, grid.header, colalign=sides, disable_numparse=True)


def as_grid(frame: pd.DataFrame, formats: Mapping[str, str]) -> Grid:
    """A frame as text. By default, whole numbers have commas and the others two decimals."""
    if not (columns := _columns(frame)):
        return Grid(header=("This table is empty.",), rows=(), numeric=(False,))
    if unknown := formats.keys() - {*columns, OTHERS}:
        raise ValueError(f"formats for {sorted(unknown)}, but the columns are {list(columns)}")

    def spec(name: str, cell: Any) -> str | None:
        return formats.get(name, None if isinstance(cell, Integral) else formats.get(OTHERS))

    def shown(name: str, cell: Any) -> str:
        measured = _is_number(cell) and not isinstance(cell, Integral)
        ruined = measured and is_ruined(name, getattr(cell, "value", cell))
        return RUINED if ruined else _text(cell, spec(name, cell))

    text = [[shown(name, cell) for cell in cells] for name, cells in columns.items()]
    return Grid(
        header=tuple(columns),
        rows=tuple(zip(*text, strict=True)),
        numeric=tuple(any(map(_is_number, cells)) for cells in columns.values()),
    )


def _columns(frame: pd.DataFrame) -> dict[str, list[Any]]:
    """The cells by column. An index counts as columns, unless it merely numbers the rows."""
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index()
    names = [" ".join(map(str, n)).strip() if isinstance(n, tuple) else str(n) for n in frame]
    if len(set(names)) < len(names):
        raise ValueError(f"two columns have the same name: {names}")
    return {name: frame.iloc[:, column].tolist() for column, name in enumerate(names)}


def _is_missing(cell: object) -> bool:
    return pd.api.types.is_scalar(cell) and pd.isna(cell)


def _is_number(cell: object) -> bool:
    return isinstance(cell, Real | Interval | Spread) and not isinstance(cell, bool)


def _plain(cell: object) -> str | float | None:
    """A cell as JSON can hold it."""
    if _is_missing(cell):
        return None
    cell = cell.item() if isinstance(cell, np.generic) else cell
    return cell if isinstance(cell, int | float) and math.isfinite(cell) else str(cell)


def _text(cell: Any, spec: str | None) -> str:
    if _is_missing(cell.value if type(cell) in _PARTS else cell):
        return "–"
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    if not _is_number(cell):
        return str(cell)
    write: Any = written if isinstance(cell, float) else format
    return write(cell, spec or ("," if isinstance(cell, Integral) else ",.2f")).replace("-", "−")


def _latex_columns(grid: Grid) -> str:
    """Columns of sentences wrap, and share half of the line."""
    wordy = [
        not numeric and any(len(row[n]) > _WRAPPED_FROM for row in grid.rows)
        for n, numeric in enumerate(grid.numeric)
    ]
    wrapped = rf"p{{{0.5 / max(1, sum(wordy)):.2f}\linewidth}}"
    return "".join(
        wrapped if long else "lr"[numeric]
        for long, numeric in zip(wordy, grid.numeric, strict=True)
    )


def _latex(exhibit: Exhibit, grid: Grid) -> str:
    header, *rows = (" & ".join(map(latex, row)) + r" \\" for row in (grid.header, *grid.rows))
    notes = filter(None, [*exhibit.note.splitlines(), exhibit.small_print])
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{latex(exhibit.caption)}}}",
        rf"\label{{tab:{exhibit.id}}}",
        rf"\begin{{tabular}}{{{_latex_columns(grid)}}}",
        r"\toprule",
        header,
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}",
        *(rf"\par{{\footnotesize {latex(note)}}}" for note in notes),
        r"\end{table}",
    ]
    text = "\n".join(lines)
    engine = ", and LuaLaTeX or XeLaTeX with a font that has its letters" * needs_unicode(text)
    return f"% Needs \\usepackage{{booktabs}}{engine}\n{text}\n"
