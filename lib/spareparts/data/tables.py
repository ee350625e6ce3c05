"""Parallel text in one table: which row is its header, and which columns are which language."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice, takewhile
from pathlib import Path
from statistics import mode
from typing import NamedTuple

from spareparts.data import cells, markup
from spareparts.data.cells import SAMPLE, SEPARATORS, Row
from spareparts.data.headings import is_sentence, sign_in_shape, sign_in_words
from spareparts.data.items import Item
from spareparts.data.languages import UNNAMED, as_code, base_language, of_heading, words_in
from spareparts.data.sides import Columns, unless_shifted
from spareparts.errors import UserError

FORMS = ("csv", "tsv", "xlsx", "parquet", "jsonl", "tmx")

_NESTED = "translation."
_TITLES = 10  # rows of several cells that may stand above a header
_REPEATS = 20  # how many times fewer different cells than the other side make a column of labels
_IDENTIFIER = re.compile(r"\S*\d\S*")
_REFERENCE = ("ref", "reference")
_NUMBERING = ("id", "no", "nr")  # also the codes of Indonesian, Norwegian and Ndebele


class Column(NamedTuple):
    """A column that holds text."""

    position: int
    language: str  # or "src" or "tgt"
    role: str | None = None  # the word for it in the heading

    def below(self, above: "Column") -> "Column":
        language = above.language if self.language in UNNAMED else self.language
        return Column(self.position, language, self.role or above.role)


def from_table(path: Path, form: str, expected: Collection[str]) -> Columns:
    """Read a table of one of the `FORMS`. `expected` adds to the codes that its header may use."""
    separator, source, ordered = None, None, True
    if form in ("csv", "tsv"):
        rows, separator = cells.delimited(path, lambda rows: bool(_find_header(rows, expected)))
    elif form == "xlsx":
        rows = cells.workbook(path)
    elif form == "tmx":
        units, source = markup.tmx_units(path)
        rows = cells.of_records({as_code(tag): text for tag, text in u.items()} for u in units)
    else:
        records = cells.parquet(path) if form == "parquet" else list(cells.json_lines(path))
        # Hugging Face's layout, whose languages are in alphabetical order.
        ordered = not any(key.startswith(_NESTED) for record in records for key in record)
        if not ordered:  # its other fields are no text, and `id` would hide Indonesian
            records = [
                {key.removeprefix(_NESTED): each[key] for key in each if key.startswith(_NESTED)}
                for each in records
            ]
        rows = cells.of_records(records)

    keyed = form in ("tmx", "parquet", "jsonl")
    if found := _find_header(rows, expected, 1 if keyed else _TITLES):
        start, columns = found
        *_, header = top = [row.cells for row in rows[: start + 1]]
        rows = [row for row in rows if row.cells not in top]  # joined files repeat them
    elif keyed and rows:
        raise UserError(
            f"{path} has {', '.join(rows[0].cells)}, which do not name two languages. Name the "
            "two sides by their languages' codes, like de and en, or source and target."
        )
    else:
        header, columns = list(UNNAMED), [Column(0, "src"), Column(1, "tgt")]

    def place(column: Column) -> int:
        is_source = as_code(column.role or "") == "src"
        is_source |= base_language(column.language) == base_language(source or "")
        return 0 if is_source else 2 if column.role else 1

    def read(chosen: Sequence[int]) -> Iterator[Item]:
        wanted = [columns[index] for index in chosen]
        items = _read(path, rows, wanted, len(header), separator)
        _refuse_unlike_references(path, header, wanted[1:])
        _refuse_a_doubtful_reference(path, header, rows[:SAMPLE], columns, wanted[1])
        _refuse_labels(path, header, rows[:SAMPLE], wanted[:2])
        if keyed:  # a record holds its own sides together, where columns may have been pasted
            return (item for _, item in items)
        if rows and not any(rows[0].cells[len(header) :]):  # else `_read` has more to say
            _refuse_a_heading(path, rows[:SAMPLE], wanted, expected, headed=bool(found))
        return unless_shifted(items, [f"The source in {path}", "the target"])

    first, *others = dict.fromkeys(column.language for column in sorted(columns, key=place))
    order = (first, others[0]) if ordered and len(others) == 1 else None
    return Columns(str(path), [column.language for column in columns], read, order)


def _read(
    path: Path, rows: list[Row], columns: list[Column], width: int, separator: str | None
) -> Iterator[tuple[int, Item]]:
    """Each row's number and its text in these columns, of which the first is the source's."""
    positions = [column.position for column in columns]
    usual = max(width, mode([len(row.cells) for row in rows] or [0]))
    for number, row in rows:
        # A stray separator may push a sentence into a column that is blank in this row.
        pushed = len(row) > usual and any(row[len(positions) :])
        if len(row) <= max(positions[:2]) or any(row[width:]) or pushed:
            raise _misshapen(f"{path}, line {number}", len(row), width, separator)
        if any(item := tuple(row[n] if n < len(row) else "" for n in positions)):
            yield number, item


def _find_header(
    rows: list[Row], expected: Collection[str], within: int = _TITLES
) -> tuple[int, list[Column]] | None:
    """Where the header is, and its columns. Titles may stand above it, but no pair of sentences.

    Of several rows together that could be the header, the last decides, and those above it add
    the languages or the roles that it lacks.
    """
    wide = (n for n, row in enumerate(rows[:SAMPLE]) if sum(map(bool, row.cells)) > 1)
    above_pairs = takewhile(lambda n: sum(map(is_sentence, rows[n].cells)) < 2, wide)
    found: tuple[int, list[Column]] | None = None
    for n in islice(above_pairs, within):
        if columns := _columns(rows[n].cells, rows[n + 1 : n + SAMPLE], expected):
            above = {column.position: column for column in found[1]} if found else {}
            found = n, [column.below(above.get(column.position, column)) for column in columns]
        elif found:
            break
    return found


def _columns(header: list[str], below: list[Row], expected: Collection[str]) -> list[Column]:
    """The columns of text, if this row names two languages, or a source and a target."""
    headings = {n: of_heading(cell, expected) for n, cell in enumerate(header)}
    headings = {n: heading for n, heading in headings.items() if any(heading)}
    numbered = {
        n for n in headings if all(map(_IDENTIFIER.fullmatch, filter(None, _down(below, n))))
    }
    if len(headings) - len(numbered) < 2:
        numbered = {n for n in numbered if below and headings[n].language in _NUMBERING}
    if len(headings) - len(numbered) > 2 and "id" not in expected:
        numbered |= {n for n in headings if header[n].lower() == "id"}
    headings = {n: heading for n, heading in headings.items() if n not in numbered}

    tags = {heading.language for heading in headings.values() if heading.language}
    bases = list(map(base_language, tags))
    columns = []
    for n, (language, role) in headings.items():
        if language and (len(tags) > 1 or not role):
            plain = language not in expected and bases.count(base_language(language)) == 1
            columns.append(Column(n, base_language(language) if plain else language, role))
        elif role and len(tags) < 2:
            columns.append(Column(n, as_code(role), role))
    return columns if len({column.language for column in columns}) > 1 else []


def _down(rows: list[Row], position: int) -> Iterator[str]:
    return (row.cells[position] for row in rows if position < len(row.cells))


def _refuse_a_heading(
    path: Path, rows: list[Row], columns: list[Column], expected: Collection[str], headed: bool
) -> None:
    """A title, or a heading in words that we do not know, would pass for a pair."""
    left, right = sorted(column.position for column in columns[:2])
    if headed and len(rows[0].cells) <= right:
        return  # `_read` has more to say
    padded = (row.cells + [""] * right for row in rows)
    first, *others = ([cells[left], cells[right]] for cells in padded)
    sign = sign_in_words(first, others, expected)
    if headed:
        cure = "If it is, delete it. If it is a pair, move it further down."
    else:
        sign = sign or sign_in_shape(first, others, expected)
        cure = (
            "If it is, replace it with a header of the two columns' language codes, like de and "
            "en. If it is a pair, put that header above it."
        )
    if sign:
        raise UserError(
            f"{path}, line {rows[0].number}: {first} {sign}, so it may be a title or a heading. "
            + cure
        )


def _refuse_unlike_references(path: Path, header: list[str], references: list[Column]) -> None:
    """`en_output` or `en (status)` beside `en` is in the target's language, but is no reference."""

    def words(column: Column) -> set[str | None]:
        return {*words_in(header[column.position]), column.role} - {*_REFERENCE, None}

    first, *others = references
    if other := next((each for each in others if words(each) != words(first)), None):
        raise UserError(
            f"{path} has the columns {header[first.position]!r} and {header[other.position]!r}, "
            "and either could be the target. Remove one or head it 'notes', or give both the same "
            "heading to score against both."
        )


