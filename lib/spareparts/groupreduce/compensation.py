"""Quantisation in which each column makes up for the errors of those before it, as in GPTQ."""

import torch
from torch import Tensor

from spareparts.groupreduce import grids

CHUNK = 2048
"""Rows at a time, so that their errors stay in the cache."""


def compensated(matrix: Tensor, ends: Tensor, bits: int, metric: Tensor) -> Tensor:
    """The matrix whose nearest levels make Σ_i ΔA_i H ΔA_iᵀ small, and not Σ_i ‖ΔA_i‖².

    Columns are quantised in order of falling H_jj. With H⁻¹ = Rᵀ R and R upper triangular, the
    best answer of the later columns to an error e in column j is to move by −e R_j / R_jj.

    Args:
        matrix: A (n, k).
        ends: (2, n, k) those of each entry's grid.
        metric: H (k, k), positive definite, in float64.
    """
    order = metric.diagonal().argsort(descending=True, stable=True)
    root = torch.linalg.cholesky(metric[order][:, order].flip(0, 1)).flip(0, 1).inverse()
    answers = (root / root.diagonal()[:, None]).T.float().contiguous()
    moved = torch.empty_like(matrix)
    for start in range(0, len(matrix), CHUNK):
        rows = slice(start, start + CHUNK)
        columns, grid = matrix[rows].T[order], ends[:, rows].permute(2, 0, 1)[order]
        errors = torch.empty(columns.shape)
        for j, column in enumerate(columns):
            column -= answers[j, :j] @ errors[:j]
            errors[j] = column - grids.values(grids.levels(column, grid[j], bits), grid[j], bits)
        moved[rows, order] = columns.T
    return moved
