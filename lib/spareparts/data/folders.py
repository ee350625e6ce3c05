"""A user's folder: which of its files are which split, and how to read them."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from spareparts.data import languages
from spareparts.data.items import Item, Kind, SplitFiles
from spareparts.data.languages import CODE, UNNAMED, Direction, as_code
from spareparts.data.tables import Table
from spareparts.errors import UserError

SPLITS = ("train", "valid", "test", "mismatched")
_ALIASES = {"training": "train", "dev": "valid", "val": "valid", "validation": "valid"}
# train.de, train.de-en.de, train.de.txt, train.tsv and train.txt, each with or without .gz
_FILE = re.compile(r"([a-z]+)(?:\.[a-z_]+-[a-z_]+)?\.([a-z_-]+?)(?:\.txt)?(?:\.gz)?")
_FORMATS = {"tsv": "table", "csv": "table", "txt": "text", "jsonl": "labelled"}
_NOT_LANGUAGES = {"bak", "bin", "gz", "idx", "log", "md", "old", "py", "sh", "tmp", "xls", "zip"}

Files = dict[str, dict[str, Path]]  # by split, then by language or format


class Contents(NamedTuple):
    kind: Kind
    languages: tuple[str, ...]
    splits: dict[str, Iterator[Item]]


def read_folder(folder: Path, direction: Direction | None) -> Contents:
    """Work out what a folder holds. Its splits are read only as they are iterated."""
    direction = _checked(direction) if direction else None
    files = _list(folder)
    forms = {
        ending if ending in _FORMATS.values() else "parallel": path
        for by_ending in files.values()
        for ending, path in by_ending.items()
    }
    if len(forms) > 1:
        raise UserError(
            f"{folder} holds corpora in different forms: "
            f"{' and '.join(path.name for path in forms.values())}. Keep one form in a folder."
        )
    if "parallel" in forms:
        return _from_sides(folder, files, direction)
    if "table" in forms:
        return _from_tables(folder, files, direction)
    kind: Kind = "text" if "text" in forms else "labelled"
    splits = {split: SplitFiles(kind, (paths[kind],)).read() for split, paths in files.items()}
    return Contents(kind, (), splits)


def _checked(direction: Direction) -> Direction:
    codes = tuple(map(as_code, direction))
    if len(codes) != 2 or codes[0] == codes[1] or not all(re.fullmatch(CODE, c) for c in codes):
        raise UserError(f"The languages must be two different codes, like de,en, not {direction}.")
    return codes[0], codes[1]


def _list(folder: Path) -> Files:
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise UserError(f"Cannot read {folder}: {error.strerror}.") from None
    files: Files = {split: {} for split in SPLITS}
    for path in paths:
        if not (match := _FILE.fullmatch(path.name.lower())):
            continue
        split, ending = _ALIASES.get(match[1], match[1]), as_code(match[2])
        is_language = re.fullmatch(CODE, ending) and ending not in _NOT_LANGUAGES
        if split in SPLITS and (is_language or ending in _FORMATS):
            other = files[split].setdefault(_FORMATS.get(ending, ending), path)
            if other != path:
                raise UserError(f"{other} and {path} are both the {split} split. Remove one.")
    if not any(files.values()):
        seen = ", ".join(path.name for path in paths[:6]) + ", …" * (len(paths) > 6)
        raise UserError(
            f"{folder} holds no corpus (it has {seen or 'nothing'}). Name the files like train.de "
            "and train.en, or train.tsv or train.csv, and likewise for valid and test. "
            "Folders and archives inside it are not searched."
        )
    return {split: paths for split, paths in files.items() if paths}


def _from_sides(folder: Path, files: Files, asked: Direction | None) -> Contents:
    held = {language for paths in files.values() for language in paths}
    if len(held) == 1:
        raise UserError(f"{folder} holds only {held.pop()}. Add the files of the other language.")
    direction = languages.choose(folder, held, asked)
    splits = {}
    for split, paths in files.items():
        if missing := [language for language in direction if language not in paths]:
            raise UserError(
                f"{next(iter(paths.values()))} has no partner. Add {split}.{missing[0]} beside it."
            )
        sides = SplitFiles("parallel", tuple(paths[language] for language in direction))
        splits[split] = sides.read(prepared=False)
    return Contents("parallel", direction, splits)


def _from_tables(folder: Path, files: Files, asked: Direction | None) -> Contents:
    named = languages.in_folder_name(folder, asked or ())
    tables = {split: Table(paths["table"], asked or named or ()) for split, paths in files.items()}
    headers = (tuple(table.columns) for table in tables.values() if _names_languages(table))
    # The languages of columns that have no heading, or only "source" and "target".
    held = next(headers, named or asked or UNNAMED)
    direction = languages.choose(folder, held, asked, (held[0], held[1]))
    splits = {}
    for split, table in tables.items():
        columns = table.columns
        if not _names_languages(table):
            positions = [columns.get(role, index) for index, role in enumerate(UNNAMED)]
            columns = dict(zip(held, positions, strict=False))
        if not set(direction) <= set(columns):
            raise UserError(
                f"{table.path} has no columns for {' and '.join(direction)}. "
                "Give every split the same header."
            )
        splits[split] = table.pairs(*(columns[language] for language in direction))
    return Contents("parallel", direction, splits)


def _names_languages(table: Table) -> bool:
    return bool(table.columns) and not set(UNNAMED) <= set(table.columns)
