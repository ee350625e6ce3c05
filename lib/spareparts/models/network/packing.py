"""Batches without padding.

Everything in a Transformer but attention treats tokens one by one, so activations are kept as one
row for each real token. Only attention lays them out by sentence.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import torch
from torch import Tensor

from spareparts.heads.packing import Packing
from spareparts.models.network.vocabulary import EOS, PAD

VECTOR = 8
"""Softmax is several times faster on rows that fill whole SIMD registers."""


class Batch(Packing):
    """Sentences laid end to end.

    Attributes:
        tokens: (tokens,) ids.
        width: `longest`, rounded up to a multiple of `VECTOR`: the width of keys and values.
    """

    def __init__(self, tokens: Tensor, lengths: Tensor) -> None:
        super().__init__(lengths)
        self.tokens = tokens
        self.width = -(-self.longest // VECTOR) * VECTOR

    @classmethod
    def of(cls, sentences: Sequence[Sequence[int]], device: torch.device | str = "cpu") -> "Batch":
        """From lists of ids."""
        tokens = torch.tensor(list(chain.from_iterable(sentences)), device=device)
        return cls(tokens, torch.tensor([len(ids) for ids in sentences], device=device))

    @classmethod
    def from_padded(cls, padded: Tensor) -> "Batch":
        """From fairseq's (sentences, width) ids, padded on either side."""
        real = padded != PAD
        return cls(padded[real], real.sum(dim=1))

    def shifted(self, start: int = EOS) -> "Batch":
        """What a decoder reads to predict these tokens: `start`, then all but the last."""
        return Batch(self.tokens.roll(1).masked_fill(self.position == 0, start), self.lengths)

    @cached_property
    def padding_mask(self) -> Tensor:
        """(sentences, 1, 1, width), added to attention scores: -inf at the padding."""
        real = torch.arange(self.width, device=self.tokens.device) < self.lengths[:, None]
        return torch.where(real, 0.0, -torch.inf)[:, None, None, :]

    @cached_property
    def future_mask(self) -> Tensor:
        """(longest, width): -inf at later positions, among which is all of a query's padding."""
        shape = (self.longest, self.width)
        return torch.full(shape, -torch.inf, device=self.tokens.device).triu(1)
