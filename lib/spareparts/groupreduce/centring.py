"""Centring: the mean row is stored once, and a method compresses what is left.

The rows of a pretrained GPT-2 share a large mean. Low rank reproduces it a little differently for
each word, and the softmax's states magnify those differences until the model is ruined.
"""

from collections.abc import Callable
from typing import Any

from spareparts.groupreduce.arrays import Array, Coding, index_bytes
from spareparts.groupreduce.budgets import BudgetError
from spareparts.groupreduce.grids import FLOAT16_MAX, FLOAT_BITS
from spareparts.groupreduce.scores import Scores
from spareparts.groupreduce.sources import Source
from spareparts.groupreduce.tables import CentredTable, Table


class Centring(Scores[Any]):
    """`rest` is what `score` makes of the centred rows. The mean's bytes come out of the budget."""

    def __init__(self, source: Source, score: Callable[[Source], Scores[Any]]) -> None:
        mean = source.matrix.mean(dim=0, keepdim=True).clamp(-FLOAT16_MAX, FLOAT16_MAX)
        self._mean = Array.of_reals(mean, FLOAT_BITS, Coding.MATRIX)
        self._spent = self._mean.nbytes + index_bytes(1, 256)
        self.rest = score(source.less(self._mean.unpack()))
        super().__init__(source, self.rest.method)

    def left(self, budget: int) -> int:
        """The bytes of a budget that are for `rest`."""
        return max(1, budget - self._spent)

    def around(self, rest: Table) -> CentredTable:
        """The whole table, from one that `rest` made."""
        return CentredTable.of(self._mean, rest)

    def _within(self, budget: int) -> CentredTable:
        try:
            return self.around(self.rest.select(max_bytes=self.left(budget)))
        except BudgetError as error:
            raise BudgetError(budget, error.least + self._spent) from None
