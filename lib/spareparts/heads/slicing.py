"""Remove heads for real, so that the model is smaller and faster and computes what masking does."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from spareparts.heads.interface import Model, key_value_places
from spareparts.heads.inventory import locate
from spareparts.heads.names import Head


def remove(model: Model, heads: Iterable[Head]) -> None:
    """Cut these heads' weights out, in place. The others keep their numbers; none need remain.

    A key-value head that several heads share goes with the last of them.
    """
    attentions = model.attentions()
    for site, numbers in locate(model, heads).items():
        attention = attentions[site]
        kept = torch.tensor([number not in numbers for number in attention.heads])
        places = torch.tensor(key_value_places(attention))
        read = torch.isin(places.unique(), places[kept])
        features = kept.repeat_interleave(attention.head_dim)
        resize(attention.q_proj, features, slice(None))
        for linear in (attention.k_proj, attention.v_proj):
            resize(linear, read.repeat_interleave(attention.head_dim), slice(None))
        resize(attention.out_proj, slice(None), features)
        attention.heads = tuple(number for number in attention.heads if number not in numbers)


def resize(linear: nn.Linear, outputs: Tensor | slice, inputs: Tensor | slice) -> None:
    """Keep only some of a layer's outputs and inputs, in place."""
    weight, bias = linear.weight, linear.bias
    linear.weight = nn.Parameter(
        weight.detach()[outputs, inputs].contiguous(), weight.requires_grad
    )
    if bias is not None:
        linear.bias = nn.Parameter(bias.detach()[outputs], bias.requires_grad)
    linear.out_features, linear.in_features = linear.weight.shape
