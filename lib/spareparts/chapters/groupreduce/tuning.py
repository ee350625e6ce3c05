"""Which settings of each method are tried on held-out text. All methods are treated alike."""

from collections.abc import Collection, Iterator
from typing import Any

from spareparts.chapters.groupreduce.ablation import TO_THE_END
from spareparts.chapters.groupreduce.specs import Setting, Stage
from spareparts.methods import (
    GroupReduce,
    Method,
    Quantisation,
    Registered,
    SparseCodes,
    TransformCoding,
)

BLOCKS = (2, 3, 10, 20)
"""Beside the parameter `blocks`. On held-out text, for PTB and IWSLT14, 40 and 80 do worse."""
BITS = (3, 4, 6, 8)
SHARES = (0.35, 0.55, 0.65, 0.8)
"""Of the budget, for the softmax, beside an even split. At 0.55 it can get just one bit more."""
EITHER = (False, True)

Grid = dict[str, tuple[Any, ...]]


def stages(
    method: Method, tied: bool, kept: Collection[str] = (), ablated: bool = False
) -> tuple[Stage, ...]:
    """Its own settings and centring, and then the split of the budget.

    Args:
        tied: whether the softmax's matrix may be an embedding too, which whitening can harm.
        kept: fields that are not to be tuned.
        ablated: for a row of the ablation, whose split stays even and whose refinement stays on.
    """
    split: list[Grid] = [] if ablated else [{"softmax_share": SHARES}]
    grids = [*_grids(method, tied, ablated), *split]
    made = (
        tuple(
            Setting(field=field, values=values)
            for field, values in grid.items()
            if field not in kept
        )
        for grid in grids
    )
    return tuple(filter(None, made))


def _grids(method: Method, tied: bool, ablated: bool) -> Iterator[Grid]:
    centring: Grid = {"stores_mean": EITHER}
    whitening: Grid = {"whitened": EITHER} if tied and dict(method).get("whitened") else {}
    if dict(method).get("bits") in BITS:
        yield {"bits": BITS}
    match method:
        case GroupReduce(ranks="error"):
            yield centring | whitening
        case GroupReduce(blocks=blocks, refinements=passes) if blocks > 1:
            if passes and ablated:  # first, or the blocks would be chosen to suit a bad reading
                yield {"refinements": (1, passes, TO_THE_END), "reallocated": EITHER}
            yield centring | {"blocks": tuple(sorted({blocks, *BLOCKS}))}
            if passes and not ablated:
                yield {"refinements": (0, 1, passes), "reallocated": EITHER}
        case TransformCoding():
            yield whitening | {"restored": (0.0, 0.5, 1.0)}
        case Quantisation(compensated=True):
            yield centring | {"clipped": EITHER, "per": ("group", "column")}
        case Quantisation():
            yield centring | {"clipped": EITHER}
        case SparseCodes():
            yield centring | {"terms": (2, 4, 8)}
        case _ if not isinstance(method, Registered):
            yield centring