def _refuse_labels(path: Path, header: list[str], rows: list[Row], sides: list[Column]) -> None:
    """A column headed `source` may say where each pair came from."""
    values = {side.position: set(_down(rows, side.position)) - {""} for side in sides}
    for position, labels in values.items():
        if 0 < _REPEATS * len(labels) <= max(map(len, values.values())):
            raise UserError(
                f"{path}: the column {header[position]!r} repeats a few labels, such as "
                f"{min(labels)!r}, and holds no sentences. Head the two columns of sentences with "
                "their language codes, like de and en."
            )


def _refuse_a_doubtful_reference(
    path: Path, header: list[str], rows: list[Row], columns: list[Column], target: Column
) -> None:
    """Text that is headed like the target, but not quite, may be notes or a reference."""
    # `en_alt` has the form of a tag, but it is no language of its own as `en_gb` is.
    languages = {c.position for c in columns if not re.search(r"_\D{3}$", c.language)}
    for n, heading in enumerate(header):
        if n in languages or n == target.position:
            continue
        words = {word if word in _REFERENCE else as_code(word) for word in words_in(heading)}
        doubtful = words & {*_REFERENCE, base_language(target.language)} - {"tgt"}
        texts = [" " in cell or is_sentence(cell) for cell in _down(rows, n) if cell]
        if doubtful and sum(texts) > len(texts) / 2:
            raise UserError(
                f"{path}: the column {heading!r} may be a further reference. If it is, head it "
                f"{header[target.position]!r} too. If it is not, remove it or head it 'notes'."
            )


def _misshapen(place: str, found: int, width: int, separator: str | None) -> UserError:
    between = f" with a {SEPARATORS[separator]} between them" if separator else ""
    stray = "Remove the tab from" if separator == "\t" else "Put quotes round"
    cure = "Give each pair one line, with both of its sides."
    if found > width:
        cure = f"{stray} a sentence that holds one. " * bool(separator) + (
            "If there are further columns, add a header that names each, with language codes "
            "for the two to use."
        )
    return UserError(f"{place}: expected {width} columns{between}, but found {found}. {cure}")
