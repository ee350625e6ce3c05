"""Compressed matrices, as stored. A table's size is the length of its file, header and all.

Each kind says what its arrays hold, for a matrix of N words and width D.
"""

import struct
import zlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from spareparts.errors import UserError
from spareparts.groupreduce import entropy
from spareparts.groupreduce.arrays import Array, Coding
from spareparts.groupreduce.budgets import FLOAT32

MAGIC = b"SPT1"
SEAL = struct.Struct("<4sI")
"""The format's name and version, and the CRC-32 of all that follows."""
SHAPE = struct.Struct("<BII")
"""The kind of table, N and D."""
HEADER_BYTES = SEAL.size + SHAPE.size
NO_BASIS = Array(0, 0, 32, Coding.COLUMN, b"")


class Part(NamedTuple):
    """The rows of n words: U Vᵀ, from U (n, k) and V (D, k); or U itself, where there is no V."""

    words: Tensor
    coefficients: Tensor
    basis: Tensor | None = None


@dataclass(frozen=True)
class Table(ABC):
    """A compressed (words, width) matrix."""

    words: int
    width: int
    arrays: tuple[Array, ...] = field(repr=False)

    @abstractmethod
    def matrix(self) -> Tensor:
        """The (N, D) matrix that this stands for."""

    def parts(self) -> list[Part]:
        """What a layer computes from."""
        return [Part(torch.arange(self.words), self.matrix())]

    @property
    def nbytes(self) -> int:
        """Its size on disk."""
        return HEADER_BYTES + sum(array.nbytes for array in self.arrays)

    @property
    def rate(self) -> float:
        """How many times smaller it is than the matrix in float32."""
        return FLOAT32 * self.words * self.width / self.nbytes

    @property
    def parameters(self) -> int:
        """The real numbers that it stores, in however many bits. Indices and grids are left out."""
        return sum(a.rows * a.columns for a in self.arrays if a.coding != Coding.INDEX)

    def __bytes__(self) -> bytes:
        shape = SHAPE.pack(KINDS.index(type(self)), self.words, self.width)
        body = b"".join([shape, *map(bytes, self.arrays)])
        return SEAL.pack(MAGIC, zlib.crc32(body)) + body


class BlockTable(Table):
    """Each word's block (N,); then each block's U and V, or its rows and `NO_BASIS`.

    Within a block, words are in the vocabulary's order, so no permutation is stored.
    """

    def parts(self) -> list[Part]:
        labels, *factors = (array.unpack() for array in self.arrays)
        return [
            Part(torch.where(labels[:, 0] == p)[0], coefficients, basis if len(basis) else None)
            for p, (coefficients, basis) in enumerate(zip(factors[::2], factors[1::2], strict=True))
        ]

    def matrix(self) -> Tensor:
        matrix = torch.empty(self.words, self.width)
        for words, coefficients, basis in self.parts():
            matrix[words] = coefficients if basis is None else coefficients @ basis.T
        return matrix


class PrunedTable(Table):
    """The kept entries, row by row; then a mask (N, D), or each row's count and their columns."""

    def matrix(self) -> Tensor:
        entries, *places = (array.unpack().flatten() for array in self.arrays)
        matrix = torch.zeros(self.words, self.width)
        if len(places) == 1:
            matrix.masked_scatter_(places[0].view_as(matrix).bool(), entries)
        else:
            counts, columns = places
            matrix[torch.repeat_interleave(counts), columns] = entries
        return matrix


class ProductTable(Table):
    """K centroids (K, D), cut into m slices; and each word's centroid in each slice (N, m)."""

    def matrix(self) -> Tensor:
        centroids, codes = (array.unpack() for array in self.arrays)
        slices = centroids.tensor_split(codes.shape[1], dim=1)
        return torch.cat([part[code] for part, code in zip(slices, codes.T, strict=True)], dim=1)


class SparseTable(Table):
    """Each word's role (N,) and the kept rows; then the other words' atoms and their weights.

    A role is `CODED`, `KEPT` or `ATOM`. An atom is a kept row that sums draw on, at unit length.
    """

    CODED, KEPT, ATOM = ROLES = range(3)

    def matrix(self) -> Tensor:
        roles, kept, atoms, weights = (array.unpack() for array in self.arrays)
        roles = roles[:, 0]
        matrix = torch.empty(self.words, self.width)
        matrix[roles != self.CODED] = kept
        units = functional.normalize(matrix[roles == self.ATOM])
        matrix[roles == self.CODED] = functional.embedding_bag(
            atoms, units, mode="sum", per_sample_weights=weights
        )
        return matrix


