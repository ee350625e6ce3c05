import pytest
import torch
from torch import nn

from spareparts.heads.least_squares import assign, coefficients, design, eliminate, fit


@pytest.mark.parametrize(("size", "bias"), [(1, True), (3, True), (3, False)])
def test_surgery_equals_fitting_again_without_each_group(size, bias):
    torch.manual_seed(1)
    linear = nn.Linear(5 * size, 4, bias).double().requires_grad_(False)
    inputs = (torch.randn(60, 5 * size) @ torch.randn(5 * size, 5 * size) + 1).double()
    errors = torch.randn(60, 4).double()
    # Damping is the same as more rows, which ask for the coefficients as they were.
    ridge = (0.1 * inputs.square().sum(dim=0).mean()).sqrt() * torch.eye(5 * size + bias)[
        : 5 * size
    ]
    rows = torch.cat([design(linear, inputs), ridge.double()])
    targets = rows @ coefficients(linear) + torch.cat([errors, torch.zeros(5 * size, 4)])

    def brute(gone):
        kept = [n for n in range(rows.size(1)) if n // size not in gone]
        best = torch.zeros_like(coefficients(linear))
        best[kept] = torch.linalg.pinv(rows[:, kept]) @ targets
        return float((rows @ best - targets).square().sum()), best

    fitted, inverse = fit(linear, zip(inputs.split(7), errors.split(7), strict=True), 0.1)
    gone = []
    for group, rise in eliminate(fitted, inverse, 5, size):
        rises = {n: brute([*gone, n])[0] - brute(gone)[0] for n in range(5) if n not in gone}
        assert group == min(rises, key=rises.get)
        assert rise == pytest.approx(rises[group], rel=1e-5)
        gone.append(group)
        torch.testing.assert_close(fitted, brute(gone)[1], rtol=0, atol=1e-5)
    assert sorted(gone) == list(range(5))
    assign(linear, fitted)
    assert torch.equal(coefficients(linear), fitted)
