"""What the matrices are like: their sizes, counts and spectra, and their blocks when compressed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np
import pandas as pd

from spareparts.chapters.groupreduce.report.effects import Curves, points
from spareparts.records.record import Record
from spareparts.report.effects import levels
from spareparts.report.figures import Drawing
from spareparts.report.intervals import percentiles
from spareparts.report.labels import label_lines
from spareparts.report.records import asked
from spareparts.report.tables import Row
from spareparts.report.theme import colour, palette, panels, subplots

PLOTTED_RANKS = 200


def share(survey: Record) -> float:
    """The percent of a model's parameters that its vocabulary matrices hold."""
    return 100 * survey.values["vocabulary_parameters"] / survey.values["parameters"]


def subject_row(survey: Record) -> Row:
    values = survey.values
    (words, width), count = next(iter(values["matrices"].values())), len(values["matrices"])
    return {
        "parameters (M)": values["parameters"] / 1e6,
        "matrices": f"{count} of {words:,} × {width:,}",
        "their share (%)": share(survey),
        "tested on": f"{values['items']:,} of {asked(survey).sample.source}",
        "tokens": int(survey.arrays["loss"][:, 1].sum()),
        "metric": values["metric"],
        "score": percentiles(levels(survey, values["metric"])[0]),
    }


def draw_counts(surveys: Mapping[str, Record]) -> Drawing:
    """Each word's count against its rank, and the share of the text that words up to it make."""
    (figure, (left, right)), frames = subplots(1, 2, height=2.6), []
    titles = {tuple(word_counts(survey)): title for title, survey in reversed([*surveys.items()])}
    for title, shade in palette(title for title in surveys if title in titles.values()).items():
        counts = word_counts(surveys[title])
        ranks = np.unique(np.geomspace(1, len(counts), PLOTTED_RANKS).round().astype(int))
        covered = 100 * counts.cumsum()[ranks - 1] / counts.sum()
        found = {"subject": title, "rank": ranks, "count": counts[ranks - 1], "text (%)": covered}
        frames.append(frame := pd.DataFrame(found))
        left.loglog("rank", "count", data=frame[frame["count"] > 0], color=shade, label=title)
        right.plot(100 * ranks / len(counts), covered, color=shade, label=title)
    left.set(xlabel="rank by frequency", ylabel="count")
    left.locator_params("x", numticks=3)
    right.set(xlabel="most frequent words (% of all)", ylabel="share of the text (%)")
    right.set_ylim(bottom=40)
    label_lines(right)
    return figure, pd.concat(frames, ignore_index=True)


def draw_spectra(surveys: Mapping[str, Record]) -> Drawing:
    """The share of each matrix's squared norm that a truncation loses, plain and weighted."""
    cases = {
        f"{title}: {name.replace('shared', 'tied')}": (survey, name)
        for title, survey in surveys.items()
        for name in survey.values["matrices"]
    }
    (figure, each), frames = panels(cases, columns=2, height=1.9), []
    for title, axes in each.items():
        survey, name = cases[title]
        for kind, method in (("plain", "SVD"), ("weighted", "GroupReduce")):
            kept = np.cumsum([0, *survey.arrays[f"{name} {kind} spectrum"]], dtype=float)
            lost = {"rank": range(len(kept)), "error (%)": 100 * (1 - kept / kept[-1])}
            frames.append(frame := pd.DataFrame({"matrix": title, "error": kind, **lost}))
            line = "-" if kind == "plain" else "--"
            axes.plot("rank", "error (%)", line, data=frame, color=colour(method), label=kind)
        axes.set(xlabel="rank kept", ylabel="squared error (%)")
        label_lines(axes)
    return figure, pd.concat(frames, ignore_index=True)


def plan_rows(curves: Curves, rates: Sequence[float]) -> Iterator[Row]:
    """What was chosen for each matrix's blocks, from the most frequent words to the rarest."""
    for name, record in curves.items():
        for rate, point in points(record).items():
            for matrix, plan in point["plans"].items() if rate in rates else ():
                yield {
                    "method": name,
                    "rate": rate,
                    "matrix": matrix,
                    "r": plan["r"],
                    "ranks": _listed(plan["ranks"]),
                    "bits": _listed(plan["bits"] if len({*plan["bits"]}) > 1 else plan["bits"][:1]),
                    "parameters of all": point["parameters"],
                    "bytes of all": point["bytes"],
                }


def block_rows(inspection: Record) -> Iterator[Row]:
    """Each block before and after refinement."""
    for matrix, blocks in inspection.values["blocks"].items():
        for block in blocks:
            yield {
                "matrix": matrix,
                "words": " → ".join(f"{size:,}" for size in block["sizes"]),
                "rank": " → ".join(_listed([rank]) for rank in block["ranks"]),
                "begins with": " ".join(block["first_words"]),
                "arrivals": block["arrived"],
                "the commonest of them": " ".join(block["arrivals"]) or None,
            }


def word_counts(survey: Record) -> np.ndarray:
    """Those of the model's last matrix, from the most frequent word to the rarest."""
    return survey.arrays[f"{[*survey.values['matrices']][-1]} counts"].astype(int)


def _listed(numbers: Iterable[int | None]) -> str:
    runs = [(number, len(list(run))) for number, run in groupby(numbers)]
    return ", ".join(
        f"{count} " * (count > 1) + "dense" if number is None else ", ".join([str(number)] * count)
        for number, count in runs
    )
