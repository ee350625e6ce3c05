"""The code and the processors that a record comes from, over all attempts at its job."""

import json
import platform
from collections import defaultdict
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from spareparts import __version__
from spareparts.errors import UserError
from spareparts.files import project_root, write_text
from spareparts.machine import output_of
from spareparts.records.record import EarlierWork

CODE = ("lib", "notebooks", "environment.yml", "pyproject.toml")
LIBRARIES = (
    "torch",
    "fairseq",
    "transformers",
    "ctranslate2",
    "sentencepiece",
    "sacrebleu",
    "numpy",
)


class Code(NamedTuple):
    """The running code's commit (None outside a checkout), and the files that differ from it."""

    commit: str | None
    changes: tuple[str, ...] = ()

    def publishable(self) -> str:
        """The commit, if a published record may name it."""
        if self.commit is None:
            raise UserError("Cannot publish: the running code is not in a git checkout.")
        if self.changes:
            raise UserError(
                f"Cannot publish: the running code differs from its commit in {self.changes[0]}. "
                "Commit it first."
            )
        return self.commit


def running_code() -> Code:
    root = project_root()
    # `status` would rewrite the index, and leave it locked if it were stopped or the disk full.
    git = ("git", "--no-optional-locks", "-C", str(root))
    commit = output_of(*git, "rev-parse", "HEAD")
    if commit is None or not (root / ".git").exists():
        return Code(None)
    status = output_of(*git, "status", "--porcelain", "--", *CODE)
    if status is None:
        return Code(None)
    return Code(commit, tuple(line.split(maxsplit=1)[1] for line in status.splitlines()))


def libraries() -> dict[str, str]:
    versions = {"spareparts": __version__, "python": platform.python_version()}
    for name in LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


def note_commit(folder: Path, commit: str | None) -> tuple[str, ...]:
    """Note an attempt's commit in its job's folder, and return the others that worked there."""
    path = folder / "commits.txt"
    with path.open("a") as file:
        print(commit or "", file=file)
    return tuple(name for name in dict.fromkeys(path.read_text().split()) if name != commit)


def note_processor(
    folder: Path, processor: str, bfloat16: bool, spent: float
) -> tuple[EarlierWork, ...]:
    """Note an attempt's processor in its job's folder, and return the work done on any other.

    Args:
        bfloat16: whether this processor multiplies in bfloat16.
        spent: the seconds of processor time that the earlier attempts took.
    """
    starts: list[tuple[str | None, bool | None, float]] = []
    if (path := folder / "processors.json").exists():
        starts = json.loads(path.read_bytes())
    elif spent:
        starts = [(None, None, 0.0)]
    starts.append((processor, bfloat16, spent))
    write_text(path, json.dumps(starts))
    seconds: dict[tuple[str | None, bool | None], float] = defaultdict(float)
    for (name, mixed, start), (_, _, end) in pairwise(starts):
        seconds[name, mixed] += end - start
    return tuple(
        EarlierWork(processor=name, bfloat16=mixed, cpu_seconds=round(total, 1))
        for (name, mixed), total in seconds.items()
        if (name, mixed) != (processor, bfloat16)
    )
