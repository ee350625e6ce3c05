"""Transformer layers, on packed (tokens, width) activations and with fairseq's parameter names."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from spareparts.models.attention import Attention, Memory
from spareparts.models.dropout import Dropout
from spareparts.models.packing import Batch
from spareparts.models.shape import Dropouts, Shape, Side
from spareparts.models.vocabulary import PAD


def sinusoids(count: int, width: int) -> Tensor:
    """(count, width) position vectors as fairseq has them: sines, then cosines, from angle 2."""
    half = width // 2
    rates = torch.exp(torch.arange(half, dtype=torch.float) * -(math.log(10_000) / (half - 1)))
    angles = torch.arange(PAD + 1, PAD + 1 + count, dtype=torch.float)[:, None] * rates
    return functional.pad(torch.cat([angles.sin(), angles.cos()], dim=1), (0, width % 2))


class Layer(nn.Module):
    """Self-attention, then attention to the source if `cross`, then a feed-forward block."""

    def __init__(self, shape: Shape, side: Side, dropouts: Dropouts, cross: bool) -> None:
        super().__init__()
        width, heads = shape.width, tuple(range(1, side.heads + 1))
        self.pre_norm = side.pre_norm
        self.self_attn = Attention(width, width // side.heads, heads, dropouts.attention)
        self.self_attn_layer_norm = nn.LayerNorm(width)
        if cross:
            self.encoder_attn = Attention(width, width // side.heads, heads, dropouts.attention)
            self.encoder_attn_layer_norm = nn.LayerNorm(width)
        self.fc1 = nn.Linear(width, side.feed_forward)
        self.fc2 = nn.Linear(side.feed_forward, width)
        self.final_layer_norm = nn.LayerNorm(width)
        self.activation = nn.ReLU(inplace=True) if shape.activation == "relu" else nn.GELU()
        self.activation_dropout = Dropout(dropouts.activation)
        self.dropout = Dropout(dropouts.residual)

    def attend_to_self(
        self, x: Tensor, batch: Batch | None, mask: Tensor | None, past: Memory | None = None
    ) -> tuple[Tensor, Memory]:
        """Also returns the keys and values that were read: those of `past`, then those of x."""
        norm = self.self_attn_layer_norm
        inputs = norm(x) if self.pre_norm else x
        memory = self.self_attn.remember(inputs, batch, mask)
        if past is not None:
            memory = past.then(memory)
        return self._add(x, self.self_attn(inputs, batch, memory), norm), memory

    def attend_to_source(self, x: Tensor, batch: Batch | None, source: Memory) -> Tensor:
        norm = self.encoder_attn_layer_norm
        return self._add(x, self.encoder_attn(norm(x) if self.pre_norm else x, batch, source), norm)

    def feed_forward(self, x: Tensor) -> Tensor:
        norm = self.final_layer_norm
        hidden = self.activation(self.fc1(norm(x) if self.pre_norm else x))
        return self._add(x, self.fc2(self.activation_dropout(hidden)), norm)

    def _add(self, x: Tensor, update: Tensor, norm: Callable[[Tensor], Tensor]) -> Tensor:
        x = x + self.dropout(update)
        return x if self.pre_norm else norm(x)


class Stack(nn.Module):
    """An encoder or a decoder: embeddings, layers and, after pre-norm layers, a last norm."""

    positions: Tensor
    output_projection: nn.Linear

    def __init__(self, shape: Shape, side: Side, dropouts: Dropouts, cross: bool) -> None:
        super().__init__()
        self.embed_tokens = nn.Embedding(side.vocabulary, shape.width, PAD)
        nn.init.normal_(self.embed_tokens.weight, std=shape.width**-0.5)
        nn.init.zeros_(self.embed_tokens.weight[PAD])
        self.scale = math.sqrt(shape.width) if shape.scale_embedding else 1.0
        self.register_buffer("positions", sinusoids(side.positions, shape.width), persistent=False)
        self.dropout = Dropout(dropouts.residual)
        self.layers: list[Layer] = nn.ModuleList(  # type: ignore[assignment]
            Layer(shape, side, dropouts, cross) for _ in range(side.layers)
        )
        self.layer_norm = nn.LayerNorm(shape.width) if side.pre_norm else nn.Identity()

    def embed(self, tokens: Tensor, position: Tensor | int) -> Tensor:
        """(tokens,) ids and their positions -> (tokens, width)."""
        placed = self.positions[position].add(self.embed_tokens(tokens), alpha=self.scale)
        return self.dropout(placed)
