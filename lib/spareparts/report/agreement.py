"""Whether a record that was computed again agrees with the published one.

Another processor rounds otherwise. That changes a few words of a few translations, and now and then
the order of two heads of nearly equal importance, so scores are compared within tolerances.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from spareparts.evaluation import scores
from spareparts.evaluation.outcomes import from_arrays
from spareparts.records.record import Record

POINTS = 0.3
"""Of BLEU, chrF or accuracy."""
RELATIVE = 0.005
"""Of a loss, a size or a count."""
NUMBERS = ("items", "sentences", "parameters", "whole_bytes", "words", "checkable", "shares")


class Quantity(NamedTuple):
    """Some numbers of a record, and by how much each may differ."""

    numbers: ArrayLike
    absolute: float = 0.0
    relative: float = RELATIVE


def quantities(record: Record) -> dict[str, Quantity]:
    """What the book's exhibits rest on, by name."""
    arrays, values = record.arrays, record.values
    found = {name: Quantity(_numbers(values[name])) for name in NUMBERS if name in values}
    if "points" in values:
        found["bytes"] = Quantity([point["bytes"] for point in values["points"]])
    if "score" in arrays:
        score, loss = (each.sum(axis=1) for each in from_arrays(arrays))
        found["loss"] = Quantity(scores.loss(loss))
        if score.size:
            found[values["metric"]] = Quantity(scores.METRICS[values["metric"]](score), POINTS, 0)
    elif "tokens" in arrays:
        nats = arrays["loss"].astype(float) + arrays["loss_change"]
        found["loss by band"] = Quantity(nats.sum(axis=0))
    elif "loss" in arrays:
        found["loss"] = Quantity(scores.loss(arrays["loss"].sum(axis=0, dtype=float)))
    for name in ("BLEU", "chrF"):
        if name.lower() in arrays:
            found[name] = Quantity(
                scores.METRICS[name](arrays[name.lower()].sum(axis=0)), POINTS, 0
            )
    return found


def disagreements(published: Record, again: Record) -> Iterator[str]:
    """A line for each quantity that differs by more than it may, at its worst."""
    new = quantities(again)
    for name, (numbers, absolute, relative) in quantities(published).items():
        old, ours = np.ravel(numbers), np.ravel(new[name].numbers if name in new else [])
        if old.shape != ours.shape:
            yield f"{name} has {len(old)} numbers as published, and {len(ours)} now"
        elif not np.allclose(old, ours, relative, absolute):
            n = np.argmax(np.abs(old - ours) - relative * np.abs(ours))
            yield f"{name} is {old[n]:.6g} as published, and {ours[n]:.6g} now"


def _numbers(value: ArrayLike | dict[str, float]) -> ArrayLike:
    return list(value.values()) if isinstance(value, dict) else value
