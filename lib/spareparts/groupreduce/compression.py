"""The ways in: `score` a matrix by any method, or `compress` a model's layers in one call."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from spareparts.errors import UserError
from spareparts.groupreduce.budgets import budget_for
from spareparts.groupreduce.reduction import Reduction
from spareparts.groupreduce.rivals import ProductQuantiser, Pruner, Quantiser, SparseCoder
from spareparts.groupreduce.scores import Scores
from spareparts.groupreduce.sources import Counts, Source
from spareparts.groupreduce.surgery import apply, matrix_of, tied_layers
from spareparts.groupreduce.tables import Table
from spareparts.methods import (
    GroupReduce,
    Method,
    ProductQuantisation,
    Pruning,
    Quantisation,
    SparseCodes,
    Svd,
)


def score(source: Source, method: Method) -> Scores[Any]:
    """Do the work that all budgets share. The result's `select` makes a table for one of them."""
    match method:
        case GroupReduce():
            return Reduction(source, method)
        case Svd(bits=bits):
            return Reduction(
                source, GroupReduce(weighted=False, blocks=1, ranks="equal", bits=bits)
            )
        case Pruning():
            return Pruner(source, method)
        case Quantisation():
            return Quantiser(source, method)
        case ProductQuantisation():
            return ProductQuantiser(source, method)
        case SparseCodes():
            return SparseCoder(source, method)
    raise UserError(f"{method!r} is not a method's settings, such as GroupReduce() or Svd().")


def compress(
    model: nn.Module,
    counts: Mapping[str, Counts | None],
    method: Method,
    *,
    rate: float | None = None,
    max_bytes: int | None = None,
    moments: Mapping[str, Tensor] | None = None,
) -> dict[str, Table]:
    """Score, select and apply, in place, for the layers that `counts` names.

    The budget is that of their matrices together, and each gets a share in proportion to its size.
    A moment may be given under the name of any layer that is tied to a named one.
    """
    moments = dict(moments or {})
    if not counts:
        raise UserError("Name at least one layer to compress.")
    if isinstance(method, GroupReduce) and method.whitened and not moments:
        raise UserError("Whitening needs the softmax layer's moment: see `second_moment`.")
    sources = {}
    for name in counts:
        own = [moments.pop(layer) for layer in tied_layers(model, name) if layer in moments]
        sources[name] = Source(matrix_of(model, name), counts[name], own[0] if own else None)
    if moments:
        raise UserError(f"{', '.join(moments)} has a moment, but is not being compressed.")
    entries = sum(source.matrix.numel() for source in sources.values())
    budget = budget_for(entries, rate, max_bytes)
    tables = {
        name: score(source, method).select(max_bytes=budget * source.matrix.numel() // entries)
        for name, source in sources.items()
    }
    apply(model, tables)
    return tables
