"""Matrix products, by the faster of PyTorch's two libraries for this processor.

PyTorch multiplies float32 matrices with MKL, which on AMD's processors is slower than oneDNN,
which PyTorch carries too: by about half with AVX-512, and a quarter with AVX2. The two agree to
rounding.
"""

import math
import os
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from spareparts.machine import processor

LEAST_WORK = {"AVX512": 1 << 21, "AVX2": 1 << 25}
KERNELS = 64
"""How many of oneDNN's kernels are kept, where its own default is 1,024. Each is for one shape, and
nearly every batch brings new ones. Keeping more gains no speed, and doubles a training's memory.
"""


@cache
def _limit_caches() -> None:
    """They are sized at first use. A job's worker replaces its environment after its imports."""
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, str(KERNELS))


@cache
def least_work() -> float:
    """The multiplications from which a product repays oneDNN's slower start."""
    if not torch.backends.mkldnn.is_available() or "AMD" not in processor("cpu"):
        return math.inf
    return LEAST_WORK.get(torch.backends.cpu.get_cpu_capability(), math.inf)


def product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`x @ weight.T + bias`, where no gradient is needed."""
    if _suits_onednn(x, weight):
        return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
    return functional.linear(x, weight, bias)


def summed_outer(left: Tensor, right: Tensor) -> Tensor:
    """`left.T @ right`.

    oneDNN copies a transposed first factor, so the smaller goes first. Only with AVX-512 does it
    win that time back.
    """
    if torch.backends.cpu.get_cpu_capability() != "AVX512":
        return left.T @ right
    if left.size(1) <= right.size(1):
        return product(left.T, right.T)
    return product(right.T, left.T).T


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """The same as `product`, with gradients."""
    if torch.is_grad_enabled() and _suits_onednn(x, weight):
        return _Affine.apply(x.flatten(0, -2), weight, bias).unflatten(0, x.shape[:-1])
    return product(x, weight, bias)


class Linear(nn.Linear):
    """`nn.Linear`, with these products."""

    @classmethod
    def of(cls, weight: Any, bias: Any) -> "Linear":
        """A layer that holds these very parameters: (outputs, inputs), and (outputs,) or None."""
        layer = cls(1, 1, device="meta")
        layer.weight, layer.bias = weight, bias
        layer.out_features, layer.in_features = weight.shape
        return layer

    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)


def exchange_linears(network: nn.Module) -> None:
    """Put a `Linear` with the same parameters in the place of each plain linear layer."""
    for name, layer in list(network.named_modules(remove_duplicate=False)):
        if type(layer) is nn.Linear:
            network.set_submodule(name, Linear.of(layer.weight, layer.bias).train(layer.training))


class _Affine(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return product(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), (by_y,), wanted = ctx.saved_tensors, outer, ctx.needs_input_grad
        return (
            product(by_y, weight.T) if wanted[0] else None,
            summed_outer(by_y, x) if wanted[1] else None,
            by_y.sum(dim=0) if wanted[2] else None,
        )


def _suits_onednn(x: Tensor, weight: Tensor) -> bool:
    _limit_caches()  # before any product, since those in bfloat16 are oneDNN's too
    if x.dim() < 2 or x.numel() * len(weight) < least_work():
        return False
    plain = x.is_cpu and x.dtype == weight.dtype == torch.float32
    return plain and bool(torch.backends.mkldnn.enabled) and not torch.is_autocast_enabled("cpu")
