"""The rivals that need only the mean and the variance of each context feature: Wanda and FLAP.

Both follow the code of An et al., who also extended Wanda from single weights to whole heads.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from spareparts.heads.batching import evaluating, sorted_batches
from spareparts.heads.gates import intercepted
from spareparts.heads.interface import Example, ScorableModel
from spareparts.heads.names import Head, Site
from spareparts.heads.repair import check_cut_from

TOKENS = 1024


class Features(NamedTuple):
    """The (heads, head_dim) mean and mean square of an attention's context vectors."""

    mean: Tensor
    square: Tensor


def features(model: ScorableModel, examples: Sequence[Example]) -> dict[Site, Features]:
    """Those of each attention that has heads, over the examples' tokens."""
    seen: dict[Site, list[Tensor]] = defaultdict(list)
    sums: dict[Site, Tensor] = defaultdict(lambda: torch.zeros(()))

    def note(site: Site, context: Tensor) -> Tensor:
        seen[site].append(context)
        return context

    edits = {site: partial(note, site) for site, each in model.attentions().items() if each.heads}
    with torch.no_grad(), evaluating(model.network), intercepted(model, edits):
        for _, batch in sorted_batches(examples, TOKENS):
            model.losses(batch)
            for site in edits:
                contexts = torch.cat(seen.pop(site)).double()
                contexts = contexts[model.owners(batch, site[0])[-len(contexts) :] >= 0]
                sums[site] = sums[site] + torch.stack([(contexts**n).sum(dim=0) for n in range(3)])
    return {site: Features(*(powers[1:] / powers[0])) for site, powers in sums.items()}


def wanda(model: ScorableModel, examples: Sequence[Example]) -> dict[Head, float]:
    """A head's place in its attention, from 0 to 1, by Σ|W_ij|·‖c_j‖ over its output weights.

    So every attention loses the same share of its heads, as Wanda has it.
    """
    attentions = model.attentions()
    scores: dict[Head, float] = {}
    for site, (_, square) in features(model, examples).items():
        sizes = attentions[site].out_proj.weight.detach().abs().sum(dim=0).view_as(square)
        totals = (sizes * square.sqrt()).sum(dim=1)
        # Of the heads in one place, the one with the least share of its attention's sum goes first.
        places = totals.argsort().argsort() + totals / totals.sum().clamp(min=1e-30)
        scores |= _named(model, site, places / len(places))
    return scores


def flap(model: ScorableModel, examples: Sequence[Example]) -> dict[Head, float]:
    """A head's mean of (Var(c_j)·‖W_j‖²)² over its features, standardised within its attention."""
    attentions = model.attentions()
    scores: dict[Head, float] = {}
    for site, (mean, square) in features(model, examples).items():
        sizes = attentions[site].out_proj.weight.detach().square().sum(dim=0).view_as(mean)
        each = ((square - mean.square()) * sizes).square()
        standard = (each - each.mean()) / each.std().clamp(min=1e-300)
        scores |= _named(model, site, standard.mean(dim=1))
    return scores


def add_means(sliced: ScorableModel, whole: ScorableModel, found: Mapping[Site, Features]) -> None:
    """FLAP's repair, in place: each removed head's mean output goes into the bias.

    An output projection that has lost a head and has no bias gets one.

    Args:
        found: the `features` of `whole`, the model that `sliced` was cut from.
    """
    check_cut_from(sliced, whole)
    ours, theirs = sliced.attentions(), whole.attentions()
    for site, (mean, _) in found.items():
        gone = mean.new_tensor([number not in ours[site].heads for number in theirs[site].heads])
        if gone.any():
            linear, weight = ours[site].out_proj, theirs[site].out_proj.weight.detach()
            lost = weight @ (mean * gone[:, None]).flatten().to(weight)
            linear.bias = nn.Parameter(lost if linear.bias is None else lost + linear.bias.detach())


def _named(model: ScorableModel, site: Site, scores: Tensor) -> dict[Head, float]:
    heads = (Head(*site, number) for number in model.attentions()[site].heads)
    return dict(zip(heads, scores.tolist(), strict=True))
