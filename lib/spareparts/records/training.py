"""Specs for training a translator."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from spareparts.records.spec import Fitting, Frozen, Split

if TYPE_CHECKING:
    from spareparts.experiments.context import Context
    from spareparts.records.record import Measurement

Share = Annotated[float, Field(ge=0, lt=1)]
Factor = Annotated[float, Field(gt=0, lt=1)]
Width = Annotated[int, Field(ge=4, le=16_384)]
"""Sinusoidal positions need two sines and two cosines."""
Layers = Annotated[int, Field(ge=1, le=256)]
Subwords = Annotated[int, Field(ge=1, le=1_000_000)]
Updates = Annotated[int, Field(ge=1, le=100_000_000)]
Tokens = Annotated[int, Field(ge=1, le=100_000_000)]
Seed = Annotated[int, Field(ge=0, le=4_000_000_000)]
"""fairseq adds the epoch to it, and NumPy takes 32 bits."""
Tied = Literal["all", "decoder", "none"]
"""Which of the source, target and output tables are one."""


class Layered(Frozen):
    """What models of every family have."""

    family: str
    layers: Layers
    width: Width
    tied: Tied = "all"

    def switches(self) -> list[str]:
        """Those that are not at their defaults, as in `["no-mixed", "no-side-vectors"]`."""
        return [
            ("no-" if field.default else "") + name.replace("_", "-")
            for name, field in type(self).model_fields.items()
            if field.annotation is bool and getattr(self, name) != field.default
        ]

    def label(self) -> str:
        switches = [] if self.family == "transformer" else self.switches()
        tables = {"all": [], "decoder": ["decoder-tied"], "none": ["untied"]}[self.tied]
        return " ".join([self.family, f"{self.layers}x{self.width}", *switches, *tables])


class Attentive(Layered):
    """A model of Transformer layers."""

    feed_forward: Annotated[int, Field(ge=1, le=131_072)]
    heads: PositiveInt
    pre_norm: bool = True

    @model_validator(mode="after")
    def _heads_divide_the_width(self) -> "Attentive":
        if self.width % self.heads:
            raise ValueError(f"{self.heads} heads do not divide a width of {self.width}")
        return self


class Transformer(Attentive):
    """An encoder-decoder Transformer, with `layers` in the encoder."""

    family: Literal["transformer"] = "transformer"
    decoder_layers: Layers | None = None
    """As many as in the encoder, if not given."""

    @property
    def depths(self) -> tuple[int, int]:
        """The layers of the encoder and of the decoder."""
        return self.layers, self.decoder_layers or self.layers

    def label(self) -> str:
        plain = super().label()
        return plain.replace("x", f"+{self.decoder_layers}x", 1) if self.decoder_layers else plain


class Coordinated(Attentive):
    """He et al.'s layer-wise coordination. Each switch takes one of its ideas away."""

    family: Literal["coordinated"] = "coordinated"
    shared: bool = True
    """The source goes through the target's layers, and has none of its own."""
    mixed: bool = True
    """One softmax covers the source and the target. Otherwise a cross-attention is added."""
    aligned: bool = True
    """A target layer reads the source states that enter that layer, not those from the top."""
    side_vectors: bool = True
    """A learned vector is added to every source token, and another to every target token."""
    positions: bool = True
    """Sinusoids are added to the tokens. They start again at the first target token."""

    @property
    def source_layers(self) -> int:
        """How many layers the source goes through: no aligned layer reads the top one's output."""
        return self.layers - self.aligned

    @property
    def reuses_keys(self) -> bool:
        """Whether the target reads the very keys and values that the source made for itself."""
        return self.shared and self.mixed and self.aligned


class Lstm(Layered):
    """Stacked LSTMs, `layers` on each side. Each of the target's attends to the source."""

    family: Literal["lstm"] = "lstm"
    shared: bool = False
    """The source goes through the target's LSTMs, and has none of its own."""
    aligned: bool = False
    """A target layer reads the source states from that layer's LSTM, not those from the top."""


def _tagged(model: Any) -> Any:
    return {"family": "transformer", **model} if isinstance(model, dict) else model


Model = Annotated[
    Transformer | Coordinated | Lstm, Field(discriminator="family"), BeforeValidator(_tagged)
]
"""A model of any family. One that names no family is a Transformer."""


class Stepwise(Frozen):
    """A learning rate that is steady for some checkpoints, and is then cut at each."""

    steady: PositiveInt
    factor: Factor

    def cuts(self, losses: list[float]) -> int:
        """How often the rate has been cut, after checkpoints with these validation losses."""
        return max(0, len(losses) + 1 - self.steady)


