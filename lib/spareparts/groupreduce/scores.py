"""What every method has in common."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from spareparts.groupreduce.budgets import budget_for
from spareparts.groupreduce.sources import Source
from spareparts.groupreduce.tables import Table
from spareparts.methods import Settings

Kind = TypeVar("Kind", bound=Settings)


class Scores(ABC, Generic[Kind]):
    """A method's work on a source that no budget affects. One serves a whole curve."""

    def __init__(self, source: Source, method: Kind) -> None:
        self.source, self.method = source, method

    def select(self, *, rate: float | None = None, max_bytes: int | None = None) -> Table:
        """The method's table at no less than this rate, or in no more than these bytes."""
        return self._within(budget_for(self.source.matrix.numel(), rate, max_bytes))

    @abstractmethod
    def _within(self, budget: int) -> Table: ...
