"""One side of a network: its embeddings, its layers and its last norm."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from spareparts.models.network.dropout import Dropout
from spareparts.models.network.shape import Dropouts, PositionKind, Side, Words
from spareparts.models.network.vocabulary import PAD

OFFSET = PAD + 1
"""fairseq and BART count positions from here, so a learned table begins with two unused rows."""


def sinusoids(count: int, width: int) -> Tensor:
    """(count, width) position vectors as fairseq has them: sines, then cosines, from angle 2."""
    half = width // 2
    rates = torch.exp(torch.arange(half, dtype=torch.float) * -(math.log(10_000) / (half - 1)))
    angles = torch.arange(OFFSET, OFFSET + count, dtype=torch.float)[:, None] * rates
    return functional.pad(torch.cat([angles.sin(), angles.cos()], dim=1), (0, width % 2))


def marian_sinusoids(count: int, width: int) -> Tensor:
    """(count, width) position vectors as Marian has them: from angle 0, and at other rates."""
    rates = 10_000 ** -(torch.arange(0, width, 2, dtype=torch.double) / width)
    angles = torch.arange(count)[:, None] * rates
    return torch.cat([angles.sin(), angles[:, : width // 2].cos()], dim=1).float()


SINUSOIDS = {"fairseq": sinusoids, "marian": marian_sinusoids}


class Stack(nn.Module):
    """An encoder or a decoder, with fairseq's parameter names.

    Args:
        layers: drawn from after the table is made, which settles the weights that a seed gives.
        last_norm: whether `layer_norm` is a norm, as it must be after pre-norm layers.
        scaled: whether embeddings are multiplied by √width.
        positions, side_vector: whether these are added to them.
        embedding_norm: whether that sum is normalised.
        padding: the id whose row is never trained.
    """

    positions: Tensor
    """(positions, width) vectors. Empty if they are learned, and so in `embed_positions`."""
    output_projection: nn.Linear

    def __init__(
        self,
        width: int,
        words: Side | Words,
        dropouts: Dropouts,
        layers: Iterable[nn.Module],
        *,
        last_norm: bool,
        scaled: bool = True,
        positions: bool = True,
        position_kind: PositionKind = "fairseq",
        side_vector: bool = False,
        embedding_norm: bool = False,
        padding: int = PAD,
    ) -> None:
        super().__init__()
        self.embed_tokens = nn.Embedding(words.vocabulary, width, padding)
        nn.init.normal_(self.embed_tokens.weight, std=width**-0.5)
        nn.init.zeros_(self.embed_tokens.weight[padding])
        self.side_vector = nn.Parameter(torch.randn(width) * width**-0.5) if side_vector else None
        self.scale = math.sqrt(width) if scaled else 1.0
        self.embed_positions: nn.Embedding | None = None
        if position_kind == "learned":
            self.embed_positions = nn.Embedding(OFFSET + words.positions, width)
            nn.init.normal_(self.embed_positions.weight, std=width**-0.5)
            vectors = torch.zeros(0, width)
        elif positions:
            vectors = SINUSOIDS[position_kind](words.positions, width)
        else:
            vectors = torch.zeros(words.positions, width)
        self.register_buffer("positions", vectors, persistent=False)
        self.layernorm_embedding = nn.LayerNorm(width) if embedding_norm else None
        self.dropout = Dropout(dropouts.residual)
        self.layers: list[Any] = nn.ModuleList(layers)  # type: ignore[assignment]
        self.layer_norm = nn.LayerNorm(width) if last_norm else nn.Identity()

    @property
    def position_vectors(self) -> Tensor:
        """(positions, width) what is added at each position from 0, learned or not."""
        learned = self.embed_positions
        return self.positions if learned is None else learned.weight[OFFSET:]

    def embed(self, tokens: Tensor, position: Tensor | int) -> Tensor:
        """(tokens,) ids and their positions -> (tokens, width)."""
        words = self.embed_tokens(tokens)
        if self.side_vector is not None:
            words = words + self.side_vector
        x = self.position_vectors[position].add(words, alpha=self.scale)
        return self.dropout(x if self.layernorm_embedding is None else self.layernorm_embedding(x))
