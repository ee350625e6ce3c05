"""A matrix to compress, with what is known of its use."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from spareparts.errors import UserError

Counts = Tensor | Sequence[float]


class Source:
    """What every method starts from, on the CPU. A float32 matrix that is there is not copied.

    Attributes:
        matrix: A (N, D), a row for each word.
        moment: H = E[h hᵀ] (D, D), over the states h that A multiplies. An embedding has none.
    """

    def __init__(
        self, matrix: Tensor, counts: Counts | None = None, moment: Tensor | None = None
    ) -> None:
        if matrix.dim() != 2 or not matrix.numel():
            raise UserError(f"A matrix has rows and columns, not the shape {tuple(matrix.shape)}.")
        self.matrix = matrix.detach().cpu().float()
        if not (self.matrix.min().isfinite() and self.matrix.max().isfinite()):
            raise UserError("The matrix has entries that are infinite or not numbers.")
        self.words, self.width = matrix.shape
        self._counts = None if counts is None else _checked("counts", counts, (self.words,))
        self.moment = None if moment is None else _checked("moment", moment, (self.width,) * 2)
        if self._counts is not None and self._counts.min() < 0:
            raise UserError("The counts cannot be negative.")

    @property
    def counts(self) -> Tensor:
        """(N,) how often each word occurs. Only methods that use frequency ask for them."""
        if self._counts is None:
            raise UserError("This method needs each word's count: see `count_words`.")
        if self._counts.max() <= self._counts.min().clamp(min=1):
            raise UserError(
                "The counts are all alike or at most 1, as in a dictionary exported from "
                "sentencepiece. Count the words of a corpus: see `count_words`."
            )
        return self._counts

    def by_frequency(self) -> Tensor:
        """(N,) the words, most frequent first."""
        return self.counts.argsort(descending=True, stable=True)


def count_words(sentences: Iterable[Tensor | Sequence[int]], words: int) -> Tensor:
    """(words,) how often each id occurs in these sentences, which should have no padding."""
    pieces = (torch.as_tensor(ids, dtype=torch.long).cpu().flatten() for ids in sentences)
    ids = torch.cat([torch.zeros(0, dtype=torch.long), *pieces])
    if len(strays := ids[(ids < 0) | (ids >= words)]):
        raise UserError(f"The id {int(strays[0])} is outside the vocabulary, 0 to {words - 1}.")
    return ids.bincount(minlength=words)


def _checked(name: str, numbers: Counts, shape: tuple[int, ...]) -> Tensor:
    tensor = torch.as_tensor(numbers).detach().cpu().double()
    if tensor.shape != shape:
        raise UserError(f"For this matrix the {name} must be {shape}, not {tuple(tensor.shape)}.")
    if not tensor.isfinite().all():
        raise UserError(f"The {name} must be finite.")
    return tensor
