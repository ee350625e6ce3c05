"""What this library asks of a model, and where in the model each head is."""

from collections.abc import Iterable, Mapping
from typing import Protocol

from torch import nn

from spareparts.errors import UserError
from spareparts.heads.names import Head, Site


class Attention(Protocol):
    """Multi-head attention whose `out_proj` is called, as a module, on (..., heads * head_dim)."""

    q_proj: nn.Linear
    k_proj: nn.Linear
    v_proj: nn.Linear
    out_proj: nn.Linear
    head_dim: int
    heads: tuple[int, ...]
    """The numbers of the heads that remain, in the order of their weights."""


class Model(Protocol):
    def attentions(self) -> Mapping[Site, Attention]: ...


def all_heads(model: Model) -> list[Head]:
    """Every head that the model still has."""
    return [
        Head(*site, number)
        for site, attention in model.attentions().items()
        for number in attention.heads
    ]


def locate(model: Model, heads: Iterable[Head]) -> dict[Site, list[int]]:
    """Group heads by attention, as places from 0 among its weights. All must be in the model."""
    attentions = model.attentions()
    places: dict[Site, list[int]] = {}
    for head in dict.fromkeys(heads):
        _check(head, attentions)
        places.setdefault(head.site, []).append(attentions[head.site].heads.index(head.number))
    return places


def _check(head: Head, attentions: Mapping[Site, Attention]) -> None:
    layers = [layer for kind, layer in attentions if kind == head.kind]
    if not layers:
        kinds = ", ".join(dict.fromkeys(kind for kind, _ in attentions))
        raise UserError(f"There is no head {head}: this model's kinds are {kinds}.")
    if head.layer not in layers:
        raise UserError(f"There is no head {head}: the {head.kind} layers are {_span(layers)}.")
    numbers = list(attentions[head.site].heads)
    if head.number not in numbers:
        has = f"heads {_span(numbers)}" if numbers else "no heads left"
        raise UserError(f"There is no head {head}: {head.kind} layer {head.layer} has {has}.")


def _span(numbers: list[int]) -> str:
    if len(numbers) > 1 and numbers == list(range(numbers[0], numbers[-1] + 1)):
        return f"{numbers[0]} to {numbers[-1]}"
    return ", ".join(map(str, numbers))
