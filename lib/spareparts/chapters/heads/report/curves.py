"""Figures of pruning curves."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from spareparts.chapters.heads.report.effects import Curves, changes, levels, mean_change, unit
from spareparts.chapters.heads.report.reach import USEFUL, Spared
from spareparts.evaluation.outcomes import Measure
from spareparts.records.record import Record
from spareparts.report.explorer import Explore
from spareparts.report.figures import Drawing
from spareparts.report.intervals import Interval, percentiles
from spareparts.report.labels import label_lines, mark_paper
from spareparts.report.plots import band, bars
from spareparts.report.records import asked
from spareparts.report.tables import Row
from spareparts.report.theme import BLACK, GREY, legend_above, palette, panels, styles, subplots

REMOVED = "removed (%)"
PAPER = "the paper's share (%)"
THIN: dict[str, Any] = {"ms": 2.5, "lw": 1.1}
MOST_CURVES = 5
EXPLORE = Explore(
    x=REMOVED, y=("change in score", "score"), curve="curve", subject="subject", unit="metric"
)


def draw(
    subjects: Mapping[str, Curves],
    measure: Measure = "score",
    paired: bool = False,
    paper: Mapping[str, int] | None = None,
) -> Drawing:
    """Each curve's mean, over a band for its paired interval, with bars from run to run.

    Args:
        paired: whether a panel beside each shows how its other curves differ from its first.
        paper: for each subject, the percent of its heads that the paper says can go.
    """
    paired = paired and any(len(curves) > 1 for curves in subjects.values())
    cases = dict(each for title, curves in subjects.items() for each in _in_fives(title, curves))
    titles = [each for title in cases for each in [title, f"{title}: difference"][: 1 + paired]]
    figure, grid = panels(titles, columns=2, height=2.15)
    style = styles(dict.fromkeys(name for curves in subjects.values() for name in curves))
    rows: dict[tuple[str, str], list[Row]] = {}
    for title, (subject, curves) in cases.items():
        axes, beside = grid[title], grid.get(f"{title}: difference")
        first, reference = next(iter(curves.items()))
        for name, records in curves.items():
            found = rows[subject, name] = _plot(axes, records, measure, label=name, **style[name])
            if beside and name != first:
                gaps = differences(records, reference, measure)
                band(beside, list(gaps), gaps.values(), label=name, **THIN, **style[name])
                for row in found:
                    row |= {"against": first, "difference": gaps.get(row[REMOVED])}
        if measure == "score":
            axes.axhline(rows[subject, first][0][measure] - 1, color=BLACK, ls=":", lw=0.8)
        if paper and subject in paper:
            mark_paper(axes, f"paper: {paper[subject]}%", x=paper[subject])
        _frame(axes, unit(records[0], measure))
        if beside and len(curves) > 1:
            beside.axhline(0, color=GREY, lw=0.6, zorder=1)
            beside.set_title(f"Difference from {first}")
            _frame(beside, f"difference in {unit(records[0], measure)}")
        elif beside:
            beside.remove()
    return figure, pd.DataFrame(
        {"subject": subject, "curve": name} | row | ({PAPER: paper.get(subject)} if paper else {})
        for (subject, name), found in rows.items()
        for row in found
    )


def _in_fives(subject: str, curves: Curves) -> Iterator[tuple[str, tuple[str, Curves]]]:
    """Each panel's title, subject and curves. The first curve is in every panel."""
    first, *others = curves
    count = math.ceil(len(others) / (MOST_CURVES - 1)) or 1
    for n, names in enumerate(np.array_split(np.array(others, dtype=object), count), 1):
        title = f"{subject} ({n} of {count})" if count > 1 else subject
        yield title, (subject, {name: curves[name] for name in (first, *names)})


def _frame(axes: Axes, quantity: str) -> None:
    axes.set(xlabel=REMOVED, ylabel=quantity, xticks=range(0, 101, 20), xlim=(-3, 103))
    axes.margins(y=0.13)
    label_lines(axes)


def differences(
    ours: Sequence[Record], theirs: Sequence[Record], measure: Measure = "score"
) -> dict[int, Interval]:
    """At each percent that both have, our mean change less theirs, paired over the test items."""
    shared = [each for each in asked(ours[0]).percents if each in asked(theirs[0]).percents]
    return {0: Interval.exact(0.0)} | {
        each: percentiles(mean_change(ours, [each], measure) - mean_change(theirs, [each], measure))
        for each in shared
    }


