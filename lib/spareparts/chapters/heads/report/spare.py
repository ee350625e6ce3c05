"""The share of its heads that a model can spare, against its size and its training."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from spareparts.chapters.heads.report.effects import mean_change, unit
from spareparts.chapters.heads.report.singles import MARGIN
from spareparts.records.record import Record
from spareparts.report.figures import Drawing
from spareparts.report.intervals import percentiles
from spareparts.report.labels import mark_paper
from spareparts.report.plots import bars
from spareparts.report.records import asked
from spareparts.report.theme import BLACK, BLUE, GREEN, ORANGE, PURPLE, SKY, subplots

TRAININGS = {
    "short recipe": ORANGE,
    "longer recipe": GREEN,
    "converged": SKY,
    "pretrained": BLUE,
    "your own": PURPLE,
}
TASKS = {"translator": ("o", 20), "classifier": ("s", 40)}
"""Each task's marker, and the share that the paper spares."""
SPARE = "heads that can go (%)"


def crossing(percents: Sequence[int], changes: np.ndarray) -> np.ndarray:
    """Where each curve first falls below the margin, between its points; or else where it ends.

    Args:
        changes: (points, curves), from the unpruned model.
    """
    x, y = np.array([0, *percents]), np.pad(changes, [(1, 0), (0, 0)]) + MARGIN
    below = y < 0
    after = below.argmax(axis=0)
    high, low = (np.take_along_axis(y, n[None], 0)[0] for n in (after - 1, after))
    crossed = x[after - 1] + (x[after] - x[after - 1]) * high / (high - low).clip(min=1e-12)
    return np.where(np.isnan(y).any(axis=0), np.nan, np.where(below.any(axis=0), crossed, x[-1]))


def share(curves: Sequence[Record]) -> np.ndarray:
    """(1 + resamples,) the percent of the heads at which the curves' mean leaves the margin."""
    percents = asked(curves[0]).percents
    return crossing(percents, np.stack([mean_change(curves, [each]) for each in percents]))


def draw(subjects: Mapping[str, Sequence[Record]], trainings: Mapping[str, str]) -> Drawing:
    """`trainings` says how each subject was trained, as one of `TRAININGS`."""
    rows = [
        {
            "subject": title,
            "task": "classifier" if unit(curves[0]) == "accuracy" else "translator",
            "training": trainings[title],
            "parameters (M)": curves[0].values["parameters"][0] / 1e6,
            SPARE: percentiles(share(curves)),
        }
        for title, curves in subjects.items()
    ]
    rows.sort(key=lambda row: (list(TRAININGS).index(row["training"]), row["parameters (M)"]))
    figure, (by_size, by_training) = subplots(1, 2, height=3.4, sharey=True)
    for place, row in enumerate(rows):
        style = {"color": TRAININGS[row["training"]], "marker": TASKS[row["task"]][0], "ms": 4.5}
        size = row["parameters (M)"]
        nudge = 1.1 ** sum(size == other["parameters (M)"] for other in rows[:place])
        bars(by_size, [nudge * size], [row[SPARE]], lw=1, **style)
        bars(by_training, [place], [row[SPARE]], lw=1, **style)
    for training in dict.fromkeys(row["training"] for row in rows):
        by_training.plot([], [], color=TRAININGS[training], lw=4, label=training)
    for task in dict.fromkeys(row["task"] for row in rows):
        marker, percent = TASKS[task]
        by_training.plot([], [], marker, color=BLACK, ms=4, label=task)
        for axes in (by_size, by_training):
            mark_paper(axes, "", y=percent)
        beside = by_training.get_yaxis_transform()
        by_training.text(1.02, percent, f"paper's\n{task}", transform=beside, va="center", size=8)
    by_size.set(title="By size", xscale="log", xlabel="parameters (millions)", ylabel=SPARE)
    by_size.xaxis.set_major_formatter("{x:g}")
    by_size.xaxis.set_minor_formatter("")
    by_training.set(title="By training", xlim=(-0.6, len(rows) - 0.4), ylim=(0, None))
    names = [row["subject"] for row in rows]
    by_training.set_xticks(range(len(rows)), names, rotation=40, ha="right", fontsize=7)
    figure.legend(*by_training.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure, pd.DataFrame(rows)
