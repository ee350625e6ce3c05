"""Our Transformer and T5 as CTranslate2's model specifications.

Its own converters take only unpruned models. Its layers may differ in their feed-forward units,
but a stack has one number of heads, which in the decoder both kinds of attention share.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
from ctranslate2.specs import (
    Activation,
    TransformerDecoderSpec,
    TransformerEncoderSpec,
    TransformerSpec,
)
from torch import nn
from torch.nn import functional

from spareparts.errors import UserError
from spareparts.heads.names import Site
from spareparts.models.export.padding import Affine, Heads, copied, most_heads, padded
from spareparts.models.export.portable import Portable, PortableTranslator
from spareparts.models.network.transformer import Transformer

if TYPE_CHECKING:
    from spareparts.models.huggingface.t5 import T5

ACTIVATIONS = {
    "relu": Activation.RELU,
    "gelu": Activation.GELU,
    "gelu_tanh": Activation.GELUTanh,
    "gelu_new": Activation.GELUTanh,
    "gelu_pytorch_tanh": Activation.GELUTanh,
    "silu": Activation.SWISH,
    "swish": Activation.SWISH,
    "tanh": Activation.Tanh,
}
"""By our names, and by those of T5's configs."""


def stack_heads(attentions: dict[Site, Any]) -> tuple[int, int]:
    """The heads that every block of the encoder, and of the decoder, has once it is padded."""
    return (
        most_heads(block for (kind, _), block in attentions.items() if kind == "enc"),
        most_heads(block for (kind, _), block in attentions.items() if kind != "enc"),
    )


def spec_of(model: Portable) -> TransformerSpec:
    """The model's weights, without its vocabularies."""
    if isinstance(model, PortableTranslator):
        return _transformer(model.network)
    return _t5(model.adapter)


def _transformer(network: Transformer) -> TransformerSpec:
    shape, heads = network.shape, stack_heads(network.attentions())
    specs = []
    for kind, stack, side, count in (
        (TransformerEncoderSpec, network.encoder, shape.encoder, heads[0]),
        (TransformerDecoderSpec, network.decoder, shape.decoder, heads[1]),
    ):
        spec = kind(
            len(stack.layers),
            count,
            pre_norm=side.pre_norm,
            activation=_activation(shape.activation),
            layernorm_embedding=shape.embedding_norm,
            head_dim=stack.layers[0].self_attn.head_dim,
        )
        _embedding(spec, stack.embed_tokens)
        spec.scale_embeddings = shape.scale_embedding
        spec.position_encodings.encodings = copied(stack.position_vectors)
        if shape.embedding_norm:
            _norm(spec.layernorm_embedding, stack.layernorm_embedding)
        if side.pre_norm:
            _norm(spec.layer_norm, stack.layer_norm)
        for theirs, layer in zip(spec.layer, stack.layers, strict=True):
            _attention(theirs.self_attention, layer.self_attn, layer.self_attn_layer_norm, count)
            if stack is network.decoder:
                norm = layer.encoder_attn_layer_norm
                _attention(theirs.attention, layer.encoder_attn, norm, count)
            _feed_forward(theirs.ffn, layer.final_layer_norm, layer.fc1, layer.fc2)
        specs.append(spec)
    _linear(specs[1].projection, Affine.of(network.output))
    whole = TransformerSpec(*specs)
    whole.config.layer_norm_epsilon = network.encoder.layers[0].final_layer_norm.eps
    return whole


def _t5(t5: "T5") -> TransformerSpec:
    """Each layer gets the position biases of its own heads, as UMT5's layers have theirs."""
    network, config, views = t5.network, t5.network.config, t5.attentions()
    heads, specs = stack_heads(views), []
    for kind, name, stack, count in (
        (TransformerEncoderSpec, "enc", network.encoder, heads[0]),
        (TransformerDecoderSpec, "dec", network.decoder, heads[1]),
    ):
        spec = kind(
            len(stack.block),
            count,
            activation=_activation(config.dense_act_fn),
            ffn_glu=config.is_gated_act,
            relative_attention_bias=True,
            rms_norm=True,
            head_dim=config.d_kv,
        )
        _embedding(spec, stack.embed_tokens)
        spec.scale_embeddings = False
        _norm(spec.layer_norm, stack.final_layer_norm)
        biases = stack.block[0].layer[0].SelfAttention.relative_attention_bias.weight
        for n, (theirs, block) in enumerate(zip(spec.layer, stack.block, strict=True), 1):
            own, view = theirs.self_attention, views[name, n]
            _attention(own, view, block.layer[0].layer_norm, count, scaled=False)
            kept = copied(biases)[:, [number - 1 for number in view.heads]]
            own.relative_attention_bias = functional.pad(kept, (0, count - len(view.heads)))
            own.relative_attention_max_distance = np.int32(config.relative_attention_max_distance)
            if name == "dec":
                norm = block.layer[1].layer_norm
                _attention(theirs.attention, views["cross", n], norm, count, scaled=False)
            norm, dense = block.layer[-1].layer_norm, block.layer[-1].DenseReluDense
            first, *gate = (dense.wi_0, dense.wi_1) if config.is_gated_act else (dense.wi,)
            _feed_forward(theirs.ffn, norm, first, dense.wo, *gate)
        specs.append(spec)
    _linear(specs[1].projection, Affine.of(network.lm_head))
    if getattr(config, "scale_decoder_outputs", False):
        specs[1].scale_outputs = config.d_model**-0.5
    whole = TransformerSpec(*specs)
    whole.config.layer_norm_epsilon = config.layer_norm_epsilon
    return whole


def _activation(name: str) -> Activation:
    if name not in ACTIVATIONS:
        raise UserError(f"CTranslate2 has no activation {name}. Export with --to huggingface.")
    return ACTIVATIONS[name]


def _embedding(stack: Any, table: nn.Embedding) -> None:
    spec = stack.embeddings[0] if isinstance(stack.embeddings, list) else stack.embeddings
    spec.weight = copied(table.weight)


def _norm(spec: Any, norm: Any) -> None:
    spec.gamma = copied(norm.weight)
    if hasattr(spec, "beta"):
        spec.beta = copied(norm.bias)


def _linear(spec: Any, layer: Affine) -> None:
    spec.weight = layer.weight
    if layer.bias is not None:
        spec.bias = layer.bias


def _attention(spec: Any, block: Heads, norm: nn.Module, heads: int, scaled: bool = True) -> None:
    q, k, v, out = padded(block, heads)
    first = [Affine.stacked(q, k, v)] if len(spec.linear) == 2 else [q, Affine.stacked(k, v)]
    for theirs, layer in zip(spec.linear, [*first, out], strict=True):
        _linear(theirs, layer)
    _norm(spec.layer_norm, norm)
    if not scaled:
        spec.queries_scale = 1.0


def _feed_forward(
    spec: Any, norm: nn.Module, first: nn.Linear, last: nn.Linear, gate: nn.Linear | None = None
) -> None:
    units = max(1, len(first.weight))
    _norm(spec.layer_norm, norm)
    _linear(spec.linear_0, Affine.of(first).with_outputs(units))
    _linear(spec.linear_1, Affine.of(last).with_inputs(units))
    if gate is not None:
        _linear(spec.linear_0_noact, Affine.of(gate).with_outputs(units))
