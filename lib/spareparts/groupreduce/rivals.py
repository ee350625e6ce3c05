"""GroupReduce's rivals. Each has one number that the budget sets, and pays for its indices."""

from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from spareparts.groupreduce.arrays import Array, Coding, array_bytes, index_bytes
from spareparts.groupreduce.blocks import Objective
from spareparts.groupreduce.budgets import largest
from spareparts.groupreduce.grids import FLOAT_BITS
from spareparts.groupreduce.ranks import overhead
from spareparts.groupreduce.scores import Scores
from spareparts.groupreduce.sources import Source
from spareparts.groupreduce.tables import (
    HEADER_BYTES,
    NO_BASIS,
    BlockTable,
    GroupedTable,
    ProductTable,
    PrunedTable,
    SparseTable,
    Table,
)
from spareparts.methods import GroupReduce, ProductQuantisation, Pruning, Quantisation, SparseCodes

CHUNK = 1024
"""Rows at a time, so that their scores against all centroids or atoms stay in the cache."""
LEAST_GROUP = 8
"""The fewest entries that share a grid."""
ROWS_PER_CENTROID = 40
"""k-means learns from a sample of at most so many."""
RIDGE = 1e-4
"""Keeps a least-squares fit defined when atoms are alike."""


class Quantiser(Scores[Quantisation]):
    """Uniform quantisation, which is a table of one dense block, or of slices."""

    def __init__(self, source: Source, method: Quantisation) -> None:
        super().__init__(source, method)
        self.objective = Objective(source, GroupReduce(weighted=False, whitened=method.compensated))

    def _within(self, budget: int) -> Table:
        (words, width), method = self.source.matrix.shape, self.method
        if method.per == "group":
            return self._grouped(budget)
        coding = Coding[method.per.upper()]

        def size(bits: int) -> int:
            return overhead([words]) + array_bytes(words, width, bits, coding) + NO_BASIS.nbytes

        bits = largest(size, method.bits or 2, method.bits or 8, budget)
        [rows] = self._slices(1, bits, coding)
        return BlockTable(words, width, (Array.of_indices(torch.zeros(words), 1), rows, NO_BASIS))

    def _grouped(self, budget: int) -> GroupedTable:
        """The most bits, or one fewer, with as many groups as then fit: whichever errs less."""
        (words, width), fixed = self.source.matrix.shape, self.method.bits

        def size(bits: int, groups: int) -> int:
            widths = np.array([len(part) for part in np.array_split(range(width), groups)])
            return HEADER_BYTES + int(array_bytes(words, widths, bits, Coding.ROW).sum())

        def table(bits: int) -> GroupedTable:
            groups = largest(partial(size, bits), 1, max(1, width // LEAST_GROUP), budget)
            return GroupedTable(words, width, tuple(self._slices(groups, bits, Coding.ROW)))

        most = largest(partial(size, groups=1), fixed or 2, fixed or 8, budget)
        tables = map(table, range(fixed or max(2, most - 1), most + 1))
        return min(tables, key=lambda each: self.objective.error(each.matrix()))

    def _slices(self, count: int, bits: int, coding: Coding) -> list[Array]:
        clip, metric = self.method.clipped, self.objective.metric
        return Array.of_slices(self.source.matrix, count, bits, coding, clip, metric=metric)


class Pruner(Scores[Pruning]):
    """Magnitude pruning. The entries' places are a mask or a list, whichever is smaller."""

    def _within(self, budget: int) -> PrunedTable:
        matrix, bits = self.source.matrix, self.method.bits
        words, width = matrix.shape
        as_mask = index_bytes(words * width, 2)

        def as_list(kept: int) -> int:
            return index_bytes(words, width + 1) + index_bytes(kept, width)

        def size(kept: int) -> int:
            entries = array_bytes(kept, 1, bits, Coding.MATRIX)
            return HEADER_BYTES + entries + min(as_mask, as_list(kept))

        kept = largest(size, 1, words * width, budget)
        mask = _greatest(matrix.abs(), kept)
        if as_mask <= as_list(kept):
            places = [Array.of_indices(mask, 2)]
        else:
            counts, columns = mask.sum(dim=1), torch.where(mask)[1]
            places = [Array.of_indices(counts, width + 1), Array.of_indices(columns, width)]
        entries = Array.of_reals(matrix[mask][:, None], bits, Coding.MATRIX)
        return PrunedTable(words, width, (entries, *places))


class ProductQuantiser(Scores[ProductQuantisation]):
    """Product quantisation by k-means, with float16 centroids."""

    def _within(self, budget: int) -> ProductTable:
        matrix, method = self.source.matrix, self.method
        words, width = matrix.shape
        count = min(2**method.bits, words)

        def size(slices: int) -> int:
            centroids = array_bytes(count, width, FLOAT_BITS, Coding.MATRIX)
            return HEADER_BYTES + centroids + index_bytes(words * slices, count)

        slices = matrix.tensor_split(largest(size, 1, width, budget), dim=1)
        order = torch.randperm(words, generator=torch.Generator().manual_seed(method.seed))
        sample = order[: ROWS_PER_CENTROID * count]
        centroids = [_k_means(part[sample], count, method.iterations) for part in slices]
        codes = torch.stack(list(map(_nearest, slices, centroids)), dim=1)
        stored = Array.of_reals(torch.cat(centroids, dim=1), FLOAT_BITS, Coding.MATRIX)
        return ProductTable(words, width, (stored, Array.of_indices(codes, count)))


class SparseCoder(Scores[SparseCodes]):
    """Sparse codes over frequent words, by orthogonal matching pursuit, with float16 weights."""

    def _within(self, budget: int) -> SparseTable:
        matrix, method = self.source.matrix, self.method
        words, width = matrix.shape
        terms = min(method.terms, method.atoms, words)

        def size(kept: int) -> int:
            return (
                HEADER_BYTES
                + index_bytes(words, len(SparseTable.ROLES))
                + array_bytes(kept, width, method.bits, Coding.ROW)
                + index_bytes((words - kept) * terms, min(kept, method.atoms))
                + array_bytes(words - kept, terms, FLOAT_BITS, Coding.MATRIX)
            )

        frequent = self.source.by_frequency()[: largest(size, terms, words, budget)]
        roles = torch.full((words,), SparseTable.CODED)
        roles[frequent] = SparseTable.KEPT
        roles[frequent[: method.atoms]] = SparseTable.ATOM
        coded = roles == SparseTable.CODED
        kept = Array.of_reals(matrix[~coded], method.bits, Coding.ROW)
        units = functional.normalize(kept.unpack()[roles[~coded] == SparseTable.ATOM])
        atoms, weights = _pursue(matrix[coded], units, terms)
        arrays = (
            Array.of_indices(roles, len(SparseTable.ROLES)),
            kept,
            Array.of_indices(atoms, len(units)),
            Array.of_reals(weights, FLOAT_BITS, Coding.MATRIX),
        )
        return SparseTable(words, width, arrays)


def _greatest(numbers: Tensor, count: int) -> Tensor:
    """A mask of exactly the `count` greatest numbers. Of equal ones, the first are taken."""
    flat = numbers.numpy().ravel()
    threshold = np.partition(flat, -count)[-count]
    mask = flat > threshold
    mask[np.flatnonzero(flat == threshold)[: count - mask.sum()]] = True
    return torch.from_numpy(mask).view(numbers.shape)


def _best(scores: Tensor) -> Tensor:
    """Each row's argmax, which NumPy finds several times faster than PyTorch."""
    return torch.from_numpy(scores.numpy().argmax(axis=1))


def _nearest(points: Tensor, centroids: Tensor) -> Tensor:
    """(n, d), (K, d) -> (n,): the c that maximises x·c − ‖c‖² / 2."""
    planes = torch.cat([centroids.T, -centroids.square().sum(dim=1)[None] / 2])
    chunks = functional.pad(points, (0, 1), value=1.0).split(CHUNK)
    return torch.cat([_best(chunk @ planes) for chunk in chunks])


def _k_means(points: Tensor, count: int, iterations: int) -> Tensor:
    """Lloyd's algorithm, from the first points. A centroid that has no points stays as it is."""
    centroids = points[:count].clone()
    for _ in range(iterations):
        nearest = _nearest(points, centroids)
        members = nearest.bincount(minlength=count)[:, None]
        sums = torch.zeros_like(centroids).index_add_(0, nearest, points)
        centroids = torch.where(members > 0, sums / members, centroids)
    return centroids


def _pursue(rows: Tensor, units: Tensor, terms: int) -> tuple[Tensor, Tensor]:
    """(n, D) rows and (B, D) atoms -> each row's (n, terms) atoms and their weights.

    Each step adds the atom most like the residual, then refits all the weights.
    """
    gram = units @ units.T
    found = []
    for chunk in rows.split(CHUNK):
        likeness = remaining = chunk @ units.T
        atoms = torch.empty(len(chunk), 0, dtype=torch.long)
        for count in range(1, terms + 1):
            atoms = torch.column_stack([atoms, _best(remaining.abs().scatter_(1, atoms, -1.0))])
            normal = gram[atoms[:, :, None], atoms[:, None, :]] + RIDGE * torch.eye(count)
            weights = torch.linalg.solve(normal, likeness.gather(1, atoms)[:, :, None])[:, :, 0]
            fitted = functional.embedding_bag(atoms, gram, mode="sum", per_sample_weights=weights)
            remaining = likeness - fitted
        found.append((atoms, weights))
    return torch.cat([atoms for atoms, _ in found]), torch.cat([weights for _, weights in found])
