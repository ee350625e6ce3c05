"""Which words a compressed language model is worse at."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from spareparts.chapters.groupreduce.report.grouping import method_styles
from spareparts.records.record import Record
from spareparts.report.figures import Drawing
from spareparts.report.intervals import Interval, bootstrap
from spareparts.report.labels import label_lines
from spareparts.report.plots import bars
from spareparts.report.records import asked
from spareparts.report.tables import Row
from spareparts.report.theme import GREY, panels

LISTED = 6


def band_changes(inspection: Record) -> dict[str, Interval]:
    """The mean change in nats for a token of each band that the sample has, by its ranks."""
    ends = [*sorted(asked(inspection).bands), inspection.values["words"]]
    statistics = np.stack([inspection.arrays[name] for name in ("loss_change", "tokens")], axis=-1)
    return {
        f"{start + 1:,}–{end:,}": bootstrap(band, lambda s: s[..., 0] / np.maximum(s[..., 1], 1))
        for start, end, band in zip([0, *ends], ends, statistics.swapaxes(0, 1), strict=False)
        if band[:, 1].any()
    }


def draw_bands(subjects: Mapping[str, Mapping[str, Record]]) -> Drawing:
    """A panel for each subject and rate."""
    cases = {
        f"{title}, at {rate:g}×": (title, rate)
        for title, inspections in subjects.items()
        for rate in sorted({asked(record).rate for record in inspections.values()})
    }
    (figure, each), rows = panels(cases, columns=1, height=2.3), []
    for heading, axes in each.items():
        title, rate = cases[heading]
        names = [name for name, record in subjects[title].items() if asked(record).rate == rate]
        for name, style in method_styles(names).items():
            bands = band_changes(subjects[title][name])
            bars(axes, bands, bands.values(), label=name, ms=3.5, **style)
            rows += [(title, name, rate, *band) for band in bands.items()]
        axes.axhline(0, color=GREY, lw=0.6, zorder=1)
        axes.set_ylabel("change in loss (nats)")
        axes.margins(y=0.15)
        label_lines(axes)
    axes.set_xlabel("the predicted word's rank by frequency")
    columns = ["subject", "method", "rate", "ranks", "change in loss (nats)"]
    return figure, pd.DataFrame(rows, columns=columns)


def worst_rows(inspections: Mapping[str, Record]) -> Iterator[Row]:
    for name, inspection in inspections.items():
        worst = inspection.values["worst"][:LISTED]
        words = ", ".join(f"{w['word']} ({w['rank']:,}; {w['rise']:+.1f})" for w in worst)
        yield {"method": name, "rate": asked(inspection).rate, "word (rank; rise in nats)": words}
