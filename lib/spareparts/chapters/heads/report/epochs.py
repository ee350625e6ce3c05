"""How pruning fares in the course of training."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.ticker import LogLocator

from spareparts.chapters.heads.report.effects import levels
from spareparts.records.record import Record
from spareparts.report.claims import Evidence
from spareparts.report.figures import Drawing
from spareparts.report.intervals import over_trainings, percentiles
from spareparts.report.labels import label_lines
from spareparts.report.plots import band
from spareparts.report.records import asked, seeds
from spareparts.report.tables import Row
from spareparts.report.theme import BLACK, GREY, palette, panels

PERCENT = 40
"""The share of the heads for which the paper reports what is kept."""
FLOOR = 10
"""The BLEU from which a checkpoint is taken to translate."""


class Checkpoint(NamedTuple):
    """A pruning curve, and how far the training had come."""

    epoch: float
    update: int
    curve: Record

    @property
    def score(self) -> float:
        return float(levels(self.curve)[0, 0])


Course = Sequence[Checkpoint]
"""One training's checkpoints, in order."""


def courses(found: Sequence[Any]) -> list[Course]:
    """From the records of `checkpoints.in_training`."""

    def placed(training: Record, curve: Record) -> Checkpoint:
        epochs = {each["update"]: each["epoch"] for each in training.values["checkpoints"]}
        return Checkpoint(round(epochs[asked(curve).update], 2), asked(curve).update, curve)

    return [[placed(*pair) for pair in pairs] for _, pairs in found]


def kept(checkpoint: Checkpoint, percent: int = PERCENT) -> np.ndarray:
    """The pruned checkpoint's score, in percent of the unpruned one's."""
    found = levels(checkpoint.curve)
    return 100 * found[1 + asked(checkpoint.curve).percents.index(percent)] / found[0].clip(1e-9)


def translating(course: Course) -> Course:
    """From the first checkpoint that scores `FLOOR`; or the last alone, if none does."""
    return course[next((n for n, each in enumerate(course) if each.score >= FLOOR), -1) :]


def head_start(course: Course) -> float:
    """The percent of the training that is over when the model first translates."""
    return 100 * translating(course)[0].update / course[-1].update


def first_score(course: Course) -> float:
    """The score of the first checkpoint that translates, in percent of the last one's."""
    return 100 * translating(course)[0].score / max(course[-1].score, 1e-9)


def early_rise(course: Course) -> np.ndarray:
    """How much more is kept once a quarter of the training is over, less any rise after that."""
    quarter = next(each for each in course if 4 * each.update >= course[-1].update)
    first, then, last = map(kept, (course[0], quarter, course[-1]))
    return then - first - (last - then).clip(min=0)


def rise_in_all(trainings: Sequence[Course]) -> Evidence:
    """The mean `early_rise` of some trainings, from where each translates."""
    rises = np.stack([early_rise(translating(course)) for course in trainings])
    curves = [course[-1].curve for course in trainings]
    return Evidence(over_trainings(rises), curves[0].values["items"], seeds(curves))


def gini(curve: Record) -> float:
    """The inequality of the heads' importance: 0 if all are equal, near 1 if one has it all."""
    scores = np.array(list(curve.values["scores"].values()))
    return float(np.abs(scores[:, None] - scores).mean() / (2 * scores.mean()))


def rows(course: Course) -> list[Row]:
    return [
        {
            "epoch": each.epoch,
            "updates": each.update,
            "unpruned": each.score,
            "kept (%)": percentiles(kept(each)),
            "since the row before": percentiles(kept(each) - kept(before)) if before else None,
            "Gini": gini(each.curve),
        }
        for each, before in zip(course, [None, *course], strict=False)
    ]


def draw(subjects: Mapping[str, Sequence[Course]]) -> Drawing:
    """The first training with its bands, and a thin line for each of the others at `PERCENT`."""
    figure, each = panels(subjects, columns=2, height=2.6)
    found = []
    for title, axes in each.items():
        for number, course in enumerate(map(translating, subjects[title])):
            x, seed = [point.epoch for point in course], asked(course[0].curve).model.seed
            for percent, colour in palette(asked(course[0].curve).percents).items():
                points = [percentiles(kept(point, percent)) for point in course]
                if not number:
                    label = f"{percent}%"
                    band(axes, x, points, marker="o", color=colour, ms=3, label=label)
                elif percent == PERCENT:
                    axes.plot(x, [point.value for point in points], color=colour, lw=0.4)
                found += [(title, n, percent, y, seed) for n, y in zip(x, points, strict=True)]
        axes.axhspan(85, 90, color=GREY, alpha=0.25, lw=0)
        axes.axhline(100 - PERCENT, color=BLACK, ls=":", lw=0.8)
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:g}")
        shown = [point.epoch for course in subjects[title] for point in translating(course)]
        axes.set(xlabel="epoch", ylabel="BLEU kept (%)", ylim=(0, None))
        axes.set_xlim(max(min(shown), 0.01) / 1.2, 1.2 * max(shown))
        if max(shown) < 4 * min(shown):
            axes.xaxis.set_major_locator(LogLocator(2, subs=(1, 1.5)))
        label_lines(axes)

    columns = ["subject", "epoch", "removed (%)", "kept (%)", "seed"]
    return figure, pd.DataFrame(found, columns=columns)
