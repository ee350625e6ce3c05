"""Fetching pinned models, and any translator by its name. Needs no PyTorch."""

import re
from contextlib import suppress
from pathlib import Path

from spareparts.errors import UserError, require_environment
from spareparts.models.huggingface import layout
from spareparts.models.huggingface.revisions import REVISIONS
from spareparts.records.folders import find_folder

FILES = ["*.json", "*.txt", "*.model", "model.safetensors"]
_BARE = {"google-t5/t5-base"}
"""Pinned models that were published without a configuration of their tokeniser."""


def revision(name: str) -> str:
    if name not in REVISIONS:
        raise UserError(f"No revision of {name!r} is pinned, only of {', '.join(REVISIONS)}.")
    return REVISIONS[name]


def cached(name: str) -> Path | None:
    """A pinned model's folder in Hugging Face's cache, if it is there with its tokeniser."""
    try:
        from huggingface_hub import try_to_load_from_cache
    except ImportError:  # a plain install may still ask what a run would download
        return None
    weights = try_to_load_from_cache(name, FILES[-1], revision=revision(name))
    if not isinstance(weights, str):
        return None
    files = {path.name for path in Path(weights).parent.iterdir()}
    configured = "config.json" in files and ("tokenizer_config.json" in files or name in _BARE)
    return Path(weights).parent if configured and {"tokenizer.json", "vocab.txt"} & files else None


def download(name: str) -> None:
    if not cached(name):
        _snapshot(name, FILES)


def find_translator(model: str | Path) -> Path:
    """The folder of a released model, the folder of this name, or Hugging Face's `OWNER/NAME`.

    That is downloaded unless it is in their cache. A path that begins in a folder here is never
    taken for such a name, so a mistyped one is not sent anywhere.
    """
    name = str(model)
    is_name = isinstance(model, str) and re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name, re.ASCII)
    folder = _translator(name) if is_name and not Path(name).parent.exists() else find_folder(model)
    if layout.is_hub_folder(folder):
        layout.family_in(folder, model)
        if part := layout.lacks(folder):
            raise UserError(f"{model} has no {part}.")
    return folder


def _translator(name: str) -> Path:
    """Its small files come first, so that the weights of another kind of model never do."""
    require_environment()
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # of a name that it cannot have, which is reported below
        config = try_to_load_from_cache(name, layout.CONFIG, revision=REVISIONS.get(name))
        if isinstance(config, str) and not layout.lacks(Path(config).parent):
            return Path(config).parent
    folder = _snapshot(name, [*layout.TEXT_FILES, layout.TOKENISER_CODE])
    if not layout.is_hub_folder(folder):
        raise UserError(f"{name} is not a model of transformers: it has no {layout.CONFIG}.")
    layout.family_in(folder, name)
    for pattern in layout.WEIGHT_FILES:
        if not layout.weights_in(folder):
            folder = _snapshot(name, [pattern])
    return folder


def _snapshot(name: str, files: list[str]) -> Path:
    from huggingface_hub import snapshot_download

    try:
        pinned = REVISIONS.get(name)
        return Path(
            snapshot_download(name, revision=pinned, allow_patterns=files, ignore_patterns="*/*")
        )
    except Exception as error:  # its HTTP client's errors have no common base
        raise UserError(
            f"{name} is no folder here, and cannot be downloaded from Hugging Face: {error}"
        ) from error
