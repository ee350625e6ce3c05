"""BLEU against size and against speed."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from spareparts.records.record import Record
from spareparts.records.together import Shrinking
from spareparts.report.groupreduce.effects import levels
from spareparts.report.intervals import Interval, columns_of
from spareparts.report.records import asked
from spareparts.report.theme import BLACK, GREY, colour, legend_above, palette, panels
from spareparts.report.together.choices import Point, points, smallest

LOWEST = -4
"""The change in BLEU below which a form is left out of view."""
STYLES = {
    "plain quantisation": (colour("per-row"), "X"),
    "fewer heads": (colour("repaired"), "^"),
    "small vocabulary": (colour("svd"), "D"),
    "combined": (colour("ours"), "o"),
}

Drawing = tuple[Any, pd.DataFrame]


def _kind(form: Shrinking) -> str:
    if not (form.heads or form.vocabulary):
        return "plain quantisation"
    if form.bits or (form.heads and form.vocabulary):
        return "combined"
    return "fewer heads" if form.heads else "small vocabulary"


def _merged(records: Iterable[Record]) -> dict[Shrinking, Point]:
    return {form: point for record in records for form, point in points(record).items()}


def _scatter(axes: Any, x: Mapping[Shrinking, float], forms: Mapping[Shrinking, Point]) -> None:
    """Each form's BLEU, with the paired interval of its change."""
    for kind, (shade, marker) in STYLES.items():
        if shown := [forms[form] for form in x if _kind(form) == kind]:
            change, *ends = columns_of(point.interval for point in shown)
            bars, y = np.abs(ends - change), [point.bleu[0] for point in shown]
            style = {"fmt": marker, "color": shade, "ms": 4, "elinewidth": 0.7, "label": kind}
            axes.errorbar([x[point.form] for point in shown], y, bars, **style)


def _margin(axes: Any, whole: float, drop: float = 1) -> None:
    axes.axhline(whole, color=GREY, lw=0.8, zorder=1)
    axes.axhline(whole - drop, color=BLACK, ls=":", lw=0.8)
    axes.set_ylim(max(axes.get_ylim()[0], whole + LOWEST * drop))


def draw_sizes(subjects: Mapping[str, Sequence[Record]]) -> Drawing:
    (figure, each), rows = panels(subjects, columns=2, height=2.5), []
    for title, axes in each.items():
        forms = _merged(subjects[title])
        _scatter(axes, {form: point.bytes / 1e6 for form, point in forms.items()}, forms)
        _margin(axes, levels(subjects[title][0], "BLEU")[0, 0])
        axes.set(xlabel="weights on disk (MB)", ylabel="BLEU", xlim=(0, None))
        rows += [
            (title, f.label(), p.bytes, p.rate, p.bleu[0], p.interval) for f, p in forms.items()
        ]
    legend_above(figure)
    return figure, pd.DataFrame(
        rows, columns=["subject", "form", "bytes", "rate", "BLEU", "change"]
    )


def draw_speeds(subjects: Mapping[str, Sequence[Record]]) -> Drawing:
    """Each subject's records end with its timing."""
    (figure, each), rows = panels(subjects, columns=2, height=2.5), []
    for title, axes in each.items():
        *tested, timing = subjects[title]
        forms, seconds = _merged(tested), {n: each.mean() for n, each in timing.arrays.items()}
        speeds = {form: seconds["whole"] / seconds[form.label()] for form in asked(timing).forms}
        _scatter(axes, speeds, forms)
        _margin(axes, levels(tested[0], "BLEU")[0, 0])
        axes.set(xlabel="speed / the whole baseline's", ylabel="BLEU")
        rows += [
            (title, f.label(), 1 / seconds[f.label()], speed, forms[f].bleu[0], forms[f].interval)
            for f, speed in speeds.items()
        ]
    legend_above(figure)
    columns = ["subject", "form", "sentences/s", "speed", "BLEU", "change"]
    return figure, pd.DataFrame(rows, columns=columns)


def draw_search(subjects: Mapping[str, Record], max_drop: float) -> Drawing:
    """The path on the validation set."""
    (figure, each), rows = panels(subjects, columns=2, height=2.5), []
    for title, axes in each.items():
        path, shade = points(subjects[title]), colour("ours")
        x = [point.rate for point in path.values()]
        y, low, high = columns_of(point.interval for point in path.values())
        axes.fill_between(x, low, high, color=shade, alpha=0.2, lw=0)
        axes.plot(x, y, "o-", color=shade, ms=2.5, lw=1, label="a step")
        chosen = path[smallest(subjects[title], max_drop)]
        ring = {"color": BLACK, "mfc": "none", "ms": 8, "mew": 1, "label": "chosen"}
        axes.plot(chosen.rate, chosen.interval.value, "o", **ring)
        _margin(axes, 0, max_drop)
        axes.set(xlabel="times smaller than float32", ylabel="change in BLEU")
        rows += [(title, f.label(), p.rate, p.interval, p is chosen) for f, p in path.items()]
    legend_above(figure)
    return figure, pd.DataFrame(rows, columns=["subject", "form", "rate", "change", "chosen"])


def draw_heads(subjects: Mapping[str, Record]) -> Drawing:
    """A panel for each corpus, with a curve for each of its models."""
    corpora = {title: asked(record).sample.corpus for title, record in subjects.items()}
    (figure, each), rows = panels(dict.fromkeys(corpora.values()), columns=2, height=2.5), []
    designs = {title: _design(record) for title, record in subjects.items()}
    colours = palette(dict.fromkeys(designs.values()))
    for title, record in subjects.items():
        axes, design = each[corpora[title]], designs[title]
        found = {0: Interval.exact(0)} | {f.heads: p.interval for f, p in points(record).items()}
        y, low, high = columns_of(found.values())
        axes.fill_between(list(found), low, high, color=colours[design], alpha=0.15, lw=0)
        marker = "s" if design == "coordinated" else "o"
        axes.plot(list(found), y, marker=marker, color=colours[design], ms=3, label=design)
        axes.axhline(-1, color=BLACK, ls=":", lw=0.8)
        axes.set(xlabel="heads removed (%)", ylabel="change in BLEU")
        rows += [(title, *pair) for pair in found.items()]
    legend_above(figure)
    return figure, pd.DataFrame(rows, columns=["subject", "removed (%)", "change"])


def _design(record: Record) -> str:
    family = getattr(getattr(asked(record).model, "model", None), "family", None)
    return "coordinated" if family == "coordinated" else "baseline"
