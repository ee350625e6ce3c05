"""Batches without padding.

Everything in a Transformer but attention treats tokens one by one, so activations are kept as one
row for each real token. Only attention lays them out by sentence.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import torch
from torch import Tensor

from spareparts.models.vocabulary import EOS, PAD

VECTOR = 8
"""Softmax is several times faster on rows that fill whole SIMD registers."""


class Batch:
    """Sentences laid end to end.

    Attributes:
        tokens: (tokens,) ids.
        lengths: (sentences,) tokens in each sentence.
        owner: (tokens,) the sentence that each token belongs to.
        position: (tokens,) its place in that sentence, from 0.
        longest: the longest sentence's length.
        width: the same, rounded up to a multiple of `VECTOR`: the width of keys and values.
    """

    def __init__(self, tokens: Tensor, lengths: Tensor) -> None:
        self.tokens, self.lengths = tokens, lengths
        self.longest = int(lengths.max())
        self.width = -(-self.longest // VECTOR) * VECTOR
        self._real = torch.arange(self.width, device=tokens.device) < lengths[:, None]
        self.owner, self.position = self._real.nonzero(as_tuple=True)
        self._slots = {w: self.owner * w + self.position for w in (self.longest, self.width)}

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

    def shifted(self) -> "Batch":
        """What a decoder reads to predict these tokens: the end mark, then all but the last."""
        return Batch(self.tokens.roll(1).masked_fill(self.position == 0, EOS), self.lengths)

    def __len__(self) -> int:
        return len(self.lengths)

    def pad(self, rows: Tensor, width: int) -> Tensor:
        """(tokens, features) -> (sentences, width, features), to `longest` or `width`."""
        padded = rows.new_zeros(len(self) * width, rows.size(1))
        padded.index_copy_(0, self._slots[width], rows)
        return padded.unflatten(0, (len(self), width))

    def pack(self, padded: Tensor) -> Tensor:
        """The inverse of `pad`."""
        return padded.flatten(0, 1).index_select(0, self._slots[padded.size(1)])

    @cached_property
    def padding_mask(self) -> Tensor:
        """(sentences, 1, 1, width), added to attention scores: -inf at the padding."""
        return torch.where(self._real, 0.0, -torch.inf)[:, None, None, :]

    @cached_property
    def future_mask(self) -> Tensor:
        """(longest, width): -inf at later positions, among which is all of a query's padding."""
        shape = (self.longest, self.width)
        return torch.full(shape, -torch.inf, device=self.tokens.device).triu(1)
