"""A user's own corpus: copied into the workspace in prepared form, and named by its content."""

import hashlib
import json
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from spareparts.data.folders import SPLITS, read_folder
from spareparts.data.items import Item, Kind, SplitFiles, summarise
from spareparts.data.languages import Direction
from spareparts.data.registry import Entry, corpus_folder
from spareparts.errors import UserError
from spareparts.files import drafting, locked, write_text

_DESCRIPTION = "corpus.json"
_SUBWORD_MARK = re.compile(r"\S@@ |▁")
_GLANCE = 1000
_SEGMENTED = 0.3
"""A split is in subwords if more than this share of its first items have their marks."""


def is_name(name: str) -> bool:
    """Whether this looks like a name that `adopt` gives."""
    return bool(re.fullmatch(r"own-[a-z_-]+-[0-9a-f]{12}", name))


def entry(name: str) -> Entry:
    """The description that `adopt` left in the workspace."""
    path = corpus_folder(name) / _DESCRIPTION
    try:
        return Entry.parse(name, json.loads(path.read_bytes()))
    except (OSError, ValueError, KeyError, TypeError):
        raise UserError(
            f"{name} was made from someone's own folder, and {path} is missing or damaged. "
            "Give that folder as the corpus: the same text gets the same name."
        ) from None


def adopt(folder: Path, direction: Direction | None) -> str:
    """Copy a folder's corpus into the workspace, warn of what looks wrong, and return its name."""
    kind, languages, splits = read_folder(folder, direction)
    if kind == "parallel":
        splits = _in_words(splits, folder)
    home = corpus_folder("")
    with locked(home), drafting(home) as draft:
        survey, pins = _Survey(kind), {}
        for split in reversed(splits):  # train comes last, to be compared with the others
            files = SplitFiles.at(draft, split, kind, languages)
            files.write(splits[split])
            pins[split] = summarise(survey.watch(split, files.read()))
            if not pins[split].size:
                raise UserError(f"The {split} split in {folder} is empty. Fill it or remove it.")
        pinned = {split: pins[split]._asdict() for split in SPLITS if split in pins}
        digest = hashlib.sha256(json.dumps(pinned).encode()).hexdigest()
        name = f"own-{'-'.join(languages) or kind}-{digest[:12]}"
        corpus_folder(name).mkdir(parents=True, exist_ok=True)
        for path in draft.iterdir():
            path.replace(corpus_folder(name) / path.name)
    description = {
        "title": f"Own corpus {'-'.join(languages)}".strip(),
        "kind": kind,
        "languages": languages,
        "splits": pinned,
        "labels": sorted(survey.labels),
        "tokenised": survey.tokenised,
        "credit": "Supplied by the user",
        "licence": "Not stated",
        "source": "The user's own folder",
        "preparation": "As supplied, with accents composed and white space collapsed.",
    }
    write_text(corpus_folder(name) / _DESCRIPTION, json.dumps(description, indent=2) + "\n")
    for doubt in survey.doubts():
        warnings.warn(f"{folder}: {doubt}", stacklevel=1)
    return name


def _in_words(splits: dict[str, Iterator[Item]], folder: Path) -> dict[str, Iterator[Item]]:
    """Text in whole words, if any split came in subwords. A model splits it in its own way."""
    firsts = {split: list(islice(items, _GLANCE)) for split, items in splits.items()}
    whole = {split: chain(firsts[split], items) for split, items in splits.items()}
    for first in firsts.values():
        if sum(any(map(_SUBWORD_MARK.search, item)) for item in first) > _SEGMENTED * len(first):
            warnings.warn(f"{folder}: its subwords (@@ or ▁) were joined into words.", stacklevel=1)
            return {s: (tuple(map(_whole_words, i)) for i in items) for s, items in whole.items()}
    return dict(whole)


def _whole_words(text: str) -> str:
    if "▁" in text:
        return " ".join(text.replace(" ", "").replace("▁", " ").split())
    return re.sub(r"@@( |$)", "", text)


class _Survey:
    """What can be learnt of a corpus in one pass, holding nothing of its train split."""

    def __init__(self, kind: Kind) -> None:
        self.kind = kind
        self.labels: set[str] = set()
        self.stops = self.spaced_stops = 0
        self.marked: dict[str, int] = {}  # by split, the first item with a subword mark
        self.unseen: dict[str, Counter[Item]] = {}  # by split, the pairs not yet seen in train
        self.leaked: Counter[str] = Counter()

    @property
    def tokenised(self) -> bool:
        """Tokenisers set the final full stop apart, and writers hardly ever do."""
        return self.spaced_stops > 0.9 * self.stops

    def watch(self, split: str, items: Iterable[Item]) -> Iterator[Item]:
        for number, item in enumerate(items, 1):
            for text in item[:2]:
                self.stops += text.endswith(".")
                self.spaced_stops += text.endswith((" .", " ..."))
                if _SUBWORD_MARK.search(text):
                    self.marked.setdefault(split, number)
            if self.kind == "labelled":
                self.labels.add(item[-1])
            elif self.kind == "parallel" and all(item):
                self._compare(split, item)
            yield item

    def doubts(self) -> Iterator[str]:
        for split, number in self.marked.items():
            yield (
                f"item {number:,} of the {split} split has subword marks (@@ or ▁). "
                "Subwords are learnt here, and scores are of whole words: give unsegmented text."
            )
        for split, count in (+self.leaked).items():
            yield (
                f"{count:,} of the {split} pairs are also in train, "
                "which inflates scores on them. Remove them from train."
            )

    def _compare(self, split: str, pair: Item) -> None:
        if split != "train":
            self.unseen.setdefault(split, Counter())[pair] += 1
            return
        for other, pairs in self.unseen.items():
            self.leaked[other] += pairs.pop(pair, 0)
