"""What a Hugging Face translator's folder holds. Needs neither PyTorch nor transformers."""

import json
from pathlib import Path
from typing import Any

from spareparts.errors import UserError
from spareparts.records.folders import DESCRIPTION

CONFIG, GENERATION, TOKENISER = "config.json", "generation_config.json", "tokenizer_config.json"
PREPARED_TEXT = "needs_prepared_text"
"""A field of an export's config: its tokeniser expects text that is tokenised or in lower case."""
FAMILIES = dict.fromkeys(("marian", "bart", "mbart", "m2m_100"), "fairseq") | dict.fromkeys(
    ("t5", "mt5"), "t5"
)
"""The family whose adapter serves each `model_type`."""
TEXT_FILES = ["*.json", "*.txt", "*.model", "*.spm"]
TOKENISER_CODE = "tokenization_*.py"
SUBWORD_FILES = ("tokenizer.json", "vocab.json", "*.model")
WEIGHT_FILES = (
    "model.safetensors",
    "model-*-of-*.safetensors",
    "pytorch_model.bin",
    "pytorch_model-*-of-*.bin",
)
"""The first of these that a model has is taken."""


def is_hub_folder(folder: Path) -> bool:
    """Whether transformers wrote it. Our own folder of a T5 has a config too."""
    config = folder / CONFIG
    theirs = config.is_file() and not (folder / DESCRIPTION).exists()
    return theirs and b'"model_type"' in config.read_bytes()


def settings_in(folder: Path, name: str) -> dict[str, Any]:
    """The entries of one of its JSON files that are not null. A file that is absent has none."""
    try:
        entries = json.loads((folder / name).read_bytes()).items()
    except FileNotFoundError:
        return {}
    except (ValueError, AttributeError) as error:
        raise UserError(f"{folder / name} is damaged: {error}") from error
    return {key: value for key, value in entries if value is not None}


def family_in(folder: Path, name: str | Path) -> str:
    """The family of the translator in this folder. Any other model is refused, as `name`."""
    config = settings_in(folder, CONFIG)
    if (kind := str(config.get("model_type"))) not in FAMILIES:
        raise UserError(
            f"{name} is a {kind} model. The translators that open are {', '.join(FAMILIES)}."
        )
    mapped = "auto_map" in config | settings_in(folder, TOKENISER)
    if mapped or any(folder.glob(TOKENISER_CODE)):
        raise UserError(f"{name} comes with code of its own, and a model's code is never run.")
    if "quantization_config" in config:
        raise UserError(f"{name} is quantised already. Give the model that it was made from.")
    return FAMILIES[kind]


def weights_in(folder: Path) -> list[Path]:
    """The file of its weights, or all the shards. None, if any shard is missing."""
    for pattern in WEIGHT_FILES:
        found = sorted(folder.glob(pattern))
        if found and ("*" not in pattern or found[0].stem.endswith(f"-of-{len(found):05}")):
            return found
    return []


def lacks(folder: Path) -> str | None:
    """Which part of a translator is not there, if any."""
    if not weights_in(folder):
        return f"weights ({WEIGHT_FILES[0]} or {WEIGHT_FILES[2]}, or all their shards)"
    # Without these, transformers makes a tokeniser that knows only the special tokens.
    if not any(path for pattern in SUBWORD_FILES for path in folder.glob(pattern)):
        return "tokeniser, which its `save_pretrained` writes"
    return None


def files_in(folder: Path) -> list[Path]:
    """All that it needs to translate, and so no optimiser's state or second copy of its weights."""
    texts = sorted(path for pattern in TEXT_FILES for path in folder.glob(pattern))
    return [path for path in texts if not path.name.startswith(".")] + weights_in(folder)