def _plot(axes: Axes, records: Sequence[Record], measure: Measure, **style: Any) -> list[Row]:
    """The interval is of the change alone, so the band is drawn about the unpruned score."""
    x = (0, *asked(records[0]).percents)
    found = np.stack([levels(record, measure) for record in records])
    runs, moved = found[:, :, 0].T, list(map(percentiles, (found - found[:, :1]).mean(axis=0)))
    if len(records) > 1:
        axes.vlines(x, runs.min(axis=1), runs.max(axis=1), color=style["color"], lw=0.6, alpha=0.7)
    band(axes, x, moved, start=runs[0].mean(), floor=0, **THIN, **style)
    return [
        {
            REMOVED: percent,
            "metric": unit(records[0], measure),
            measure: each.mean(),
            f"change in {measure}": change,
            "lowest run": each.min(),
            "highest run": each.max(),
        }
        for percent, change, each in zip(x, moved, runs, strict=True)
    ]


def draw_summary(subjects: Mapping[str, tuple[Curves, Spared]]) -> Drawing:
    """One panel of each subject's first curve, and of the point at which it is judged."""
    figure, axes = subplots(height=2.5)
    rows, shares = [], list[int]()
    for (title, style), (curves, spared) in zip(
        styles(subjects).items(), subjects.values(), strict=True
    ):
        (name, records), ((share, by_order),) = next(iter(curves.items())), spared.items()
        judged, larger = next(iter(by_order.items()))
        points = {0: Interval.exact(0.0)} | {
            percent: percentiles(mean_change(records, [percent]))
            for percent in asked(records[0]).percents
        }
        band(axes, list(points), points.values(), alpha=0.12, color=style["color"], label=title)
        exact = percentiles(mean_change(larger, [share]))
        bars(axes, [share], [exact], **style | {"ls": "", "ms": 5, "mec": "white", "zorder": 3})
        drawn = ("line", name, points, records), ("dot", judged, {share: exact}, larger)
        for mark, order, found, own in drawn:
            about = title, mark, order, unit(own[0]), own[0].values["items"], share
            rows += [(*about, *point) for point in found.items()]
        shares.append(share)
    for share in sorted(set(shares)):
        mark_paper(axes, f"paper: {share}%", x=share, y=0)
    axes.axhline(-1, color=BLACK, ls=":", lw=0.8)
    axes.set(xlabel="heads removed (%)", ylabel="change in BLEU or accuracy")
    axes.set(xlim=(0, max(70, *(share + 10 for share in shares))), ylim=(-5, 2))
    label_lines(axes)
    columns = ["subject", "drawn as", "order", "metric", "test items", PAPER, REMOVED]
    return figure, pd.DataFrame(rows, columns=[*columns, "change in score"])


def draw_joint_effects(subjects: Mapping[str, tuple[Record, Curves]]) -> Drawing:
    """Each subject's sweep and curves: the loss as measured, and as single effects would add up."""
    figure, each = panels(subjects, columns=2, height=2.2)
    rows = []
    for title, axes in each.items():
        sweep, curves = subjects[title]
        alone = dict(zip(sweep.values["heads"], changes(sweep, "loss")[:, 0], strict=True))
        for name, colour in palette(curves).items():
            curve = curves[name][0]
            sums = np.cumsum([0, *map(alone.get, curve.values["removed"])])[curve.values["counts"]]
            points = zip(asked(curve).percents, changes(curve, "loss")[:, 0], sums, strict=True)
            found = [(0, 0, 0), *(point for point in points if point[0] in USEFUL)]
            x, measured, summed = zip(*found, strict=True)
            axes.plot(x, measured, "o-", color=colour, label=f"{name}, together", **THIN)
            axes.plot(x, summed, "--", color=colour, lw=1.1, label=f"{name}, summed")
            rows += [(title, name, *point) for point in found]
        axes.set(xlabel=REMOVED, ylabel="change in loss (nats)")
    legend_above(figure, columns=2)
    columns = [f"change in loss, {how} (nats)" for how in ("together", "summed")]
    return figure, pd.DataFrame(rows, columns=["subject", "order", REMOVED, *columns])
