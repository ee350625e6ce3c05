"""Damped least squares for a linear layer, and optimal brain surgery on groups of its inputs.

A group is a head's columns of an output projection, or one unit of a feed-forward block. A layer's
coefficients are (inputs, outputs), with its bias, if it has one, as one more row.
"""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional


def coefficients(linear: nn.Linear) -> Tensor:
    """A copy of the layer's coefficients."""
    bias = [] if linear.bias is None else [linear.bias[None]]
    return torch.cat([linear.weight.T, *bias]).detach()


def assign(linear: nn.Linear, fitted: Tensor) -> None:
    """Give the layer these coefficients."""
    linear.weight.detach().copy_(fitted[: linear.in_features].T)
    if linear.bias is not None:
        linear.bias.detach().copy_(fitted[-1])


def design(linear: nn.Linear, inputs: Tensor) -> Tensor:
    """The (tokens, inputs) of a layer, with a column of ones if it has a bias."""
    return functional.pad(inputs, (0, int(linear.bias is not None)), value=1.0)


def damped_inverse(gram: Tensor, inputs: int, damping: float) -> Tensor:
    """(CᵀC + λI)⁻¹ in float64, where λ is `damping` times the inputs' mean sum of squares.

    Only the first `inputs` rows are damped, so a bias is free.
    """
    gram = gram.to(torch.float64, copy=True)
    penalised = gram.diagonal()[:inputs]
    penalised += damping * penalised.mean().clamp(min=1e-12)
    return torch.linalg.inv(gram)


def fit(
    linear: nn.Linear, errors: Iterable[tuple[Tensor, Tensor]], damping: float
) -> tuple[Tensor, Tensor]:
    """The layer's coefficients plus the Δ that minimises ‖CΔ - E‖² + λ‖Δ‖², and (CᵀC + λI)⁻¹.

    Args:
        errors: batches of its inputs C, and of E, which is what its outputs lack.
    """
    fitted = coefficients(linear).double()
    gram, moments = fitted.new_zeros(len(fitted), len(fitted)), torch.zeros_like(fitted)
    for inputs, error in errors:
        rows = design(linear, inputs).double()
        gram.addmm_(rows.T, rows)
        moments.addmm_(rows.T, error.double())
    inverse = damped_inverse(gram, linear.in_features, damping)
    return fitted + inverse @ moments, inverse


def eliminate(
    fitted: Tensor, inverse: Tensor, groups: int, size: int
) -> Iterator[tuple[int, float]]:
    """Drop groups of inputs in turn, always the one without which the refitted error rises least.

    Args:
        fitted, inverse: as from `fit`. Both are changed in place, so that whenever a group is
            yielded they are those of a fit without it and those before it.
        groups, size: the first `groups` × `size` inputs are the candidates.

    Yields:
        The group, counted from 0, and the rise in the damped sum of squared errors.
    """
    left = torch.arange(groups * size, device=inverse.device).view(groups, size)
    while len(left):
        own, blocks = fitted[left], inverse[left[:, :, None], left[:, None]]
        rises = (own * (torch.linalg.inv(blocks) @ own)).sum(dim=(1, 2))
        least = int(rises.argmin())
        gone, left = left[least], torch.cat([left[:least], left[least + 1 :]])
        spread = torch.linalg.solve(blocks[least], inverse[gone]).T
        fitted.addmm_(spread, fitted[gone], alpha=-1)
        inverse.addmm_(spread, inverse[gone], alpha=-1)
        yield int(gone[0]) // size, float(rises[least])
