"""Rows that describe the subjects, and their speed once pruned."""

from collections.abc import Iterator, Mapping, Sequence

from spareparts.chapters.heads.report.effects import levels, unit
from spareparts.chapters.heads.samples import sampled
from spareparts.evaluation.outcomes import from_arrays
from spareparts.evaluation.scores import bleu
from spareparts.records.record import Record
from spareparts.report.intervals import bootstrap, percentiles
from spareparts.report.records import asked
from spareparts.report.speed import gain
from spareparts.report.tables import Row


def subject_row(curve: Record) -> Row:
    """From a curve by importance over all heads."""
    spec = asked(curve)
    size, source = spec.order.on.size, spec.order.on.source
    return {
        "parameters (M)": curve.values["parameters"][0] / 1e6,
        "heads": len(curve.values["scores"]),
        "tested on": f"{curve.values['items']:,} of {spec.sample.source}",
        "ranked on": f"{size:,} of {source}" if size else str(source),
        "metric": unit(curve),
        "score": percentiles(levels(curve)[0]),
        "loss": levels(curve, "loss")[0, 0],
    }


def device_rows(repeated: Mapping[str, Sequence[Record]]) -> Iterator[Row]:
    """Each measurement of a whole test set, against the same on a sample, on that sample."""
    for name, (whole, part) in repeated.items():
        there, here = (
            from_arrays(each.arrays).score for each in (sampled(whole, part.values["items"]), part)
        )
        yield {
            "measurement": name,
            "sentences": part.values["items"],
            "equal (%)": 100 * float((there == here).all(axis=2).mean()),
            "largest gap in BLEU": float(abs(bleu(there.sum(1)) - bleu(here.sum(1))).max()),
            "minutes, sample": part.provenance.seconds / 60,
            "minutes, whole set": whole.provenance.seconds / 60,
        }


def both_bleus(translation: Record) -> Row:
    """From a translation that kept the statistics of tokenised BLEU too."""
    forms = {"sacreBLEU": "bleu", "tokenised BLEU": "tokenised_bleu"}
    return {name: bootstrap(translation.arrays[array], bleu) for name, array in forms.items()}


def speed_row(timing: Record) -> Row:
    return {
        "batch": asked(timing).batch,
        "unpruned (items/s)": 1 / timing.arrays["whole"].mean(),
        "speed-up, half the heads (%)": gain(timing, "sliced"),
        "speed-up, half the weights (%)": gain(timing, "sparse"),
    }
