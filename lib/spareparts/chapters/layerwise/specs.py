"""Specs for comparing translators of different designs, beyond their scores."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field, PositiveInt

from spareparts.checks import Beam
from spareparts.experiments.scoring import Scoring
from spareparts.records.sample import Sample
from spareparts.records.spec import Spec, Split
from spareparts.records.timing import Timing
from spareparts.records.training import Train

if TYPE_CHECKING:
    from spareparts.experiments.context import Context
    from spareparts.records.record import Measurement


class MapAttention(Scoring):
    """Find each head's share of attention on the source, and one sentence's maps."""

    kind: Literal["map_attention"] = "map_attention"
    verb = "map the attention of"
    quoted = ("source", "target")
    model: Train

    def run(self, context: "Context") -> "Measurement":
        from spareparts.chapters.layerwise.run.map_attention import run

        return run(self, context)


class MarkCoverage(Spec):
    """Find the source words of a split whose translation can be checked. It needs no model."""

    kind: Literal["mark_coverage"] = "mark_coverage"
    verb = "mark the checkable words of"
    split: str
    lexicon: Sample
    """The pairs from which words' translations are learnt. The split is of their corpus."""

    def label(self) -> str:
        return f"{self.lexicon.corpus} {self.split}"

    def splits(self) -> tuple[Split, ...]:
        return Split(self.lexicon.corpus, self.split), self.lexicon.source

    def run(self, context: "Context") -> "Measurement":
        from spareparts.chapters.layerwise.run.mark_coverage import run

        return run(self, context)


class TimeDesigns(Timing):
    """Time some models of one corpus in turn: updates of their training, and their search."""

    kind: Literal["time_designs"] = "time_designs"
    verb = "time the designs of"
    models: Annotated[tuple[Train, ...], Field(min_length=1)]
    updates: PositiveInt
    beam: Beam
    sentences: PositiveInt

    def label(self) -> str:
        return self.models[0].corpus

    def splits(self) -> tuple[Split, ...]:
        return *self.models[0].splits(), Split(self.models[0].corpus, "test")

    def trainings(self) -> tuple[Train, ...]:
        return self.models

    def needs_fairseq(self) -> bool:
        return True

    def run(self, context: "Context") -> "Measurement":
        from spareparts.chapters.layerwise.run.time_designs import run

        return run(self, context)
