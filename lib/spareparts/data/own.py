"""A user's own corpus: copied into the workspace in prepared form, and named by its content."""

import hashlib
import json
import re
import warnings
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from spareparts.data import survey
from spareparts.data.folders import SPLITS, read_folder
from spareparts.data.items import Item, Kind, SplitFiles, summarise
from spareparts.data.languages import Direction
from spareparts.data.registry import Entry, corpus_folder
from spareparts.data.subwords import join_sentencepiece
from spareparts.errors import UserError
from spareparts.files import drafting, locked, write_text

_DESCRIPTION = "corpus.json"
_GLANCE = 1000  # items of each split, by which its subwords are recognised
_SEGMENTED, _SPARSELY = 0.3, 0.01
"""A side is in subwords if more than this share of its first items have their marks. Many merges
leave most lines without `@@`, which plain text hardly has: so it needs only the lesser share."""
_BPE_MARK = re.compile(r"(?<!\S)(?!\S*@@\w)\S+@@( |$)")  # not a placeholder like @@name@@
_PIECE_MARK = re.compile(r"^▁| ▁\S")


def is_name(name: str) -> bool:
    """Whether this looks like a name that `adopt` gives."""
    return bool(re.fullmatch(r"own-[a-z0-9_-]+-[0-9a-f]{12}", name))


def entry(name: str) -> Entry:
    """The description that `adopt` left in the workspace."""
    folder = corpus_folder(name)
    try:
        found = Entry.parse(name, json.loads((folder / _DESCRIPTION).read_bytes()))
    except (OSError, ValueError, KeyError, TypeError):
        raise UserError(
            f"{name} was made from someone's own folder, and {folder / _DESCRIPTION} is missing "
            "or damaged. Give that folder as the corpus: the same text gets the same name."
        ) from None
    if any(split.tokenised for split in found.splits.values()):
        return found
    # Version 0.1.0 did not describe each split by itself.
    files = {s: SplitFiles.at(folder, s, found.kind, found.languages) for s in found.splits}
    if not all(split.exist() for split in files.values()):
        return found
    pins = {name: split.pin._asdict() for name, split in found.splits.items() if split.pin}
    _describe(folder, found.kind, found.languages, files, pins)
    return entry(name)


def adopt(folder: Path, asked: Direction | None, of_model: Direction | None) -> str:
    """Copy a folder's corpus into the workspace, and return its name."""
    kind, languages, splits = read_folder(folder, asked, of_model)
    firsts = {split: list(islice(items, _GLANCE)) for split, items in splits.items()}
    for split, first in firsts.items():
        if not first:
            raise UserError(f"The {split} split in {folder} is empty. Fill it or remove it.")
        if kind == "parallel" and not any(item[0] and any(item[1:]) for item in first):
            raise UserError(
                f"One side of the {split} split in {folder} is blank in each of its first "
                f"{len(first):,} pairs. Fill that side, or remove those pairs."
            )
    splits = {split: chain(firsts[split], items) for split, items in splits.items()}
    if kind == "parallel":
        _refuse_a_shared_title(folder, firsts.get("valid", []), firsts.get("test", []))
        splits = _in_words(splits, firsts)
        splits |= {s: _with_both_sides(folder, s, splits[s]) for s in splits if s != "train"}

    def files_in(place: Path) -> dict[str, SplitFiles]:
        return {
            split: SplitFiles.at(place, split, kind, languages, references)
            for split in SPLITS
            if split in splits
            for references in [len(firsts[split][0]) - 1 if kind == "parallel" else 1]
        }

    home = corpus_folder("")
    with locked(home), drafting(home) as draft:
        pins = {}
        for split, files in files_in(draft).items():
            files.write(splits[split])
            pins[split] = summarise(files.read())._asdict()
        digest = hashlib.sha256(json.dumps(pins).encode()).hexdigest()
        copy = corpus_folder(f"own-{'-'.join(languages) or kind}-{digest[:12]}")
        copy.mkdir(parents=True, exist_ok=True)
        for path in draft.iterdir():
            path.replace(copy / path.name)
        try:
            entry(copy.name)
        except UserError:
            _describe(copy, kind, languages, files_in(copy), pins)
    return copy.name


