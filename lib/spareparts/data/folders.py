"""A user's folder: which of its files are which split, and which way they translate."""

import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from spareparts.data import archives, cells, tables
from spareparts.data.items import Item, Kind, SplitFiles
from spareparts.data.languages import UNNAMED, Direction, among, as_code, in_name, is_code, words_in
from spareparts.data.sides import Columns, Side, from_sides
from spareparts.errors import UserError

SPLITS = ("train", "valid", "test", "mismatched")
_ALIASES = {"training": "train", "dev": "valid", "val": "valid", "validation": "valid"}
_SIDE_FORMS = {"txt": "txt", "sgm": "sgm", "sgml": "sgm", "xml": "xml"}
_NOT_TEXT = {"bak", "bin", "ids", "idx", "log", "md", "old", "py", "sh", "tmp"}
_NOT_LANGUAGES = {*_NOT_TEXT, "gz", "xls", "zip", *_SIDE_FORMS, *tables.FORMS}
_UNREAD_FORMS = {"arrow", "json", "ods", "xlf", "xliff", "xls"}
_FILE = re.compile(
    rf"""(?:news(?P<news>test|dev)\d{{4}}(?:-[a-z]{{4}})? | (?P<split>[a-z]+))
    (?:-\d+-of-(?P<shards>\d+)(?:-[0-9a-f]{{16}})?)?
    (?:[.-](?P<direction>[a-z_]+(?:-[a-z0-9_]+){{1,4}} | [a-z]+2[a-z]+)(?=\.))??
    (?:[.-](?P<role>src|ref|tgt)(?:[._-]?(?P<number>\d\d?|[a-z]))?(?=\.))??
    (?:\.(?P<language>[a-z_-]+?(?:-\d{{3}})?)(?:\.?(?:ref)?(?P<copy>\d\d?))?)??
    (?:(?:\.txt)?\.(?P<form>{"|".join([*_SIDE_FORMS, *tables.FORMS, "zip"])}))?(?:\.gz)?""",
    re.VERBOSE,
)
"""train.de, test.en-de.de.gz, test.ref2.en, newstest2014-deen-src.de.sgm, dev.csv, train.zip"""


class Contents(NamedTuple):
    kind: Kind
    languages: tuple[str, ...]
    splits: dict[str, Iterator[Item]]


class File(NamedTuple):
    """What a file's name says."""

    path: Path
    split: str
    form: str
    language: str | None  # None where the file holds the whole split
    spelling: str | None  # of the language, which may be "output" where that is "tgt"
    role: str | None  # "src", "ref" or "tgt"
    number: int  # which of several references it is, or -1
    direction: str


def read_folder(folder: Path, asked: Direction | None, of_model: Direction | None) -> Contents:
    """Work out what a folder holds. The direction is as `asked`, or as `_choose` finds it."""
    if asked and not _as_codes(asked):
        raise UserError(f"The languages must be two different codes, like de,en, not {asked}.")
    files = _list(folder)
    kinds = {_kind(file): file.path.name for split in files.values() for file in split}
    if len(kinds) > 1:
        raise UserError(
            f"{folder} holds corpora of different kinds: {' and '.join(kinds.values())}. "
            "Keep one kind in a folder."
        )
    if (kind := next(iter(kinds))) == "parallel":
        return _parallel(folder, files, _as_codes(asked), _as_codes(of_model))
    splits = {split: SplitFiles(kind, (file.path,)).read() for split, (file,) in files.items()}
    return Contents(kind, (), splits)


def _as_codes(direction: Direction | None) -> Direction | None:
    codes = tuple(map(as_code, direction or ()))
    valid = len(codes) == len(set(codes)) == 2 and all(map(is_code, codes))
    return (codes[0], codes[1]) if valid else None


