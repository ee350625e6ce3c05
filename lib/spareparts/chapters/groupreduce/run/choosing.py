"""Make a configuration's tables, and choose among configurations by their held-out loss."""

import math
from collections.abc import Callable, Mapping
from functools import lru_cache
from hashlib import sha256
from itertools import product
from typing import Any, NamedTuple

from spareparts.chapters.groupreduce.specs import Configuration, Tuning
from spareparts.experiments.matrices import Matrix
from spareparts.groupreduce.budgets import BudgetError, budget_for, divide
from spareparts.groupreduce.centring import Centring
from spareparts.groupreduce.compression import score
from spareparts.groupreduce.reduction import Reduction
from spareparts.groupreduce.scores import Scores
from spareparts.groupreduce.tables import Table
from spareparts.methods import Method

REMEMBERED = 48
"""So many scorings of a matrix are kept from one rate to the next."""


class Compressed(NamedTuple):
    """Each layer's table; and for each matrix of low rank, what was chosen for its blocks."""

    tables: dict[str, Table]
    plans: dict[str, dict[str, Any]]

    @property
    def name(self) -> str:
        """The same for the same tables, which many rates and settings may give."""
        return sha256(b"".join(map(bytes, self.tables.values()))).hexdigest()[:16]


class Compressor:
    """Compresses a model's matrices, and scores each of them once for all rates."""

    def __init__(self, matrices: Mapping[str, Matrix]) -> None:
        self.matrices = matrices
        self.entries = {name: source.matrix.numel() for name, (_, source) in matrices.items()}
        self._scores = lru_cache(REMEMBERED)(self._score)

    def at(self, rate: float, configuration: Configuration) -> Compressed | None:
        """None if the rate is out of reach. A share means nothing where there is one matrix."""
        share, others, plans = configuration.softmax_share, len(self.matrices) - 1, {}

        def select(name: str, budget: int) -> Table:
            scores = self._scores(name, configuration.method, configuration.stores_mean)
            table, plans[name] = _select(scores, max(1, budget))
            return table

        try:
            if share and others and "softmax" in self.matrices:
                shares = dict.fromkeys(self.matrices, (1 - share) / others) | {"softmax": share}
                tables = divide(budget_for(sum(self.entries.values()), rate), shares, select)
            else:
                tables = {n: select(n, budget_for(size, rate)) for n, size in self.entries.items()}
        except BudgetError:
            return None
        return Compressed(
            {self.matrices[name].layer: table for name, table in tables.items()},
            {name: plan for name in tables if (plan := plans[name])},
        )

    def _score(self, name: str, method: Method, centred: bool) -> Scores[Any]:
        return score(self.matrices[name].source, method, centred=centred)


def tune(
    start: Configuration,
    tuning: Tuning,
    compress: Callable[[Configuration], Compressed | None],
    loss: Callable[[Compressed], float],
) -> tuple[Compressed | None, list[dict[str, Any]]]:
    """The best tables, and a trial for each distinct set of tables that was measured.

    Each stage tries all combinations of its settings on the best configuration so far.
    """
    fields = dict.fromkeys(setting.field for stage in tuning.stages for setting in stage)
    best, tables, least = start, None, math.inf
    trials: dict[str, dict[str, Any]] = {}
    tried: set[Configuration] = set()
    for stage in tuning.stages:
        names, grid = [each.field for each in stage], product(*(each.values for each in stage))
        changed = [best.changed(dict(zip(names, values, strict=True))) for values in grid]
        for candidate in (best, *changed):
            made = None if candidate in tried else compress(candidate)
            tried.add(candidate)
            if made and made.name not in trials:
                settings = {field: candidate.setting(field) for field in fields}
                trials[made.name] = {"settings": settings, "loss": (nats := loss(made))}
                if nats < least:
                    best, tables, least = candidate, made, nats
    return tables, list(trials.values())


def _select(scores: Scores[Any], budget: int) -> tuple[Table, dict[str, Any] | None]:
    if isinstance(scores, Centring):
        table, about = _select(scores.rest, scores.left(budget))
        return scores.around(table), about
    if not isinstance(scores, Reduction):
        return scores.select(max_bytes=budget), None
    plan = scores.plan(max_bytes=budget)
    ranks, bits, basis_bits = zip(*plan.choices, strict=True)
    sizes = [len(block.words) for block in plan.blocks]
    about = {"r": plan.r, "sizes": sizes, "ranks": ranks, "bits": bits, "basis_bits": basis_bits}
    return plan.table(), about
