"""Between fairseq's options for a model and our shapes."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from spareparts.errors import UserError
from spareparts.models.network.shape import (
    POSITIONS,
    Activation,
    AnyShape,
    CoordinatedShape,
    LstmShape,
    Shape,
    Side,
    Tokens,
)
from spareparts.records.language import Recurrent

OWN_SHAPES: dict[str, type[CoordinatedShape | LstmShape]] = {
    "spareparts_coordinated": CoordinatedShape,
    "spareparts_lstm": LstmShape,
}
"""The architectures that only the plug-in has. Their options are their specs' fields."""
UNSUPPORTED = (
    "adaptive_input",
    "adaptive_softmax_cutoff",
    "base_layers",
    "cross_self_attention",
    "merge_src_tgt_embed",
    "no_cross_attention",
    "no_decoder_final_norm",
    "no_token_positional_embeddings",
    "quant_noise_pq",  # which adds a layer after the embeddings
)
"""Options that change what a trained model computes. None that acts only in training is here."""

ACTIVATIONS: dict[str, Activation] = {"gelu_fast": "gelu_tanh", "gelu_accurate": "gelu_tanh"}
"""Those that fairseq names otherwise than we do."""

Options = Mapping[str, Any]
"""By their flat names, such as `encoder_embed_dim`. Their values are not yet validated."""


def shape_from_options(options: Options, source_size: int, target_size: int) -> AnyShape:
    """The shape that a model's options describe. An option that we don't support is named."""
    source, target = (
        {"vocabulary": size, "positions": options.get(f"max_{side}_positions") or POSITIONS}
        for side, size in (("source", source_size), ("target", target_size))
    )
    own = OWN_SHAPES.get(str(options.get("arch")))
    try:
        if own is None:
            return _transformer_shape(options, source, target)
        fields = {name: options[name] for name in own.model_fields if name in options}
        return own.model_validate({**fields, "encoder": source, "decoder": target})
    except KeyError as error:
        raise UserError(f"The model's options do not give {error.args[0]}.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        where = "".join(f"{part} {fault['input']!r}: " for part in fault["loc"])
        raise UserError(f"This model is not supported: {where}{fault['msg']}.") from None


def _transformer_shape(options: Options, source: dict[str, int], target: dict[str, int]) -> Shape:
    for name in UNSUPPORTED:
        if options.get(name):
            raise UserError(f"Transformers with --{name.replace('_', '-')} are not supported.")
    if options["encoder_embed_dim"] != options["decoder_embed_dim"]:
        raise UserError("An encoder and a decoder of different widths are not supported.")

    def side(name: str, words: dict[str, int]) -> Side:
        kept = options.get(f"{name}_layers_to_keep")
        return Side(
            layers=len(str(kept).split(",")) if kept else options[f"{name}_layers"],
            feed_forward=options[f"{name}_ffn_embed_dim"],
            heads=options[f"{name}_attention_heads"],
            pre_norm=options.get(f"{name}_normalize_before", False),
            position_kind="learned" if options.get(f"{name}_learned_pos") else "fairseq",
            **words,
        )

    all_tied = options.get("share_all_embeddings")
    decoder_tied = options.get("share_decoder_input_output_embed")
    activation: Any = options.get("activation_fn", "relu")
    return Shape(
        width=options["encoder_embed_dim"],
        encoder=side("encoder", source),
        decoder=side("decoder", target),
        tied="all" if all_tied else "decoder" if decoder_tied else "none",
        activation=ACTIVATIONS.get(str(activation)) or activation,
        scale_embedding=not options.get("no_scale_embedding"),
        embedding_norm=bool(options.get("layernorm_embedding")),
    )


def options_from_shape(shape: Shape) -> dict[str, object]:
    """The inverse of `shape_from_options`, for a Transformer."""
    sides = shape.encoder, shape.decoder
    lacking = {
        "layers of different widths": any(isinstance(s.feed_forward, tuple) for s in sides),
        "Marian's positions": any(side.position_kind == "marian" for side in sides),
        "an output bias": shape.output_bias,
        "language tags, or other special tokens than its own": shape.tokens != Tokens(),
    }
    for what, needed in lacking.items():
        if needed:
            raise UserError(f"Plain fairseq cannot load a model with {what}.")
    theirs = {ours: name for name, ours in ACTIVATIONS.items()}
    options: dict[str, object] = {
        "activation_fn": theirs.get(shape.activation, shape.activation),
        "layernorm_embedding": shape.embedding_norm,
        "no_scale_embedding": not shape.scale_embedding,
        "share_all_embeddings": shape.tied == "all",
        "share_decoder_input_output_embed": shape.tied != "none",
        "max_source_positions": shape.encoder.positions,
        "max_target_positions": shape.decoder.positions,
    }
    for name, side in (("encoder", shape.encoder), ("decoder", shape.decoder)):
        options |= {
            f"{name}_embed_dim": shape.width,
            f"{name}_layers": side.layers,
            f"{name}_ffn_embed_dim": side.feed_forward,
            f"{name}_attention_heads": side.heads,
            f"{name}_normalize_before": side.pre_norm,
            f"{name}_learned_pos": side.position_kind == "learned",
        }
    return options


def recurrent_from_options(options: Options) -> Recurrent:
    """The shape of a language model, whose `--cutoffs` are numbers between commas."""
    fields = {name: options[name] for name in ("layers", "width", "tied")}
    cutoffs = tuple(map(int, filter(None, str(options["cutoffs"]).split(","))))
    return Recurrent(**fields, cutoffs=cutoffs)
