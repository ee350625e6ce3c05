"""Text that goes through a model one block at a time, so that a block can be changed on the way."""

from collections.abc import Sequence

import torch
from torch import Tensor

from spareparts.heads.blocks import Block, Blocks, Classifier, Decoder, EncoderDecoder
from spareparts.heads.interface import Example, key_value_places
from spareparts.heads.packing import Packing, pack


class Passage:
    """One batch, about to enter its `block`.

    Attributes:
        stream: (tokens, width) the residual stream, to which the block's attention will add.
    """

    def __init__(self, model: Blocks, batch: Sequence[Example]) -> None:
        self._model, self._batch, self._ahead = model, batch, list(model.blocks)
        device = self.block.attention.out_proj.weight.device
        if isinstance(model, Decoder):
            tokens, self._packing = pack([[*model.start, *each.target] for each in batch], device)
            self.stream = model.embed(tokens, self._packing.position)
            return
        tokens, self._packing = pack([each.source for each in batch], device)
        if isinstance(model, Classifier):
            self.stream = model.embed(batch)
        else:
            self.stream = model.embed_source(tokens, self._packing.position)

    @property
    def block(self) -> Block:
        return self._ahead[0]

    def asking(self) -> Tensor:
        """(tokens, width) what the queries are made from."""
        return self.block.before(self.stream)

    def read(self) -> Tensor:
        """(tokens read, width) what the keys and values are made from."""
        return self._encoded if self.block.kind == "cross" else self.asking()

    def mixtures(self) -> Tensor:
        """(tokens, heads, width) each head's weighted mean of what it reads.

        A head's value projection makes its context vector of this, since it is linear.
        """
        weights, read = self._weights(), self._packing_read.pad(self.read())
        mixed = weights.transpose(1, 2).flatten(1, 2) @ read
        return self._packing.pack(mixed.unflatten(1, (weights.size(2), weights.size(1))))

    def contexts(self) -> Tensor:
        """(tokens, heads × head_dim) what the output projection takes."""
        attention = self.block.attention
        if not attention.heads:
            return self.stream[:, :0]
        values = self._by_head(attention.v_proj(self.read()), self._packing_read)
        contexts = self._weights() @ values[:, key_value_places(attention)]
        return self._packing.pack(contexts.transpose(1, 2).flatten(2))

    def advance(self) -> Tensor:
        """Go through the block. Returns the (tokens, width) stream just after its attention."""
        summed = self.stream + self.block.attention.out_proj(self.contexts())
        self.stream, model = self._ahead.pop(0).after(summed), self._model
        if isinstance(model, EncoderDecoder) and len(self._ahead) == len(model.decoder):
            self._encoded: Tensor = self.stream
            self._source = self._packing
            targets, self._packing = pack([each.target for each in self._batch], summed.device)
            self.stream = model.embed_previous(targets, self._packing.position)
        return summed

    @property
    def _packing_read(self) -> Packing:
        return self._source if self.block.kind == "cross" else self._packing

    def _weights(self) -> Tensor:
        """(sentences, heads, queries, keys) softmax(QKᵀ)."""
        block, attention = self.block, self.block.attention
        queries = self._by_head(attention.q_proj(self.asking()), self._packing)
        keys = self._by_head(attention.k_proj(self.read()), self._packing_read)
        if block.turn:
            queries, keys = block.turn(queries, keys)
        places = torch.arange(self._packing.longest, device=keys.device)[None]
        scores = block.scale * queries @ keys[:, key_value_places(attention)].transpose(2, 3)
        return (scores + block.mask(places, self._packing_read.real)).softmax(dim=-1)

    def _by_head(self, rows: Tensor, packing: Packing) -> Tensor:
        """(tokens, heads × head_dim) -> (sentences, heads, longest, head_dim)."""
        return packing.pad(rows).unflatten(2, (-1, self.block.attention.head_dim)).transpose(1, 2)