def _paths(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError as error:
        raise UserError(f"Cannot read {folder}: {error.strerror}.") from None


def _list(folder: Path) -> dict[str, list[File]]:
    paths = _paths(folder)
    files: dict[str, list[File]] = {split: [] for split in SPLITS}
    for file in filter(None, map(_parse, paths)):
        for other in files[file.split]:
            same = (file.language, file.number) == (other.language, other.number)
            if same or not (file.language and other.language):
                raise UserError(
                    f"{other.path} and {file.path} are both the {file.split} split. Remove one."
                )
        files[file.split].append(file)
    if not any(files.values()):
        seen = ", ".join(path.name for path in paths[:6]) + ", …" * (len(paths) > 6)
        raise UserError(
            f"{folder} holds no corpus (it has {seen or 'nothing'}). Name each file by its split: "
            f"train.de and train.en, or train with one of .{', .'.join(tables.FORMS)} and .zip, "
            "and likewise valid and test. Folders inside it are not searched."
        )
    return {split: sorted(each, key=lambda f: f.number) for split, each in files.items() if each}


def _parse(path: Path) -> File | None:
    """None for a file that is no part of the corpus."""
    if path.is_dir() or not (match := _FILE.fullmatch(path.name.lower())):
        return None
    split, form = match["news"] or match["split"], match["form"] or "txt"
    split, language = _ALIASES.get(split, split), match["language"] and as_code(match["language"])
    number = int(match["number"] or match["copy"] or "-1", 36)  # references may be lettered
    direction = match["direction"] or ""
    if form not in _SIDE_FORMS and "-" in (match["language"] or ""):  # train.en-de.csv
        language, direction = None, match["language"]
    if language:
        valid = form in _SIDE_FORMS and _is_language(language)
    else:
        valid = match["form"] in ("txt", "zip", *tables.FORMS)
    if not valid or split not in SPLITS:
        return None
    if (shards := int(match["shards"] or 1)) > 1:
        raise UserError(
            f"{path} is one of {shards} shards. Join those that you want into one file, with a "
            f"name like {split}.{form}."
        )
    return File(path, split, form, language, match["language"], match["role"], number, direction)


def _is_language(code: str) -> bool:
    return is_code(code) and code not in _NOT_LANGUAGES


def _kind(file: File) -> Kind:
    if file.form == "jsonl":
        first = next(cells.json_lines(file.path), {"text": ""})
        return "labelled" if first.keys() & {"text", "label"} else "parallel"
    return "text" if file.form == "txt" and not file.language else "parallel"


def _open(files: list[File], expected: Collection[str]) -> Columns:
    path, form = files[0].path, files[0].form
    if form in tables.FORMS:
        return tables.from_table(path, form, expected)
    if form == "zip":
        return from_sides(_in_zip(path))
    sides = from_sides([Side(f.path, f.language or "", _SIDE_FORMS[f.form]) for f in files])
    sources = {file.language for file in files if file.role == "src"}
    references = {file.language for file in files if file.role in ("ref", "tgt")}
    if len(sources) == len(references) == 1:
        return sides._replace(order=(str(sources.pop()), str(references.pop())))
    return sides


def _in_zip(path: Path) -> list[Side]:
    """The files of OPUS's Moses format. Their names give the languages in alphabetical order."""
    members = [PurePosixPath(name) for name, _ in archives.contents(path, str(path))]
    sides = [
        Side(path, as_code(member.suffix[1:]), member=str(member))
        for member in members
        if _is_language(as_code(member.suffix[1:])) and not member.name.startswith(".")
    ]
    if not 2 <= len(sides) == len({side.language for side in sides}):
        raise UserError(
            f"{path} must hold one file for each language, like news.de-en.de and news.de-en.en, "
            f"but it has {', '.join(member.name for member in members[:6]) or 'nothing'}."
        )
    return sides


def _parallel(
    folder: Path, files: dict[str, list[File]], asked: Direction | None, of_model: Direction | None
) -> Contents:
    names = {folder.resolve().name, *(file.direction for each in files.values() for file in each)}
    given = [*(asked or ()), *(of_model or ())]

    def stated_among(held: Collection[str], names: Iterable[str] = names) -> set[Direction]:
        return {direction for name in names for direction in in_name(name, held, given)}

    expected = [*given, *(code for direction in stated_among(()) for code in direction)]
    splits = {split: _open(each, expected) for split, each in files.items()}
    named = {code for split in splits.values() for code in split.languages} - set(UNNAMED)
    stated = stated_among(named if len(named) > 1 else ())
    linked = stated_among(named if len(named) > 1 else (), [folder.name])  # if it is a link
    order = next((s.order for s in splits.values() if s.order and set(s.order) <= named), None)

    # The languages of columns that have no heading, or only a role.
    if set(asked or of_model or ()) == set(UNNAMED) and not named:
        stated = linked = set()
    only = next(iter(ways)) if len(ways := stated or linked) == 1 else None
    partly = [split.place for split in splits.values() if set(split.languages) & set(UNNAMED)]
    if partly and order and _within(only or asked, named) == order[::-1]:
        raise UserError(
            f"The columns of {partly[0]} could be in either order. Head them with their languages."
        )
    unnamed = dict(zip(UNNAMED, order or only or asked or of_model or UNNAMED, strict=True))
    unnamed = {role: among(code, named) or code for role, code in unnamed.items()}
    held = {name: [unnamed.get(c, c) for c in split.languages] for name, split in splits.items()}
    every = {code for codes in held.values() for code in codes}
    if len(named) < 2:
        order = (next(iter(splits.values())).order or UNNAMED) if len(every) == 2 else None
        order = order and (unnamed.get(order[0], order[0]), unnamed.get(order[1], order[1]))

    direction = _choose(folder, every, asked, stated | linked, of_model, order)
    for name in splits:
        _refuse_unlike_references(files[name], held[name], direction[1])
    if "train" not in splits:
        _refuse_an_unread_train(folder, {*direction, *named})
    items = {name: _items(name, splits[name], held[name], direction) for name in splits}
    # A model's dictionaries are found by its own spelling of the codes.
    spelt = [each for each in (asked, of_model) if each and _within(each, every) == direction]
    return Contents("parallel", spelt[0] if spelt else direction, items)


def _choose(
    folder: Path,
    held: set[str],
    asked: Direction | None,
    stated: set[Direction],
    of_model: Direction | None,
    order: Direction | None,
) -> Direction:
    """The direction as asked, else as names state it, else the model's, else the columns'."""
    *others, last = sorted(held)
    if not others:
        raise UserError(f"{folder} holds only {last}. Add the files of the other language.")
    holds = f"{folder} holds {len(held)} languages: {', '.join(others)} and {last}"
    if asked:
        if direction := _within(asked, held):
            return direction
        raise UserError(f"{holds}. It cannot give {'-'.join(asked)}.")
    of_model = _within(of_model, held)
    ways = {_within(direction, held) or direction for direction in stated}
    if len(ways) > 1 and of_model not in ways:
        listed = " and ".join(sorted(map("-".join, ways)))
        raise UserError(
            f"The names of {folder} and its files give both {listed}. Give the source and the "
            f"target, as in `-p languages {','.join(min(ways))}`."
        )
    if len(ways) == 1 and set(way := min(ways)) <= held:
        return way
    if ways and not of_model:
        raise UserError(f"{holds}, but is named {'-'.join(min(ways))}. Correct one or the other.")
    if direction := of_model or (order if len(held) == 2 else None):
        return direction
    raise UserError(
        f"{holds}. Nothing says which is the source and which the target. Give them, as in "
        f"`-p languages {others[0]},{last}`, or put the direction in the folder's name, like "
        f"{others[0]}-{last}."
    )


def _refuse_unlike_references(files: list[File], held: list[str], target: str) -> None:
    """`test.output` beside `test.en` is a system's translation more often than a reference."""
    sides = zip(files, held, strict=False)  # a table is one file, with no spelling
    spelt = {file.spelling: file.path for file, code in sides if code == target}
    if len(spelt) > 1:
        raise UserError(
            f"{' and '.join(map(str, spelt.values()))} could each be the target. Move one away, "
            f"or to score against both, end their names in .ref1.{target} and .ref2.{target}."
        )


def _refuse_an_unread_train(folder: Path, languages: Collection[str]) -> None:
    """With `train.tok.de` ignored, test sentences that the model has learnt would be scored."""
    for path in _paths(folder):
        first, *words = words_in(path.name) or [""]
        if _ALIASES.get(first, first) != "train" or path.is_dir() or _NOT_TEXT & set(words):
            continue
        if any(among(as_code(word), languages) for word in words) or (
            len(words) == 1 and words[0] in _UNREAD_FORMS
        ):
            raise UserError(
                f"{path} looks like the train split, but its name or its format is not one that "
                "is read. Save it as plain text with a name like train.de, or as a table like "
                "train.csv. To do without it, move it away."
            )


def _within(direction: Direction | None, held: Collection[str]) -> Direction | None:
    """The direction in the codes that are held, if both of its languages are."""
    source, target = (among(code, held) for code in direction) if direction else (None, None)
    return (source, target) if source and target and source != target else None


def _items(name: str, split: Columns, held: list[str], direction: Direction) -> Iterator[Item]:
    sources, targets = ([n for n, code in enumerate(held) if code == each] for each in direction)
    if not (sources and targets):
        raise UserError(
            f"{split.place} has no columns for {' and '.join(direction)}. Add "
            f"{name}.{direction[bool(sources)]} beside it, or give every table the same header."
        )
    if len(sources) > 1:
        raise UserError(
            f"{split.place}: the {name} split has {direction[0]} twice. Keep one source."
        )
    return split.read([*sources, *targets])
