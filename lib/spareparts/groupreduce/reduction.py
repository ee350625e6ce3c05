"""GroupReduce: cut the words into blocks, give out ranks, refine, and store the factors."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property

import torch

from spareparts.groupreduce.arrays import Array, Coding
from spareparts.groupreduce.blocks import Block, Objective, partition, refine
from spareparts.groupreduce.budgets import BudgetError, budget_for, largest
from spareparts.groupreduce.ranks import (
    Choice,
    ParetoFront,
    block_bytes,
    by_error,
    in_proportion,
    overhead,
    pareto_front,
)
from spareparts.groupreduce.scores import Scores
from spareparts.groupreduce.sources import Source
from spareparts.groupreduce.tables import NO_BASIS, BlockTable
from spareparts.methods import GroupReduce

CHOSEN_FROM = (2, 3, 4, 5, 6, 7, 8, 16)
DENSE_ONLY = (0, 1, *CHOSEN_FROM)
"""Blocks without factors may also keep a bit of each entry, or only their mean."""
SHARES = 128
"""Fixed ranks are given out from a share of the budget, which is found to one part in so many."""


@dataclass(frozen=True)
class Plan:
    """The blocks, and how each is to be stored. `r` is the paper's, unless ranks go by error."""

    objective: Objective
    blocks: Sequence[Block]
    choices: Sequence[Choice]
    r: float | None = None
    compensated: bool = False

    @property
    def ranks(self) -> list[int | None]:
        """None for a dense block."""
        return [choice.rank for choice in self.choices]

    @property
    def nbytes(self) -> int:
        """The size of its table."""
        sizes, width = [len(block.words) for block in self.blocks], len(self.objective.root)
        blocks = zip(sizes, self.choices, strict=True)
        return overhead(sizes) + sum(block_bytes(n, width, *choice) for n, choice in blocks)

    def table(self) -> BlockTable:
        """Compute the factors, and quantise and pack them."""
        words, width = self.objective.matrix.shape
        labels = torch.empty(words, dtype=torch.long)
        arrays: list[Array] = []
        for p, (block, choice) in enumerate(zip(self.blocks, self.choices, strict=True)):
            labels[block.words] = p
            arrays += self._factors(block, choice)
        return BlockTable(words, width, (Array.of_indices(labels, len(self.blocks)), *arrays))

    def _factors(self, block: Block, choice: Choice) -> tuple[Array, Array]:
        objective, (rank, bits, basis_bits) = self.objective, choice
        if rank is None:
            rows, basis = objective.matrix[block.words], NO_BASIS
            metric = objective.metric if self.compensated else None
        else:
            basis = Array.of_reals(
                block.basis[:, :rank], basis_bits, Coding.COLUMN, weights=objective.diagonal
            )
            if self.compensated:
                rows, metric = objective.refit(basis.unpack(), block.words)
            else:
                rows, metric = objective.coefficients(block, rank, block.words), None
        weights = objective.weights[block.words]
        return Array.of_reals(rows, bits, Coding.COLUMN, weights=weights, metric=metric), basis


class Reduction(Scores[GroupReduce]):
    """A source's `blocks` before refinement, each decomposed once for all budgets."""

    def __init__(self, source: Source, method: GroupReduce) -> None:
        super().__init__(source, method)
        self.objective = Objective(source, method)
        members = partition(source, method.blocks, method.growth)
        self.blocks = [self.objective.fit(words) for words in members]

    def plan(self, *, rate: float | None = None, max_bytes: int | None = None) -> Plan:
        """What `select` would store.

        Refinement moves words to blocks of higher rank, which would exceed the budget. So the ranks
        are given out again after it, or else from as much of the budget as leaves room for it.
        """
        budget = budget_for(self.source.matrix.numel(), rate, max_bytes)
        first = self._allot(self.blocks, budget)
        with suppress(BudgetError):  # near the least size, there is no room to refine
            if self.method.reallocated or not self.method.refinements:
                return self._allot(self._refined(first).blocks, budget)
            return self._with_fixed_ranks(first.nbytes, budget)
        return first

    def _with_fixed_ranks(self, unrefined: int, budget: int) -> Plan:
        @cache
        def refined(share: int) -> Plan:
            try:
                return self._refined(self._allot(self.blocks, unrefined * share // SHARES))
            except BudgetError as error:
                return self._refined(self._allot(self.blocks, error.least))

        return refined(largest(lambda share: refined(share).nbytes, 0, SHARES, budget))

    def _refined(self, plan: Plan) -> Plan:
        """The same choices for the blocks after refinement, without any that it has emptied."""
        blocks = refine(self.objective, plan.blocks, plan.ranks, self.method.refinements)
        left = [p for p, block in enumerate(blocks) if len(block.words)]
        return replace(
            plan, blocks=[blocks[p] for p in left], choices=[plan.choices[p] for p in left]
        )

    def _within(self, budget: int) -> BlockTable:
        return self.plan(max_bytes=budget).table()

    def _allot(self, blocks: Sequence[Block], budget: int) -> Plan:
        method, sizes = self.method, [len(block.words) for block in blocks]
        if method.ranks == "error" or method.bits == "chosen":
            fronts = [self._fronts.get(block) or self._front(block) for block in blocks]
            choices = by_error(fronts, sizes, budget)
            return Plan(self.objective, blocks, choices, None, method.compensated)
        frequencies = [1.0] * len(blocks)
        if method.ranks == "frequency":
            counts = self.source.counts + method.smoothing
            frequencies = [float(counts[block.words].mean()) for block in blocks]
        choices, r = in_proportion(frequencies, sizes, self.source.width, method.bits, budget)
        return Plan(self.objective, blocks, choices, r, method.compensated)

    @cached_property
    def _fronts(self) -> dict[Block, ParetoFront]:
        return {block: self._front(block) for block in self.blocks}

    def _front(self, block: Block) -> ParetoFront:
        bits = self.method.bits
        if not self.method.factored:
            return pareto_front(self.objective, block, DENSE_ONLY, factored=False)
        return pareto_front(self.objective, block, CHOSEN_FROM if bits == "chosen" else [bits])
