"""Fetching pinned models ahead of the jobs that need them. Needs no PyTorch."""

from spareparts.errors import UserError
from spareparts.models.huggingface.revisions import REVISIONS

FILES = ["*.json", "*.txt", "*.model", "model.safetensors"]


def revision(name: str) -> str:
    if name not in REVISIONS:
        raise UserError(f"No revision of {name!r} is pinned, only of {', '.join(REVISIONS)}.")
    return REVISIONS[name]


def at_hand(name: str) -> bool:
    """Whether the model's weights are in Hugging Face's cache."""
    try:
        from huggingface_hub import try_to_load_from_cache
    except ImportError:  # a plain install may still ask what a run would download
        return False
    return isinstance(try_to_load_from_cache(name, FILES[-1], revision=revision(name)), str)


def download(name: str) -> None:
    from huggingface_hub import snapshot_download

    try:
        if not at_hand(name):
            snapshot_download(
                name, revision=revision(name), allow_patterns=FILES, ignore_patterns="*/*"
            )
    except Exception as error:  # its HTTP client's errors have no common base
        raise UserError(f"Cannot download {name}: {error}") from error
