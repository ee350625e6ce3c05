"""The checkpoints at which a training is pruned."""

from collections.abc import Sequence
from functools import partial

from spareparts.chapters.heads.orders import order_by
from spareparts.chapters.heads.specs import PruneHeads
from spareparts.chapters.heads.study import Study
from spareparts.records.training import Train
from spareparts.study.needs import Needs, Records

MOST = 11
"""The checkpoints of one training that are measured, unless its early ones make more."""


def in_training(study: Study) -> list[Needs]:
    """For each of a subject's trainings: the training, and then its `checkpoint_curves`."""
    trainings = [model for model in study.models if isinstance(model, Train)]
    return [[each, partial(checkpoint_curves, study, each)] for each in trainings]


def checkpoint_curves(
    study: Study, training: Train, records: Records
) -> list[tuple[Train, PruneHeads]]:
    """Short curves at a training's checkpoints, each with the training that has its weights.

    `records` must hold the training's. If its recipe asked for no early checkpoints, a copy of it
    that stops early supplies three, in the quarters before its first.
    """
    updates = [kept["update"] for kept in records[training].values["checkpoints"]]
    sources = dict.fromkeys(updates, training)
    if not training.recipe.checkpoints_at:
        quarter = max(1, updates[0] // 4)
        start = training.recipe.but(checkpoint_every=quarter, stop_after=3 * quarter, average=1)
        sources = {n * quarter: training.but(recipe=start) for n in (1, 2, 3)} | sources
    order = order_by("importance", on=study.calibration)
    curve = PruneHeads(**study.on(), order=order, percents=(20, 40, 60), step=20)
    regular = next((n for n in updates if n not in training.recipe.checkpoints_at), updates[-1])
    chosen = thinned(sorted(sources), early=regular)
    return [(sources[n], curve.but(model=sources[n], update=n)) for n in chosen]


def thinned(updates: Sequence[int], early: int) -> list[int]:
    """Some of these rising updates: `MOST` if it can be, evenly spaced on a logarithmic scale.

    All up to `early` stay, since the model may begin to translate at any of them. So do the one
    that ends the first quarter of the training, and the last.
    """
    kept, quarter = list(updates), next(n for n in updates if 4 * n >= updates[-1])
    while len(kept) > MOST and (
        inner := [n for n in range(1, len(kept) - 1) if early < kept[n] != quarter]
    ):
        del kept[min(inner, key=lambda n: kept[n + 1] / kept[n - 1])]
    return kept
