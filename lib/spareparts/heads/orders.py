"""Orders in which to remove heads, the first to go first, and what to take from them.

An order is a list, so `order[::-1]` is its reverse.
"""

import math
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from torch import Tensor

from spareparts.errors import UserError
from spareparts.heads.gates import masked
from spareparts.heads.interface import Model
from spareparts.heads.inventory import all_heads, locate
from spareparts.heads.names import Head


def by_score(scores: Mapping[Head, float]) -> list[Head]:
    """Lowest score first, across all layers. Ties go by name."""
    for head, score in scores.items():
        if math.isnan(score):
            raise UserError(f"The heads cannot be ranked: the score of {head} is not a number.")
    return sorted(scores, key=lambda head: (scores[head], head))


def by_ablation(losses: Iterable[tuple[Head, Tensor]]) -> list[Head]:
    """From a sweep of losses: first the head whose masking, alone, leaves the lowest loss."""
    return by_score({head: float(each.double().mean()) for head, each in losses})


def at_random(heads: Iterable[Head], seed: int) -> list[Head]:
    order = sorted(heads)
    random.Random(seed).shuffle(order)
    return order


def recomputed(
    model: Model,
    score: Callable[[], Mapping[Head, float]],
    steps: int = 10,
    among: Iterable[Head] | None = None,
) -> Iterator[Head]:
    """Take the lowest-scoring heads in equal steps, and `score` anew with those taken masked.

    Scores are computed only as far as the order is read. Step i ends where `first` puts i / steps.
    """
    if steps < 1:
        raise UserError(f"An order needs at least one step, not {steps}.")
    heads = all_heads(model) if among is None else list(dict.fromkeys(among))
    locate(model, heads)
    gone: list[Head] = []
    for step in range(1, steps + 1):
        if count := len(first(heads, step / steps)) - len(gone):
            with masked(model, gone):
                scores = score()
            lowest = by_score({head: scores[head] for head in heads if head not in gone})[:count]
            gone += lowest
            yield from lowest


def first(order: Sequence[Head], share: float) -> list[Head]:
    """The first `share` of an order, to the nearest head. Halves round up."""
    if not 0 <= share <= 1:
        raise UserError(f"A share of the heads lies between 0 and 1, and {share} does not.")
    return list(order[: math.floor(round(share * len(order), 6) + 0.5)])


def all_but(model: Model, kept: Iterable[Head]) -> list[Head]:
    """The heads to remove so that only the `kept` remain in their attentions. Others stay whole."""
    keep = set(kept)
    sites = locate(model, keep)
    return [head for head in all_heads(model) if head.site in sites and head not in keep]
