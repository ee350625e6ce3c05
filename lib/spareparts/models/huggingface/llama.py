"""Llama-style language models, in which a group of query heads shares one key-value head."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers.models.llama.modeling_llama import apply_rotary_pos_emb

from spareparts.errors import UserError
from spareparts.heads.blocks import Block, Decoder
from spareparts.heads.interface import key_value_places
from spareparts.heads.names import Site
from spareparts.models.families import family
from spareparts.models.huggingface.base import NoHeads, View, adopt
from spareparts.models.huggingface.causal import CausalModel
from spareparts.models.huggingface.untrained import FIRST, draw, word_tokeniser

_BETWEEN_DOCUMENTS = "<|endoftext|>"


@family("llama")
class Llama(CausalModel):
    """A head is a query head. A key-value head is removed with the last head that reads it."""

    model_types = ("llama", "mistral", "qwen2", "qwen3")
    """In these, each head is computed by itself, and their sum joins the residual stream as it is.
    Slicing needs the first, which OLMo 2 lacks, and repair the second, which Gemma 2 lacks.
    """

    def __init__(self, network: Any, tokeniser: Any) -> None:
        super().__init__(network, tokeniser)
        self.start = (_start(tokeniser),)

    @classmethod
    def tiny(
        cls,
        text: Iterable[str],
        shape: tuple[int, int, int] = (3, 4, 32),
        seed: int = 1,
        key_value_heads: int = 2,
        model_type: str = "llama",
    ) -> "Llama":
        """An untrained model of these (layers, heads, width), which knows the words of `text`."""
        heads, width = max(shape[1], 1), max(shape[2], 1)
        if model_type not in cls.model_types:
            raise UserError(
                f"{model_type!r} is not in the Llama family: {', '.join(cls.model_types)}."
            )
        if key_value_heads < 1 or heads % key_value_heads:
            raise UserError(f"{heads} heads do not make {key_value_heads} equal groups.")
        if width % (2 * heads):
            raise UserError(f"{heads} rotary heads need a width that is a multiple of {2 * heads}.")
        tokeniser = word_tokeniser(text, f"{FIRST} $A", None, ["input_ids"])
        more = {
            "num_key_value_heads": key_value_heads,
            "head_dim": width // heads,
            "intermediate_size": 4 * width,
            "bos_token_id": tokeniser.bos_token_id,
            "initializer_range": width**-0.5,
        }
        return cls(draw(cls.auto, model_type, tokeniser, shape, seed, **more), tokeniser)

    def attentions(self) -> dict[Site, View]:
        sites = [("dec", n) for n in range(1, len(self.network.model.layers) + 1)]
        return {site: self._view(site) for site in sites}

    def entrance(self, site: Site) -> nn.Module:
        return self._layer(site).input_layernorm

    def blocks(self) -> Decoder:
        table, blocks = self.network.model.embed_tokens, list(map(self._block, self.attentions()))
        return Decoder(self.start, lambda ids, _: table(ids), blocks)

    def _block(self, site: Site) -> Block:
        layer, view, config = self._layer(site), self._view(site), self.network.config
        module = layer.self_attn
        usual = config.sliding_window if config.model_type == "mistral" else None
        window = getattr(module, "sliding_window", usual) or 0

        def after(x: Tensor) -> Tensor:
            return x + layer.mlp(layer.post_attention_layernorm(x))

        def too_far(offsets: Tensor) -> Tensor:
            return torch.where(offsets > -window, 0.0, -torch.inf)[..., None]

        def turn(queries: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
            if hasattr(module, "q_norm"):
                queries, keys = module.q_norm(queries), module.k_norm(keys)
            places = torch.arange(keys.size(2), device=keys.device)[None]
            return apply_rotary_pos_emb(queries, keys, *self.network.model.rotary_emb(keys, places))

        bias = too_far if window else None
        return Block(site, view, layer.input_layernorm, after, view.head_dim**-0.5, bias, turn)

    def _layer(self, site: Site) -> Any:
        return self.network.model.layers[site[1] - 1]

    def _view(self, site: Site) -> View:
        module, config = self._layer(site).self_attn, self.network.config
        projections = module.q_proj, module.k_proj, module.v_proj, module.o_proj
        heads = config.num_attention_heads
        head_dim = getattr(config, "head_dim", None) or config.hidden_size // heads
        group = heads // config.num_key_value_heads
        return View(config, site, projections, head_dim, partial(self._refit, site), group)

    def _refit(self, site: Site, heads: tuple[int, ...]) -> None:
        layer = self._layer(site)
        module = layer.self_attn
        if not heads:
            layer.self_attn = adopt(NoHeads("o_proj", module.layer_idx), module)
            return
        if not hasattr(module, "places"):
            module.register_forward_pre_hook(_with_uneven_groups, with_kwargs=True)
        module.places, module.num_key_value_groups = key_value_places(self._view(site)), 1


class UnevenGroups(NamedTuple):
    """Wraps the cache, if there is one, and hands each query head its group's keys and values.

    transformers knows only groups of one size. The cache still holds each key-value head once.
    """

    cache: Any
    places: list[int]

    def update(self, keys: Tensor, values: Tensor, *more: Any) -> tuple[Tensor, Tensor]:
        """(sentences, key-value heads, new tokens, head_dim) -> (sentences, heads, tokens, ...)."""
        if self.cache is not None:
            keys, values = self.cache.update(keys, values, *more)
        return keys[:, self.places], values[:, self.places]


def _with_uneven_groups(
    module: Any, inputs: tuple[Tensor, ...], named: dict[str, Any]
) -> tuple[tuple[Tensor, ...], dict[str, Any]]:
    cache = UnevenGroups(named["past_key_values"], module.places)
    return inputs, named | {"past_key_values": cache}


def _start(tokeniser: Any) -> int:
    """The mark before a document. A chat model's `bos_token` may be that before a turn."""
    if tokeniser.encode("a")[0] == tokeniser.bos_token_id:
        return tokeniser.bos_token_id
    return tokeniser.get_added_vocab().get(_BETWEEN_DOCUMENTS, tokeniser.eos_token_id)
