"""Rows that describe the subjects, and the speed of their pruned forms."""

from collections.abc import Iterable
from typing import Any

from spareparts.records.record import Record
from spareparts.report.heads.effects import asked, levels, unit
from spareparts.report.intervals import Interval, percentiles, seed_interval


def subject_row(curve: Record) -> dict[str, Any]:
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


def signatures(records: Iterable[Record]) -> str:
    """For each translated split: its hash, and sacreBLEU's settings."""
    lines = []
    for record in records:
        if signature := record.values["signature"]:
            split = str(asked(record).sample.source)
            lines.append(f"{split}, hash {record.provenance.data[split][:12]}: BLEU {signature}.")
    return " ".join(dict.fromkeys(lines))


def gain(timing: Record, contender: str = "sliced") -> Interval:
    """How many percent more items a second than the whole model: Student's interval over rounds."""
    return seed_interval(100 * (timing.arrays["whole"] / timing.arrays[contender] - 1))


def speed_row(timing: Record) -> dict[str, Any]:
    return {
        "batch": asked(timing).batch,
        "whole (items/s)": 1 / timing.arrays["whole"].mean(),
        "heads removed (%)": gain(timing),
        "weights zeroed (%)": gain(timing, "sparse"),
    }
