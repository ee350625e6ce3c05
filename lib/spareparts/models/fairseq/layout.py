"""Where the pieces of a stock fairseq model lie. Needs no PyTorch."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from spareparts.errors import UserError

SUBWORD_FILES = {"sentencepiece": "sentencepiece.bpe.model", "bpe": "bpecodes"}
SUBWORDS = (*SUBWORD_FILES.values(), "code")
OTHER_SUBWORDS = ("*.model", "*.codes", "codes")
"""Looked for where there is none of the names that fairseq gives them."""
BEST = "checkpoint_best.pt"
DEPTH = 3
"""fairseq's IWSLT recipe leaves its `code` so many folders down."""
OTHER_MODELS = (
    "If it is not fairseq's, give a folder to which transformers' `save_pretrained` wrote the "
    "whole model. Marian's own .npz, a LoRA adapter and CTranslate2's folders do not open."
)


class Pieces(NamedTuple):
    checkpoint: Path
    dictionaries: Path
    """The folder of the `dict.*.txt`."""
    subwords: Path

    @property
    def segmenter(self) -> Literal["sentencepiece", "bpe"]:
        return "sentencepiece" if self.subwords.suffix in (".model", ".spm") else "bpe"


def find_pieces(
    folder: Path, checkpoint: Path | None, dictionaries: Path | None, subwords: Path | None
) -> Pieces:
    """Those that are not given are looked for in `folder`, and then in the folders below it."""
    others = "" if _nearest(folder, "*.pt") else f" {OTHER_MODELS}"
    checkpoint = checkpoint or find_checkpoint(folder, _naming("checkpoint") + others)
    if subwords is None:
        found = _nearest(folder, *SUBWORDS) or _nearest(folder, *OTHER_SUBWORDS)
        subwords = _only(found, folder, " or ".join(SUBWORDS), _naming("subwords"))
    if dictionaries is None:
        homes = sorted({path.parent for path in _nearest(folder, "dict.*.txt")}) or [folder]
        dictionaries = _only(homes, folder, "folder of dict.*.txt", _naming("dictionaries"))
    for path in (checkpoint, subwords):
        if not path.is_file():
            raise UserError(f"There is no file {path}.")
    return Pieces(checkpoint, dictionaries, subwords)


def find_checkpoint(folder: Path, cure: str) -> Path:
    """The nearest `*.pt`, or the best of those that `fairseq-train` left. A choice is announced.

    Args:
        cure: a sentence that tells the user how to name one.
    """
    found = _nearest(folder, "*.pt")
    as_trained = all(path.name.startswith("checkpoint") for path in found)
    best = [path for path in found if path.name == BEST and as_trained]
    taken = _only(best or found, folder, "*.pt", cure)
    if (count := sum(map(len, _by_depth(folder, "*.pt")))) > 1:
        warnings.warn(
            f"Of the model's {count} checkpoints, {taken.relative_to(folder)} is taken. {cure}",
            stacklevel=1,
        )
    return taken


def dictionaries_in(folder: Path) -> dict[str, Path]:
    """Each `dict.LANGUAGE.txt`, by its language as it is spelt there."""
    return {path.stem.removeprefix("dict."): path for path in sorted(folder.glob("dict.*.txt"))}


def _by_depth(folder: Path, *patterns: str) -> Iterator[list[Path]]:
    for depth in range(DEPTH + 1):
        paths = (p for pattern in patterns for p in folder.glob("[!.]*/" * depth + pattern))
        yield sorted(path for path in paths if path.is_file() and not path.name.startswith("."))


def _nearest(folder: Path, *patterns: str) -> list[Path]:
    """The files that match, at the least depth at which any does."""
    return next(filter(None, _by_depth(folder, *patterns)), [])


def _naming(option: str) -> str:
    return f"Name the one to use with --{option}, or for a chapter with -p reading.{option}."


def _only(found: list[Path], folder: Path, wanted: str, cure: str) -> Path:
    if len(found) != 1:
        has = ", ".join(str(path.relative_to(folder)) for path in found) or "none"
        raise UserError(f"{folder} should have one {wanted}, and has {has}. {cure}")
    return found[0]
