"""Attentions that keep one head."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from spareparts.chapters.heads.report.effects import changes, unit
from spareparts.chapters.heads.report.singles import MARGIN, bend_axis
from spareparts.records.record import Record
from spareparts.report.figures import Drawing
from spareparts.report.intervals import columns_of, percentiles
from spareparts.report.tables import Row
from spareparts.report.theme import BLACK, BLUE, ORANGE, legend_above, panels


def median_layer(cuts: Record) -> np.ndarray:
    """The change in the score when the median layer alone is cut to one head."""
    return np.median(changes(cuts)[:-1], axis=0)


def rows(choices: Mapping[str, Record]) -> Iterator[Row]:
    for chosen_on, record in choices.items():
        layers, together = changes(record)[:-1], changes(record)[-1]
        yield {
            "chosen on": chosen_on,
            "layers within 1 point": f"{(layers[:, 0] > -MARGIN).sum()} of {len(layers)}",
            "median layer": percentiles(median_layer(record)),
            "worst layer": percentiles(layers[layers[:, 0].argmin()]),
            "all layers at once": percentiles(together),
        }


def draw(choices: Mapping[str, Mapping[str, Record]]) -> Drawing:
    """For each subject, by the text on which the heads were chosen."""
    figure, each = panels(choices, columns=2, height=2.8)
    drawn = []
    for title, axes in each.items():
        for n, (chosen_on, record) in enumerate(choices[title].items()):
            kept, found = record.values["kept"], [percentiles(row) for row in changes(record)[:-1]]
            places, colour = np.arange(len(kept)) + 0.3 * n, (BLUE, ORANGE)[n]
            axes.hlines(places, [i.low for i in found], [i.high for i in found], colour, lw=0.8)
            label = f"chosen on {chosen_on}"
            axes.plot([i.value for i in found], places, "os"[n], color=colour, ms=3, label=label)
            drawn += [
                (title, chosen_on, *pair, unit(record)) for pair in zip(kept, found, strict=True)
            ]
        axes.axvline(-MARGIN, color=BLACK, ls=":", lw=0.8, label="margin")
        ends = columns_of(row[3] for row in drawn if row[0] == title)
        bend_axis(axes, ends[np.isfinite(ends)])
        axes.set_yticks(range(len(kept)), [head.rpartition(".")[0] for head in kept], fontsize=7)
        axes.set(xlabel=f"change in {unit(record)}", ylim=(len(kept), -1))
    legend_above(figure)
    return figure, pd.DataFrame(
        drawn, columns=["subject", "chosen on", "head kept", "change", "metric"]
    )
