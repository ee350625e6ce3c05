"""Designs side by side: how sure a difference is, over sentences and over seeds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from spareparts.evaluation import scores
from spareparts.records.costs import arithmetic
from spareparts.records.record import Record
from spareparts.report.claims import Evidence
from spareparts.report.intervals import percentiles, resampled_scores, seed_interval, spread
from spareparts.report.records import asked

Run = Mapping[str, Record]
"""One seed's `training`, `validation` and `test`."""
Runs = Sequence[Run]
Measure = Callable[[Run], np.ndarray]
"""Gives a run's score on the sentences as they are, then on each resample."""
Row = dict[str, Any]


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


def superiority(ours: Runs, theirs: Runs, noise: Runs, measure: Measure) -> dict[str, Evidence]:
    """Our lead over resampled sentences and, if both have the same several seeds, over those."""
    sampled = as_evidence(lead(ours, theirs, measure), min(ours, theirs, key=len), noise, measure)
    if not 1 < len(ours) == len(theirs):
        return {"over sentences": sampled}
    differences = each_seed(ours, measure) - each_seed(theirs, measure)
    seeded = Evidence(seed_interval(differences), sampled.n, sampled.seeds)
    return {"over sentences": sampled, "over seeds": seeded}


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


def trial_rows(trials: Mapping[str, Mapping[float, Record]], used: Any) -> Iterator[Row]:
    """`used` has each family's factor as an attribute."""
    for family, records in trials.items():
        losses = {factor: _resampled(record, "loss") for factor, record in records.items()}
        best = min(losses.values(), key=lambda found: found[0])
        for factor, found in losses.items():
            yield {
                "family": family,
                "learning rate": f"{asked(records[factor]).model.recipe.learning_rate:g}",
                "loss": found[0],
                "above the best": None if found is best else percentiles(found - best),
                "used": factor == getattr(used, family),
            }
