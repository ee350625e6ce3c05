"""The evidence for the chapter's claims, and the checks that it could have gone either way.

A claim's needs are a `Case`: its own runs, beside those that say how far they can be trusted.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spareparts.chapters.layerwise.report import coverage
from spareparts.chapters.layerwise.report.comparison import (
    Measure,
    Runs,
    as_evidence,
    bleu,
    each_seed,
    loss,
)
from spareparts.chapters.layerwise.study import BASELINE, COORDINATED, Trial
from spareparts.evaluation import scores
from spareparts.records.record import Record
from spareparts.report.claims import Check, Evidence, Rule
from spareparts.report.intervals import Interval, t_interval
from spareparts.report.records import asked
from spareparts.report.tables import Row

Case = Mapping[str, Any]
"""`runs`, which the claim is about; `seeds`, the two designs on the first subject; and `trials`.

L1 also has `budgets`: the two designs from the shortest training to the longest.
L5 also has `whole`: the two designs at the subject's own budget.
"""
Terms = Sequence[tuple[float, Runs]]
"""A weighted sum of some designs' mean scores."""

NO_POSITIONS = "no positions"


def contrast(terms: Terms, replicated: Mapping[str, Runs], measure: Measure) -> Evidence:
    """The sum, with the wider of its intervals over sentences and over trainings.

    Every training is taken to vary from seed to seed as those of `replicated` do.
    """
    resampled = np.sum([w * np.mean([*map(measure, runs)], axis=0) for w, runs in terms], axis=0)
    fewest = min((runs for _, runs in terms), key=len)
    found = as_evidence(resampled, fewest, replicated[BASELINE], measure)
    each = [each_seed(runs, measure) for runs in replicated.values()]
    residuals = np.concatenate([values - values.mean() for values in each])
    if not (freedom := len(residuals) - len(each)):
        return found
    variance = residuals @ residuals / freedom * sum(w**2 / len(runs) for w, runs in terms)
    return _wider(found, t_interval(resampled[0], variance**0.5, freedom))


def lead_in_bleu(case: Case) -> Evidence:
    """The coordinated model's BLEU less the baseline's."""
    pair = case["runs"]
    return contrast([(1, pair[COORDINATED]), (-1, pair[BASELINE])], case["seeds"], bleu)


def gap_rows(
    budgets: Mapping[str, Sequence[Runs]], replicated: Mapping[str, Runs]
) -> Iterator[Row]:
    """The coordinated model's changes from the baseline, at each budget."""
    for ours, theirs in zip(budgets[COORDINATED], budgets[BASELINE], strict=True):
        training, terms = ours[0]["training"], [(1, ours), (-1, theirs)]
        yield {
            "updates": asked(training).recipe.updates,
            "epochs": training.arrays["tokens"].sum() / training.values["train"]["target_tokens"],
            "seeds": len(ours),
        } | _changes(terms, replicated)


def ablation_rows(case: Case) -> Iterator[Row]:
    """Each ablation's changes from the first row, which is the whole design."""
    (_, full), *without = case["runs"].items()
    for name, runs in without:
        yield {"model": name} | _changes([(1, runs), (-1, full)], case["seeds"])


def two_depths(case: Case) -> list[Sequence[Runs]]:
    """The runs at the usual depth and at twice that: the coordinated model's, then its rival's."""
    return [case["runs"][name][-2:] for name in (COORDINATED, BASELINE)]


def depth_rows(case: Case) -> Iterator[Row]:
    """What twice the layers gain each design, and how the two deep models differ."""
    (usual, deep), (shallower, deeper) = two_depths(case)
    compared = {
        "deeper baseline": (deeper, shallower),
        "deeper coordinated": (deep, usual),
        "both deep": (deep, deeper),
    }
    for name, (one, other) in compared.items():
        yield {"comparison": name} | _changes([(1, one), (-1, other)], case["seeds"])


def _changes(terms: Terms, replicated: Mapping[str, Runs]) -> dict[str, Interval]:
    measures = {"change in BLEU": bleu, "change in loss": loss}
    return {name: contrast(terms, replicated, each).interval for name, each in measures.items()}


def harms(case: Case) -> dict[str, Evidence]:
    """The loss that each ablation adds, and its cost in BLEU where that is clearly a gain."""
    (full, without), seeds, found = case["runs"], case["seeds"], {}
    for name, runs in without.items():
        found[name] = contrast([(1, runs), (-1, full)], seeds, loss)
        if (cost := contrast([(1, full), (-1, runs)], seeds, bleu)).interval.high < 0:
            found[f"{name}, in BLEU"] = cost
    return found


