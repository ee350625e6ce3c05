"""What a model did on each item of a sample, and how many such results are stored compactly."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

Measure = Literal["score", "loss"]
"""The end metric (BLEU or accuracy), or the teacher-forced cross-entropy."""


class Outcome(NamedTuple):
    """Statistics for the functions of `scores`. Stacked, both have a first axis of variants."""

    score: np.ndarray
    """(items, k) counts, for BLEU or for accuracy. A language model has none."""
    loss: np.ndarray
    """(items, 2) nats and tokens."""

    def half(self, what: Measure) -> np.ndarray:
        return self.score if what == "score" else self.loss


def to_arrays(outcomes: Sequence[Outcome]) -> dict[str, np.ndarray]:
    """The outcomes of an unchanged model and then of its variants, as a record keeps them.

    Variants differ little. So an item's counts lie side by side, where they compress well, and its
    losses are kept as changes, for which float16 is precise enough.
    """
    scores, losses = map(np.stack, zip(*outcomes, strict=True))
    return {
        "score": np.asfortranarray(scores, dtype=np.min_scalar_type(scores.max(initial=0))),
        "loss": losses[0].astype(np.float32),
        "loss_change": compact(losses[:, :, 0] - losses[0, :, 0]),
    }


def compact(nats: np.ndarray) -> np.ndarray:
    """In float16, unless a ruined model's losses are too large for that."""
    too_large = (np.abs(nats) > np.finfo(np.float16).max).any()
    return nats.astype(np.float32 if too_large else np.float16)


def from_arrays(arrays: Mapping[str, np.ndarray]) -> Outcome:
    """The stacked outcomes that `to_arrays` was given."""
    change = arrays["loss_change"].astype(np.float64)[:, :, None] * [1, 0]
    return Outcome(np.ascontiguousarray(arrays["score"], dtype=np.float64), arrays["loss"] + change)
