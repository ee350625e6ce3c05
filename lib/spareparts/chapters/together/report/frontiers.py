"""BLEU against size and against speed."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from spareparts.experiments.shrinking.configuration import Shrinking
from spareparts.records.record import Record
from spareparts.records.timing import Timing
from spareparts.report.choices import points
from spareparts.report.effects import levels
from spareparts.report.figures import Drawing
from spareparts.report.intervals import Interval, columns_of, percentiles
from spareparts.report.labels import label_lines
from spareparts.report.speed import gain
from spareparts.report.theme import BLACK, GREY, ORANGE, PURPLE, colour, panels

LOWEST = -4
"""The change in BLEU below which a configuration is left out of view."""
STYLES = {
    "bits only": (colour("per-row"), "X"),
    "fewer heads": (colour("repaired"), "^"),
    "vocabulary": (colour("svd"), "D"),
    "combined": (colour("ours"), "o"),
    "narrower": (BLACK, "s"),
    "students": (PURPLE, "v"),
    "plain int8": (colour("ctranslate2"), "P"),
    "shortlist": (ORANGE, "D"),
    "students + shortlist": (colour("ours"), "o"),
    "from scratch": (BLACK, "s"),
}
"""The first five share a panel. Of the students' two, that of size has `bits only` and `combined`,
and that of speed the two with a shortlist.
"""
Models = Mapping[Any, Sequence[Record]]
"""Each model's tests and timings: the subject's own, then a rival's under its width or name."""


class Dot(NamedTuple):
    """A configuration on a frontier. Its change is from the subject's uncompressed model."""

    kind: str
    name: str
    bytes: int
    speed: Interval | None
    bleu: float
    change: Interval
    width: int | None


def draw_frontier(subjects: Mapping[str, Models], by_speed: bool) -> Drawing:
    """A panel for each subject, with a curve for each kind of configuration."""
    (figure, each), rows = panels(subjects, columns=2, height=2.7), []
    for title, axes in each.items():
        models = subjects[title]
        base = levels(next(iter(models.values()))[0], "BLEU")[0]
        dots = [dot for rival, own in models.items() for dot in _dots(own, base, rival, by_speed)]
        best = _draw_dots(axes, dots, base[0], by_speed)
        draw_margin(axes, base[0])
        if by_speed:
            axes.axvline(0, color=GREY, lw=0.8, zorder=1)
        else:
            axes.set_xlim(0)
        across = "change in speed (%)" if by_speed else "weights on disk (MB)"
        axes.set(xlabel=across, ylabel="BLEU")
        label_lines(axes)
        rows += [
            {"subject": title, **dot._asdict(), "on the frontier": n in best}
            for n, dot in enumerate(dots)
        ]
    names = {"speed": "change in speed (%)", "bleu": "BLEU", "change": "change in BLEU"}
    return figure, pd.DataFrame(rows).rename(columns=names)


def draw_margin(axes: Axes, base: float, drop: float = 1) -> None:
    """Lines at the uncompressed model's score and at the budget, and a floor for the view."""
    axes.axhline(base, color=GREY, lw=0.8, zorder=1)
    axes.axhline(base - drop, color=BLACK, ls=":", lw=0.8)
    axes.set_ylim(max(axes.get_ylim()[0], base + LOWEST * drop))


def unbeaten(costs: Sequence[float], scores: Sequence[float]) -> list[int]:
    """The indices, from the cheapest, of the points that score more than every cheaper one."""
    best: list[int] = []
    for n in sorted(range(len(costs)), key=lambda n: (costs[n], -scores[n])):
        if not best or scores[n] > scores[best[-1]]:
            best.append(n)
    return best


def _kind(configuration: Shrinking, rival: int | str) -> str:
    if rival:
        return "narrower" if isinstance(rival, int) else "from scratch"
    if configuration.shortlist:
        return "students + shortlist" if configuration.rounds else "shortlist"
    if configuration.rounds:
        return "students"
    if configuration.int8:
        return "plain int8"
    if not (configuration.heads or configuration.vocabulary):
        return "bits only"
    if configuration.bits or (configuration.heads and configuration.vocabulary):
        return "combined"
    return "fewer heads" if configuration.heads else "vocabulary"


def _dots(
    records: Sequence[Record], base: np.ndarray, rival: int | str, by_speed: bool
) -> list[Dot]:
    """One model's configurations: those that its records time, or those that differ in size."""
    timings = [record for record in records if isinstance(record.spec, Timing)]
    configurations = {
        c: p for record in records if record not in timings for c, p in points(record).items()
    }
    speeds = {name: gain(timing, name) for timing in timings for name in timing.arrays}
    width = rival if isinstance(rival, int) else None
    return [
        Dot(
            _kind(configuration, rival),
            f"{'width ' * bool(width)}{rival}, " * bool(rival) + configuration.label(),
            point.bytes,
            speeds.get(configuration.label()),
            point.bleu[0],
            percentiles(point.bleu - base),
            width,
        )
        for configuration, point in configurations.items()
        if (configuration.label() in speeds if by_speed else not _only_searches(configuration))
    ]


def _only_searches(configuration: Shrinking) -> bool:
    """Whether it has another's weights, and differs in how it searches."""
    return configuration.shortlist or bool(configuration.beam)


def _draw_dots(axes: Axes, dots: Sequence[Dot], base: float, by_speed: bool) -> list[int]:
    """Join the best of each kind, and return the indices of the best of all."""
    x, *sides = columns_of(
        dot.speed if by_speed and dot.speed else Interval.exact(dot.bytes / 1e6) for dot in dots
    )
    change, *ends = columns_of(dot.change for dot in dots)
    y, bars, across = base + change, np.abs(ends - change), np.abs(sides - x)
    costs = -x if by_speed else x
    for kind, (shade, marker) in STYLES.items():
        if not len(own := np.flatnonzero([dot.kind == kind for dot in dots])):
            continue
        best = own[unbeaten(list(costs[own]), list(y[own]))]
        style: dict[str, Any] = {"color": shade, "marker": marker, "ms": 4}
        spreads = bars[:, best], across[:, best]
        axes.errorbar(x[best], y[best], *spreads, lw=1.2, elinewidth=0.6, label=kind, **style)
        others = np.setdiff1d(own, best)
        axes.plot(x[others], y[others], ls="", alpha=0.4, mew=0, **style)
    return unbeaten(list(costs), list(y))
