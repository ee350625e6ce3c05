"""Where model folders lie. Finding one by its name or its weights' hash needs no PyTorch."""

import json
import os
from pathlib import Path

from filelock import FileLock

from spareparts.errors import UserError
from spareparts.files import atomic, file_hash, project_root, workspace

DESCRIPTION = "model.json"
WEIGHTS = "model.safetensors"
CHECKPOINTS = "checkpoints"


def trained_folder(weights: str) -> Path:
    """Where the workspace keeps the model whose weights have this hash."""
    return workspace() / "models" / weights[:16]


def checkpoint_path(folder: Path, update: int) -> Path:
    return folder / f"{update}.safetensors"


def keep_model(scratch: Path, by: str = WEIGHTS) -> str:
    """Move a model's folder into the workspace, unless it is there, under one file's hash."""
    weights = file_hash(scratch / by)
    folder = trained_folder(weights)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            with atomic(folder) as draft:
                scratch.rename(draft)
    return weights


def released(root: Path | None = None) -> dict[str, Path]:
    """The folders of the models that come with the book, by name."""
    descriptions = ((root or project_root()) / "book" / "models").glob(f"[!.]*/{DESCRIPTION}")
    return {path.parent.name: path.parent for path in sorted(descriptions)}


def find_folder(model: str | Path) -> Path:
    """A released model's folder, or else the folder of this name."""
    names = released()
    folder = names.get(str(model), Path(os.path.expanduser(model)))  # noqa: PTH111 ("~typo")
    if not folder.is_dir():
        raise UserError(
            f"{model} is neither a folder nor a released model ({', '.join(names) or 'none yet'})."
        )
    return folder


def weights_hash(folder: Path) -> str:
    """The hash that a model folder gives for its weights."""
    try:
        return json.loads((folder / DESCRIPTION).read_bytes())["files"][WEIGHTS]
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{folder / DESCRIPTION} is damaged: {error}") from error


def find_model(weights: str, root: Path) -> Path | None:
    """The folder of these weights, in the workspace or among the models released under `root`."""
    if trained_folder(weights).is_dir():
        return trained_folder(weights)
    return next((path for path in released(root).values() if weights_hash(path) == weights), None)
