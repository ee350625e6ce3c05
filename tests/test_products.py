import pytest
import torch
from torch import nn

from spareparts import products
from spareparts.experiments.stopwatch import operations

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")


@pytest.fixture(autouse=True)
def on_any_processor(monkeypatch):
    monkeypatch.setattr(products, "least_work", lambda: 1 << 21)
    torch.manual_seed(0)


def by_onednn(y):
    return "Affine" in y._base.grad_fn.name()


@pytest.mark.parametrize("capability", ["AVX2", "AVX512"])
@pytest.mark.parametrize("widths", [(128, 80), (80, 128)])
def test_summed_outer_products_are_the_same_by_either_library(monkeypatch, capability, widths):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: capability)
    left, right = (torch.randn(301, width) for width in widths)
    found = products.summed_outer(left, right)
    torch.testing.assert_close(found, left.T @ right, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("sizes", [(128, 80), (80, 128)])
@pytest.mark.parametrize("rows", [(301,), (7, 43)])
def test_outputs_and_gradients_equal_pytorchs(rows, sizes, bias):
    layer, x = products.Linear(*sizes, bias), torch.randn(*rows, sizes[0], requires_grad=True)
    ours, theirs = layer(x), nn.Linear.forward(layer, x)
    assert by_onednn(ours)
    torch.testing.assert_close(ours, theirs)
    leaves = [x, *layer.parameters()]
    found = (torch.autograd.grad(y.relu_().sum(), leaves) for y in (ours, theirs))
    torch.testing.assert_close(*found, rtol=1e-4, atol=1e-4)
    with torch.inference_mode():
        torch.testing.assert_close(layer(x).relu(), theirs)


def test_exchanged_layers_keep_their_weights_and_function():
    network = nn.Sequential(nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 80))
    x, weights = torch.randn(43, 7, 128).transpose(0, 1), list(network.parameters())
    before = network(x)
    products.exchange_linears(network)
    assert all(a is b for a, b in zip(weights, network.parameters(), strict=True))
    assert by_onednn(network(x))
    torch.testing.assert_close(network(x), before)


def test_every_product_is_counted():
    layer, x = products.Linear(128, 80), torch.randn(300, 128)
    assert operations(lambda: layer(x)) == 2 * 300 * 128 * 80
    assert torch.backends.mkldnn.enabled


def test_other_precisions_and_empty_layers_are_left_to_pytorch():
    layer, x = products.Linear(128, 128), torch.randn(300, 128)
    with torch.autocast("cpu", torch.bfloat16):
        assert layer(x).dtype == torch.bfloat16
    assert torch.equal(layer.double()(x.double()), nn.Linear.forward(layer, x.double()))
    assert products.product(x, torch.empty(0, 128)).shape == (300, 0)
