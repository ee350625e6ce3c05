"""Specs for training a word-level language model."""

from typing import TYPE_CHECKING, Literal

from pydantic import PositiveFloat, PositiveInt, model_validator

from spareparts.records.spec import Fitting, Frozen, Lineage, Split
from spareparts.records.training import Layers, Recipe, Seed, Width

if TYPE_CHECKING:
    from spareparts.experiments.context import Context
    from spareparts.records.record import Measurement


class Recurrent(Frozen):
    """An embedding, stacked LSTMs and a softmax, all of one width."""

    layers: Layers
    width: Width
    tied: bool = False
    """Whether the embedding and the softmax share one matrix."""
    cutoffs: tuple[PositiveInt, ...] = ()
    """For an adaptive softmax, the ranks at which its bands of rarer words begin."""

    @model_validator(mode="after")
    def _has_one_kind_of_softmax(self) -> "Recurrent":
        if self.tied and self.cutoffs:
            raise ValueError("an adaptive softmax cannot be tied to the embedding")
        if list(self.cutoffs) != sorted(set(self.cutoffs)):
            raise ValueError("cutoffs must rise")
        return self

    def label(self) -> str:
        softmax = " tied" * self.tied + " adaptive" * bool(self.cutoffs)
        return f"lstm {self.layers}x{self.width}{softmax}"


class TrainLanguageModel(Fitting):
    """Train a language model on every word of a corpus. It also stands for the resulting model."""

    kind: Literal["train_language_model"] = "train_language_model"
    verb = "train"
    seed: Seed
    model: Recurrent
    recipe: Recipe
    steps: PositiveInt
    """The words through which gradients flow back. States are carried further."""
    uniform: PositiveFloat | None = None
    """Zaremba's start: every weight within so much of zero, and one bias to a gate, not two."""

    @model_validator(mode="after")
    def _recipe_fits(self) -> "TrainLanguageModel":
        if self.recipe.tokens_per_update % self.steps:
            raise ValueError(f"tokens_per_update must be a multiple of the {self.steps} steps")
        if self.recipe.label_smoothing or self.recipe.attention_dropout:
            raise ValueError("a language model needs label_smoothing and attention_dropout of 0")
        if self.recipe.subword_dropout or self.recipe.optimiser == "muon":
            raise ValueError("subword_dropout and Muon are for translators, not a word-level LSTM")
        return self

    def label(self) -> str:
        return f"{self.corpus} {self.model.label()} seed {self.seed}"

    def lineage(self) -> Lineage:
        return Lineage("lstm")

    def splits(self) -> tuple[Split, ...]:
        return Split(self.corpus, "train"), Split(self.corpus, "valid")

    def needs_fairseq(self) -> bool:
        return True

    def run(self, context: "Context") -> "Measurement":
        from spareparts.experiments.train_language_model import run

        return run(self, context)
