"""GPT-2, as a language model whose heads can be pruned and whose vocabulary can be compressed."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from spareparts.heads.blocks import Block, Decoder
from spareparts.heads.names import Site
from spareparts.models.adapter import Role
from spareparts.models.families import family
from spareparts.models.huggingface.base import REMAINING, NoHeads, View, adopt
from spareparts.models.huggingface.causal import CausalModel
from spareparts.models.huggingface.untrained import draw, word_tokeniser
from spareparts.products import Linear


@family("gpt2")
class Gpt2(CausalModel):
    """Takes `network` over: its layers are exchanged for faster ones of the same function."""

    model_types = ("gpt2",)

    def __init__(self, network: Any, tokeniser: Any) -> None:
        super().__init__(network, tokeniser)
        self.start = (tokeniser.eos_token_id,)
        for name, layer in list(network.named_modules()):
            if name.endswith(".attn.c_attn"):
                network.set_submodule(name, Projections(layer))
            elif isinstance(layer, Conv1D):
                weight = nn.Parameter(layer.weight.detach().T.contiguous())
                network.set_submodule(name, Linear.of(weight, layer.bias))
            elif name.endswith(".act") and network.config.activation_function == "gelu_new":
                network.set_submodule(name, nn.GELU("tanh"))
        network.lm_head = Linear.of(network.lm_head.weight, None)

    @classmethod
    def tiny(
        cls, text: Iterable[str], shape: tuple[int, int, int] = (2, 4, 32), seed: int = 1
    ) -> "Gpt2":
        """An untrained model of these (layers, heads, width), which knows the words of `text`."""
        tokeniser = word_tokeniser(text, "$A", None, ["input_ids"])
        scale = max(shape[2], 1) ** -0.5
        more = {"bos_token_id": tokeniser.eos_token_id, "initializer_range": scale}
        return cls(draw(cls.auto, "gpt2", tokeniser, shape, seed, **more), tokeniser)

    @property
    def symbols(self) -> list[str]:
        return self.tokeniser.convert_ids_to_tokens(range(self.network.config.vocab_size))

    def attentions(self) -> dict[Site, View]:
        config, views = self.network.config, {}
        for n, block in enumerate(self.network.transformer.h, 1):
            projections = *block.attn.c_attn, block.attn.c_proj
            head_dim = config.n_embd // config.n_head
            views["dec", n] = View(config, ("dec", n), projections, head_dim, partial(_fit, block))
        return views

    def entrance(self, site: Site) -> nn.Module:
        return self.network.transformer.h[site[1] - 1].ln_1

    def blocks(self) -> Decoder:
        body, blocks = self.network.transformer, []
        for (site, view), layer in zip(self.attentions().items(), body.h, strict=True):
            scale = layer.attn.scaling if view.heads else 1.0
            blocks.append(Block(site, view, layer.ln_1, partial(_feed_forward, layer), scale))
        return Decoder(self.start, lambda ids, places: body.wte(ids) + body.wpe(places), blocks)

    def vocabulary_tables(self) -> dict[str, Role]:
        return {"embedding": Role("transformer.wte"), "softmax": Role("lm_head")}

    @torch.no_grad()
    def centre(self) -> None:
        """Move the mean of the words' rows into the positions' rows, which changes no prediction.

        Each input is the same sum as before, and all of a softmax's logits move alike.
        """
        words, positions = self.network.transformer.wte.weight, self.network.transformer.wpe.weight
        mean = words.mean(dim=0)
        words -= mean
        positions += mean

    def _stored(self) -> dict[str, Tensor]:
        """transformers joins the three projections, and keeps the blocks' matrices transposed.

        It cannot read a sliced model, which is therefore stored as it is.
        """
        stored = super()._stored()
        if hasattr(self.network.config, REMAINING):
            return stored
        for first in [name for name in stored if ".c_attn.0." in name]:
            attention, _, part = first.rsplit(".", 2)
            three = [stored.pop(f"{attention}.{n}.{part}") for n in range(3)]
            stored[f"{attention}.{part}"] = torch.cat(three)
        return {
            name: weight.T if ".h." in name and weight.dim() == 2 else weight
            for name, weight in stored.items()
        }


class Projections(nn.ModuleList):
    """GPT-2's one layer for queries, keys and values, as a layer for each."""

    def __init__(self, joined: Any) -> None:
        parts = zip(joined.weight.detach().T.chunk(3), joined.bias.detach().chunk(3), strict=True)
        super().__init__(
            Linear.of(nn.Parameter(weight.contiguous()), nn.Parameter(bias.clone()))
            for weight, bias in parts
        )

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([projection(x) for projection in self], dim=-1)


def _feed_forward(layer: Any, x: Tensor) -> Tensor:
    return x + layer.mlp(layer.ln_2(x))


def _fit(block: Any, heads: tuple[int, ...]) -> None:
    """Tell a block's attention which heads it has left."""
    attention = block.attn
    attention.num_heads, attention.split_size = len(heads), len(heads) * attention.head_dim
    if not heads:
        block.attn = adopt(NoHeads("c_proj", attention.layer_idx), attention)
