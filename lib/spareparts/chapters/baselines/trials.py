"""The trials of recipes, each told by how it differs from an earlier one."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from spareparts.chapters.baselines.report import OPTIMISERS, core_minutes, schedule, score, settings
from spareparts.records.record import Record
from spareparts.records.training import Train
from spareparts.report.records import asked

WORDS = {
    "adam_factor": "Adam's share of the rate",
    "average": "checkpoints averaged",
    "feed_forward": "FFN",
    "learning_rate": "rate",
    "warmup": "warm-up",
    "inverse_sqrt": "1/√t",
} | OPTIMISERS
"""Fields and values that prose does not spell as a spec does."""


class Trial(NamedTuple):
    """The records of one short training."""

    training: Record
    validation: Record

    @property
    def nll(self) -> float:
        """Nats for the whole validation set. Unlike perplexity, it suits any vocabulary."""
        return float(self.validation.arrays["loss"][:, 0].sum(dtype=np.float64))


def changes(before: Train, after: Train) -> list[str]:
    """The settings in which one training differs from another, such as `["dropout 0.2"]`."""
    old = _fields(before)
    new = {name: value for name, value in _fields(after).items() if old.get(name) != value}
    return [
        _word(value) if name in ("optimiser", "corpus") else f"{_word(name)} {_word(value)}"
        for name, value in new.items()
    ]


def compare_trials(trials: Sequence[Trial]) -> list[dict[str, Any]]:
    """Each trial beside the earlier one that is most like it; of several, the best."""
    found = []
    for number, trial in enumerate(trials, 1):
        spec = asked(trial.training)
        row: dict[str, Any] = {"trial": str(number), "set-up": "see the note", "change (%)": None}
        if earlier := trials[: number - 1]:
            differences = [changes(asked(other.training), spec) for other in earlier]
            nearest = min(range(len(earlier)), key=lambda n: (len(differences[n]), earlier[n].nll))
            row["set-up"] = f"as {nearest + 1}, with {', '.join(differences[nearest]) or 'nothing'}"
            if asked(earlier[nearest].training).corpus == spec.corpus:
                row["change (%)"] = 100 * (trial.nll / earlier[nearest].nll - 1)
        row["perplexity"] = score("perplexity", trial.validation)
        found.append(row | {"core-minutes": core_minutes(trial.training)})
    return found


def set_up(first: Train) -> str:
    """All the settings of the first trial, from which the others are told."""
    recipe = first.recipe
    steps = ", ".join(f"{name} {_word(value)}" for name, value in schedule(recipe).items())
    return f"{settings({'Trial 1': first})} It has {steps}."


def _fields(training: Train) -> dict[str, Any]:
    recipe = dict(training.recipe)
    del recipe["bfloat16"]  # which only some processors heed
    first = {"corpus": training.corpus, "optimiser": recipe["optimiser"]}
    return first | {"subwords": training.subwords} | dict(training.model) | recipe


def _word(value: Any) -> str:
    if isinstance(value, str):
        return WORDS.get(value, value.replace("_", " "))
    return f"{value:,g}" if isinstance(value, int | float) else str(value)
