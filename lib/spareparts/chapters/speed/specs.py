"""Specs for benchmarks. Each times our code beside a peer, taking turns."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field, PositiveInt, model_validator

from spareparts.checks import Beam
from spareparts.experiments.measuring import OnModel
from spareparts.experiments.pretrained import Pretrained
from spareparts.records.spec import Split
from spareparts.records.timing import Timing
from spareparts.records.training import Train

if TYPE_CHECKING:
    from spareparts.experiments.context import Context
    from spareparts.records.record import Measurement


class TimeTraining(Timing):
    """Time some updates of a training, with our plug-in and with stock fairseq."""

    kind: Literal["time_training"] = "time_training"
    verb = "time the training of"
    training: Train
    updates: PositiveInt

    def label(self) -> str:
        return self.training.label()

    def splits(self) -> tuple[Split, ...]:
        return self.training.splits()

    def needs_fairseq(self) -> bool:
        return True

    def run(self, context: "Context") -> "Measurement":
        from spareparts.chapters.speed.run.time_training import run

        return run(self, context)


class TimeToQuality(Timing):
    """Time a whole training by stock fairseq, and the first of `ours` that ends as well."""

    kind: Literal["time_to_quality"] = "time_to_quality"
    verb = "race the trainings of"
    stock: Train
    ours: Annotated[tuple[Train, ...], Field(min_length=1)]
    """Shortest first."""

    @model_validator(mode="after")
    def _can_be_compared(self) -> "TimeToQuality":
        if len({(each.corpus, each.subwords) for each in (self.stock, *self.ours)}) > 1:
            raise ValueError("perplexities compare only on one corpus, with one vocabulary")
        if self.stock.recipe.optimiser != "adam" or self.stock.recipe.subword_dropout:
            raise ValueError("stock fairseq has neither Muon nor our subword dropout")
        return self

    def label(self) -> str:
        return self.stock.label()

    def splits(self) -> tuple[Split, ...]:
        return self.stock.splits()

    def needs_fairseq(self) -> bool:
        return True

    def run(self, context: "Context") -> "Measurement":
        from spareparts.chapters.speed.run.time_to_quality import run

        return run(self, context)


class TimeDecoding(OnModel, Timing):
    """Time the translation of test sentences: ours, fairseq's generator and CTranslate2."""

    kind: Literal["time_decoding"] = "time_decoding"
    verb = "time decoding with"
    model: Train
    beam: Beam
    sentences: PositiveInt

    def label(self) -> str:
        return f"{self.model.label()} beam {self.beam}"

    def splits(self) -> tuple[Split, ...]:
        return (Split(self.model.corpus, "test"),)

    def needs_fairseq(self) -> bool:
        return True

    def run(self, context: "Context") -> "Measurement":
        from spareparts.chapters.speed.run.time_decoding import run

        return run(self, context)


class TimeSweep(OnModel, Timing):
    """Time a sweep over all single heads, beside one stock evaluation for each head."""

    kind: Literal["time_sweep"] = "time_sweep"
    verb = "time a sweep of"
    model: Train | Pretrained
    corpus: str
    sentences: PositiveInt
    peer_heads: PositiveInt
    """Heads on which the stock evaluation is timed, in each round."""

    def splits(self) -> tuple[Split, ...]:
        return (Split(self.corpus, "valid"),)

    def needs_fairseq(self) -> bool:
        return isinstance(self.model, Train) or self.model.family == "fairseq"

    def run(self, context: "Context") -> "Measurement":
        from spareparts.chapters.speed.run.time_sweep import run

        return run(self, context)


class TimeScaling(OnModel, Timing):
    """Measure how the time and the memory of preparing and evaluating grow with the data."""

    kind: Literal["time_scaling"] = "time_scaling"
    verb = "time the growth of"
    model: Train

    def splits(self) -> tuple[Split, ...]:
        return tuple(Split(self.model.corpus, name) for name in ("train", "valid", "test"))

    def needs_fairseq(self) -> bool:
        return True

    def run(self, context: "Context") -> "Measurement":
        from spareparts.chapters.speed.run.time_scaling import run

        return run(self, context)


class TimeCommand(Timing):
    """Time one of our commands, from its start to its exit."""

    kind: Literal["time_command"] = "time_command"
    verb = "time the command"
    command: Literal["help", "book"]
    notebooks: tuple[str, ...] = ()
    """Those that `book` executes, so that a longer book is timed anew."""

    def label(self) -> str:
        return self.command

    def run(self, context: "Context") -> "Measurement":
        from spareparts.chapters.speed.run.time_command import run

        return run(self, context)
