"""A reader's language model: its family, and the name that specs know it by. No PyTorch."""

from pathlib import Path

from spareparts.models import own
from spareparts.models.huggingface.layout import CONFIG, settings_in
from spareparts.records.folders import DESCRIPTION, released
from spareparts.records.spec import Lineage

FAMILIES = {"gpt2": "gpt2"} | dict.fromkeys(("llama", "mistral", "qwen2", "qwen3"), "llama")
"""The family whose adapter serves each `model_type` of transformers."""
PINNED = {"distilbert/distilgpt2": "gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct": "llama"}


def adopt_language_model(model: str) -> Lineage | None:
    """For a pinned or released language model, or the folder of one. None for any other model."""
    if model in PINNED:
        return Lineage(PINNED[model], model)
    folder = released().get(model) or Path(model)
    if model.startswith("~/"):
        folder = folder.expanduser()
    if not folder.is_dir():
        return None
    ours = "language_model" in settings_in(folder, DESCRIPTION)
    family = "lstm" if ours else FAMILIES.get(settings_in(folder, CONFIG).get("model_type", ""))
    return Lineage(family, own.adopt_folder(folder)) if family else None
