"""Sentences laid end to end. Only attention needs them padded, so nothing else pays for padding."""

from collections.abc import Sequence
from itertools import chain

import torch
from torch import Tensor


class Packing:
    """Where each of a batch's tokens lies.

    Attributes:
        lengths: (sentences,) tokens in each sentence.
        longest: the most of those.
        real: (sentences, longest) false at the padding.
        owner: (tokens,) each token's sentence.
        position: (tokens,) its place in that sentence, from 0.
    """

    def __init__(self, lengths: Tensor) -> None:
        self.lengths, self.longest = lengths, int(lengths.max())
        self.real = torch.arange(self.longest, device=lengths.device) < lengths[:, None]
        self.owner, self.position = self.real.nonzero(as_tuple=True)
        self._slots: dict[int, Tensor] = {}

    def pad(self, rows: Tensor, width: int | None = None) -> Tensor:
        """(tokens, ...) -> (sentences, width, ...), with zeros; by default as wide as `longest`."""
        shape = len(self.lengths), width or self.longest
        padded = rows.new_zeros(shape[0] * shape[1], *rows.shape[1:])
        return padded.index_copy_(0, self._slots_at(shape[1]), rows).unflatten(0, shape)

    def pack(self, padded: Tensor) -> Tensor:
        """The inverse of `pad`."""
        return padded.flatten(0, 1).index_select(0, self._slots_at(padded.size(1)))

    def _slots_at(self, width: int) -> Tensor:
        if width not in self._slots:
            self._slots[width] = self.owner * width + self.position
        return self._slots[width]


def pack(sentences: Sequence[Sequence[int]], device: torch.device) -> tuple[Tensor, Packing]:
    """The (tokens,) ids of some sentences, and where each lies."""
    tokens = torch.tensor(list(chain.from_iterable(sentences)), device=device)
    return tokens, Packing(torch.tensor([len(ids) for ids in sentences], device=device))
