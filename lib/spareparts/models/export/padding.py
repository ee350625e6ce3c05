"""Making a pruned model regular again, for runtimes that want every layer alike.

A head or a feed-forward unit whose weights are all zero adds nothing, so padding with them keeps
the function exactly. It costs the time and the room of a real one.
"""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional


class Heads(Protocol):
    """An attention block, as `spareparts.heads` sees it."""

    q_proj: nn.Linear
    k_proj: nn.Linear
    v_proj: nn.Linear
    out_proj: nn.Linear
    head_dim: int

    @property
    def heads(self) -> tuple[int, ...]: ...


class Affine(NamedTuple):
    """A linear layer's (outputs, inputs) weight and its bias, in float32 on the CPU."""

    weight: Tensor
    bias: Tensor | None

    @classmethod
    def of(cls, layer: nn.Linear) -> "Affine":
        """A copy of the layer's numbers. A compressed table is multiplied out."""
        return cls(copied(layer.weight), None if layer.bias is None else copied(layer.bias))

    @classmethod
    def stacked(cls, *parts: "Affine") -> "Affine":
        """One layer that gives the outputs of all these."""
        biases = [part.bias for part in parts if part.bias is not None]
        return cls(torch.cat([p.weight for p in parts]), torch.cat(biases) if biases else None)

    def with_outputs(self, count: int) -> "Affine":
        more = count - len(self.weight)
        bias = None if self.bias is None else functional.pad(self.bias, (0, more))
        return Affine(functional.pad(self.weight, (0, 0, 0, more)), bias)

    def with_inputs(self, count: int) -> "Affine":
        return Affine(functional.pad(self.weight, (0, count - self.weight.size(1))), self.bias)


def copied(tensor: Tensor) -> Tensor:
    """A copy in float32 on the CPU, since CTranslate2 quantises what it is given in place."""
    return tensor.detach().to("cpu", torch.float32, copy=True).contiguous()


def most_heads(blocks: Iterable[Heads]) -> int:
    """The number of heads to which these blocks must all be padded."""
    return max(1, *(len(block.heads) for block in blocks))


def padded(block: Heads, heads: int) -> tuple[Affine, Affine, Affine, Affine]:
    """The query, key, value and output projections, with zero heads after the block's own."""
    inner = heads * block.head_dim
    q, k, v = (Affine.of(p).with_outputs(inner) for p in (block.q_proj, block.k_proj, block.v_proj))
    return q, k, v, Affine.of(block.out_proj).with_inputs(inner)


def in_place(block: Heads, heads: int) -> tuple[Affine, Affine, Affine, Affine]:
    """The same for all the `heads` that the block once had, each where it was."""
    absent = [number for number in range(1, heads + 1) if number not in block.heads]
    places = torch.tensor([*block.heads, *absent]).argsort()
    rows = (places[:, None] * block.head_dim + torch.arange(block.head_dim)).flatten()
    *firsts, out = padded(block, heads)
    q, k, v = (
        Affine(weight[rows], bias if bias is None else bias[rows]) for weight, bias in firsts
    )
    return q, k, v, Affine(out.weight[:, rows], out.bias)
