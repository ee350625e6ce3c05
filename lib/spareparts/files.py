"""Where things are kept, and how they are written so that a crash leaves nothing half-done."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

PACKAGE = Path(__file__).resolve().parent


def project_root() -> Path:
    """The folder with `book/` and `notebooks/`: the wheel's copy, or the checkout."""
    bundled = PACKAGE / "_project"
    return bundled if bundled.is_dir() else PACKAGE.parents[1]


def workspace() -> Path:
    """The folder for a user's corpora, models, records and logs."""
    home = os.environ.get("SPAREPARTS_HOME")
    return Path(home).expanduser().resolve() if home else user_cache_path("spareparts")


def file_hash(path: Path) -> str:
    """The SHA-256 of a file, read in blocks."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a path at which to make a file or a folder; it becomes `target` only if all goes well.

    A file replaces any earlier one. A folder must be new, so hold a lock while making it.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield draft
        for path in draft.rglob("*") if draft.is_dir() else [draft]:
            if path.is_file():
                with path.open("rb") as file:
                    os.fsync(file.fileno())
        draft.replace(target)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)


def write_text(target: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic(target) as draft:
        draft.write_bytes(text.encode())
