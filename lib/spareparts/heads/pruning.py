"""Pruning step by step: rank, remove, repair, and again."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from spareparts.heads.interface import Example, Subject
from spareparts.heads.inventory import all_heads
from spareparts.heads.names import Head
from spareparts.heads.orders import first
from spareparts.heads.repair import repair
from spareparts.heads.slicing import remove

Pruned = TypeVar("Pruned", bound=Subject)


def prune(
    whole: Pruned,
    rank: Callable[[Pruned], Sequence[Head]],
    shares: Iterable[float],
    among: Sequence[Head] | None = None,
    calibration: Sequence[Example] | None = None,
) -> Iterator[tuple[Pruned, list[Head]]]:
    """A copy of the model, and the heads that it has lost, at each of some rising shares.

    It is one copy, which each step cuts further. `rank` is given it before each step, and orders
    its heads. Shares are of the heads `among`, by default all. With `calibration` text, each step
    ends with a repair, so the next ranking is of the repaired model.
    """
    heads = all_heads(whole) if among is None else among
    pruned = copy.deepcopy(whole)
    gone: list[Head] = []
    for share in shares:
        if (count := len(first(heads, share)) - len(gone)) > 0:
            going = [head for head in rank(pruned) if head in heads and head not in gone][:count]
            remove(pruned, going)
            gone = gone + going
            if calibration:
                repair(pruned, whole, calibration)
        yield pruned, gone
