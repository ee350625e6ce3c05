"""A head's name: `KIND.LAYER.HEAD`, counted from 1."""

import re
from typing import NamedTuple

from spareparts.errors import UserError

KINDS = ("enc", "dec", "cross", "mixed")

Site = tuple[str, int]
"""One attention of a model: its kind and its layer."""


class Head(NamedTuple):
    """One head. It keeps its `number` when others are sliced out of its layer."""

    kind: str
    layer: int
    number: int

    @property
    def site(self) -> Site:
        return self.kind, self.layer

    def __str__(self) -> str:
        return f"{self.kind}.{self.layer}.{self.number}"


def parse_heads(text: str) -> list[Head]:
    """Read names such as `cross.3.1,enc.1.8`, in order and without repeats.

    Whether a model has these heads is checked where they are used, since only it knows the range.
    """
    names = text.split(",") if text.strip() else []
    return list(dict.fromkeys(_parse_head(name.strip()) for name in names))


def _parse_head(name: str) -> Head:
    match = re.fullmatch(r"(\w+)\.([0-9]{1,9})\.([0-9]{1,9})", name)
    if not match:
        raise UserError(f"{name!r} is not a head: write KIND.LAYER.HEAD, as in cross.3.1.")
    kind, layer, number = match.groups()
    if kind not in KINDS:
        raise UserError(f"{name!r} is not a head: the kinds are {', '.join(KINDS)}.")
    return Head(kind, int(layer), int(number))
