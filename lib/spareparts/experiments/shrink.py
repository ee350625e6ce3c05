"""Measure a translator as it is, and in each of some small forms."""

from spareparts.experiments.shrinker import Shrinker
from spareparts.experiments.workbench import Workbench
from spareparts.records.record import Measurement
from spareparts.records.together import Shrink


def run(spec: Shrink, bench: Workbench) -> Measurement:
    return Shrinker(spec, bench).measure_all(spec.forms, bench)
