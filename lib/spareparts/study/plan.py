"""What computing some specs would take, said before it starts."""

from dataclasses import dataclass

from spareparts.data.corpus import open_corpus
from spareparts.records.costs import arithmetic
from spareparts.records.scoring import Scoring, Translate
from spareparts.records.spec import Spec
from spareparts.records.timing import TimeSweep, TimeTraining, Timing
from spareparts.records.training import Train

FLOPS = 5e10
"""What one core sustains in our training, roughly."""
START_SECONDS = 5
SENTENCE_TOKENS = 25
LISTED = 12


def estimate(spec: Spec) -> float:
    """About how many seconds a spec takes on one core, from its arithmetic."""
    if isinstance(spec, Train):
        work = 3 * _token_flops(spec) * spec.recipe.updates * spec.recipe.tokens_per_update
    elif isinstance(spec, Scoring):
        tokens = SENTENCE_TOKENS * (open_corpus(spec.corpus).size(spec.split) or 3000)
        work = _token_flops(spec.model) * tokens * (spec.beam if isinstance(spec, Translate) else 1)
    elif isinstance(spec, TimeTraining):
        short = spec.training.but(recipe=spec.training.recipe.but(updates=spec.updates))
        return 5 * spec.repeats * estimate(short)
    elif isinstance(spec, Timing):
        return spec.repeats * (120 if isinstance(spec, TimeSweep) else 20)
    else:
        raise TypeError(f"No estimate for {spec.kind}")
    return START_SECONDS + work / FLOPS


def _token_flops(training: Train) -> float:
    """One forward pass over a source token and a target token."""
    return arithmetic(training.model, training.subwords)


def duration(seconds: float) -> str:
    """A rough length of time, in words."""
    for unit, size in (("days", 86_400), ("hours", 3_600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{seconds:.0f} seconds"


@dataclass(frozen=True)
class Plan:
    """`missing` holds the trainings that its other specs wait for, and `lost` those of them that
    have a record but no weights."""

    stored: list[Spec]
    missing: list[Spec]
    lost: list[Train]
    downloads: list[str]

    @property
    def seconds(self) -> float:
        return sum(map(estimate, self.missing))

    def __str__(self) -> str:
        if not self.missing:
            return f"{len(self.stored)} stored, nothing to compute."
        lines = [
            f"{len(self.stored)} stored, {len(self.missing)} to compute, "
            f"which takes about {duration(self.seconds)} on one core:"
        ]
        for spec in self.missing[:LISTED]:
            again = ", again, as its weights are gone" if spec in self.lost else ""
            lines.append(f"  {spec.title()} ({duration(estimate(spec))}{again})")
        if len(self.missing) > LISTED:
            lines.append(f"  and {len(self.missing) - LISTED} more")
        lines += [f"To download: {address}" for address in self.downloads] or ["No download."]
        return "\n".join(lines)