def _refuse_a_shared_title(folder: Path, valid: list[Item], test: list[Item]) -> None:
    """Whatever its words, a line with which two different texts begin is hardly a pair."""
    if min(len(valid), len(test)) > 1 and valid[0] == test[0] and valid[1] != test[1]:
        raise UserError(
            f"The valid and test splits in {folder} both begin with {list(test[0])}, so it may be "
            "a title or a heading. If it is, delete it from each split, or in a table make it a "
            "header of two language codes. If it is a pair, keep it in only one of the two."
        )


def _with_both_sides(folder: Path, split: str, items: Iterator[Item]) -> Iterator[Item]:
    """A sentence with no reference, or a reference with no source, would count against a model."""
    halves = []
    for number, item in enumerate(items, 1):
        if bool(item[0]) == any(item[1:]):
            yield item
        else:
            halves.append((number, max(item)))
    if halves:
        warnings.warn(
            f"The {split} split in {folder} has a blank side in {len(halves):,} of its pairs, "
            f"which are left out. The first is pair {halves[0][0]:,}, {halves[0][1][:40]!r}.",
            stacklevel=1,
        )


def _describe(
    folder: Path,
    kind: Kind,
    languages: tuple[str, ...],
    files: dict[str, SplitFiles],
    pins: dict[str, dict[str, Any]],
) -> None:
    """Write the description of a prepared corpus. It holds no text, and no path."""
    styles = {split: survey.styles(each.read(), languages) for split, each in files.items()}
    every = [style for sides in styles.values() for style in reversed(sides)]
    seen = survey.seen_in_train(files)
    splits = {
        split: pins[split]
        | {
            "references": max(1, len(files[split].paths) - 1),
            "tokenised": [survey.is_tokenised(side, *sides, *every) for side in sides],
            "lowercase": [side.lowercase for side in sides],
            "seen_in_train": seen.get(split, []),
        }
        for split, sides in styles.items()
    }
    labelled = files.values() if kind == "labelled" else ()
    description = {
        "title": f"Own corpus {'-'.join(languages)}".strip(),
        "kind": kind,
        "languages": languages,
        "splits": splits,
        "labels": sorted({item[-1] for split in labelled for item in split.read()}),
        "tokenised": survey.is_tokenised(*every),
        "credit": "Supplied by the user",
        "licence": "Not stated",
        "source": "The user's own folder",
        "preparation": "As supplied, with accents composed and white space collapsed.",
    }
    write_text(folder / _DESCRIPTION, json.dumps(description) + "\n")


def _in_words(
    splits: dict[str, Iterator[Item]], firsts: dict[str, list[Item]]
) -> dict[str, Iterator[Item]]:
    """Text in whole words, if it came in subwords. A model splits it in its own way.

    The corpus has one scheme, so the other scheme's mark is an ordinary character.
    """

    def marked(mark: re.Pattern[str], split: str) -> list[int]:
        """For each side, how many of the split's first items have the mark."""
        return [sum(map(bool, map(mark.search, side))) for side in zip(*firsts[split], strict=True)]

    def enough(lines: int, split: str) -> bool:
        share = _SPARSELY if mark is _BPE_MARK and lines > 1 else _SEGMENTED
        return lines > share * len(firsts[split])

    mark = max(_BPE_MARK, _PIECE_MARK, key=lambda m: sum(sum(marked(m, s)) for s in splits))
    segmented = {s: [enough(n, s) for n in marked(mark, s)] for s in splits}
    if not any(map(any, segmented.values())):
        if stray := [split for split in splits if any(marked(mark, split))]:
            warnings.warn(
                f"A few lines of the {stray[0]} split have subword marks (@@ or ▁), which are "
                "read as text. If it is in subwords, give it in whole words.",
                stacklevel=1,
            )
        return splits
    warnings.warn("The corpus's subwords (@@ or ▁) were joined into words.", stacklevel=1)

    def joined(split: str) -> Iterator[Item]:
        for item in splits[split]:
            if mark is _BPE_MARK:
                yield tuple(re.sub(r"(?<=\S)@@( |$)", "", text) for text in item)
            else:
                yield tuple(
                    join_sentencepiece(text) if pieces else text
                    for text, pieces in zip(item, segmented[split], strict=True)
                )

    return {split: joined(split) for split in splits}
