"""Transformer layers, on packed (tokens, width) activations and with fairseq's parameter names."""

from collections.abc import Callable
from functools import partial

from torch import Tensor, nn

from spareparts.models.network.attention import Attention, Memory
from spareparts.models.network.dropout import Dropout
from spareparts.models.network.packing import Batch
from spareparts.models.network.shape import Activation, Dropouts, Side
from spareparts.products import Linear
from spareparts.records.training import Attentive

ACTIVATIONS: dict[Activation, Callable[[], nn.Module]] = {
    "relu": partial(nn.ReLU, inplace=True),
    "gelu": nn.GELU,
    "gelu_tanh": partial(nn.GELU, approximate="tanh"),
    "swish": nn.SiLU,
    "tanh": nn.Tanh,
}


class Layer(nn.Module):
    """Self-attention, then attention to the source if `cross`, then feed-forward `units`."""

    def __init__(
        self,
        width: int,
        side: Side | Attentive,
        units: int,
        dropouts: Dropouts,
        cross: bool,
        activation: Activation = "relu",
    ) -> None:
        super().__init__()
        heads = tuple(range(1, side.heads + 1))
        self.pre_norm = side.pre_norm
        self.self_attn = Attention(width, width // side.heads, heads, dropouts.attention)
        self.self_attn_layer_norm = nn.LayerNorm(width)
        if cross:
            self.encoder_attn = Attention(width, width // side.heads, heads, dropouts.attention)
            self.encoder_attn_layer_norm = nn.LayerNorm(width)
        self.fc1 = Linear(width, units)
        self.fc2 = Linear(units, width)
        self.final_layer_norm = nn.LayerNorm(width)
        self.activation = ACTIVATIONS[activation]()
        self.activation_dropout = Dropout(dropouts.activation)
        self.dropout = Dropout(dropouts.residual)

    def encode(self, x: Tensor, batch: Batch) -> tuple[Tensor, Memory]:
        """The source's way through the layer: its output, and the keys and values that it made."""
        inputs = self.attention_inputs(x)
        source = self.self_attn.remember(inputs, batch, batch.padding_mask)
        update = self.self_attn(inputs, batch, source)
        return self.feed_forward(self.add(x, update, self.self_attn_layer_norm)), source

    def decode(
        self, x: Tensor, batch: Batch | None, source: Memory, past: Memory | None = None
    ) -> tuple[Tensor, Memory]:
        """The target's way through the layer: its output, and the next step's `past`.

        Without a `Batch`, x holds the tokens of one decoding step.
        """
        inputs = self.attention_inputs(x)
        target = self.self_attn.remember_causally(inputs, batch, past)
        x = self.add(x, self.self_attn(inputs, batch, target), self.self_attn_layer_norm)
        norm = self.encoder_attn_layer_norm
        update = self.encoder_attn(norm(x) if self.pre_norm else x, batch, source)
        return self.feed_forward(self.add(x, update, norm)), target

    def attention_inputs(self, x: Tensor) -> Tensor:
        """What self-attention makes its queries, keys and values from."""
        return self.self_attn_layer_norm(x) if self.pre_norm else x

    def feed_forward(self, x: Tensor) -> Tensor:
        norm = self.final_layer_norm
        hidden = self.activation(self.fc1(norm(x) if self.pre_norm else x))
        return self.add(x, self.fc2(self.activation_dropout(hidden)), norm)

    def add(self, x: Tensor, update: Tensor, norm: nn.Module) -> Tensor:
        """The end of a block: the residual sum and, unless it came first, the block's norm."""
        x = x + self.dropout(update)
        return x if self.pre_norm else norm(x)
