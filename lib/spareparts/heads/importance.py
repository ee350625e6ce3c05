"""How much each head matters, by Michel et al.'s I_h = E_x |∂L(x)/∂ξ_h|, or by its weights."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Literal

import torch
from torch import Tensor

from spareparts.errors import UserError
from spareparts.heads.batching import check_examples, evaluating, frozen, sorted_batches
from spareparts.heads.gates import intercepted
from spareparts.heads.interface import Example, Model, ScorableModel, key_value_places
from spareparts.heads.names import Head, Site

Unit = Literal["example", "token"]


def importance(
    subject: ScorableModel,
    examples: Sequence[Example],
    per: Unit = "example",
    normalise: bool = True,
    tokens: int = 512,
) -> dict[Head, float]:
    """Each head's I_h: the mean over examples, with dropout off. A masked head scores 0.

    Args:
        per: where the absolute value is taken. The paper's equation takes it for each `example`.
            Its authors' code takes it for each `token`, and adds these up.
        normalise: divide the scores of each attention by their L2 norm, as the paper does.
        tokens: the size of a batch, which does not affect the scores.
    """
    if per not in ("example", "token"):
        raise UserError(f"Importance is taken per example or per token, not per {per!r}.")
    totals: dict[Site, Tensor] = defaultdict(lambda: torch.zeros((), dtype=torch.float64))
    for _, batch in sorted_batches(examples, tokens):
        for site, slopes in gate_gradients(subject, batch).items():
            if per == "example":
                owners = subject.owners(batch, site[0])[-len(slopes) :]
                owners = owners.clamp(min=0)  # padding's slopes are zero
                slopes = slopes.new_zeros(len(batch), slopes.size(1)).index_add(0, owners, slopes)
            totals[site] = totals[site] + slopes.abs().sum(dim=0).cpu().double()
    scores = _named(subject, {site: total / len(examples) for site, total in totals.items()})
    return normalised(scores) if normalise else scores


def normalised(scores: Mapping[Head, float]) -> dict[Head, float]:
    """The scores of each attention, divided by their L2 norm."""
    norms: dict[Site, float] = defaultdict(float)
    for head, score in scores.items():
        norms[head.site] = math.hypot(norms[head.site], score)
    return {head: score / (norms[head.site] or 1) for head, score in scores.items()}


def gate_gradients(subject: ScorableModel, batch: Sequence[Example]) -> dict[Site, Tensor]:
    """(tokens, heads) ∂L/∂ξ at each attention, where every token has its own gates, all at 1."""
    check_examples(batch)
    sites = [site for site, attention in subject.attentions().items() if attention.heads]
    gates: dict[Site, list[Tensor]] = {site: [] for site in sites}

    def gated(site: Site, context: Tensor) -> Tensor:
        gates[site].append(context.new_ones(context.shape[:2], requires_grad=True))
        return context * gates[site][-1][:, :, None]

    edits = {site: partial(gated, site) for site in sites}
    network = subject.network
    with torch.enable_grad(), evaluating(network), frozen(network), intercepted(subject, edits):
        loss = subject.losses(batch).sum()
    leaves = [gate for site in sites for gate in gates[site]]
    slopes = iter(torch.autograd.grad(loss, leaves, materialize_grads=True) if leaves else ())
    return {site: torch.cat([next(slopes) for _ in gates[site]]) for site in sites}


def weight_norms(model: Model) -> dict[Head, float]:
    """The L2 norm of each head's query, key, value and output weights, taken together.

    Keys and values that several heads share count for each of them.
    """
    norms = {}
    for site, attention in model.attentions().items():
        by_head = partial(torch.unflatten, dim=0, sizes=(-1, attention.head_dim))
        places = key_value_places(attention)
        shared = (by_head(linear.weight)[places] for linear in (attention.k_proj, attention.v_proj))
        weights = by_head(attention.q_proj.weight), *shared, by_head(attention.out_proj.weight.T)
        norms[site] = torch.cat(weights, dim=2).detach().norm(dim=(1, 2))
    return _named(model, norms)


def _named(model: Model, scores: Mapping[Site, Tensor]) -> dict[Head, float]:
    attentions = model.attentions()
    return {
        Head(*site, number): score
        for site, values in scores.items()
        for number, score in zip(attentions[site].heads, values.tolist(), strict=True)
    }
