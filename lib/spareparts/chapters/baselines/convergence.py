"""How far a baseline is from convergence, told by what a longer training gains."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from spareparts.chapters.baselines.report import interval, score
from spareparts.records.record import Record
from spareparts.report.tables import Row


class Trained(NamedTuple):
    """The records of one training."""

    training: Record
    validation: Record
    test: Record

    @property
    def last(self) -> dict[str, float]:
        return self.training.values["checkpoints"][-1]

    @property
    def best(self) -> dict[str, float]:
        return min(self.training.values["checkpoints"], key=lambda kept: kept["valid_loss"])


def gain_per_doubling(shorter: Trained, longer: Trained) -> float:
    """The percent by which validation perplexity changes for each doubling of the updates."""
    doublings = math.log2(longer.last["update"] / shorter.last["update"])
    ratio = score("perplexity", longer.validation) / score("perplexity", shorter.validation)
    return 100 * (ratio ** (1 / doublings) - 1)


def budget_rows(trainings: Sequence[Trained]) -> list[Row]:
    """A row for each training of one recipe, given from the shortest to the longest."""
    return [
        {
            "updates": each.last["update"],
            "epochs": each.last["epoch"],
            "best epoch": each.best["epoch"],
            "perplexity": score("perplexity", each.validation),
            "per doubling (%)": gain_per_doubling(before, each) if before else None,
            "BLEU": interval("BLEU", each.test),
        }
        for before, each in zip([None, *trainings], trainings, strict=False)
    ]
