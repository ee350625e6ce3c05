"""Load a pretrained model by name, at its pinned revision, or from a folder, sliced or not."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_model
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)

from spareparts.errors import UserError
from spareparts.heads.inventory import all_heads
from spareparts.heads.names import parse_heads
from spareparts.heads.slicing import remove
from spareparts.models.huggingface.base import REMAINING, WEIGHTS, Adapter
from spareparts.models.huggingface.bert import FAMILY, Bert
from spareparts.models.huggingface.gpt2 import Gpt2
from spareparts.models.huggingface.revisions import REVISIONS
from spareparts.models.huggingface.t5 import T5
from spareparts.models.runtime import choose_device, keep_freed_memory
from spareparts.products import exchange_linears

_CLASSIFIER = ("classifier.", "pre_classifier.", "bert.pooler.")


def load_t5(name: str | Path, prefix: str = "", device: str = "auto") -> T5:
    """A T5 model that puts `prefix`, such as "translate English to French: ", before its input."""
    config = _config(name, ["t5"])
    t5 = _load(name, config, AutoModelForSeq2SeqLM, T5, device)
    t5.prefix = prefix
    return t5


def load_bert(
    name: str | Path, labels: int | None = None, seed: int = 1, device: str = "auto"
) -> Bert:
    """A classifier of the BERT family.

    A model that was not fine-tuned needs `labels`: it gets a classifier drawn with `seed`.
    """
    config = _config(name, FAMILY)
    if labels is not None:
        config.num_labels = labels
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        adapter, new = FAMILY[config.model_type], () if labels is None else _CLASSIFIER
        return _load(name, config, AutoModelForSequenceClassification, adapter, device, new)


def load_gpt2(name: str | Path, device: str = "auto") -> Gpt2:
    return _load(name, _config(name, ["gpt2"]), AutoModelForCausalLM, Gpt2, device)


def _config(name: str | Path, types: Collection[str]) -> Any:
    config = _fetch(AutoConfig, name)
    if config.model_type not in types:
        raise UserError(f"{name} is a {config.model_type} model, not {' or '.join(types)}.")
    return config


def _load(
    name: str | Path, config: Any, auto: Any, adapter: Any, device: str, new: tuple[str, ...] = ()
) -> Any:
    """Only weights whose names begin as in `new` may be absent; then unused ones are allowed."""
    tokeniser = _fetch(AutoTokenizer, name)
    if remaining := vars(config).pop(REMAINING, None):
        model = adapter(auto.from_config(config, dtype=torch.float32), tokeniser)
        missing, unused = _load_sliced(model, remaining, Path(name) / WEIGHTS)
    else:
        network, report = _fetch(
            auto, name, config=config, dtype=torch.float32, output_loading_info=True
        )
        model = adapter(network, tokeniser)
        missing, unused = report["missing_keys"], report["unexpected_keys"]
    if missing := sorted(key for key in missing if not key.startswith(new)):
        hint = (
            " Give `labels` to draw a new classifier." if missing[0].startswith(_CLASSIFIER) else ""
        )
        raise UserError(f"{name} lacks the weights {', '.join(missing)}.{hint}")
    if unused and not new:
        raise UserError(f"{name} has weights that its model lacks: {', '.join(sorted(unused))}.")
    exchange_linears(model.network)
    model.network.to(choose_device(device))
    keep_freed_memory()
    return model


def _load_sliced(
    model: Adapter, remaining: dict[str, list[int]], weights: Path
) -> tuple[Collection[str], Collection[str]]:
    """Slice a whole model as its config says, and fill it. Returns missing and unused keys."""
    kept = parse_heads(",".join(f"{site}.{n}" for site in remaining for n in remaining[site]))
    sliced = [head for head in all_heads(model) if f"{head.kind}.{head.layer}" in remaining]
    remove(model, [head for head in sliced if head not in kept])
    try:
        return load_model(model.network, weights, strict=False)
    except (OSError, RuntimeError, SafetensorError) as error:
        raise UserError(f"Cannot load {weights}: {error}") from error


def _fetch(auto: Any, name: str | Path, **options: Any) -> Any:
    if isinstance(name, Path) and not name.is_dir():
        raise UserError(f"There is no folder {name}.")
    revision = REVISIONS.get(str(name))
    try:
        return auto.from_pretrained(name, revision=revision, trust_remote_code=False, **options)
    except (OSError, RuntimeError, ValueError, SafetensorError) as error:
        raise UserError(f"Cannot load {name}: {error}") from error
