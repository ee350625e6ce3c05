"""Remove heads for real, so that the model is smaller and faster and computes what masking does."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from spareparts.heads.interface import Model
from spareparts.heads.inventory import locate
from spareparts.heads.names import Head


def remove(model: Model, heads: Iterable[Head]) -> None:
    """Cut these heads' weights out, in place. The others keep their numbers; none need remain."""
    attentions = model.attentions()
    for site, numbers in locate(model, heads).items():
        attention = attentions[site]
        kept = torch.tensor([number not in numbers for number in attention.heads])
        features = kept.repeat_interleave(attention.head_dim)
        for linear in (attention.q_proj, attention.k_proj, attention.v_proj):
            _resize(linear, features, slice(None))
        _resize(attention.out_proj, slice(None), features)
        attention.heads = tuple(number for number in attention.heads if number not in numbers)


def _resize(linear: nn.Linear, outputs: Tensor | slice, inputs: Tensor | slice) -> None:
    weight, bias = linear.weight, linear.bias
    linear.weight = nn.Parameter(
        weight.detach()[outputs, inputs].contiguous(), weight.requires_grad
    )
    if bias is not None:
        linear.bias = nn.Parameter(bias.detach()[outputs], bias.requires_grad)
    linear.out_features, linear.in_features = linear.weight.shape
