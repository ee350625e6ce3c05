"""What every chapter says of a timing: the gain in speed, and where it was measured."""

from collections.abc import Iterable

from spareparts.records.record import Record
from spareparts.records.timing import Timing
from spareparts.report.intervals import Interval, seed_interval


def gain(timing: Record, contender: str) -> Interval:
    """The rise in items a second, in percent: the mean over rounds, with Student's interval."""
    return seed_interval(100 * (timing.arrays["whole"] / timing.arrays[contender] - 1))


def ratio(timing: Record, contender: str) -> Interval:
    """The same as a multiple of the uncompressed model's speed."""
    return seed_interval(timing.arrays["whole"] / timing.arrays[contender])


def hardware(records: Iterable[Record]) -> str:
    """The processors and libraries that the timings among these records come from."""
    lines = []
    for made in (record.provenance for record in records if isinstance(record.spec, Timing)):
        names = ("torch", "fairseq", "transformers", "ctranslate2")
        versions = ", ".join(f"{n} {made.libraries[n]}" for n in names if n in made.libraries)
        lines.append(f"{made.processor}; {versions}.")
    return " ".join(dict.fromkeys(lines))
