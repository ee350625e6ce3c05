"""What the chapters read from any record of a model on a sample."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from spareparts.records.record import Record
from spareparts.report.claims import Evidence
from spareparts.report.intervals import percentiles


def asked(record: Record) -> Any:
    """The record's spec, whose class the caller knows."""
    return record.spec


def seeds(records: Sequence[Record]) -> list[int]:
    return sorted({training.seed for record in records for training in record.spec.trainings()})


def evidence(statistic: np.ndarray, records: Sequence[Record]) -> Evidence:
    """A resampled statistic of these records, as a claim takes it."""
    return Evidence(percentiles(statistic), records[0].values["items"], seeds(records))


def signatures(records: Iterable[Record]) -> str:
    """For each translated split: its hash, and sacreBLEU's settings."""
    lines = []
    for record in records:
        if signature := record.values.get("signature"):
            split = str(asked(record).sample.source)
            lines.append(f"{split}, hash {record.provenance.data[split][:12]}: BLEU {signature}.")
    return " ".join(dict.fromkeys(lines))