def gains_from_depth(case: Case) -> dict[str, Evidence]:
    """What twice the layers gain the coordinated model, and that less the baseline's gain."""
    (usual, deep), (shallower, deeper) = two_depths(case)
    own = [(1, deep), (-1, usual)]
    parts = {"its own gain": own, "beyond the baseline's": [*own, (-1, deeper), (1, shallower)]}
    return {name: contrast(terms, case["seeds"], bleu) for name, terms in parts.items()}


def lead_at_equal_bleu(case: Case) -> Evidence | None:
    """The distance between two parallel lines, one for each design, of coverage against BLEU."""
    budgets, words = case["runs"]
    designs = [_all(budgets[name]) for name in (COORDINATED, BASELINE)]
    if (freedom := sum(map(len, designs)) - 3) < 1:
        return None
    covered = coverage.covered(words)
    (x_gap, x), (y_gap, y) = (_gap_and_residuals(designs, each) for each in (bleu, covered))
    scatter = (x * x).sum(axis=0).clip(min=1e-12)
    slope = (x * y).sum(axis=0) / scatter
    lead = y_gap - slope * x_gap
    variance = ((y - slope * x)[:, 0] ** 2).sum() / freedom
    leverage = sum(1 / len(runs) for runs in designs) + x_gap[0] ** 2 / scatter[0]
    found = as_evidence(lead, case["seeds"][COORDINATED], case["seeds"][BASELINE], covered)
    return _wider(found, t_interval(lead[0], (variance * leverage) ** 0.5, freedom))


def _gap_and_residuals(designs: Sequence[Runs], measure: Measure) -> tuple[np.ndarray, np.ndarray]:
    """The first design's mean less the second's, and each run's distance from its design's mean."""
    ours, theirs = (np.array([*map(measure, runs)]) for runs in designs)
    residuals = np.concatenate([each - each.mean(axis=0) for each in (ours, theirs)])
    return ours.mean(axis=0) - theirs.mean(axis=0), residuals


def _all(budgets: Sequence[Runs]) -> Runs:
    return [run for runs in budgets for run in runs]


def _wider(found: Evidence, other: Interval) -> Evidence:
    own = found.interval
    return replace(found, interval=other) if other.high - other.low > own.high - own.low else found


def _sides(trials: Mapping[Trial, Record]) -> int:
    """On how many sides of the best learning rate a worse one was tried."""
    losses = {
        trial.factor: scores.loss(record.arrays["loss"].sum(axis=0))
        for trial, record in trials.items()
        if trial.dropout == next(iter(trials)).dropout
    }
    best = min(losses, key=losses.__getitem__, default=0)
    return any(factor < best for factor in losses) + any(factor > best for factor in losses)


def _training_loss(runs: Runs) -> float:
    """Over the last tenth of the updates."""
    return float(np.mean([np.array_split(r["training"].arrays["loss"], 10)[-1] for r in runs]))


def _gap_left(case: Case) -> float:
    """The gap in loss, if it went on changing as it did from the last budget but one."""
    ours, theirs = (case["budgets"][name][-2:] for name in (COORDINATED, BASELINE))
    if len(ours) < 2:
        return np.nan
    before, gap = (
        each_seed(one, loss).mean() - each_seed(other, loss).mean()
        for one, other in zip(ours, theirs, strict=True)
    )
    return float(np.sign(gap) * (2 * gap - before))


def _shared_bleu(case: Case) -> float:
    each = [each_seed(_all(budgets), bleu) for budgets in case["runs"][0].values()]
    return float(min(map(np.max, each)) - max(map(np.min, each)))


FAIR = (
    Check(
        Rule(
            "sides (lower, higher) of the main comparison's best learning rate with a worse trial",
            above=1,
            format=".0f",
        ),
        lambda case: min(_sides(case["trials"].get(n, {})) for n in ("transformer", "coordinated")),
    ),
    Check(
        Rule("seeds of each design in the main comparison", above=1, format=".0f"),
        lambda case: min(map(len, case["seeds"].values())),
    ),
)
"""What any comparison of two designs needs."""
GAP_IS_SETTLED = Check(
    Rule("gap in loss, extrapolated to the next budget (nats)", 0, format="+.3f"),
    _gap_left,
)
SEES_POSITIONS = Check(
    Rule("loss added by leaving out positions (nats)", above=0, format="+.3f"),
    lambda case: harms(case)[NO_POSITIONS].interval if NO_POSITIONS in case["runs"][1] else np.nan,
)
DEEP_MODELS_LEARN = Check(
    Rule("training loss added by twice the layers (nats)", below=0, format="+.3f"),
    lambda case: {
        name: _training_loss(deep) - _training_loss(usual)
        for name, (*_, usual, deep) in case["runs"].items()
    },
)
QUALITIES_OVERLAP = Check(
    Rule("range of BLEU that both designs reach", above=0, format="+.1f"), _shared_bleu
)
