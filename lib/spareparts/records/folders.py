"""Where model folders lie. Finding one by its name or its weights' hash needs no PyTorch."""

import json
from collections.abc import Iterable
from pathlib import Path

from spareparts.files import project_root, workspace

DESCRIPTION = "model.json"
WEIGHTS = "model.safetensors"


def trained_folder(weights: str) -> Path:
    """Where the workspace keeps the model whose weights have this hash."""
    return workspace() / "models" / weights[:16]


def released(root: Path | None = None) -> dict[str, Path]:
    """The folders of the models that come with the book, by name."""
    descriptions = ((root or project_root()) / "book" / "models").glob(f"[!.]*/{DESCRIPTION}")
    return {path.parent.name: path.parent for path in sorted(descriptions)}


def find_model(weights: str, roots: Iterable[Path]) -> Path | None:
    """The folder of these weights, in the workspace or released under one of `roots`."""
    if trained_folder(weights).is_dir():
        return trained_folder(weights)
    for root in roots:
        for folder in released(root).values():
            if json.loads((folder / DESCRIPTION).read_bytes())["files"][WEIGHTS] == weights:
                return folder
    return None
