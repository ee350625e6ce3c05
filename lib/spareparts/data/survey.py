"""What a corpus's text shows: how each side is written, and which items repeat the training set."""

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import regex

from spareparts.data.items import Item, SplitFiles
from spareparts.data.languages import base_language
from spareparts.data.moses import STANFORD_HYPHEN

_PUNCTUATION = re.compile(r"( ?)(?:(?:\.+|。)$|[,，](?= |$)|[!?！？]$)")
_ANY_PUNCTUATION = regex.compile(r"[\p{P}`´]")
_SPACED = 0.9
"""Text is tokenised if more than this share of its commas and final stops follow a space."""


@dataclass
class Style:
    """How one side of a split is written, gathered line by line."""

    french: bool = False  # raw French has a space before ! and ?
    marks: int = 0
    spaced_marks: int = 0
    small_letters: bool = False
    capitals: bool = False

    def add(self, text: str) -> None:
        spaces = _PUNCTUATION.findall(text.rstrip("!? ") if self.french else text)
        self.marks += len(spaces)
        self.spaced_marks += spaces.count(" ")
        self.small_letters = self.small_letters or text != text.upper()
        self.capitals = self.capitals or text != text.lower()

    @property
    def lowercase(self) -> bool:
        """False for a script that has no case."""
        return self.small_letters and not self.capitals


def styles(items: Iterable[Item], languages: tuple[str, ...]) -> list[Style]:
    """The style of each language's side. A corpus that names no language has one side."""
    sides = [Style(french=base_language(code) == "fr") for code in languages] or [Style()]
    for item in items:
        for side, text in zip(sides, item, strict=False):
            side.add(text)
    return sides


def is_tokenised(*evidence: Style) -> bool:
    """By the first of these that has any punctuation."""
    return next((s.spaced_marks > _SPACED * s.marks for s in evidence if s.marks), False)


def seen_in_train(splits: Mapping[str, SplitFiles]) -> dict[str, list[int]]:
    """For each other split, the items (counted from 0) whose source is also in train.

    Sources are compared by their `wording`. Nothing of the train split is held in memory.
    """
    train = splits.get("train")
    if train is None or train.kind == "text":
        return {}
    fields = 2 if train.kind == "labelled" else 1
    places: defaultdict[str, list[tuple[str, int]]] = defaultdict(list)
    for split in splits.keys() - {"train"}:
        for index, item in enumerate(splits[split].read()):
            if source := wording(*item[:fields]):
                places[source].append((split, index))
    seen = [place for item in train.read() for place in places.pop(wording(*item[:fields]), ())]
    return {name: sorted(index for split, index in seen if split == name) for name in splits}


def wording(*texts: str) -> str:
    """Text without its case, spacing and punctuation, so that raw and tokenised copies match."""
    text = html.unescape("\t".join(texts)).replace(STANFORD_HYPHEN, "-")
    return _ANY_PUNCTUATION.sub("", text.replace(" ", "")).casefold()
