"""What pruning curves say in numbers: how far an order gets, and at what cost."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile

import numpy as np

from spareparts.chapters.heads.report.effects import Curves, levels, mean_change
from spareparts.evaluation.outcomes import Measure
from spareparts.records.record import Record
from spareparts.report.claims import Evidence, no_loss
from spareparts.report.intervals import Interval, Spread, percentiles, spread
from spareparts.report.records import asked, evidence, seeds
from spareparts.report.tables import Row

USEFUL = (10, 20, 30, 40, 50)
"""The percents over which orders are compared. Beyond them, every order has ruined the model."""
Spared = Mapping[int, Curves]
"""Under the percent that the paper spares, the curves that reach it."""


def order_column(curves: Curves, measure: Measure = "score") -> dict[str, Interval]:
    """Each order's mean change over `USEFUL`."""
    return {name: percentiles(mean_change(each, USEFUL, measure)) for name, each in curves.items()}


def lead(ours: Sequence[Record], theirs: Sequence[Record]) -> Evidence:
    """By how much one order's mean score over `USEFUL` is above another's."""
    return evidence(mean_change(ours, USEFUL) - mean_change(theirs, USEFUL), ours)


def mean_of_curve(records: Sequence[Record]) -> np.ndarray:
    """(1 + resamples,) the mean change over all the points of some curves."""
    return mean_change(records, asked(records[0]).percents)


def point_row(records: Sequence[Record], percent: int) -> Row:
    """What one point of a curve cost."""
    return {
        "removed (%)": percent,
        "items": records[0].values["items"],
        "unpruned": float(np.mean([levels(record)[0, 0] for record in records])),
        "change": percentiles(mean_change(records, [percent])),
        "over seeds": _over_seeds(records, percent),
        "change in loss": percentiles(mean_change(records, [percent], "loss")),
    }


def share_rows(spared: Spared) -> list[Row]:
    ((percent, curves),) = spared.items()
    return [{"order": name} | point_row(records, percent) for name, records in curves.items()]


def at_share(spared: Spared, order: str | None = None) -> Evidence:
    """What the paper's share of the heads costs in this order, or else in the first."""
    ((percent, curves),) = spared.items()
    records = curves[order or next(iter(curves))]
    return evidence(mean_change(records, [percent]), records)


def furthest(records: Sequence[Record], surely: bool = True) -> int:
    """How far along a curve every point's interval, or else its value, is within the margin."""

    def harmless(point: int) -> bool:
        change = percentiles(mean_change(records, [point]))
        return (change.low if surely else change.value) > no_loss("BLEU").above

    return max(takewhile(harmless, asked(records[0]).percents), default=0)


def rows(curves: Curves, percent: int) -> Iterator[Row]:
    for name, records in curves.items():
        point = point_row(records, percent)
        yield {
            "method": name,
            "no loss up to (%)": furthest(records),
            "on this sample (%)": furthest(records, surely=False),
            f"change at {percent}%": point["change"],
            "over seeds": point["over seeds"],
            "change in loss": point["change in loss"],
        }


def retraining_rows(curves: Curves) -> Iterator[Row]:
    """The points that every one of the curves has, each with the `retraining` that names it."""
    shared = set.intersection(*(set(asked(records[0]).percents) for records in curves.values()))
    for percent in sorted(shared):
        for name, records in curves.items():
            point = point_row(records, percent)
            changes = {key: point[key] for key in ("change", "over seeds", "change in loss")}
            yield {"removed (%)": percent, "retraining": name} | changes


def _over_seeds(records: Sequence[Record], percent: int) -> Spread | None:
    each = [mean_change([record], [percent])[0] for record in records]
    return spread(each) if len(seeds(records)) > 1 else None
