"""How many of the source's words the designs translate."""

from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np
import pandas as pd

from spareparts.chapters.layerwise.report.comparison import Measure, Runs, each_seed, lead
from spareparts.evaluation import scores
from spareparts.evaluation.coverage import coverage_statistics, unpack
from spareparts.records.record import Record
from spareparts.report.figures import Drawing
from spareparts.report.intervals import paired_bootstrap, percentiles, resampled_scores, spread
from spareparts.report.plots import bars
from spareparts.report.tables import Row
from spareparts.report.theme import GREY, colour, legend_above, panels

GROUPS = 4


@cache
def statistics(test: Record, checkable: Record) -> np.ndarray:
    translations = test.arrays["translations"].tobytes().decode().split("\n")
    return coverage_statistics(translations, unpack(checkable.arrays["wanted"]))


def _percent(totals: np.ndarray) -> np.ndarray:
    return scores.accuracy(np.maximum(totals, [0, 1]))


def covered(checkable: Record) -> Measure:
    """The percent of the checkable words that a run covers."""
    return lambda run: resampled_scores([statistics(run["test"], checkable)], _percent)[0]


def rows(designs: Mapping[str, Runs], checkable: Record) -> Iterator[Row]:
    (first, *_), measure = designs.values(), covered(checkable)
    for name, runs in designs.items():
        lengths = np.sum([run["test"].arrays["bleu"][:, :2] for run in runs], axis=(0, 1))
        yield {
            "model": name,
            "checkable (%)": 100 * checkable.values["checkable"] / checkable.values["words"],
            "covered (%)": spread(each_seed(runs, measure)),
            "change": None if runs is first else percentiles(lead(runs, first, measure)),
            "length / reference's": lengths[0] / lengths[1],
        }


def draw(subjects: Mapping[str, tuple[Mapping[str, Runs], Record]]) -> Drawing:
    """Each design's coverage less the first's, in groups of sentences by their source's length."""
    (figure, each), table = panels(subjects, columns=2, height=2.6), []
    for title, axes in each.items():
        designs, checkable = subjects[title]
        (_, first), *others = (
            (name, np.stack([statistics(run["test"], checkable) for run in runs]))
            for name, runs in designs.items()
        )
        lengths = next(iter(designs.values()))[0]["test"].arrays["source_words"]
        group = np.searchsorted(np.quantile(lengths, np.arange(1, GROUPS) / GROUPS), lengths)
        members = [group == n for n in np.unique(group)]
        labels = [f"{lengths[m].min()}–{lengths[m].max()}" for m in members]
        for n, (name, counts) in enumerate(others):
            found = [paired_bootstrap(counts[:, m], first[:, m], _percent) for m in members]
            style = {"color": colour(name), "fmt": "s^"[n], "ms": 4, "label": name}
            bars(axes, np.arange(len(found)) + 0.12 * n, found, **style)
            for label, m, change in zip(labels, members, found, strict=True):
                level = _percent(counts[:, m].sum(axis=(0, 1)))
                table.append((title, name, label, m.sum(), level, change))
        axes.axhline(0, color=GREY, lw=0.8, zorder=1)
        axes.set_xticks(range(len(labels)), labels)
        axes.set(xlabel="words in the source", ylabel="change in coverage (points)")
    legend_above(figure)
    columns = ["subject", "model", "words", "sentences", "covered (%)", "change (points)"]
    return figure, pd.DataFrame(table, columns=columns)
