"""Between the names of our parameters and those in fairseq's state dictionaries."""

import re

import torch
from torch import Tensor

from spareparts.models.network.weights import Weights

MARKERS = {
    f"{side}.{name}": value
    for side in ("encoder", "decoder")
    for name, value in (("version", 3.0), ("embed_positions._float_tensor", 0.0))
}
"""Buffers that fairseq expects in a checkpoint, though they hold no weights. Learned
positions have none."""
SPARE = re.compile(
    r".*embed_positions\.weights|encoder\.layers\.\d+\.(in_proj|out_proj|fc1|fc2)_(weight|bias)"
)
"""The sinusoids of early releases, and the copies that fairseq 0.12.2 keeps for a fused kernel."""


def to_stock(weights: Weights) -> dict[str, Tensor]:
    """A state dictionary as fairseq's own Transformer has it."""
    wanted = (name for name in MARKERS if name.replace("_float_tensor", "weight") not in weights)
    return {**weights, **{name: torch.tensor([MARKERS[name]]) for name in wanted}}


def from_stock(stock: Weights) -> dict[str, Tensor]:
    """The weights in a state dictionary of any version of fairseq, under today's names."""
    weights = {}
    for name, tensor in stock.items():
        if name in MARKERS or SPARE.fullmatch(name):
            continue
        name = name.replace("decoder.embed_out", "decoder.output_projection.weight")
        last = "2" if name.startswith("decoder") else "1"
        name = name.replace("layer_norms.0", "self_attn_layer_norm")
        name = name.replace(f"layer_norms.{last}", "final_layer_norm")
        name = name.replace("layer_norms.1", "encoder_attn_layer_norm")
        if "in_proj_" in name:
            for letter, third in zip("qkv", tensor.chunk(3), strict=True):
                weights[name.replace("in_proj_", f"{letter}_proj.")] = third
        else:
            weights[name] = tensor
    return weights
