"""Attention maps: where each head looks while the model is made to read a reference."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

from torch import Tensor

from spareparts.heads.batching import by_batch
from spareparts.heads.interface import Example
from spareparts.heads.names import Head, Site
from spareparts.models.network.attention import Attention
from spareparts.models.network.base import Network
from spareparts.models.network.packing import Batch

TOKENS = 1024


class Maps(NamedTuple):
    """One example's attention weights, as (surviving heads, queries, keys) on the CPU, by site.

    The target's query i predicts its token i. Its key i is the token before that, and at first the
    start token. A mixed head's weights on the source and on the target add up to 1 together.
    """

    source_to_source: dict[Site, Tensor]
    target_to_source: dict[Site, Tensor]
    target_to_target: dict[Site, Tensor]


def attention_maps(network: Network, examples: Sequence[Example]) -> list[Maps]:
    """Each example's maps, with dropout off."""
    return by_batch(network, partial(_maps, network), examples, TOKENS)


def source_shares(network: Network, examples: Sequence[Example]) -> dict[Head, float]:
    """A target token's mean weight on the source, in each head that lets it read the source."""

    def totals(batch: list[Example]) -> list[dict[Site, Tensor]]:
        found = (maps.target_to_source for maps in _maps(network, batch))
        return [{site: weights.sum(dim=(1, 2)) for site, weights in by.items()} for by in found]

    attentions, tokens = network.attentions(), sum(len(example.target) for example in examples)
    shares: dict[Head, float] = defaultdict(float)
    for by_site in by_batch(network, totals, examples, TOKENS):
        for site, weights in by_site.items():
            for number, total in zip(attentions[site].heads, weights.tolist(), strict=True):
                shares[Head(*site, number)] += total / tokens
    return dict(shares)


def _maps(network: Network, examples: list[Example]) -> list[Maps]:
    device = next(network.parameters()).device
    sources = Batch.of([example.source for example in examples], device)
    previous = Batch.of([example.target for example in examples], device)
    previous = previous.shifted(network.tokens.start)
    found = [Maps({}, {}, {}) for _ in examples]

    def note(site: Site, attention: Attention, inputs: tuple[Any, ...]) -> None:
        _, batch, *memories = inputs
        for memory, weights in zip(memories, attention.weights(*inputs), strict=True):
            # Only the target's memory has the mask for its future, which all sentences share.
            read = previous if memory.mask.dim() == 2 else sources
            which = (batch is previous) + (read is previous)
            parts = zip(found, weights.cpu(), batch.lengths, read.lengths, strict=True)
            for maps, padded, queries, keys in parts:
                maps[which][site] = padded[:, :queries, :keys].clone()

    with ExitStack() as hooks:
        for site, attention in network.attentions().items():
            hooks.enter_context(attention.register_forward_pre_hook(partial(note, site)))
        network.force(previous, network.start(sources))
    return found
