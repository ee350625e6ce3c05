"""A training spec as arguments of `fairseq-train`."""

import math
from pathlib import Path
from typing import Any

from spareparts.errors import UserError
from spareparts.models.fairseq.binarise import LONGEST, SUBWORDS, Binarised
from spareparts.models.fairseq.options import OWN_SHAPES, options_from_shape
from spareparts.models.network.shape import AnyShape, Shape, Side, Words
from spareparts.records.language import TrainLanguageModel
from spareparts.records.training import Train, Transformer

DEVICE_TOKENS = 4096
"""The largest batch put on one device. An update of more tokens adds up several batches."""


def shape_of(spec: Train) -> AnyShape:
    """The network that a spec trains."""
    model = spec.model
    if not isinstance(model, Transformer):
        words = Words(vocabulary=spec.subwords)
        return OWN_SHAPES[f"spareparts_{model.family}"](**dict(model), encoder=words, decoder=words)
    side = Side(
        vocabulary=spec.subwords,
        layers=model.layers,
        feed_forward=model.feed_forward,
        heads=model.heads,
        pre_norm=model.pre_norm,
    )
    decoder = side.but(layers=model.depths[1])
    return Shape(width=model.width, encoder=side, decoder=decoder, tied=model.tied)


def usable_ranks(tokens_per_update: int, devices: int) -> int:
    """How many devices can share an update, each with room for the longest sentence."""
    return max(1, min(devices, tokens_per_update // LONGEST))


def batching(tokens_per_update: int, ranks: int) -> tuple[int, int]:
    """The tokens in a batch, and each rank's batches in an update, whatever the number of ranks."""
    batches = math.ceil(tokens_per_update / (ranks * DEVICE_TOKENS))
    return tokens_per_update // (ranks * batches), batches


def training_arguments(spec: Train, data: Path, ranks: int = 1, stock: bool = False) -> list[str]:
    """With `stock`, the same model, batches and recipe on fairseq's own parts."""
    recipe = spec.recipe
    source, target = Binarised.load(data).languages
    batch_tokens, batches = batching(recipe.tokens_per_update, ranks)
    options: dict[str, Any] = {
        "source_lang": source,
        "target_lang": target,
        **_model_options(spec, stock),
        "attention_dropout": recipe.attention_dropout,
        "criterion": "label_smoothed_cross_entropy" if stock else "spareparts_smoothed",
        "cpu_bf16": recipe.bfloat16 and not stock,
        "label_smoothing": recipe.label_smoothing,
        "max_tokens": batch_tokens,
        "max_tokens_valid": DEVICE_TOKENS,
        "update_freq": batches,
        "required_batch_size_multiple": 1,
    }
    if recipe.subword_dropout:
        options |= {
            "task": "spareparts_translation",
            "subword_dropout": recipe.subword_dropout,
            "subword_model": data / SUBWORDS,
        }
    return [str(data), *flags(options | _common_options(spec, ranks, stock))]


def language_arguments(spec: TrainLanguageModel, data: Path, start: Path | None) -> list[str]:
    """`start` is a file of weights to go on from, whose matrices may be compressed."""
    options = {
        "task": "spareparts_running_text",
        "streams": spec.recipe.tokens_per_update // spec.steps,
        "steps": spec.steps,
        "arch": "spareparts_word_lstm",
        **dict(spec.model),
        "cutoffs": ",".join(map(str, spec.model.cutoffs)),
        "start_from": start or "",
        "uniform": spec.uniform or 0.0,
        "criterion": "spareparts_surprise",
    }
    return [str(data), *flags(options | _common_options(spec))]


def _common_options(
    spec: Train | TrainLanguageModel, ranks: int = 1, stock: bool = False
) -> dict[str, Any]:
    recipe = spec.recipe
    schedules: dict[object, dict[str, Any]] = {
        "linear": {"lr_scheduler": "polynomial_decay", "total_num_update": recipe.updates},
        "inverse_sqrt": {"lr_scheduler": "inverse_sqrt"},
    }
    betas = {"adam_betas": "(0.9, 0.98)"}
    optimisers: dict[str, dict[str, Any]] = {
        "adam": {"optimizer": "adam" if stock else "spareparts_adam", **betas},
        "muon": {"optimizer": "spareparts_muon", "adam_factor": recipe.adam_factor, **betas},
        "sgd": {"optimizer": "sgd"},
    }
    return {
        "dropout": recipe.dropout,
        **optimisers[recipe.optimiser],
        "weight_decay": recipe.weight_decay,
        "clip_norm": recipe.clip_norm,
        "lr": recipe.learning_rate,
        "warmup_updates": recipe.warmup,
        **schedules.get(recipe.decay, {"lr_scheduler": "fixed"}),  # which `Loop` cuts
        "max_update": recipe.updates,
        "seed": spec.seed,
        # A loader thread would draw from the generator that dropout uses, and spoil exact resuming.
        "num_workers": 0,
        "data_buffer_size": 0,
        "distributed_world_size": ranks,
        "ddp_backend": "legacy_ddp",
    }


def _model_options(spec: Train, stock: bool) -> dict[str, Any]:
    shape, model = shape_of(spec), spec.model
    arch = f"spareparts_{model.family}"
    if isinstance(shape, Shape):
        return {"arch": "transformer" if stock else arch, **options_from_shape(shape)}
    if stock:
        raise UserError(f"Plain fairseq has no model of our {model.family} family.")
    sizes = {name: v for name, v in model if name != "family" and not isinstance(v, bool)}
    return {"arch": arch, **sizes, **dict.fromkeys(model.switches(), True)}


def flags(options: dict[str, Any]) -> list[str]:
    """`{"max_update": 5, "cpu": True, "fp16": False}` -> `["--max-update=5", "--cpu"]`."""
    return [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in options.items()
        if value is not False
    ]
