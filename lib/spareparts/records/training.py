"""Specs for training a translator."""

from typing import Annotated, Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from spareparts.records.spec import Fitting, Frozen, Split

Share = Annotated[float, Field(ge=0, lt=1)]


class Transformer(Frozen):
    """The shape of an encoder-decoder Transformer."""

    family: Literal["transformer"] = "transformer"
    layers: PositiveInt
    """In the encoder, and as many again in the decoder."""
    width: PositiveInt
    feed_forward: PositiveInt
    heads: PositiveInt
    pre_norm: bool = True
    tied: Literal["all", "decoder", "none"] = "all"
    """Which of the source, target and output tables are one."""

    @model_validator(mode="after")
    def _heads_divide_the_width(self) -> "Transformer":
        if self.width % self.heads:
            raise ValueError(f"{self.heads} heads do not divide a width of {self.width}")
        return self


class Recipe(Frozen):
    """How a model is trained: Adam on label-smoothed cross-entropy."""

    updates: PositiveInt
    tokens_per_update: PositiveInt
    """As fairseq counts them (sentences × longest sentence), over all devices together."""
    learning_rate: PositiveFloat
    warmup: NonNegativeInt
    decay: Literal["linear", "inverse_sqrt"]
    """After the warm-up. The linear decay reaches zero at the last update."""
    dropout: Share = 0.1
    attention_dropout: Share = 0.0
    label_smoothing: Share = 0.1
    weight_decay: NonNegativeFloat = 0.0
    clip_norm: NonNegativeFloat = 0.0
    average: PositiveInt = 1
    """The final weights are the mean of this many last checkpoints."""
    checkpoint_every: PositiveInt | None = None
    """Updates from one validated checkpoint to the next; one epoch if not given."""
    stop_after: PositiveInt | None = None
    """An update at which to end early, with the weights that the whole training has there."""

    @property
    def last_update(self) -> int:
        return min(self.updates, self.stop_after or self.updates)

    @model_validator(mode="after")
    def _can_decay(self) -> "Recipe":
        if self.decay == "inverse_sqrt" and not self.warmup:
            raise ValueError("the inverse square root decay needs a warm-up")
        return self


class Train(Fitting):
    """Train a translator. It also stands for the resulting model in other specs."""

    kind: Literal["train"] = "train"
    verb = "train"
    subwords: PositiveInt
    """The size of the vocabulary, which the two languages share."""
    model: Transformer
    recipe: Recipe

    def label(self) -> str:
        shape = f"{self.model.family} {self.model.layers}x{self.model.width}"
        return f"{self.corpus} {shape} seed {self.seed}"

    def splits(self) -> tuple[Split, ...]:
        return Split(self.corpus, "train"), Split(self.corpus, "valid")
