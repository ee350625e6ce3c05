"""Designs side by side: how sure a difference is, over sentences and over seeds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache

import numpy as np

from spareparts.chapters.layerwise.study import Trial
from spareparts.evaluation import scores
from spareparts.records.costs import arithmetic
from spareparts.records.record import Record
from spareparts.report.claims import Evidence
from spareparts.report.intervals import (
    Interval,
    percentiles,
    resampled_scores,
    seed_difference,
    spread,
)
from spareparts.report.records import asked
from spareparts.report.tables import Row

Run = Mapping[str, Record]
"""One seed's `training`, `validation` and `test`."""
Runs = Sequence[Run]
Measure = Callable[[Run], np.ndarray]
"""Gives a run's score on the sentences as they are, then on each resample."""


@cache
def _resampled(record: Record, name: str) -> np.ndarray:
    return resampled_scores([record.arrays[name]], getattr(scores, name))[0]


def bleu(run: Run) -> np.ndarray:
    return _resampled(run["test"], "bleu")


def loss(run: Run) -> np.ndarray:
    return _resampled(run["validation"], "loss")


def each_seed(runs: Runs, measure: Measure) -> np.ndarray:
    return np.array([measure(run)[0] for run in runs])


def lead(ours: Runs, theirs: Runs, measure: Measure) -> np.ndarray:
    """(1 + resamples,) the difference of the means over seeds."""
    return np.mean([*map(measure, ours)], axis=0) - np.mean([*map(measure, theirs)], axis=0)


def as_evidence(difference: np.ndarray, runs: Runs, noise: Runs, measure: Measure) -> Evidence:
    """A difference that rests on the seeds of `runs`, read against the spread of `noise`."""
    seeds = [asked(run["training"]).seed for run in runs]
    deviation = spread(each_seed(noise, measure)).deviation
    return Evidence(percentiles(difference), runs[0]["test"].values["sentences"], seeds, deviation)


def over_seeds(ours: Runs, theirs: Runs, measure: Measure) -> Interval | None:
    """Our lead with its interval over seeds, if both have several."""
    if min(len(ours), len(theirs)) < 2:
        return None
    return seed_difference(each_seed(ours, measure), each_seed(theirs, measure))


def seed_rows(designs: Mapping[str, Runs]) -> Iterator[Row]:
    """Each design's changes from the first, with their intervals over seeds."""
    (_, first), *others = designs.items()
    for name, runs in others:
        changes = {"change in BLEU": bleu, "change in loss": loss}
        yield {"model": name} | {n: over_seeds(runs, first, each) for n, each in changes.items()}


def sizes(runs: Runs) -> Row:
    """Arithmetic is for one target subword, and its share of the source."""
    training = runs[0]["training"]
    spec, text = asked(training), training.values["train"]
    work = arithmetic(spec.model, spec.subwords, text["source_tokens"] / text["target_tokens"])
    return {
        "layers": spec.model.layers,
        "parameters (M)": training.values["parameters"] / 1e6,
        "MFLOP": work / 1e6,
    }


def rows(designs: Mapping[str, Runs]) -> Iterator[Row]:
    """Each design's scores, and their changes from the first design's."""
    first, *_ = designs.values()
    for name, runs in designs.items():
        row = {"model": name, **sizes(runs)}
        for title, measure in (("BLEU", bleu), ("loss", loss)):
            row[title] = spread(each_seed(runs, measure))
            change = None if runs is first else percentiles(lead(runs, first, measure))
            row[f"change in {title}"] = change
        yield row


def trial_rows(trials: Mapping[str, Mapping[Trial, Record]]) -> Iterator[Row]:
    """Each family's loss in each trial, and whether the study uses that trial's settings."""
    for family, records in trials.items():
        losses = {trial: _resampled(record, "loss") for trial, record in records.items()}
        best = min(losses.values(), key=lambda found: found[0])
        for trial, found in losses.items():
            training = asked(records[trial]).model
            yield {
                "family": family.replace("_", " "),
                "learning rate": f"{training.recipe.learning_rate:g}",
                "dropout": f"{trial.dropout:g}",
                "loss": found[0],
                "above the best": None if found is best else percentiles(found - best),
                "used": trial.used,
            }
