"""Transform coding: decorrelate the columns, quantise finely where it matters, and code the levels.

Under the error Σ_i q_i ‖(A_i − Â_i) L‖², bits are best spent when every coefficient of the whitened
rows has the same weighted error, or is dropped if it is smaller than that (reverse water-filling).
One step for a block, Δ / √q, does both, and an entropy code then pays each column what it needs.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from spareparts.groupreduce import entropy
from spareparts.groupreduce.arrays import Array, Coding, array_bytes, index_bytes
from spareparts.groupreduce.blocks import Objective, partition
from spareparts.groupreduce.budgets import BudgetError, largest
from spareparts.groupreduce.grids import FLOAT_BITS
from spareparts.groupreduce.scores import Scores
from spareparts.groupreduce.sources import Source
from spareparts.groupreduce.tables import HEADER_BYTES, NO_BASIS, CodedTable
from spareparts.methods import GroupReduce, TransformCoding

BASIS_BITS = 6
"""Few suffice, since the coefficients are solved for in the basis as it is stored."""
ROUND_UP = 0.4
"""Added to a magnitude before it is rounded down. Below a half, it favours the cheaper level."""
ERROR_PER_BIT = math.log(2) / 6
"""In units of Δ²: the error that one more bit removes, wherever it is spent."""
MOST_RESTORED = 2.0
"""A block that keeps little of its rows is scaled up by no more than this."""
OCTAVES, DETENTS = 24, 128
"""Δ is searched over so many octaves, in so many steps to an octave."""


class Levels(NamedTuple):
    """The components that are kept (k,), and each block's integers (n, k) and spreads (k,)."""

    kept: Tensor
    numbers: list[np.ndarray]
    spreads: list[np.ndarray]

    def coded(self) -> tuple[np.ndarray, np.ndarray]:
        """All the integers that need a code, and the spread of each."""
        pairs = zip(self.numbers, self.spreads, strict=True)
        numbers = np.concatenate([block[:, spreads > 0].ravel() for block, spreads in pairs])
        return numbers, CodedTable.spread_of_each(self.spreads, list(map(len, self.numbers)))


class TransformCoder(Scores[TransformCoding]):
    """Each block's rows, less their mean, as coefficients in one basis for all blocks."""

    def __init__(self, source: Source, method: TransformCoding) -> None:
        super().__init__(source, method)
        whitened = method.whitened and method.rotated
        objective = Objective(source, GroupReduce(weighted=method.blocks > 1, whitened=whitened))
        self.members = partition(source, method.blocks, method.growth)
        self.weights = [float(objective.weights[words].mean()) for words in self.members]
        means = torch.stack([source.matrix[words].mean(dim=0) for words in self.members])
        self.means = Array.of_reals(means, FLOAT_BITS, Coding.MATRIX)
        self.coefficients = [
            source.matrix[words] - mean
            for words, mean in zip(self.members, self.means.unpack(), strict=True)
        ]
        self.basis = self._rotate(objective.root) if method.rotated else None
        blocks = list(zip(self.weights, self.coefficients, strict=True))
        self.energies = torch.stack([q * x.double().square().sum(dim=0) for q, x in blocks]).sum(0)
        self.peaks = [max(float(x.abs().max()), 1e-30) for x in self.coefficients]
        self.coarsest = 2 * max(q**0.5 * p for q, p in zip(self.weights, self.peaks, strict=True))

    def _rotate(self, root: Tensor) -> Tensor:
        """Go over to the principal components of the whitened rows. Returns their (D, D) basis."""
        gram = torch.stack([rows.T @ rows for rows in self.coefficients]).double().sum(dim=0)
        vectors = torch.linalg.eigh(root.T @ gram @ root).eigenvectors.flip(1)
        basis = torch.linalg.solve_triangular(root.T, vectors, upper=True).float()
        solution = torch.linalg.pinv(_stored(basis).unpack().double()).T.float()
        self.coefficients = [rows @ solution for rows in self.coefficients]
        return basis

    def _within(self, budget: int) -> CodedTable:
        fineness = largest(lambda n: self._bytes(self._levels(n)), 0, OCTAVES * DETENTS, budget)
        for n in range(fineness, -1, -1):  # the code may be a few bytes longer than was estimated
            if (table := self._table(self._levels(n))).nbytes <= budget:
                return table
        raise BudgetError(budget, table.nbytes)

    def _levels(self, fineness: int) -> Levels:
        """A component is dropped where all of it is worth less than its column of the basis."""
        delta = self.coarsest * 2 ** (-fineness / DETENTS)
        price = ERROR_PER_BIT * delta**2 * BASIS_BITS * self.source.width
        kept = self.energies >= min(price * self.method.rotated, float(self.energies.max()))
        numbers = []
        for weight, peak, block in zip(self.weights, self.peaks, self.coefficients, strict=True):
            step, block = max(delta / weight**0.5, peak / entropy.REACH), _columns(block, kept)
            magnitudes = block.abs().div_(step).add_(ROUND_UP).floor_()
            numbers.append(magnitudes.copysign_(block).short().numpy())
        return Levels(kept, numbers, list(map(entropy.spreads_of, numbers)))

    def _bytes(self, levels: Levels) -> int:
        blocks, rank = len(self.members), int(levels.kept.sum())
        basis = array_bytes(self.source.width, rank, BASIS_BITS, Coding.COLUMN)
        return (
            HEADER_BYTES
            + index_bytes(self.source.words, blocks)
            + self.means.nbytes
            + (basis if self.method.rotated else NO_BASIS.nbytes)
            + array_bytes(blocks, 1, 32, Coding.MATRIX)
            + index_bytes(blocks * rank, entropy.SPREADS)
            + index_bytes(entropy.code_bytes(*levels.coded()), 256)
        )

    def _table(self, levels: Levels) -> CodedTable:
        labels = torch.empty(self.source.words, dtype=torch.long)
        for p, words in enumerate(self.members):
            labels[words] = p
        steps = [
            self._step(block, levels.kept, torch.from_numpy(numbers))
            for block, numbers in zip(self.coefficients, levels.numbers, strict=True)
        ]
        code = torch.frombuffer(bytearray(entropy.encode(*levels.coded())), dtype=torch.uint8)
        arrays = (
            Array.of_indices(labels, len(self.members)),
            self.means,
            NO_BASIS if self.basis is None else _stored(self.basis[:, levels.kept]),
            Array.of_reals(torch.tensor(steps)[:, None], 32, Coding.MATRIX),
            Array.of_indices(torch.from_numpy(np.stack(levels.spreads)), entropy.SPREADS),
            Array.of_indices(code, 256),
        )
        return CodedTable(self.source.words, self.source.width, arrays)

    def _step(self, block: Tensor, kept: Tensor, numbers: Tensor) -> float:
        """What one level stands for: the least-squares step, scaled up by what is `restored`.

        Least squares leaves only a share ρ² of a row along itself. The states that call for a word
        point along its row, so every word of a coarse block would lose probability where it is due.
        An embedding, which has no moment, is better left shrunk.
        """
        block, numbers = block.double(), numbers.double()
        if not (overlap := float((_columns(block, kept) * numbers).sum())):
            return 0.0
        step = overlap / float(numbers.square().sum())
        lost = float(block.square().sum()) / (step * overlap)
        restored = 0 if self.source.moment is None else self.method.restored
        return step * min(lost**restored, MOST_RESTORED)


def _columns(block: Tensor, kept: Tensor) -> Tensor:
    return block if kept.all() else block[:, kept]


def _stored(basis: Tensor) -> Array:
    return Array.of_reals(basis, BASIS_BITS, Coding.COLUMN, clip=False)
