"""Any Transformer, as sweeps and refits see it: blocks, each an attention and what follows it.

A block maps packed (tokens, width) activations x to

    after(x + Σ_h W_h · Att_h(before(x)) + b)

which covers pre-norm and post-norm models alike. Blocks borrow a model's modules and copy nothing.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional

from spareparts.heads.interface import Attention, Example, ScorableModel
from spareparts.heads.names import Site
from spareparts.heads.output import Output

Tokenwise = Callable[[Tensor], Tensor]
Embedding = Callable[[Tensor, Tensor], Tensor]
"""(tokens,) ids and (tokens,) positions -> (tokens, width)."""


class Memory(NamedTuple):
    """What an attention reads: two tensors of shape (sentences, heads, length, head_dim)."""

    keys: Tensor
    values: Tensor


class Block(NamedTuple):
    """An attention with the work on single tokens that comes before and after it.

    Attributes:
        site: `enc` reads every token, `dec` those so far, and `cross` the source.
        scale: the factor on QKᵀ.
        bias: from (...) key positions less query positions to (..., heads) terms for the scores.
        turn: what a `Decoder` does to its (sentences, heads, length, head_dim) queries and keys
            before it multiplies them, such as a rotation by their positions.
    """

    site: Site
    attention: Attention
    before: Tokenwise
    after: Tokenwise
    scale: float
    bias: Callable[[Tensor], Tensor] | None = None
    turn: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]] | None = None

    @property
    def kind(self) -> str:
        return self.site[0]

    def then(self, last: Tokenwise) -> "Block":
        """The same block with one more thing to do at its end."""
        return self._replace(after=lambda x: last(self.after(x)))

    def remember(self, x: Tensor, pad: Tokenwise) -> Memory:
        """The keys and values of x, which `pad` lays out by sentence."""
        projections = self.attention.k_proj, self.attention.v_proj
        return Memory(*(self._by_head(pad(projection(x))) for projection in projections))

    def mask(self, queries: Tensor, readable: Tensor) -> Tensor:
        """What to add to the scores, as (sentences or 1, heads or 1, queries or 1, keys).

        Args:
            queries: (sentences or 1, queries) their positions.
            readable: (sentences or 1, keys) false at the padding.
        """
        offsets = torch.arange(readable.size(1), device=queries.device) - queries[:, :, None]
        allowed = offsets <= 0 if self.kind == "dec" else readable[:, None, :]
        mask = torch.where(allowed, 0.0, -torch.inf)[:, None].to(self.attention.q_proj.weight)
        if self.bias is None:
            return mask
        return (mask + self.bias(offsets).permute(0, 3, 1, 2)).contiguous()

    def attend(self, x: Tensor, pad: Tokenwise, memory: Memory, mask: Tensor) -> Tensor:
        """The (sentences, queries, heads, head_dim) context vectors of x."""
        context = self._by_head(pad(self.attention.q_proj(x)))
        if self.attention.heads:
            context = functional.scaled_dot_product_attention(
                context, memory.keys, memory.values, mask, scale=self.scale
            )
        return context.transpose(1, 2)

    def finish(self, x: Tensor, context: Tensor) -> Tensor:
        """The block's output, from its input and its (tokens, heads, head_dim) context vectors."""
        return self.after(self.attention.out_proj(context.flatten(1)).add_(x))

    def _by_head(self, padded: Tensor) -> Tensor:
        shape = len(self.attention.heads), self.attention.head_dim
        return padded.unflatten(2, shape).transpose(1, 2)


class Classifier(NamedTuple):
    """An encoder whose first token is classified.

    Attributes:
        embed: from examples to their packed (tokens, width) embeddings.
        classify: (sentences, width) -> (sentences, labels).
    """

    network: nn.Module
    embed: Callable[[Sequence[Example]], Tensor]
    blocks: Sequence[Block]
    classify: Tokenwise

    def attentions(self) -> dict[Site, Attention]:
        return {block.site: block.attention for block in self.blocks}


class EncoderDecoder(NamedTuple):
    """A translation model."""

    network: nn.Module
    embed_source: Embedding
    encoder: Sequence[Block]
    embed_target: Embedding
    decoder: Sequence[Block]
    output: Output

    @classmethod
    def of(
        cls,
        network: nn.Module,
        blocks: Sequence[Block],
        embeddings: tuple[Embedding, Embedding],
        ends: tuple[Tokenwise, Tokenwise],
        output: Output,
    ) -> "EncoderDecoder":
        """From blocks in any order, and what the encoder and the decoder begin and end with."""
        ordered = sorted(blocks, key=lambda block: (block.site[1], block.kind == "cross"))
        encoder = [block for block in ordered if block.kind == "enc"]
        decoder = [block for block in ordered if block.kind != "enc"]
        encoder[-1], decoder[-1] = encoder[-1].then(ends[0]), decoder[-1].then(ends[1])
        return cls(network, embeddings[0], encoder, embeddings[1], decoder, output)

    @property
    def blocks(self) -> Sequence[Block]:
        return *self.encoder, *self.decoder

    def attentions(self) -> dict[Site, Attention]:
        return {block.site: block.attention for block in self.blocks}

    def embed_previous(self, targets: Tensor, position: Tensor) -> Tensor:
        """(tokens, width) what the decoder reads when it is to predict these packed targets."""
        previous = targets.roll(1).masked_fill(position == 0, self.output.special.start)
        return self.embed_target(previous, position)


class Decoder(NamedTuple):
    """A language model, which reads the tokens `start` and then a target. No sweep takes one."""

    start: Sequence[int]
    embed: Embedding
    blocks: Sequence[Block]


Blocks = Classifier | EncoderDecoder | Decoder


class BlockModel(ScorableModel, Protocol):
    """Enough to refit."""

    def blocks(self) -> Blocks: ...


def as_step(rows: Tensor) -> Tensor:
    """Lay out one token for each sentence: (sentences, ...) -> (sentences, 1, ...)."""
    return rows[:, None]
