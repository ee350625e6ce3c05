"""What an error in an attention's output costs, and the order of heads that follows from it.

Let g be the loss's gradient at one token of an attention's output. An error e there is taken to
cost w·eᵀGe, where w is the token's share of Σ‖g‖ and G = Σggᵀ. This is Fisher's approximation of
the loss with tokens and directions weighed apart, and is in one unit for all attentions.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from spareparts.heads.batching import evaluating, frozen
from spareparts.heads.interface import Example, ScorableModel
from spareparts.heads.least_squares import coefficients, damped_inverse, design, eliminate
from spareparts.heads.names import Head, Site
from spareparts.products import summed_outer

FLOOR = 0.05
"""No token or direction is free: each gets this share of the mean weight beside its own."""


class Sensitivity(NamedTuple):
    """What a backward pass over some text shows of one attention.

    Attributes:
        tokens: (tokens,) each one's weight w, in the order of the batches. They sum to 1.
        root: (width, width) a matrix R with RRᵀ = G, so that an error e costs w·‖eR‖².
        gram: Σwccᵀ over its context vectors c, with a constant 1 among them if it has a bias.
    """

    tokens: Tensor
    root: Tensor
    gram: Tensor


def weighted_inverse(linear: nn.Linear, gram: Tensor, tokens: Tensor) -> Tensor:
    """The damped inverse for a fit of this layer, on tokens whose weights sum to 1.

    It is as if one more token for each input had asked for no change, so less text moves it less.
    """
    inputs = linear.in_features
    return damped_inverse(gram, inputs, inputs * float(tokens.square().sum()))


def sensitivities(
    model: ScorableModel, batches: Sequence[Sequence[Example]]
) -> dict[Site, Sensitivity]:
    """Each attention's, from one backward pass that changes no weight."""
    attentions = model.attentions()
    sizes: dict[Site, list[Tensor]] = defaultdict(list)
    sums: dict[Site, list[Tensor]] = {}
    for batch in batches:
        for site, contexts, slopes in _slopes(model, batch):
            rows, size = design(attentions[site].out_proj, contexts), slopes.norm(dim=1)
            pairs = (slopes, slopes), (rows * size[:, None], rows), (rows, rows)
            terms = [summed_outer(*pair).double() for pair in pairs]
            sums[site] = list(map(torch.add, sums[site], terms)) if site in sums else terms
            sizes[site].append(size)
    return {site: _with_floor(torch.cat(sizes[site]), *sums[site]) for site in sums}


def by_error_left(model: ScorableModel, batches: Sequence[Sequence[Example]]) -> list[Head]:
    """First the head whose removal costs least once its attention's other heads are refitted."""
    found, orders = sensitivities(model, batches), []
    for site, attention in model.attentions().items():
        linear, (tokens, root, gram) = attention.out_proj, found[site]
        fitted, inverse = (
            coefficients(linear).double() @ root,
            weighted_inverse(linear, gram, tokens),
        )
        going = eliminate(fitted, inverse, len(attention.heads), attention.head_dim)
        orders.append([(rise, Head(*site, attention.heads[place])) for place, rise in going])
    return [head for _, head in heapq.merge(*orders)]


def _with_floor(sizes: Tensor, fisher: Tensor, weighted: Tensor, plain: Tensor) -> Sensitivity:
    floor = FLOOR * float(sizes.mean()) or 1.0
    total = float((sizes + floor).sum())
    fisher.diagonal().add_(FLOOR * fisher.diagonal().mean() + 1e-30)
    root = torch.linalg.cholesky(fisher)
    return Sensitivity((sizes + floor) / total, root, (weighted + floor * plain) / total)


def _slopes(
    model: ScorableModel, batch: Sequence[Example]
) -> Iterator[tuple[Site, Tensor, Tensor]]:
    """Each attention, its (tokens, heads × head_dim) contexts and its (tokens, width) gradients.

    An example's gradients are scaled to a sum of squares that is its target's length. Otherwise the
    few that a model gets wrong would outweigh all the rest.
    """
    seen: dict[Site, list[tuple[Tensor, Tensor]]] = defaultdict(list)

    def note(site: Site, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        nudge = torch.zeros_like(output, requires_grad=True)
        seen[site].append((inputs[0].detach(), nudge))
        return output + nudge

    with (
        torch.enable_grad(),
        evaluating(model.network),
        frozen(model.network),
        ExitStack() as stack,
    ):
        for site, attention in model.attentions().items():
            stack.enter_context(attention.out_proj.register_forward_hook(partial(note, site)))
        loss = model.losses(batch).sum()
    nudges = [nudge for calls in seen.values() for _, nudge in calls]
    gradients = iter(torch.autograd.grad(loss, nudges, materialize_grads=True))
    found, squares = [], loss.new_zeros(len(batch), dtype=torch.float64)
    for site, calls in seen.items():
        contexts = torch.cat([context.flatten(0, -2) for context, _ in calls])
        slopes = torch.cat([next(gradients).flatten(0, -2) for _ in calls])
        owners = model.owners(batch, site[0])[-len(slopes) :]
        owners, contexts, slopes = (each[owners >= 0] for each in (owners, contexts, slopes))
        squares.index_add_(0, owners, slopes.double().square().sum(dim=1))
        found.append((site, owners, contexts, slopes))
    lengths = squares.new_tensor([len(example.target) for example in batch])
    scales = (lengths / squares.clamp(min=1e-60)).sqrt().to(loss.dtype)
    for site, owners, contexts, slopes in found:
        yield site, contexts, slopes * scales[owners, None]
