"""Parallel text in one TSV or CSV file, as people and spreadsheets save it."""

import csv
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path

from spareparts.data.items import Item
from spareparts.data.languages import of_heading
from spareparts.data.text import decode_lines, normalise
from spareparts.errors import UserError

_SEPARATORS = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "vertical bar"}
_SAMPLE = 200  # rows from which the separator is chosen
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_LABEL = re.compile(r"([\w()-]+( [\w()-]+){0,2})?")  # three words at most, and no stop

Row = tuple[int, list[str]]  # the line on which it starts, and its cells


class Table:
    """A table whose separator, quoting and header are worked out from its text.

    `columns` maps each language that a header names to its column; it is empty without a header.
    `expected` adds to the language codes that a header may use.
    """

    def __init__(self, path: Path, expected: Collection[str] = ()) -> None:
        self.path, self._expected = path, expected
        self._separator = self._choose_separator()
        self._quoted = self._separator != "\t" or _tabs_are_quoted(decode_lines(path))
        self._header_line, self._header = self._find_header(self._rows())
        self.columns = self._languages(self._header)
        if not self._header:
            self._warn_of_a_heading()

    def pairs(self, source: int, target: int) -> Iterator[Item]:
        """Stream two columns, counted from 0. Blank rows and repeated headers are skipped."""
        width = len(self._header) or 2
        for line, cells in self._rows():
            if line <= self._header_line or cells == self._header:
                continue
            if len(cells) <= max(source, target) or any(cells[width:]):
                raise self._misshapen(line, len(cells), width)
            yield cells[source], cells[target]

    def _warn_of_a_heading(self) -> None:
        """A title, or a header in words that we do not know, would pass for a pair."""
        rows = list(islice(self._rows(), _SAMPLE))
        terse = [all(map(_LABEL.fullmatch, cells)) for _, cells in rows]
        if rows and terse[0] and sum(terse) <= len(rows) / 2:
            line, cells = rows[0]
            warnings.warn(
                f"{self.path}, line {line}: {cells} is read as a pair. If it is a title or a "
                "heading, replace it with the two language codes.",
                stacklevel=1,
            )

    def _misshapen(self, line: int, found: int, width: int) -> UserError:
        separator = _SEPARATORS[self._separator]
        stray = "Remove the tab from" if separator == "tab" else "Put quotes round"
        cure = (
            f"{stray} a sentence that holds one. If there are further columns, add a header "
            "that names each, with language codes for the two to use."
            if found > width
            else "Give each pair one line, with both of its sides."
        )
        return UserError(
            f"{self.path}, line {line}: expected {width} columns with a {separator} between them, "
            f"but found {found}. {cure}"
        )

    def _rows(self) -> Iterator[Row]:
        return _parse(self.path, self._separator, self._quoted)

    def _languages(self, cells: list[str]) -> dict[str, int]:
        named = [(of_heading(cell, self._expected), index) for index, cell in enumerate(cells)]
        columns = {language: index for language, index in reversed(named) if language}
        if len(columns) > 2 and "id" not in self._expected:
            columns.pop("id", None)  # more often a row number than Indonesian
        return dict(sorted(columns.items(), key=lambda column: column[1]))

    def _find_header(self, rows: Iterable[Row]) -> Row:
        """The first row with two cells in use, if it names two languages. Titles may precede it."""
        wide = (row for row in islice(rows, _SAMPLE) if sum(map(bool, row[1])) > 1)
        line, cells = next(wide, (0, []))
        return (line, cells) if len(self._languages(cells)) > 1 else (0, [])

    def _choose_separator(self) -> str:
        samples = {separator: self._sample(separator) for separator in _SEPARATORS}
        for separator, rows in samples.items():
            if self._find_header(rows)[1]:
                return separator
        if ".tsv" in self.path.name.lower():
            return "\t"
        fit = {
            separator: sum(len(cells) > 1 and not any(cells[2:]) for _, cells in rows)
            for separator, rows in samples.items()
        }
        best = [separator for separator in fit if fit[separator] == max(fit.values())]
        if not fit[best[0]]:  # reading will fail: choose what makes its message most apt
            return max(",;\t", key=lambda mark: sum(len(cells) for _, cells in samples[mark]))
        if len(best) > 1 and best[0] != "\t":
            raise UserError(
                f"{self.path}, line 1: its columns could be divided by a "
                f"{' or by a '.join(_SEPARATORS[separator] for separator in best)}. "
                f"Add a header, like de{best[0]}en."
            )
        return best[0]

    def _sample(self, separator: str) -> list[Row]:
        return list(islice(_parse(self.path, separator, separator != "\t", strict=False), _SAMPLE))


def _parse(path: Path, separator: str, quoted: bool, *, strict: bool = True) -> Iterator[Row]:
    """The rows that are not blank. Unless `strict`, broken quoting ends them quietly."""
    lines = (line.replace("\r", " ") + "\n" for line in decode_lines(path))
    reader = csv.reader(
        lines,
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    line = 1
    try:
        for row in reader:
            cells = [normalise(cell) for cell in row]
            if any(cells) and not (line == 1 and re.fullmatch("sep=.?", "".join(cells))):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise UserError(
                f"{path}, line {line}: cannot read this row ({error}). Close each quoted "
                'sentence, and write a quotation mark inside it twice: "Say ""yes""."'
            ) from None


def _tabs_are_quoted(lines: Iterable[str]) -> bool:
    """Whether quotes in a TSV are a spreadsheet's wrapping, or part of the sentences.

    They are wrapping only if every one stands where a spreadsheet would put it.
    """
    escapes = wrapped = False
    all_wrapped = commas_wrapped = True
    for cell in (cell for line in lines for cell in line.split("\t") if cell):
        is_wrapped = bool(_QUOTED.fullmatch(cell))
        if '"' in cell and not is_wrapped:
            return False
        wrapped |= is_wrapped
        escapes |= '"' in cell[1:-1]
        all_wrapped &= is_wrapped
        commas_wrapped &= is_wrapped == ("," in cell)
    return wrapped and (escapes or all_wrapped or commas_wrapped)
