"""From published files to the items of a split."""

from collections.abc import Iterator

from spareparts.data import toy
from spareparts.data.items import Item
from spareparts.data.registry import Entry
from spareparts.errors import UserError


def make(entry: Entry, split: str) -> Iterator[Item]:
    if not entry.synthetic:
        raise UserError(f"Point SPAREPARTS_DATA at a folder that holds {entry.name}.")
    return toy.generate(entry.name, split)
