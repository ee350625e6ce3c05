"""A forward pass that is kept, so that the pass without any one head can start from its middle.

Nothing below a masked head changes, nor do the context vectors of the other heads beside it.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from spareparts.heads.blocks import Block, EncoderDecoder, Memory, as_step
from spareparts.heads.interface import Example
from spareparts.heads.names import Head, Site
from spareparts.heads.packing import Packing, pack


class Source(NamedTuple):
    """An encoded batch, as each cross-attention reads it."""

    packing: Packing
    memories: Mapping[Site, Memory]


class Result(NamedTuple):
    """A stack's (tokens, width) output, and what each of its attentions read."""

    states: Tensor
    memories: dict[Site, Memory]


class _Visit(NamedTuple):
    memory: Memory
    stream: Tensor  # (tokens, width)
    context: Tensor  # (tokens, heads, head_dim)


class Trace:
    """The pass of packed embeddings `x` through a stack of blocks.

    With `first_only`, the last block computes just the first token of each sentence.
    """

    def __init__(
        self,
        blocks: Sequence[Block],
        x: Tensor,
        packing: Packing,
        source: Source | None = None,
        first_only: bool = False,
    ) -> None:
        self._blocks, self._packing, self._source = blocks, packing, source
        self._first_only = first_only
        self._masks = {block.site: self._mask(block) for block in blocks}
        self._visits: dict[Site, _Visit] = {}
        for block in blocks:
            self._visits[block.site] = visit = self._attend(block, x, source)
            x = block.finish(visit.stream, visit.context)
        self.result = Result(x, {site: visit.memory for site, visit in self._visits.items()})

    def without(self, head: Head, inverted: bool = False) -> Result:
        """The result if this head were masked or, if `inverted`, all the others beside it."""
        index = list(self._visits).index(head.site)
        context = self._visits[head.site].context.clone()
        numbers = self._blocks[index].attention.heads
        context[:, [(number == head.number) != inverted for number in numbers]] = 0
        return self._go_on(index, context, self._source)

    def given(self, source: Source) -> Result:
        """A decoder's result for another encoding of the same sentences."""
        return self._go_on(0, self._visits[self._blocks[0].site].context, source)

    def _go_on(self, start: int, context: Tensor, source: Source | None) -> Result:
        first, *rest = self._blocks[start:]
        memories = dict(self.result.memories)
        x = first.finish(self._visits[first.site].stream, context)
        for block in rest:
            memories[block.site], x, context = self._attend(block, x, source)
            x = block.finish(x, context)
        return Result(x, memories)

    def _attend(self, block: Block, x: Tensor, source: Source | None) -> _Visit:
        packing, mask, inputs = self._packing, self._masks[block.site], block.before(x)
        if source and block.kind == "cross":
            memory = source.memories[block.site]
        else:
            memory = block.remember(inputs, packing.pad)
        if self._first_only and block is self._blocks[-1]:
            first = packing.position == 0
            context = block.attend(inputs[first], as_step, memory, mask[:, :, :1])
            return _Visit(memory, x[first], context[:, 0])
        return _Visit(memory, x, packing.pack(block.attend(inputs, packing.pad, memory, mask)))

    def _mask(self, block: Block) -> Tensor:
        real = self._packing.real
        readable = self._source.packing.real if self._source and block.kind == "cross" else real
        return block.mask(torch.arange(real.size(1), device=real.device)[None], readable)


class TeacherForcing:
    """The traces of an encoder, and of a decoder that is made to read the examples' targets.

    Attributes:
        source_packing, packing: where the tokens of the sources lie, and those of the targets.
        targets: (tokens,) the id that each of the decoder's states should predict.
    """

    def __init__(self, model: EncoderDecoder, examples: Sequence[Example]) -> None:
        self._model, device = model, model.output.weight.device
        tokens, self.source_packing = pack([example.source for example in examples], device)
        x = model.embed_source(tokens, self.source_packing.position)
        self._encoder = Trace(model.encoder, x, self.source_packing)

        self.targets, self.packing = pack([example.target for example in examples], device)
        x = model.embed_previous(self.targets, self.packing.position)
        self._decoder = Trace(model.decoder, x, self.packing, self._source(self._encoder.result))
        self.result = self._decoder.result

    def without(self, head: Head, inverted: bool = False) -> Result:
        """The decoder's result, with the heads masked as in `Trace.without`."""
        if head.kind == "enc":
            return self._decoder.given(self._source(self._encoder.without(head, inverted)))
        return self._decoder.without(head, inverted)

    def _source(self, encoded: Result) -> Source:
        readers = [block for block in self._model.decoder if block.kind == "cross"]
        pad = self.source_packing.pad
        memories = {block.site: block.remember(encoded.states, pad) for block in readers}
        return Source(self.source_packing, memories)
