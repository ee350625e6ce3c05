"""What is known of each corpus without opening it: its credit, its sources and its pins."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from spareparts.data.items import Kind, Summary
from spareparts.errors import UserError
from spareparts.files import downloads_folder, workspace


@dataclass(frozen=True)
class Download:
    """A published file, and what a recipe reads from it."""

    url: str
    checksum: str | None = None  # like "md5:…", where one is known
    members: tuple[str, ...] = ()  # the files to read, if it is an archive

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    @property
    def path(self) -> Path:
        """Where it is kept. Several archives share a name, so the address is hashed too."""
        address = hashlib.sha256(self.url.encode()).hexdigest()[:8]
        return downloads_folder() / f"{address}-{self.name}"


@dataclass(frozen=True)
class Split:
    """How one split is made, and what must come out."""

    pin: Summary | None
    letters: str | None = None  # the hash of its letters and digits, where that is pin enough
    recipe: str | None = None  # a function in `recipes`; a user's corpus has none
    downloads: tuple[Download, ...] = ()
    first: int | None = None  # keep only so many items
    only: str | None = None  # keep only the items that this list in `selections/` names
    without: str | None = None  # or all the others
    roughly: int = 0  # how many items to expect where there is no pin
    references: int = 1
    tokenised: Sequence[bool] = ()  # for each side, where it is not as the whole corpus
    lowercase: Sequence[bool] = ()  # likewise
    seen_in_train: Sequence[int] = ()  # items that are left out of a score, counted from 0


@dataclass(frozen=True)
class Entry:
    """One corpus, from the registry or from a user's folder."""

    name: str
    title: str
    kind: Kind
    languages: tuple[str, ...]
    splits: dict[str, Split]
    credit: str
    licence: str
    source: str
    preparation: str
    labels: tuple[str, ...] = ()
    tokenised: bool = False
    lowercase: bool = False
    synthetic: bool = False
    partial: bool = False
    item_tokens: int = 25  # about how long an item is, for estimates of cost

    @classmethod
    def parse(cls, name: str, fields: dict[str, Any]) -> "Entry":
        typed: dict[str, Any] = {
            "languages": tuple(fields["languages"]),
            "labels": tuple(fields.get("labels", ())),
            "splits": {split: _split(**about) for split, about in fields["splits"].items()},
        }
        return cls(name, **fields | typed)

    def split(self, name: str) -> Split:
        """One of its splits, or an error that lists them."""
        if name not in self.splits:
            raise UserError(f"{self.name} has no {name!r} split, only {', '.join(self.splits)}.")
        return self.splits[name]


@cache
def registry() -> dict[str, Entry]:
    """Every corpus that has a name of its own."""
    text = Path(__file__).with_suffix(".yml").read_text(encoding="utf-8")
    return {name: Entry.parse(name, fields) for name, fields in yaml.safe_load(text).items()}


@cache
def download_sizes() -> dict[str, int]:
    """The bytes of a download, by the name that a plan gives it, where a source states them."""
    return yaml.safe_load(Path(__file__).with_name("sizes.yml").read_bytes())


def corpus_folder(name: str) -> Path:
    """Where the workspace keeps a corpus in prepared form."""
    return workspace() / "corpora" / name


def _split(
    size: int = 0, sha256: str = "", downloads: Sequence[dict[str, Any]] = (), **rest: Any
) -> Split:
    files = (Download(f["url"], f.get("checksum"), tuple(f.get("members", ()))) for f in downloads)
    return Split(Summary(size, sha256) if sha256 else None, downloads=tuple(files), **rest)
