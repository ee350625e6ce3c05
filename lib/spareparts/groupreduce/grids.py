"""Uniform grids, one for each column: 2^bits levels from `low` to `high`, which are float16."""

import torch
from torch import Tensor

FLOAT_BITS = 16
"""From this many bits up, numbers are floats and need no grid."""
FLOAT16_MAX = 65_504
NARROWINGS = 0.85 ** torch.arange(12.0)
"""The shares of a column's range that a clipped grid may span."""
CACHED = 1 << 17
"""Entries that stay in the processor's cache while every narrowing is tried."""


def spanning(matrix: Tensor) -> Tensor:
    """(n, k) -> the (2, k) ends of grids that span each column."""
    return torch.stack([matrix.amin(dim=0), matrix.amax(dim=0)]).half().float()


def clipped(matrix: Tensor, bits: int, weights: Tensor) -> tuple[Tensor, Tensor]:
    """Narrow each grid toward its column's mean, as far as lessens Σ_i w_i (x_i − x̂_i)².

    Takes x (n, k) and w (n,). Returns the (2, k) ends and the (k,) errors.
    """
    mean = weights @ matrix / weights.sum()
    narrowings = NARROWINGS if bits else torch.zeros(1)  # a single level is best at the mean
    trials = torch.lerp(mean, spanning(matrix), narrowings[:, None, None]).half().float()
    errors = torch.zeros(len(trials), matrix.shape[1])
    count = max(1, CACHED // matrix.shape[1])
    for rows, shares in zip(matrix.split(count), weights.split(count), strict=True):
        rows = rows.contiguous()
        for error, ends in zip(errors, trials, strict=True):
            error += shares @ values(levels(rows, ends, bits), ends, bits).sub_(rows).square_()
    least, best = errors.min(dim=0)
    return trials[best, :, torch.arange(len(best))].T, least


def quantisation_errors(matrix: Tensor, bits: int, weights: Tensor) -> Tensor:
    """(k,) Σ_i w_i (x_i − x̂_i)² of each column, when it is stored in so many bits."""
    if bits < FLOAT_BITS:
        return clipped(matrix, bits, weights)[1]
    stored = matrix.half() if bits == FLOAT_BITS else matrix
    return weights @ (matrix - stored).square_()


def levels(matrix: Tensor, ends: Tensor, bits: int) -> Tensor:
    """The number of each entry's nearest level, as a float."""
    step = _step(ends, bits).clamp_min(torch.finfo().tiny)
    return (matrix - ends[0]).div_(step).round_().clamp_(0, 2**bits - 1)


def values(numbers: Tensor, ends: Tensor, bits: int) -> Tensor:
    """What the levels with these numbers stand for."""
    return (numbers * _step(ends, bits)).add_(ends[0])


def _step(ends: Tensor, bits: int) -> Tensor:
    return (ends[1] - ends[0]) / max(1, 2**bits - 1)
