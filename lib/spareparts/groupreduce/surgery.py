"""Reading a model's layers and replacing them, by name. Layers that share a matrix go together."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

import torch
from torch import Tensor, nn

from spareparts.errors import UserError
from spareparts.groupreduce.layers import (
    CompressedEmbedding,
    CompressedLayer,
    CompressedLinear,
    Factors,
)
from spareparts.groupreduce.tables import Table
from spareparts.products import Linear

Layers = dict[str, nn.Module]
PROBED = 256
"""The ids on which an embedding with its own `forward` is tried."""


def tied_layers(model: nn.Module, name: str) -> Layers:
    """The named layer and all that share its matrix, under every name that they have."""
    if not isinstance(model, nn.Module):
        raise UserError(f"Give the network itself, an nn.Module, not a {type(model).__name__}.")
    modules = dict(model.named_modules(remove_duplicate=False))
    del modules[""]
    if name not in modules:
        layers = [other for other, module in modules.items() if _replaceable(module)]
        likely = ", ".join(get_close_matches(str(name), layers, cutoff=0)) or "none"
        raise UserError(f"The model has no layer {name!r}. The most similar names: {likely}.")
    owner = _owner(modules[name])
    tied = {
        other: module
        for other, module in [("the model", model), *modules.items()]
        if other == name
        or any(held is owner for held in (*module.parameters(recurse=False), *module.children()))
    }
    for other, module in tied.items():
        if not _replaceable(module):
            raise UserError(
                f"The matrix of {name} cannot be replaced: {other} is a {type(module).__name__} "
                "that does not compute as nn.Linear does, or as nn.Embedding times a constant."
            )
    return tied


def matrix_of(model: nn.Module, name: str) -> Tensor:
    """The (N, D) matrix of a layer that can be replaced."""
    layer: Any = tied_layers(model, name)[name]
    return layer.weight.detach()


def second_moment(model: nn.Module, name: str, run: Callable[[], object]) -> Tensor:
    """H = E[h hᵀ] (D, D), over all the states h that a linear layer reads while `run` runs."""
    layer = tied_layers(model, name)[name]
    if not isinstance(layer, nn.Linear | CompressedLinear):
        raise UserError(f"{name} is an embedding, which reads no states: name the softmax layer.")
    total, count = torch.zeros(layer.in_features, layer.in_features, dtype=torch.double), 0

    def add(_: nn.Module, inputs: tuple[Tensor]) -> None:
        nonlocal count
        states = inputs[0].detach().reshape(-1, len(total)).float()
        total.add_((states.T @ states).cpu())
        count += len(states)

    with layer.register_forward_pre_hook(add), torch.no_grad():
        run()
    if not count:
        raise UserError(f"{name} was never called, so it has no second moment.")
    return total / count


def apply(model: nn.Module, tables: Mapping[str, Table]) -> Layers:
    """Put each table in place of the named layer's matrix. Returns the layers that were replaced.

    After an error the model is as it was.
    """
    old: Layers = {}
    new: dict[nn.Module, nn.Module] = {}
    for name, table in tables.items():
        if name in old:
            raise UserError(f"{name} is tied to another layer that has a table: name only one.")
        tied, matrix = tied_layers(model, name), matrix_of(model, name)
        if matrix.shape != (table.words, table.width):
            raise UserError(
                f"{name} is {tuple(matrix.shape)}, but its table is {table.words, table.width}."
            )
        factors = Factors(table, like=matrix)
        new |= {layer: _stand_in(layer, factors) for layer in tied.values()}
        old |= tied
    put(model, {name: new[layer] for name, layer in old.items()})
    return old


@contextmanager
def applied(model: nn.Module, tables: Mapping[str, Table]) -> Iterator[None]:
    """Use these tables within a `with` block. The model is restored whatever happens."""
    old = apply(model, tables)
    try:
        yield
    finally:
        put(model, old)


def put(model: nn.Module, layers: Layers) -> None:
    """Set layers by name, such as those that `apply` returned."""
    for name, layer in layers.items():
        model.set_submodule(name, layer)


def tables_of(model: nn.Module) -> dict[str, Table]:
    """Each of a model's tables once, under the name of the first layer that uses it."""
    found = ((name, part) for name, part in model.named_modules() if isinstance(part, Factors))
    return {name.removesuffix(".factors"): factors.table for name, factors in found}


def _owner(layer: nn.Module) -> object:
    """What tied layers have in common."""
    return layer.factors if isinstance(layer, CompressedLayer) else getattr(layer, "weight", None)


def _replaceable(layer: nn.Module) -> bool:
    if isinstance(layer, nn.Embedding):
        return _scale(layer) is not None
    plain = type(layer).forward in (nn.Linear.forward, Linear.forward)
    return plain or isinstance(layer, CompressedLayer)


@torch.no_grad()
def _scale(layer: nn.Embedding | CompressedEmbedding) -> float | None:
    """What an embedding multiplies its rows by, as BART's does; None if it does anything else."""
    if isinstance(layer, CompressedEmbedding):
        return layer.embed_scale
    if layer.max_norm or type(layer).forward is nn.Embedding.forward:
        return None if layer.max_norm else 1.0
    weight = layer.weight
    ids = torch.linspace(len(weight) - 1, 0, PROBED, device=weight.device).long().view(2, -1)
    ones = {"weight": weight.new_ones(()).expand_as(weight)}
    try:
        scale = float(torch.func.functional_call(layer, ones, (ids,)).flatten()[0])
        torch.testing.assert_close(layer(ids), weight[ids] * scale)
    except Exception:  # a reader's `forward` may want other arguments, and fail in any way
        return None
    return scale


def _stand_in(layer: Any, factors: Factors) -> nn.Module:
    if isinstance(layer, nn.Embedding | CompressedEmbedding):
        return CompressedEmbedding(factors, layer.padding_idx, _scale(layer) or 0.0).train(
            layer.training
        )
    return CompressedLinear(factors, layer.bias).train(layer.training)
