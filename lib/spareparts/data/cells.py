"""The cells of a table, read by the library call that its extension chooses."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from spareparts.data.text import byte_blocks, decode_lines, normalise
from spareparts.errors import UserError

SEPARATORS = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "vertical bar"}
SAMPLE = 200  # rows by which a table's layout is judged

_QUOTED = re.compile(r'"(?:[^"]|"")*"')


class Row(NamedTuple):
    """A row that is not blank."""

    number: int  # of the line on which it starts, or of the row in a spreadsheet
    cells: list[str]


def delimited(path: Path, has_header: Callable[[list[Row]], bool]) -> tuple[list[Row], str]:
    """The rows of a CSV or TSV file, and the separator that gives it a header or two columns."""
    lines = [line.replace("\r", " ") + "\n" for line in decode_lines(path)]
    if lines and re.fullmatch(r"sep=.\s*", lines[0]):  # Excel's note to itself
        lines[0] = "\n"
    separator = _separator(path, lines[:SAMPLE], has_header)
    quoted = separator != "\t" or _tabs_are_quoted(lines)
    return _parse(path, lines, separator, quoted), separator


def workbook(path: Path) -> list[Row]:
    """The rows of the only sheet in an Excel file that has two columns or more."""
    from openpyxl.utils.escape import unescape  # Excel writes a carriage return as _x000D_

    sheets = _load(path, "read_excel", sheet_name=None, header=None, dtype=str, na_filter=False)
    filled = {name: sheet.fillna("") for name, sheet in sheets.items()}
    used = {name: sheet.loc[:, (sheet != "").any()] for name, sheet in filled.items()}
    tables = {name: sheet for name, sheet in used.items() if len(sheet.columns) > 1}
    if not tables:
        raise UserError(f"{path} has no sheet with two columns. Put the two sides side by side.")
    if len(tables) > 1:
        raise UserError(
            f"{path} has the sheets {', '.join(tables)}. Keep only the one with the pairs."
        )
    return _rows(enumerate(tables.popitem()[1].map(unescape).itertuples(index=False), 1))


def parquet(path: Path) -> list[dict[str, Any]]:
    """The records of a Parquet file, with a nested field under a name like `translation.de`."""
    table = _load(path, "read_parquet", engine="fastparquet")
    # Some writers do not mark their text as text, and it then comes as bytes.
    table = table.map(lambda x: x.decode(errors="replace") if isinstance(x, bytes) else x)
    return table.to_dict("records")


def json_lines(path: Path) -> Iterator[dict[str, Any]]:
    """The objects of a JSON Lines file, with nested fields named as `parquet` names them."""
    for number, line in enumerate(decode_lines(path), 1):
        if not normalise(line):
            continue
        try:
            record = json.loads(line)
            json.dumps(record, ensure_ascii=False).encode()  # JSON can spell half a surrogate pair
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise UserError(f"{path}, line {number}: expected one JSON object on each line.")
        flat: dict[str, Any] = {}
        for key, value in record.items():
            nested = isinstance(value, dict)
            flat |= {f"{key}.{name}": value[name] for name in value} if nested else {key: value}
        yield flat


def of_records(records: Iterable[dict[str, Any]]) -> list[Row]:
    """Records as rows, under a header of their keys. A list of texts fills a column for each."""
    import pandas as pd

    def spread(record: dict[str, Any]) -> Iterator[tuple[tuple[str, int], Any]]:
        for key, value in record.items():
            values = value if pd.api.types.is_list_like(value) else [value]
            yield from (((str(key), n), each) for n, each in enumerate(values))

    frame = pd.DataFrame([dict(spread(record)) for record in records], dtype=object)
    filled = frame.where(frame.notna(), "").itertuples(index=False)
    return _rows(enumerate([[key for key, _ in frame.columns], *filled], 1))


def _load(path: Path, reader: str, **options: Any) -> Any:
    import pandas as pd

    data = io.BytesIO(b"".join(byte_blocks(path)))
    try:
        return getattr(pd, reader)(data, **options)
    except Exception as error:  # each engine has faults of its own
        raise UserError(f"{path} is damaged, or is not what its name says ({error}).") from None


def _rows(table: Iterable[tuple[int, Iterable[object]]]) -> list[Row]:
    rows = (Row(number, [normalise(str(cell)) for cell in row]) for number, row in table)
    return [row for row in rows if any(row.cells)]


def _parse(
    path: Path, lines: list[str], separator: str, quoted: bool, *, strict: bool = True
) -> list[Row]:
    """A row keeps its own length. Broken quoting is an error only if `strict`."""
    reader = csv.reader(
        lines,
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=strict,
    )
    table, start = [], 1
    try:
        for row in reader:
            table.append((start, row))
            start = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise UserError(
                f"{path}, line {start}: cannot read this row ({error}). Close each quoted "
                'sentence, and write a quotation mark inside it twice: "Say ""yes""."'
            ) from None
    return _rows(table)


def _separator(path: Path, lines: list[str], has_header: Callable[[list[Row]], bool]) -> str:
    samples = {mark: _parse(path, lines, mark, mark != "\t", strict=False) for mark in SEPARATORS}
    if headed := [mark for mark, rows in samples.items() if has_header(rows)]:
        return headed[0]
    if ".tsv" in path.name.lower():
        return "\t"
    fit = {
        mark: sum(len(cells) > 1 and not any(cells[2:]) for _, cells in rows)
        for mark, rows in samples.items()
    }
    best = [mark for mark in fit if fit[mark] == max(fit.values())]
    if not fit[best[0]]:  # reading will fail: choose what makes its message most apt
        return max(",;\t", key=lambda mark: sum(len(cells) for _, cells in samples[mark]))
    if len(best) > 1 and best[0] != "\t":
        raise UserError(
            f"{path}, line 1: its columns could be divided by a "
            f"{' or by a '.join(SEPARATORS[mark] for mark in best)}. "
            f"Add a header, like de{best[0]}en."
        )
    return best[0]


def _tabs_are_quoted(lines: Iterable[str]) -> bool:
    """Whether quotes in a TSV are a spreadsheet's wrapping, or part of the sentences.

    They are wrapping only if every one stands where a spreadsheet would put it.
    """
    escapes = wrapped = False
    all_wrapped = commas_wrapped = True
    for cell in (cell for line in lines for cell in line[:-1].split("\t") if cell):
        is_wrapped = bool(_QUOTED.fullmatch(cell))
        if '"' in cell and not is_wrapped:
            return False
        wrapped |= is_wrapped
        escapes |= '"' in cell[1:-1]
        all_wrapped &= is_wrapped
        commas_wrapped &= is_wrapped == ("," in cell)
    return wrapped and (escapes or all_wrapped or commas_wrapped)
