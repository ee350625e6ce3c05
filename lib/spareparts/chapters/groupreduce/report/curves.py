"""Figures of quality against the rate of compression."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.axes import Axes

from spareparts.chapters.groupreduce.report.effects import Curves, change, distinct, level, measured
from spareparts.chapters.groupreduce.report.grouping import (
    FEW_BITS,
    MOST_CURVES,
    chunks,
    grouped,
    kind_of,
    method_styles,
)
from spareparts.records.record import Record
from spareparts.report.claims import no_loss
from spareparts.report.effects import Metric, levels
from spareparts.report.figures import Drawing
from spareparts.report.intervals import Interval, columns_of, percentiles
from spareparts.report.labels import label_lines, mark_paper
from spareparts.report.plots import band
from spareparts.report.records import asked
from spareparts.report.tables import Row
from spareparts.report.theme import (
    BLACK,
    GREY,
    colour,
    panels,
    subplots,
    trim,
)

RATE = "times smaller than float32"
TICKS = (2, 4, 6.6, 10, 20, 40)
AXIS_TOP = 1000
"""Percent. Where a curve leaves the top of its panel, the model is ruined."""
LABELS = {
    "perplexity": "rise in perplexity (%)",
    "BLEU": "BLEU",
    "recall": "recall of rare words (%)",
}
PAPER = 6.6, 100 * (32.47 / 31.04 - 1)
"""The rate and the percent of perplexity that the paper reports on One Billion Word."""
UNITS = {"perplexity": "%", "BLEU": "BLEU points", "recall": "percentage points"}


class Panel(NamedTuple):
    """Some of a subject's methods. With `against`, their differences from that one."""

    subject: str
    title: str
    names: list[str]
    against: str | None = None


