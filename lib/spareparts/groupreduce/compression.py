"""The ways in: `score` a matrix by any method, or `compress` a model's layers in one call."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from torch import Tensor, nn

from spareparts.errors import UserError
from spareparts.groupreduce.arrays import USE_FLOAT32
from spareparts.groupreduce.budgets import BudgetError, budget_for, divide
from spareparts.groupreduce.centring import Centring
from spareparts.groupreduce.compressors import method_named
from spareparts.groupreduce.grids import FLOAT16_MAX
from spareparts.groupreduce.reduction import Reduction
from spareparts.groupreduce.registered import RegisteredFunction
from spareparts.groupreduce.rivals import ProductQuantiser, Pruner, Quantiser, SparseCoder
from spareparts.groupreduce.scores import Scores
from spareparts.groupreduce.sources import Counts, Source
from spareparts.groupreduce.surgery import apply, matrix_of, tied_layers
from spareparts.groupreduce.tables import Table
from spareparts.groupreduce.transform import TransformCoder
from spareparts.methods import (
    GroupReduce,
    Method,
    ProductQuantisation,
    Pruning,
    Quantisation,
    Registered,
    SparseCodes,
    Svd,
    TransformCoding,
    is_whitened,
)


def score(source: Source, method: Method | str, *, centred: bool = False) -> Scores[Any]:
    """Do the work that all budgets share. The result's `select` makes a table for one of them.

    Args:
        method: settings, or the name of a registered compressor.
        centred: store the mean row once, within the budget, and compress the rows less that mean.
    """
    if not isinstance(source, Source):
        raise UserError(f"Score a Source(matrix, counts), not a {type(source).__name__}.")
    method = method_named(method) if isinstance(method, str) else method
    if centred and isinstance(method, Registered):
        raise UserError("A registered function is given the matrix as it is: centre it in there.")
    if centred:
        return Centring(source, partial(score, method=method))
    halves = getattr(method, "bits", 32) != 32 or isinstance(method, TransformCoding)
    if halves and source.largest > FLOAT16_MAX:
        raise UserError(
            f"The matrix has an entry of size {source.largest:g}, too large for float16, in which "
            f"this method keeps its numbers or their grids (up to {FLOAT16_MAX:,}). {USE_FLOAT32}"
        )
    match method:
        case GroupReduce():
            return Reduction(source, method)
        case Svd(bits=bits):
            return Reduction(
                source, GroupReduce(weighted=False, blocks=1, ranks="equal", bits=bits)
            )
        case TransformCoding():
            return TransformCoder(source, method)
        case Pruning():
            return Pruner(source, method)
        case Quantisation():
            return Quantiser(source, method)
        case ProductQuantisation():
            return ProductQuantiser(source, method)
        case SparseCodes():
            return SparseCoder(source, method)
        case Registered():
            return RegisteredFunction(source, method)
    raise UserError(f"{method!r} is not a method's settings, such as GroupReduce() or Svd().")


def compress(
    model: nn.Module,
    counts: Mapping[str, Counts | None],
    method: Method | str,
    *,
    rate: float | None = None,
    max_bytes: int | None = None,
    moments: Mapping[str, Tensor] | None = None,
    centred: bool | None = None,
    shares: Mapping[str, float] | None = None,
) -> dict[str, Table]:
    """Score, select and apply, in place, for the layers that `counts` names.

    Args:
        counts: for each layer's name, (N,) how often each word occurs, or None if not needed.
        method: settings, or the name of a registered compressor.
        rate: how many times smaller than float32 the matrices are to be, together.
        max_bytes: or their budget in bytes. Each gets a share in proportion to its size.
        moments: (D, D) second moments, each under the name of a layer or of one tied to it.
        centred: whether the mean row is stored apart. By default it is for the methods of low
            rank, `GroupReduce` and `Svd`. With False, `GroupReduce()` is the paper's plain method.
        shares: each layer's share of the budget, in place of one in proportion to its size.

    Returns:
        Each layer's table.
    """
    moments = dict(moments or {})
    if not (isinstance(counts, Mapping) and counts):
        raise UserError("Name at least one layer to compress, as in {LAYER: counts}.")
    method = method_named(method) if isinstance(method, str) else method
    if centred is None:
        centred = isinstance(method, GroupReduce | Svd)
    if is_whitened(method) and not moments:
        raise UserError("Whitening needs the softmax layer's moment: see `second_moment`.")
    sources = {}
    for name in counts:
        own = [moments.pop(layer) for layer in tied_layers(model, name) if layer in moments]
        sources[name] = Source(matrix_of(model, name), counts[name], own[0] if own else None)
    if moments:
        raise UserError(f"{', '.join(moments)} has a moment, but is not being compressed.")
    entries = sum(source.matrix.numel() for source in sources.values())
    budget = budget_for(entries, rate, max_bytes)

    def select(name: str, allowed: int) -> Table:
        return score(sources[name], method, centred=centred).select(max_bytes=max(1, allowed))

    if shares is None:
        tables = {n: select(n, budget * s.matrix.numel() // entries) for n, s in sources.items()}
    elif isinstance(shares, Mapping) and shares.keys() == sources.keys():
        tables = divide(budget, shares, select)
    else:
        raise UserError(f"Give a share of the budget to each of {', '.join(sources)}, or to none.")
    if (size := sum(table.nbytes for table in tables.values())) > budget:
        raise BudgetError(budget, size)
    apply(model, tables)
    return tables