class GroupedTable(Table):
    """Slices of the columns, each with a grid for every row."""

    def matrix(self) -> Tensor:
        return torch.cat([array.unpack() for array in self.arrays], dim=1)


class CodedTable(Table):
    """Each word's block (N,), the c blocks' means (c, D), and a basis (D, k) or `NO_BASIS`; then
    each block's step (c,), the spreads of its columns (c, k), and the code of all the levels.
    """

    @staticmethod
    def spread_of_each(spreads: Sequence[np.ndarray], sizes: Sequence[int]) -> np.ndarray:
        """The code has the blocks in turn, row by row, without their columns of spread 0."""
        blocks = zip(spreads, sizes, strict=True)
        return np.concatenate([np.tile(each[each > 0].astype(np.uint8), n) for each, n in blocks])

    def matrix(self) -> Tensor:
        labels, means, basis, steps, spreads, code = (array.unpack() for array in self.arrays)
        members = [torch.where(labels[:, 0] == p)[0] for p in range(len(means))]
        each = self.spread_of_each(list(spreads.numpy()), list(map(len, members)))
        levels = torch.from_numpy(entropy.decode(code.byte().numpy().tobytes(), each)).float()
        basis, matrix = basis if len(basis) else torch.eye(self.width), means[labels[:, 0]]
        for words, step, coded in zip(members, steps, spreads > 0, strict=True):
            count = len(words) * int(coded.sum())
            block, levels = levels[:count].view(len(words), int(coded.sum())), levels[count:]
            matrix[words] += step * block @ basis[:, coded].T
        return matrix

    @property
    def parameters(self) -> int:
        """With the levels in its code."""
        labels, spreads = self.arrays[0].unpack()[:, 0], self.arrays[4].unpack()
        return super().parameters + int((spreads > 0).sum(dim=1)[labels].sum())


class CentredTable(Table):
    """The mean row (1, D); then the kind and the arrays of a table of the rows less that mean."""

    @classmethod
    def of(cls, mean: Array, rest: Table) -> "CentredTable":
        """From the stored mean, and the table of what is left."""
        kind = Array.of_indices(torch.tensor([KINDS.index(type(rest))]), 256)
        return cls(rest.words, rest.width, (mean, kind, *rest.arrays))

    def matrix(self) -> Tensor:
        return self._rest().matrix() + self.arrays[0].unpack()

    def parts(self) -> list[Part]:
        """The mean is one more column of each basis, with a coefficient of 1."""
        mean = self.arrays[0].unpack()
        return [
            Part(words, rows + mean)
            if basis is None
            else Part(words, functional.pad(rows, (0, 1), value=1.0), torch.hstack([basis, mean.T]))
            for words, rows, basis in self._rest().parts()
        ]

    def _rest(self) -> Table:
        return KINDS[int(self.arrays[1].unpack())](self.words, self.width, self.arrays[2:])


KINDS: tuple[type[Table], ...] = (
    BlockTable,
    PrunedTable,
    ProductTable,
    SparseTable,
    CentredTable,
    GroupedTable,
    CodedTable,
)


def read_table(data: bytes, origin: object = "The table") -> Table:
    """The inverse of `bytes(table)`. `origin` names the data in an error."""
    body = memoryview(data)[SEAL.size :]
    if len(data) < HEADER_BYTES or not data.startswith(MAGIC):
        raise UserError(f"{origin} is not a compressed table that this version reads.")
    if SEAL.unpack_from(data)[1] != zlib.crc32(body):
        raise UserError(f"{origin} is damaged: it does not match its checksum.")
    kind, words, width = SHAPE.unpack_from(body)
    if kind >= len(KINDS):
        raise UserError(f"{origin} is of a kind that this version lacks. Upgrade spareparts.")
    arrays, start = [], SHAPE.size
    while start < len(body):
        arrays.append(Array.read(body[start:]))
        start += arrays[-1].nbytes
    return KINDS[kind](words, width, tuple(arrays))
