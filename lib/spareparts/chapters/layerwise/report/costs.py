"""What the designs give for their parameters, their arithmetic and their time."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from spareparts.chapters.layerwise.report.comparison import Runs, bleu, each_seed, loss, sizes
from spareparts.records.record import Record
from spareparts.report.figures import Drawing
from spareparts.report.intervals import ratio_interval
from spareparts.report.labels import label_lines
from spareparts.report.records import asked
from spareparts.report.tables import Row
from spareparts.report.theme import colour, legend_above, subplots

MEASURES = {"BLEU": bleu, "loss (nats)": loss}
COSTS = {"parameters (M)": "parameters (millions)", "MFLOP": "MFLOP for a target subword"}


def _timed(timing: Record, work: str, runs: Runs) -> np.ndarray:
    """Each round's seconds for the first seed of these runs."""
    return timing.arrays[f"{work} {asked(timing).models.index(asked(runs[0]['training']))}"]


def draw_depths(families: Mapping[str, Sequence[Runs]]) -> Drawing:
    """BLEU and loss against parameters and arithmetic. A mean is labelled with its layers."""
    frame = pd.DataFrame(
        {"family": family, **sizes(runs), "seed": asked(run["training"]).seed}
        | {title: each_seed([run], measure)[0] for title, measure in MEASURES.items()}
        for family, depths in families.items()
        for runs in depths
        for run in runs
    )
    figure, grid = subplots(2, 2, height=4.4, sharex="col", sharey="row")
    for (family, seeds), marker in zip(frame.groupby("family", sort=False), "os", strict=True):
        means, shade = seeds.groupby("layers").mean(numeric_only=True), colour(str(family))
        for y, row in zip(MEASURES, grid, strict=True):
            for x, axes in zip(COSTS, row, strict=True):
                axes.plot(seeds[x], seeds[y], "_", color=shade, ms=7, alpha=0.6)
                axes.plot(means[x], means[y], marker=marker, color=shade, ms=4, label=family)
                for layers, at in means.iterrows():
                    offset = (5, 3) if layers == means.index[-1] else (-9, -9)  # off the line
                    beside = {"xytext": offset, "textcoords": "offset points", "fontsize": 7}
                    axes.annotate(str(layers), (at[x], at[y]), color=shade, **beside)
                axes.set(xlabel=COSTS[x], ylabel=y)
                axes.margins(0.15)
                axes.label_outer()
    legend_above(figure)
    return figure, frame


def draw_learning(designs: Mapping[str, Runs], timing: Record) -> Drawing:
    """Validation loss by update, and by the time that those updates take at the timed speed."""
    figure, pair = subplots(1, 2, height=2.9, sharey=True)
    frames = []
    for (name, runs), marker in zip(designs.items(), "os^", strict=False):
        for training in (run["training"] for run in runs):
            minutes = training.arrays["tokens"].cumsum() * _timed(timing, "train", runs).mean() / 60
            kept = pd.DataFrame(training.values["checkpoints"])
            found = {"update": kept["update"], "minutes": minutes[kept["update"] - 1]}
            about = {"model": name, "seed": asked(training).seed}
            frames.append(
                frame := pd.DataFrame(about | found | {"loss (nats)": kept["valid_loss"]})
            )
            for x, axes in zip(found, pair, strict=True):
                style = {"color": colour(name), "marker": marker, "ms": 2.5, "lw": 0.8}
                axes.plot(x, "loss (nats)", data=frame, label=name, **style)
    pair[0].set(xlabel="updates", ylabel="validation loss (nats)", xlim=(0, None))
    pair[1].set(xlabel="minutes of training", xlim=(0, None))
    data = pd.concat(frames, ignore_index=True)
    best = data["loss (nats)"].min()  # the first checkpoints would hide the gap between the last
    pair[0].set_ylim(best - 0.05, min(best + 1, pair[0].get_ylim()[1]))
    pair[0].locator_params("x", nbins=4)
    for axes in pair:
        label_lines(axes)
    return figure, data


def draw_budgets(subjects: Mapping[str, Sequence[Any]], timing: Record) -> Drawing:
    """Finished trainings by their updates, and by the time that they take at the timed speed.

    Args:
        subjects: each one's runs by design and budget, and the runs of each design that were timed.
            Any after the first is of the short recipe.
    """
    frame = pd.DataFrame(
        {
            "subject": subject,
            "model": name,
            "seed": asked(run["training"]).seed,
            "updates": asked(run["training"]).recipe.updates,
            "core-seconds": run["training"].arrays["tokens"].sum()
            * _timed(timing, "train", timed[name]).mean(),
        }
        | {title: measure(run)[0] for title, measure in MEASURES.items()}
        for subject, (designs, timed) in subjects.items()
        for name, budgets in designs.items()
        for runs in budgets
        for run in runs
    )
    figure, grid = subplots(2, 2, height=4.8, sharex="col", sharey="row")
    for (subject, name), seeds in frame.groupby(["subject", "model"], sort=False):
        means = seeds.groupby("updates", as_index=False).mean(numeric_only=True)
        first = subject == next(iter(subjects))
        label = name if first else f"{name}, short recipe"
        style = {"color": colour(name), "marker": "o", "ms": 4, "mfc": None if first else "white"}
        for y, row in zip(MEASURES, grid, strict=True):
            for x, axes in zip(("updates", "core-seconds"), row, strict=True):
                axes.plot(seeds[x], seeds[y], "_", color=colour(name), ms=7, alpha=0.6)
                axes.plot(means[x], means[y], label=label, **style)
                axes.set(xlabel=x, ylabel=y)
                axes.label_outer()
    for axes in grid[0]:
        axes.set_xlim(left=0)
    label_lines(grid[0][0])
    return figure, frame


def speed_rows(designs: Mapping[str, Runs], timing: Record) -> Iterator[Row]:
    """Each design's speed, and its time over the first design's: Student's interval over rounds."""
    first, *_ = designs.values()
    for name, runs in designs.items():
        row: Row = {"model": name}
        for work, unit in (("train", "subwords"), ("decode", "sentences")):
            seconds = _timed(timing, work, runs)
            ratios = seconds / _timed(timing, work, first)
            row[f"{work}: {unit}/s"] = 1 / np.mean(seconds)
            row[f"{work}: time ×"] = None if runs is first else ratio_interval(ratios)
        yield row