class Plateau(Frozen):
    """A learning rate that is cut whenever validation stalls. The best checkpoint is kept."""

    stalls: PositiveInt
    """The training ends when validation has stalled so many times."""
    factor: Factor = 0.1
    least_gain: NonNegativeFloat = 1e-3
    """Nats per token. A checkpoint that gains no more on the best one before it has stalled."""

    def cuts(self, losses: list[float]) -> int:
        """How often the rate has been cut, after checkpoints with these validation losses."""
        return sum(
            loss >= min(losses[:n], default=math.inf) - self.least_gain
            for n, loss in enumerate(losses)
        )


class Recipe(Frozen):
    """How a model is trained, on label-smoothed cross-entropy."""

    updates: Updates
    tokens_per_update: Tokens
    """As fairseq counts them (sentences × longest sentence), over all devices together."""
    learning_rate: PositiveFloat
    warmup: NonNegativeInt
    decay: Literal["linear", "inverse_sqrt"] | Stepwise | Plateau
    """After the warm-up. The linear decay reaches zero at the last update."""
    optimiser: Literal["adam", "muon", "sgd"] = "adam"
    """Muon updates the attention and feed-forward matrices, and leaves the rest to Adam."""
    adam_factor: PositiveFloat = 1.0
    """Beside Muon, Adam's learning rate as a multiple of `learning_rate`."""
    dropout: Share = 0.1
    attention_dropout: Share = 0.0
    subword_dropout: Share = 0.0
    """The chance that a merge is skipped, as the text is cut into subwords for each epoch."""
    label_smoothing: Share = 0.1
    weight_decay: NonNegativeFloat = 0.0
    clip_norm: NonNegativeFloat = 0.0
    bfloat16: bool = False
    """Whether a translator's products are in bfloat16, on a CPU that has them. It is faster."""
    average: PositiveInt = 1
    """The final weights are the mean of this many last checkpoints."""
    checkpoint_every: PositiveInt | None = None
    """Updates from one validated checkpoint to the next; one epoch if not given."""
    checkpoints_at: tuple[NonNegativeInt, ...] = ()
    """Further updates at which to validate and keep the weights. They enter no average, and cut no
    learning rate. At 0 are the weights from which the training starts.
    """
    stop_after: PositiveInt | None = None
    """An update at which to end early, with the weights that the whole training has there."""

    @property
    def last_update(self) -> int:
        return min(self.updates, self.stop_after or self.updates)

    def averaged(self, checkpoints: list[int]) -> list[int]:
        """Of the updates at which a training kept its weights, those that make the final ones."""
        *earlier, last = checkpoints
        regular = [update for update in earlier if update not in self.checkpoints_at]
        return [*regular, last][-self.average :]

    def final(self, losses: Mapping[int, float]) -> list[int]:
        """The same, from each checkpoint's validation loss. A plateau keeps only its best."""
        if isinstance(self.decay, Plateau):
            return [min(losses, key=losses.__getitem__)]
        return self.averaged(list(losses))

    def cuts(self, losses: Mapping[int, float]) -> int:
        """How often the learning rate has been cut, given each checkpoint's validation loss."""
        regular = [loss for update, loss in losses.items() if update not in self.checkpoints_at]
        return 0 if isinstance(self.decay, str) else self.decay.cuts(regular)

    def has_stalled(self, losses: Mapping[int, float]) -> bool:
        """Whether the training ends here, before its last update."""
        return isinstance(self.decay, Plateau) and self.cuts(losses) >= self.decay.stalls

    @model_validator(mode="after")
    def _can_decay(self) -> "Recipe":
        if self.decay == "inverse_sqrt" and not self.warmup:
            raise ValueError("the inverse square root decay needs a warm-up")
        if isinstance(self.decay, Plateau) and self.average > 1:
            raise ValueError("a plateau keeps its best checkpoint, and averages none")
        return self

    @model_validator(mode="after")
    def _factor_has_a_use(self) -> "Recipe":
        if self.adam_factor != 1 and self.optimiser != "muon":
            raise ValueError("adam_factor needs the optimiser muon")
        return self


class Train(Fitting):
    """Train a translator. It also stands for the resulting model in other specs."""

    kind: Literal["train"] = "train"
    verb = "train"
    seed: Seed
    subwords: Subwords
    """The size of the vocabulary, which the two languages share."""
    model: Model
    recipe: Recipe

    @model_validator(mode="after")
    def _optimiser_suits_the_model(self) -> "Train":
        if self.recipe.optimiser == "muon" and isinstance(self.model, Lstm):
            raise ValueError("Muon is for Transformer layers: an LSTM needs the optimiser adam")
        return self

    def label(self) -> str:
        short = f" until {self.recipe.stop_after}" if self.recipe.stop_after else ""
        return f"{self.corpus} {self.model.label()} seed {self.seed}{short}"

    def splits(self) -> tuple[Split, ...]:
        return Split(self.corpus, "train"), Split(self.corpus, "valid")

    def needs_fairseq(self) -> bool:
        return True

    def run(self, context: "Context") -> "Measurement":
        from spareparts.experiments.train import run

        return run(self, context)
