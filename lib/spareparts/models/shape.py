"""Everything that decides a Transformer's parameters and function, as validated, typed fields."""

from typing import Literal

from pydantic import PositiveInt, model_validator

from spareparts.records.spec import Frozen


class Side(Frozen):
    """The encoder's or the decoder's part of a shape."""

    vocabulary: PositiveInt
    layers: PositiveInt
    feed_forward: PositiveInt
    heads: PositiveInt
    """In each attention block, before any are removed."""
    pre_norm: bool
    positions: PositiveInt = 1024
    """The longest sentence that it takes, in subwords."""


class Shape(Frozen):
    """An encoder-decoder Transformer with sinusoidal positions."""

    family: Literal["transformer"] = "transformer"
    width: PositiveInt
    encoder: Side
    decoder: Side
    tied: Literal["all", "decoder", "none"]
    activation: Literal["relu", "gelu"] = "relu"
    scale_embedding: bool = True

    @model_validator(mode="after")
    def _parts_fit(self) -> "Shape":
        for side in (self.encoder, self.decoder):
            if self.width % side.heads:
                raise ValueError(f"{side.heads} heads do not divide a width of {self.width}")
        if self.tied == "all" and self.encoder.vocabulary != self.decoder.vocabulary:
            raise ValueError("sharing all embeddings needs one dictionary for both languages")
        return self


class Dropouts(Frozen):
    """Dropout rates, which matter only in training."""

    residual: float = 0.0
    attention: float = 0.0
    activation: float = 0.0
