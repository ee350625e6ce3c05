"""The compressed vocabulary matrices of a translator's configurations, each made once."""

from functools import cache, cached_property
from typing import Any

from spareparts.experiments.matrices import SHARED, Matrix, matrices_of
from spareparts.experiments.measuring import OnMatrices
from spareparts.groupreduce.compression import score
from spareparts.groupreduce.scores import Scores
from spareparts.groupreduce.tables import Table
from spareparts.methods import EXTENDED, Method, TransformCoding
from spareparts.models.adapter import Adapter


def method_for(role: str, coded: bool) -> Method:
    """What a configuration's `vocabulary` means, for the matrix of this role.

    At high rates, these settings did best on the validation sets of three of our baselines, whose
    one matrix is shared. A softmax's own matrix is whitened, as suits the language models.
    """
    return TransformCoding(whitened=role != SHARED, restored=0.5) if coded else EXTENDED


class Vocabulary:
    """Words are counted only when a table is first asked for."""

    def __init__(self, model: Adapter, spec: OnMatrices) -> None:
        self._model, self._spec = model, spec
        self._scores, self.tables = cache(self._score), cache(self._select)

    @cached_property
    def _matrices(self) -> dict[str, Matrix]:
        return matrices_of(self._model, self._spec)

    def _score(self, coded: bool) -> dict[str, Scores[Any]]:
        return {
            f"{layer}.weight": score(source, method_for(role, coded))
            for role, (layer, source) in self._matrices.items()
        }

    def _select(self, rate: float, coded: bool) -> dict[str, Table]:
        """Each matrix's table, under its parameter's name."""
        return {name: each.select(rate=rate) for name, each in self._scores(coded).items()}
