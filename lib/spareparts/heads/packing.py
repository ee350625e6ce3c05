"""Sentences laid end to end. Only attention needs them padded, so nothing else pays for padding."""

from collections.abc import Sequence
from itertools import chain

import torch
from torch import Tensor


class Packing:
    """Where each of a batch's tokens lies.

    Attributes:
        lengths: (sentences,) tokens in each sentence.
        real: (sentences, longest) false at the padding.
        owner: (tokens,) each token's sentence.
        position: (tokens,) its place in that sentence, from 0.
    """

    def __init__(self, lengths: Tensor) -> None:
        self.lengths = lengths
        self.real = torch.arange(int(lengths.max()), device=lengths.device) < lengths[:, None]
        self.owner, self.position = self.real.nonzero(as_tuple=True)
        self._slots = self.real.flatten().nonzero()[:, 0]

    def pad(self, rows: Tensor) -> Tensor:
        """(tokens, ...) -> (sentences, longest, ...), with zeros at the padding."""
        padded = rows.new_zeros(self.real.numel(), *rows.shape[1:])
        return padded.index_copy_(0, self._slots, rows).unflatten(0, self.real.shape)

    def pack(self, padded: Tensor) -> Tensor:
        """The inverse of `pad`."""
        return padded.flatten(0, 1).index_select(0, self._slots)


def pack(sentences: Sequence[Sequence[int]], device: torch.device) -> tuple[Tensor, Packing]:
    """The (tokens,) ids of some sentences, and where each lies."""
    tokens = torch.tensor(list(chain.from_iterable(sentences)), device=device)
    return tokens, Packing(torch.tensor([len(ids) for ids in sentences], device=device))
