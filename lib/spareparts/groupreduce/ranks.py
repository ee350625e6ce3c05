"""Sharing a budget among blocks: each one's rank, and the bits of its factors."""

import heapq
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from spareparts.groupreduce.arrays import Coding, array_bytes, index_bytes
from spareparts.groupreduce.blocks import Block, Objective
from spareparts.groupreduce.budgets import BudgetError, largest
from spareparts.groupreduce.grids import quantisation_errors
from spareparts.groupreduce.tables import HEADER_BYTES, NO_BASIS

RESOLUTION = 1 << 24
"""The paper's r is real: it is found to one part in so many."""
SAMPLE = 2048
"""A block's quantisation error is estimated from at most this many of its words."""


class Choice(NamedTuple):
    """How a block is stored. With a rank of None it is dense: its rows themselves, in `bits`."""

    rank: int | None
    bits: int
    basis_bits: int


class ParetoFront(NamedTuple):
    """A block's worthwhile choices, by rising size and falling error.

    `choices` is (options, 3): the rank (0 for dense), the bits and the basis's bits.
    """

    sizes: np.ndarray
    errors: np.ndarray
    choices: np.ndarray


def overhead(sizes: Sequence[int]) -> int:
    """The bytes of a table, with blocks of these sizes, that are no block's: header and labels."""
    return HEADER_BYTES + index_bytes(sum(sizes), len(sizes))


def block_bytes(words: int, width: int, rank: Any, bits: int, basis_bits: int) -> Any:
    """The size of a block stored by a `Choice`; or the sizes, for a NumPy array of ranks."""
    if rank is None:
        return array_bytes(words, width, bits, Coding.COLUMN) + NO_BASIS.nbytes
    basis = array_bytes(width, rank, basis_bits, Coding.COLUMN)
    return array_bytes(words, rank, bits, Coding.COLUMN) + basis


def in_proportion(
    frequencies: Sequence[float], sizes: Sequence[int], width: int, bits: int, budget: int
) -> tuple[list[Choice], float]:
    """The paper's dynamic ranks, k_p = r · f_p / f_c, and the greatest r that the budget allows.

    f_c is the least of the blocks' mean frequencies. Ranks are rounded down and are at least 1.
    A block is dense once that is no larger than its factors.
    """
    rarest = min(frequencies)

    def choices(steps: int) -> list[Choice]:
        ranks = (max(1, int(steps / RESOLUTION * (f / rarest))) for f in frequencies)
        return [
            min(Choice(None, bits, bits), Choice(k, bits, bits), key=lambda c: size(n, c))
            for n, k in zip(sizes, ranks, strict=True)
        ]

    def size(words: int, choice: Choice) -> int:
        return block_bytes(words, width, *choice)

    def total(steps: int) -> int:
        return overhead(sizes) + sum(map(size, sizes, choices(steps)))

    steps = largest(total, 0, width * RESOLUTION, budget)
    return choices(steps), steps / RESOLUTION


def pareto_front(
    objective: Objective, block: Block, precisions: Sequence[int], factored: bool = True
) -> ParetoFront:
    """Price every rank k, with U and V in every precision, and the dense block in each.

    Quantisation errors are taken to be independent, so that with λ the spectrum and H = L Lᵀ

        error = Σ_{j>k} λ_j + Σ_{j≤k} (Σ_i q_i ΔU_ij² + λ_j Σ_d H_dd ΔV_dj²).
    """
    words, width = len(block.words), len(block.spectrum)
    sample = block.words[:: -(-words // SAMPLE)]
    weights = objective.weights[sample]
    weights *= objective.weights[block.words].sum() / weights.sum()
    rows, diagonal = objective.matrix[sample], objective.diagonal
    options: list[tuple] = []
    for bits in precisions:
        error = float(quantisation_errors(rows, bits, weights) @ diagonal)
        options.append((block_bytes(words, width, None, bits, bits), error, 0, bits, bits))

    of_factors = precisions if factored else ()
    coefficients = objective.coefficients(block, width, sample)
    dropped = block.spectrum.sum() - block.spectrum.cumsum(0)
    in_u = {b: quantisation_errors(coefficients, b, weights).double() for b in of_factors}
    in_v = {b: quantisation_errors(block.basis, b, diagonal) * block.spectrum for b in of_factors}
    ranks = np.arange(1, width + 1)
    for bits, basis_bits in product(of_factors, repeat=2):
        errors = (dropped.clamp_min(0) + (in_u[bits] + in_v[basis_bits]).cumsum(0)).numpy()
        sizes = block_bytes(words, width, ranks, bits, basis_bits)
        options.append((sizes, errors, ranks, bits, basis_bits))
    return _worthwhile(np.vstack([np.column_stack(np.broadcast_arrays(*o)) for o in options]))


def _worthwhile(options: np.ndarray) -> ParetoFront:
    """Those of the (size, error, *choice) rows that no other beats in both size and error."""
    options = options[np.isfinite(options[:, 1])]  # a factor can overflow float16
    options = options[np.lexsort((options[:, 1], options[:, 0]))]
    least = np.minimum.accumulate(options[:, 1])
    options = options[np.diff(least, prepend=np.inf) < 0]
    return ParetoFront(options[:, 0].astype(int), options[:, 1], options[:, 2:].astype(int))


def by_error(fronts: Sequence[ParetoFront], sizes: Sequence[int], budget: int) -> list[Choice]:
    """From the smallest choices, keep taking the affordable step of most error removed per byte."""
    taken = [0] * len(fronts)
    spare = budget - overhead(sizes) - sum(int(front.sizes[0]) for front in fronts)
    if spare < 0:
        raise BudgetError(budget, budget - spare)
    steps: list[tuple[float, int, int, int]] = []

    def propose(p: int) -> None:
        now, (prices, errors, _) = taken[p], fronts[p]
        ahead = slice(now + 1, np.searchsorted(prices, prices[now] + spare, side="right"))
        if len(costs := prices[ahead] - prices[now]):
            slopes = (errors[ahead] - errors[now]) / costs
            best = int(slopes.argmin())
            heapq.heappush(steps, (slopes[best], p, now + 1 + best, int(costs[best])))

    for p in range(len(fronts)):
        propose(p)
    while steps:
        _, p, option, cost = heapq.heappop(steps)
        if cost <= spare:
            taken[p], spare = option, spare - cost
        propose(p)
    chosen = (front.choices[n].tolist() for front, n in zip(fronts, taken, strict=True))
    return [Choice(rank or None, bits, basis_bits) for rank, bits, basis_bits in chosen]
