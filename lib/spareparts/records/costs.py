"""What a model costs, in parameters and in arithmetic, worked out from its spec alone."""

from itertools import count
from typing import Literal

from spareparts.errors import UserError
from spareparts.records.training import Coordinated, Lstm, Model, Transformer


def parameters(model: Model, subwords: int) -> int:
    """Every weight, bias and gain, with what is shared counted once."""
    d = model.width
    attention, norm = 4 * (d * d + d), 2 * d
    tables = {"all": 1, "decoder": 2, "none": 3}[model.tied] * subwords * d
    if isinstance(model, Lstm):
        recurrent = (2 - model.shared) * (8 * (d * d + d) + norm)
        return tables + model.layers * (recurrent + attention + norm) + 2 * norm

    deeper, model = _deeper(model), _switched(model)
    layer = attention + 2 * d * model.feed_forward + model.feed_forward + d + 2 * norm
    layers = model.layers + deeper + (0 if model.shared else model.source_layers)
    cross = 0 if model.mixed else (model.layers + deeper) * (attention + norm)
    last_norms = model.pre_norm * (2 - model.mixed) * norm
    return tables + layers * layer + cross + last_norms + model.side_vectors * 2 * d


def arithmetic(model: Model, subwords: int, source_tokens: float = 1.0) -> float:
    """The operations of a forward pass over one target token and so many source tokens.

    Each use of a weight in a matrix product is two operations. The products of queries, keys and
    values, which depend on the sentences' lengths, are left out.
    """
    square = model.width**2
    if isinstance(model, Lstm):
        source = target = model.layers * (8 + 2) * square  # each side has half of the attention
    else:
        depth, model = model.layers + _deeper(model), _switched(model)
        layer = 4 * square + 2 * model.width * model.feed_forward
        projections = 1 if model.reuses_keys else depth  # of the source, for the target
        source = model.source_layers * layer + projections * 2 * square
        target = depth * (layer + (0 if model.mixed else 2 * square))
    return 2 * (source_tokens * source + target + model.width * subwords)


def matching_depth(model: Model, baseline: Model, by: Literal["parameters", "arithmetic"]) -> int:
    """The number of layers at which `model` comes nearest to `baseline`, leaving out the tables."""
    if by not in ("parameters", "arithmetic"):
        raise UserError(f"Depths are matched by parameters or by arithmetic, not by {by!r}.")
    cost = parameters if by == "parameters" else arithmetic

    def gap(layers: int) -> float:
        return abs(cost(model.but(layers=layers), 0) - cost(baseline, 0))

    return next(layers for layers in count(1) if gap(layers) <= gap(layers + 1))


def _deeper(model: Transformer | Coordinated) -> int:
    """How many more layers the decoder has than `layers`, which may be below zero."""
    return model.depths[1] - model.layers if isinstance(model, Transformer) else 0


def _switched(model: Transformer | Coordinated) -> Coordinated:
    """A Transformer is the coordinated model with four of its switches off."""
    if isinstance(model, Coordinated):
        return model
    sizes = model.model_dump(exclude={"family", "decoder_layers"})
    return Coordinated(**sizes, shared=False, mixed=False, aligned=False, side_vectors=False)
