import pytest
import torch

from spareparts.models.muon import ITERATIONS, QUINTIC, Muon, RelativeMuon, orthogonalise

SETTINGS = {"lr": 0.02, "betas": (0.9, 0.98), "eps": 1e-8, "momentum": 0.95, "weight_decay": 0.1}


@pytest.mark.parametrize("shape", [(16, 16), (16, 64), (64, 16)])
def test_singular_vectors_stay_and_singular_values_come_near_one(shape):
    matrices = torch.randn(3, *shape, generator=torch.Generator().manual_seed(0))
    matrices *= torch.tensor([1e-4, 1, 1e4])[:, None, None]
    left, values, right = torch.linalg.svd(matrices, full_matrices=False)
    inner = left.mT @ orthogonalise(matrices) @ right.mT
    found = inner.diagonal(dim1=1, dim2=2)
    torch.testing.assert_close(inner, found.diag_embed(), atol=1e-4, rtol=0)
    assert (found[values > 0.01 * values[:, :1]] - 1).abs().max() < 0.35


@pytest.mark.parametrize("rank", [1, 8, 64])
@pytest.mark.parametrize("columns", [64, 256])
def test_ill_conditioned_matrices_follow_the_polynomial(rank, columns):
    torch.manual_seed(rank)
    matrices = torch.randn(2, 64, rank) * torch.logspace(0, -5, rank) @ torch.randn(rank, columns)
    left, values, right = torch.linalg.svd(matrices.double(), full_matrices=False)
    values = values / values.norm(dim=1, keepdim=True)
    a, b, c = QUINTIC
    for _ in range(ITERATIONS):
        values = a * values + b * values**3 + c * values**5
    expected = left @ values.diag_embed() @ right
    assert (orthogonalise(matrices) - expected).norm() < 0.01 * expected.norm()


def test_a_gradient_of_zeros_moves_nothing():
    assert not orthogonalise(torch.zeros(1, 4, 8)).any()


def test_updates_equal_those_of_pytorchs_muon_and_adam():
    torch.manual_seed(0)
    shapes = [(50, 16), (32, 16), (32,), (16, 32), (16,), (16, 32), (16,)]
    start = [torch.randn(shape) for shape in shapes]
    ours, theirs = ([torch.nn.Parameter(w.clone()) for w in start] for _ in range(2))
    betas = SETTINGS["betas"]
    optimisers = [
        Muon(ours, ours[1::2], adam_factor=0.5, **SETTINGS),
        torch.optim.Muon(theirs[1::2], lr=0.02, weight_decay=0.1),
        torch.optim.AdamW(theirs[:1], lr=0.01, betas=betas, weight_decay=0.2),
        torch.optim.AdamW(theirs[2::2], lr=0.01, betas=betas, weight_decay=0),
    ]
    for _ in range(5):
        for mine, other in zip(ours, theirs, strict=True):
            mine.grad = torch.randn_like(mine)
            other.grad = mine.grad.clone()
        for optimiser in optimisers:
            optimiser.step()
    torch.testing.assert_close(ours[::2], theirs[::2])
    for first, mine, other in zip(start[1::2], ours[1::2], theirs[1::2], strict=True):
        assert (mine - other).norm() < 0.02 * (mine - first).norm()  # PyTorch's is in bfloat16


def test_a_relative_step_is_the_same_share_of_weights_of_any_size():
    torch.manual_seed(0)
    weights = [torch.nn.Parameter(size * torch.randn(16, 64)) for size in (0.05, 20, 0.05, 20)]
    start = [each.detach().clone() for each in weights]
    for each in weights:
        each.grad = torch.randn_like(each)
    settings = {name: value for name, value in SETTINGS.items() if name != "weight_decay"}
    RelativeMuon(weights, weights[:2], adam_factor=1.0, **settings).step()
    shares = [((w - s).norm() / s.norm()).item() for w, s in zip(weights, start, strict=True)]
    assert shares == pytest.approx([0.02] * 4, rel=0.2)