def draw(
    subjects: Mapping[str, Curves], metric: Metric = "perplexity", against: str | None = None
) -> Drawing:
    """For each subject, a panel for each kind of method.

    With `against`, each panel has that method, and beside it are the others' differences from it.
    """
    cases = [panel for each in subjects.items() for panel in _panels(*each, against)]
    columns = min(2, len(cases))
    count = math.ceil(len(cases) / columns)
    figure, grid = subplots(count, columns, height=2.75 * count + 0.2, squeeze=False)
    trim(grid, len(cases))
    for axes in grid.flat[1 : len(cases)]:
        axes.sharex(grid[0, 0])
    rows: dict[tuple[str, str], list[Row]] = {}
    for n, (axes, panel) in enumerate(zip(grid.flat, cases, strict=False)):
        curves, title = subjects[panel.subject], panel.title
        if panel.against:
            for name, gaps in _draw_differences(axes, curves, panel, metric).items():
                for row, (rate, gap) in zip(rows[panel.subject, name], gaps, strict=False):
                    row |= {"against": against, "its rate": rate, "difference": gap}
        else:
            found = _draw_scores(axes, {name: curves[name] for name in panel.names}, metric)
            rows |= {(panel.subject, name): each for name, each in found.items()}
            axes.set_ylabel("" if n % columns else LABELS[metric])
        if len(subjects) > 1 or not title:
            title = f"{panel.subject}\n{title}".strip()
        axes.set(title=title, xlabel=RATE if n // columns == count - 1 else "")
        label_lines(axes)
    return figure, pd.DataFrame(
        {"subject": subject, "method": name} | row
        for subject, curves in subjects.items()
        for name in curves
        for row in rows[subject, name]
    )


def _panels(subject: str, curves: Curves, against: str | None) -> Iterator[Panel]:
    if not against or against not in curves or len(curves) < 2:
        yield from (Panel(subject, *group) for group in grouped(curves))
        return
    for names in chunks([name for name in curves if name != against], MOST_CURVES - 1):
        yield Panel(subject, "", [against, *names])
        yield Panel(subject, f"Difference from {against}", [against, *names], against)


def _draw_scores(axes: Axes, curves: Curves, metric: Metric) -> dict[str, list[Row]]:
    rows = {
        name: _plot(axes, curves[name], metric, label=name, **style)
        for name, style in method_styles(curves).items()
    }
    _frame(axes, next(iter(curves.values())), metric)
    if metric == "perplexity":
        least = {n: min(row["change"].value for row in each) for n, each in rows.items() if each}
        if unseen := [name for name, rise in least.items() if rise > AXIS_TOP]:
            note = "\n".join(["off the scale:", *unseen])
            place: dict[str, Any] = {"transform": axes.transAxes, "ha": "right", "va": "top"}
            axes.text(0.98, 0.98, note, size=8, backgroundcolor="white", **place)
    if "GroupReduce" in curves and metric == "perplexity":
        mark_paper(axes, "paper", *PAPER)
    elif "GroupReduce" in curves:
        mark_paper(axes, "paper: from 5×", x=5)
    few_bits = [name for name, each in curves.items() if kind_of(asked(each).method) == FEW_BITS]
    if metric == "perplexity" and any(name.startswith("GroupReduce") for name in few_bits):
        mark_paper(axes, "paper: 26×", x=26)
    return rows


def _draw_differences(
    axes: Axes, curves: Curves, panel: Panel, metric: Metric
) -> dict[str, list[tuple[float, Interval]]]:
    (_, _), *others = method_styles(panel.names).items()
    found = {}
    for name, style in others:
        gaps = differences(curves[name], curves[panel.names[0]], metric)
        _band(axes, {rate: gap for rate, (_, gap) in gaps.items()}, label=name, **style)
        found[name] = list(gaps.values())
    _rate_axis(axes)
    axes.axhline(0, color=GREY, lw=0.6, zorder=1)
    axes.set_ylabel(f"{metric} ({UNITS[metric]})")
    if axes.dataLim.y1 > 100:
        axes.set_yscale("symlog", linthresh=1, linscale=0.4)
    return found


def differences(
    ours: Record, theirs: Record, metric: Metric = "perplexity"
) -> dict[float, tuple[float, Interval]]:
    """For each of our true rates, the nearest of theirs, and our paired change from that point."""
    others, found = distinct(theirs), {}
    for stored, rate in distinct(ours).items() if others else ():
        _, nearest = min((abs(math.log(other / stored)), other) for other in others)
        base = level(theirs, others[nearest], metric)
        found[stored] = nearest, percentiles(change(ours, rate, metric, base))
    return found


def draw_apart(subjects: Mapping[str, Mapping[str, Curves]]) -> Drawing:
    """For each subject and method, a curve for each matrix by itself."""
    cases = {
        f"{title}: {name}": (name, curves)
        for title, methods in subjects.items()
        for name, curves in methods.items()
    }
    (figure, each), rows = panels(cases, columns=2, height=2.6), []
    for title, axes in each.items():
        name, curves = cases[title]
        for (only, record), line, marker in zip(curves.items(), ("--", "-"), "so", strict=True):
            style = {"color": colour(name.split()[0]), "ls": line, "marker": marker}
            found = _plot(axes, record, "perplexity", label=only, **style)
            rows += [{"panel": title, "matrix": only} | row for row in found]
        _frame(axes, record, "perplexity")
        axes.set_ylabel(LABELS["perplexity"])
        label_lines(axes)
    return figure, pd.DataFrame(rows)


def _plot(axes: Axes, record: Record, metric: Metric, **style: Any) -> list[Row]:
    """Each distinct point once, with the paired interval of its change."""
    rows = [
        {
            "rate": stored,
            "bytes": measured(record)[rate]["bytes"],
            "parameters": measured(record)[rate]["parameters"],
            metric: level(record, rate, metric)[0],
            "change": percentiles(change(record, rate, metric)),
            "unit of change": UNITS[metric],
            "rate asked for": rate,
            f"uncompressed {metric}": levels(record, metric)[0, 0],
        }
        for stored, rate in distinct(record).items()
    ]
    start = 0 if metric == "perplexity" else levels(record, metric)[0, 0]
    _band(axes, {row["rate"]: row["change"] for row in rows}, start, **style)
    return rows


def _band(axes: Axes, changes: Mapping[float, Interval], start: float = 0, **style: Any) -> None:
    """Changes from `start`, which is a score if it is not 0. A lone point gets a bar."""
    if not changes:
        return
    x, lone = list(changes), len(changes) == 1
    floor = 0 if start else -math.inf  # the interval is of the change, and no score is negative
    if lone:
        _, low, high = start + columns_of(changes.values())
        axes.vlines(x, low.clip(min=floor), high, color=style["color"], lw=1.1)
    style |= {"ms": 5 if lone else 2.8, "lw": 1.1}
    band(axes, x, changes.values(), alpha=0.15, start=start, floor=floor, **style)


def _rate_axis(axes: Axes) -> None:
    axes.set(xscale="log", xlabel=RATE)
    axes.set_xticks(TICKS, [f"{tick:g}" for tick in TICKS])
    axes.minorticks_off()


def _frame(axes: Axes, record: Record, metric: Metric) -> None:
    """The axes' scales, a grey line at the uncompressed score, and a dotted one at the margin."""
    _rate_axis(axes)
    original = 0 if metric == "perplexity" else levels(record, metric)[0, 0]
    axes.axhline(original, color=GREY, lw=0.6, zorder=1)
    if metric == "perplexity":
        axes.set_yscale("symlog", linthresh=1, linscale=0.4)
        least = min(-1, 1.5 * axes.dataLim.y0)
        axes.set(ylim=(least, AXIS_TOP), yticks=[0, 1, 5, 10, 100, AXIS_TOP])
        axes.yaxis.set_major_formatter("{x:,g}")
        axes.axhline(no_loss(metric).below, color=BLACK, ls=":", lw=0.8)
    elif original:
        axes.set_ylim(0, max(1.25 * original, axes.dataLim.y1))
    if metric == "BLEU":
        axes.axhline(original + no_loss(metric).above, color=BLACK, ls=":", lw=0.8)
    axes.minorticks_off()
