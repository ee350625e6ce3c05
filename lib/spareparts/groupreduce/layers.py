"""Embedding and linear layers that compute from a table's factors.

The factors are unpacked once, into buffers: they follow the model to a device or a dtype, and no
optimiser sees them. Gradients pass through a linear layer to its input.
"""

import numpy as np
import torch
from torch import Tensor, nn

from spareparts.groupreduce.tables import Part, Table, read_table
from spareparts.products import linear


class Product(nn.Module):
    """One block's rows, U Vᵀ."""

    coefficients: Tensor
    basis: Tensor | None

    def __init__(self, part: Part) -> None:
        super().__init__()
        self.register_buffer("coefficients", part.coefficients, persistent=False)
        self.register_buffer("basis", part.basis, persistent=False)

    def rows(self, numbers: Tensor) -> Tensor:
        """U_i Vᵀ: (tokens,) numbers within the block -> (tokens, D)."""
        rows = self.coefficients.index_select(0, numbers)
        return rows if self.basis is None else rows @ self.basis.T

    def times(self, states: Tensor) -> Tensor:
        """(h V) Uᵀ: (tokens, D) -> (tokens, n)."""
        return linear(states if self.basis is None else states @ self.basis, self.coefficients)


class Factors(nn.Module):
    """A table, ready to compute. Tied layers share one. In a `state_dict` it is the table's bytes.

    Attributes:
        places: (N,) where each word lies when the blocks are laid end to end.
    """

    places: Tensor

    def __init__(self, table: Table, like: Tensor) -> None:
        super().__init__()
        self._unpack(table, like)

    def _unpack(self, table: Table, like: Tensor) -> None:
        parts = table.parts()
        self.table = table
        self.blocks: list[Product] = nn.ModuleList(map(Product, parts))  # type: ignore[assignment]
        order = torch.cat([part.words for part in parts])
        self.register_buffer("places", order.argsort(), persistent=False)
        self.to(like)

    @property
    def like(self) -> Tensor:
        """A tensor of the factors' device and dtype."""
        return self.blocks[0].coefficients

    def rows(self, ids: Tensor) -> Tensor:
        """(tokens,) ids -> (tokens, D)."""
        places, start = self.places.index_select(0, ids), 0
        rows = self.like.new_empty(len(ids), self.table.width)
        for block in self.blocks:
            end = start + len(block.coefficients)
            [inside] = torch.where((start <= places) & (places < end))
            rows[inside] = block.rows(places[inside] - start).to(rows.dtype)
            start = end
        return rows

    def times(self, states: Tensor) -> Tensor:
        """(tokens, D) -> (tokens, N), in the vocabulary's order."""
        products = [block.times(states) for block in self.blocks]
        if len(products) == 1:
            return products[0]
        return torch.cat(products, dim=1).gather(1, self.places.expand(len(states), -1))

    def get_extra_state(self) -> Tensor:
        return torch.from_numpy(np.frombuffer(bytes(self.table), np.uint8).copy())

    def set_extra_state(self, state: Tensor) -> None:
        self._unpack(read_table(state.cpu().numpy().tobytes()), self.like)


class CompressedLayer(nn.Module):
    """A layer whose matrix is a table."""

    def __init__(self, factors: Factors) -> None:
        super().__init__()
        self.factors = factors

    @property
    def weight(self) -> Tensor:
        """The (N, D) matrix, rebuilt at each use, for code that reads it past the layer."""
        return self.factors.rows(torch.arange(self.factors.table.words).to(self.factors.places))


class CompressedEmbedding(CompressedLayer):
    """Stands in for an `nn.Embedding`. The padding's row is approximated like any other.

    Attributes:
        embed_scale: what its output is multiplied by. `weight`, and a tied softmax, are without it.
    """

    def __init__(self, factors: Factors, padding_idx: int | None, embed_scale: float = 1.0) -> None:
        super().__init__(factors)
        self.num_embeddings, self.embedding_dim = factors.table.words, factors.table.width
        self.padding_idx, self.embed_scale = padding_idx, embed_scale

    def forward(self, ids: Tensor) -> Tensor:
        """(...) ids -> (..., D)."""
        rows = self.factors.rows(ids.flatten()).view(*ids.shape, self.embedding_dim)
        return rows if self.embed_scale == 1 else rows * self.embed_scale


class CompressedLinear(CompressedLayer):
    """Stands in for an `nn.Linear`, such as the softmax layer. Its bias stays a parameter."""

    def __init__(self, factors: Factors, bias: nn.Parameter | None) -> None:
        super().__init__(factors)
        self.out_features, self.in_features = factors.table.words, factors.table.width
        self.bias = bias

    def forward(self, states: Tensor) -> Tensor:
        """(..., D) -> (..., N)."""
        logits = self.factors.times(states.reshape(-1, states.shape[-1]))
        if self.bias is not None:
            logits += self.bias
        return logits.view(*states.shape[:-1], self.out_features)
