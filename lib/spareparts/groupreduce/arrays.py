"""Matrices as bytes. Every compressed table is a few of these arrays, and nothing else."""

import struct
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
import torch
from torch import Tensor

from spareparts.errors import UserError
from spareparts.groupreduce import grids
from spareparts.groupreduce.compensation import compensated
from spareparts.groupreduce.grids import FLOAT_BITS

HEADER = struct.Struct("<IIBB")
"""Rows, columns, bits and coding."""
GRID_BYTES = 4
USE_FLOAT32 = "Use GroupReduce, Svd or Pruning with bits=32."


class Coding(IntEnum):
    """Real numbers, on a grid for the whole matrix, for each row or for each column; or indices."""

    MATRIX = 0
    ROW = 1
    COLUMN = 2
    INDEX = 3


def array_bytes(rows: int, columns: Any, bits: int, coding: Coding) -> Any:
    """The stored size of an array; or of several, if `columns` is a NumPy array."""
    if _floating(bits, coding):
        return HEADER.size + rows * columns * bits // 8
    grid_count = (1, rows, columns, 0)[coding]
    return HEADER.size + GRID_BYTES * grid_count + bits * -(-rows * columns // 8)


def index_bytes(count: int, bound: int) -> int:
    """The stored size of so many indices, each less than `bound`."""
    return array_bytes(count, 1, (bound - 1).bit_length(), Coding.INDEX)


@dataclass(frozen=True)
class Array:
    """A matrix as stored: floats, or the grids' ends and then integers packed by bit plane."""

    rows: int
    columns: int
    bits: int
    coding: Coding
    data: bytes

    @classmethod
    def of_indices(cls, indices: Tensor, bound: int) -> "Array":
        """From (n,) or (n, k) integers less than `bound`, in the fewest bits that hold them."""
        bits, columns = (bound - 1).bit_length(), indices.shape[1:].numel()
        return cls(len(indices), columns, bits, Coding.INDEX, _pack(indices, bits))

    @classmethod
    def of_reals(
        cls,
        matrix: Tensor,
        bits: int,
        coding: Coding,
        clip: bool = True,
        weights: Tensor | None = None,
        metric: Tensor | None = None,
    ) -> "Array":
        """From (n, k) floats. `weights` say how much each value on a clipped grid matters.

        With a (k, k) `metric`, the columns make up for each other's errors under it.
        """
        if bits >= FLOAT_BITS:
            return cls(len(matrix), matrix.shape[1], bits, coding, _floats(matrix, bits))
        return cls.of_slices(matrix, 1, bits, coding, clip, weights, metric)[0]

    @classmethod
    def of_slices(
        cls,
        matrix: Tensor,
        count: int,
        bits: int,
        coding: Coding,
        clip: bool = True,
        weights: Tensor | None = None,
        metric: Tensor | None = None,
    ) -> list["Array"]:
        """The same, in fewer than 16 bits, for each of so many slices of the columns."""

        def fit(part: Tensor) -> Tensor:
            columns = _grid_by_column(part, coding)
            shares = torch.ones(len(columns)) if weights is None else weights
            return grids.clipped(columns, bits, shares)[0] if clip else grids.spanning(columns)

        def store(part: Tensor, ends: Tensor) -> "Array":
            levels = grids.levels(_grid_by_column(part, coding), ends, bits)
            data = _floats(ends, FLOAT_BITS) + _pack(levels, bits)
            return cls(len(part), part.shape[1], bits, coding, data)

        parts = matrix.tensor_split(count, dim=1)
        fitted = list(map(fit, parts))
        if metric is not None:
            of_each_entry = [
                ends.unsqueeze(2 if coding == Coding.ROW else 1).expand(2, *part.shape)
                for part, ends in zip(parts, fitted, strict=True)
            ]
            moved = compensated(matrix, torch.cat(of_each_entry, dim=2), bits, metric)
            parts = moved.tensor_split(count, dim=1)
        return list(map(store, parts, fitted))

    @classmethod
    def read(cls, stream: memoryview) -> "Array":
        """The array with which these bytes begin."""
        rows, columns, bits, coding = HEADER.unpack_from(stream)
        end = array_bytes(rows, columns, bits, Coding(coding))
        return cls(rows, columns, bits, Coding(coding), bytes(stream[HEADER.size : end]))

    def __bytes__(self) -> bytes:
        return HEADER.pack(self.rows, self.columns, self.bits, self.coding) + self.data

    @property
    def nbytes(self) -> int:
        return HEADER.size + len(self.data)

    def unpack(self) -> Tensor:
        """(rows, columns), in float32 or, for indices, int64."""
        shape = (self.rows, self.columns)
        if _floating(self.bits, self.coding):
            return _read_floats(self.data, self.bits).view(shape)
        if self.coding == Coding.INDEX:
            return _unpack(self.data, self.bits, self.rows * self.columns).long().view(shape)
        matrix = torch.empty(shape)
        columns = _grid_by_column(matrix, self.coding)
        start = GRID_BYTES * columns.shape[1]
        ends = _read_floats(self.data[:start], FLOAT_BITS).view(2, -1)
        numbers = _unpack(self.data[start:], self.bits, matrix.numel()).view(columns.shape)
        columns.copy_(grids.values(numbers, ends, self.bits))
        return matrix


def _floating(bits: int, coding: Coding) -> bool:
    return bits >= FLOAT_BITS and coding != Coding.INDEX


def _grid_by_column(matrix: Tensor, coding: Coding) -> Tensor:
    """A view in which the entries that share a grid share a column."""
    if coding == Coding.MATRIX:
        return matrix.reshape(-1, 1)
    return matrix.T if coding == Coding.ROW else matrix


def _floats(numbers: Tensor, bits: int) -> bytes:
    stored = (numbers.half() if bits == FLOAT_BITS else numbers).numpy()
    if not np.isfinite(stored).all():
        raise UserError(f"The matrix has values too large for float16. {USE_FLOAT32}")
    return stored.astype(f"<f{bits // 8}", copy=False).tobytes()


def _read_floats(data: bytes, bits: int) -> Tensor:
    return torch.from_numpy(np.frombuffer(data, f"<f{bits // 8}").astype(np.float32))


def _pack(numbers: Tensor, bits: int) -> bytes:
    flat = numbers.to(torch.uint8 if bits <= 8 else torch.int32).numpy().ravel()
    return b"".join(np.packbits(flat & (1 << bit)).tobytes() for bit in range(bits))


def _unpack(data: bytes, bits: int, count: int) -> Tensor:
    numbers: np.ndarray = np.zeros(count, np.uint8 if bits <= 8 else np.int32)
    for plane in np.frombuffer(data, np.uint8).reshape(bits, -(-count // 8))[::-1]:
        numbers += numbers
        numbers += np.unpackbits(plane, count=count)
    return torch.from_numpy(numbers)
