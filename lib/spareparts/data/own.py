"""A user's own corpus."""

from pathlib import Path

from spareparts.data.registry import Entry
from spareparts.errors import UserError


def is_name(name: str) -> bool:
    return False


def entry(name: str) -> Entry:
    raise UserError(f"{name} is not in this workspace.")


def adopt(folder: Path, languages: tuple[str, str] | None) -> str:
    raise UserError(f"{folder}: folders cannot be read yet.")
