"""Partial sets: which items of a published corpus they hold, without holding any of its text.

`selections/NAME.SPLIT.bin` has six bytes for each item, in order. Five come from a hash of its
letters and digits, so the item is found whatever its case, spacing, escaping and punctuation. The
sixth comes from its exact text, and chooses between items like "Thank you." and "Thank you!".
"""

import hashlib
import html
from collections.abc import Iterable
from pathlib import Path

from spareparts.data.items import Item

FOLDER = Path(__file__).with_name("selections")
_LETTERS, _WIDTH = 5, 6  # bytes


def identify(item: Item) -> bytes:
    """An item's entry in a list. A list is these, end to end."""
    letters = ("".join(filter(str.isalnum, html.unescape(field).lower())) for field in item)
    return _hash(letters)[:_LETTERS] + _hash(item)[: _WIDTH - _LETTERS]


def listed(name: str, split: str) -> list[bytes]:
    """The entries of a partial split, in its order."""
    data = (FOLDER / f"{name}.{split}.bin").read_bytes()
    return [data[start : start + _WIDTH] for start in range(0, len(data), _WIDTH)]


def select(items: Iterable[Item], entries: list[bytes]) -> list[Item]:
    """The items that the entries name, in the entries' order. Any not found are left out."""
    found: dict[bytes, dict[bytes, Item]] = {entry[:_LETTERS]: {} for entry in entries}
    for item in items:
        entry = identify(item)
        if entry[:_LETTERS] in found:
            found[entry[:_LETTERS]].setdefault(entry, item)
    alike = ((entry, found[entry[:_LETTERS]]) for entry in entries)
    return [items.get(entry) or next(iter(items.values())) for entry, items in alike if items]


def _hash(fields: Iterable[str]) -> bytes:
    return hashlib.sha256("\t".join(fields).encode()).digest()
