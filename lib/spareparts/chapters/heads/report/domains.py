"""Whether the same heads matter in two domains. Each subject comes as its two sweeps."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Literal

import numpy as np
import pandas as pd

from spareparts.chapters.heads.report.effects import scorer, unit
from spareparts.evaluation.outcomes import from_arrays
from spareparts.records.record import Record
from spareparts.report import correlations
from spareparts.report.correlations import Effects
from spareparts.report.figures import Drawing
from spareparts.report.intervals import Interval, summing
from spareparts.report.tables import Row
from spareparts.report.theme import BLUE, GREY, panels

RISE = "rise in loss (millinats)"
By = Literal["score", "loss", "trimmed loss"]
"""The last is the trimmed mean over items of the change in each one's loss for a token."""


@cache
def effects(sweep: Record, by: By, seed: int) -> Effects:
    """What masking each head does. `seed` draws the resamples, which two domains must not share."""
    outcomes = from_arrays(sweep.arrays)
    items = outcomes.loss.shape[1]
    if by == "trimmed loss":
        each = outcomes.loss[:, :, 0] / outcomes.loss[:, :, 1]
        return Effects.of(correlations.trimmed_means(each[1:] - each[0]), items, seed=seed)
    sums, score = summing(outcomes.half(by)), scorer(sweep, by)

    def changes(counts: np.ndarray) -> np.ndarray:
        found = score(sums(counts))
        return found[1:] - found[0]

    return Effects.of(changes, items, seed=seed)


def both(sweeps: Sequence[Record], by: By = "trimmed loss") -> list[Effects]:
    return [effects(sweep, by, seed) for seed, sweep in enumerate(sweeps)]


def corrected(sweeps: Sequence[Record]) -> Interval:
    """The correlation of the heads' effects on the trimmed loss, corrected for their noise."""
    return correlations.corrected(*both(sweeps))


def reliabilities(sweeps: Sequence[Record]) -> dict[str, float]:
    """Of the trimmed loss, in each domain."""
    test, other = both(sweeps)
    return {"test": test.reliability, "other domain": other.reliability}


def rows(found: Sequence[Sequence[Record]]) -> list[Row]:
    """From the sweeps that have scores, and those by which the loss is judged."""
    scored, by_loss = found

    def row(name: str, sweeps: Sequence[Record], by: By) -> Row:
        test, other = both(sweeps, by)
        return {
            "by": name,
            "test items": sweeps[0].values["items"],
            "Pearson": correlations.raw(test, other),
            "corrected": correlations.corrected(test, other),
            "Spearman": correlations.raw(test.ranked(), other.ranked()),
            "reliability, test": test.reliability,
            "reliability, other": other.reliability,
        }

    return [
        row(unit(scored[0]), scored, "score"),
        row("mean loss", by_loss, "loss"),
        row("trimmed loss", by_loss, "trimmed loss"),
    ]


def draw(subjects: Mapping[str, Sequence[Sequence[Record]]]) -> Drawing:
    figure, each = panels(subjects, columns=2, height=2.8)
    frames = []
    for title, axes in each.items():
        _, sweeps = subjects[title]
        test, other = (1000 * found.values[:, 0] for found in both(sweeps))
        heads = sweeps[0].values["heads"]
        rises = {f"{RISE}, test": test, f"{RISE}, other domain": other}
        frames.append(pd.DataFrame({"subject": title, "head": heads, **rises}))
        ends = np.sort(np.concatenate([test, other]))[[0, -1]]
        axes.plot(ends, ends, color=GREY, lw=0.8)
        axes.plot(test, other, "o", color=BLUE, ms=3, alpha=0.6, mew=0)
        axes.set(xlabel=f"{RISE},\nusual test set", ylabel=f"{RISE},\nother domain")
    return figure, pd.concat(frames, ignore_index=True)
