"""BLEU against size and against speed."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spareparts.records.record import Record
from spareparts.records.timing import Timing
from spareparts.records.together import Shrinking
from spareparts.report.groupreduce.effects import levels
from spareparts.report.intervals import Interval, columns_of, percentiles
from spareparts.report.records import asked
from spareparts.report.theme import BLACK, GREY, colour, legend_above, palette, panels
from spareparts.report.together.choices import points, smallest

LOWEST = -4
"""The change in BLEU below which a form is left out of view."""
NARROWER = "narrower, from scratch"
STYLES = {
    "plain quantisation": (colour("per-row"), "X"),
    "fewer heads": (colour("repaired"), "^"),
    "small vocabulary": (colour("svd"), "D"),
    "combined": (colour("ours"), "o"),
    NARROWER: (BLACK, "s"),
}

Drawing = tuple[Any, pd.DataFrame]


class Mark(NamedTuple):
    """A form on a frontier. Its change is from the subject's whole model."""

    kind: str
    name: str
    bytes: int
    speed: float | None
    bleu: float
    change: Interval


def _kind(form: Shrinking) -> str:
    if not (form.heads or form.vocabulary):
        return "plain quantisation"
    if form.bits or (form.heads and form.vocabulary):
        return "combined"
    return "fewer heads" if form.heads else "small vocabulary"


def _marks(records: Sequence[Record], whole: np.ndarray, width: int | None = None) -> list[Mark]:
    """The forms of one model, with the speeds that any timing among its records gives."""
    timings = [record for record in records if isinstance(record.spec, Timing)]
    forms = {f: p for record in records if record not in timings for f, p in points(record).items()}
    speeds = {n: t.arrays["whole"].mean() / s.mean() for t in timings for n, s in t.arrays.items()}
    return [
        Mark(
            NARROWER if width else _kind(form),
            f"width {width}, " * bool(width) + form.label(),
            point.bytes,
            speeds.get(form.label()),
            point.bleu[0],
            percentiles(point.bleu - whole),
        )
        for form, point in forms.items()
    ]


def _margin(axes: Any, whole: float, drop: float = 1) -> None:
    axes.axhline(whole, color=GREY, lw=0.8, zorder=1)
    axes.axhline(whole - drop, color=BLACK, ls=":", lw=0.8)
    axes.set_ylim(max(axes.get_ylim()[0], whole + LOWEST * drop))


def draw_frontier(
    subjects: Mapping[str, tuple[Sequence[Record], Mapping[int, Sequence[Record]]]], by_speed: bool
) -> Drawing:
    """BLEU against size or speed, from each subject's records and those of its narrower rivals."""
    (figure, each), rows = panels(subjects, columns=2, height=2.5), []
    for title, axes in each.items():
        records, narrower = subjects[title]
        whole = levels(records[0], "BLEU")[0]
        marks = _marks(records, whole)
        marks += [mark for width, own in narrower.items() for mark in _marks(own, whole, width)]
        marks = [mark for mark in marks if mark.speed or not by_speed]
        for kind, (shade, marker) in STYLES.items():
            if shown := [mark for mark in marks if mark.kind == kind]:
                x = [mark.speed if by_speed else mark.bytes / 1e6 for mark in shown]
                change, *ends = columns_of(mark.change for mark in shown)
                style = {"fmt": marker, "color": shade, "ms": 4, "elinewidth": 0.7, "label": kind}
                axes.errorbar(x, whole[0] + change, np.abs(ends - change), **style)
        _margin(axes, whole[0])
        axes.axvline(int(by_speed), color=GREY, lw=0.8, zorder=1)
        across = "speed / the whole baseline's" if by_speed else "weights on disk (MB)"
        axes.set(xlabel=across, ylabel="BLEU")
        rows += [{"subject": title} | mark._asdict() for mark in marks]
    legend_above(figure)
    return figure, pd.DataFrame(rows)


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
