"""A corpus as fairseq's translation task reads it: subwords, dictionaries and binary files."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch

from spareparts.data.corpus import Corpus
from spareparts.data.subwords import SentencePieces, learn_subwords
from spareparts.errors import UserError
from spareparts.files import atomic, file_hash, locked, workspace
from spareparts.models.fairseq.layout import SUBWORD_FILES
from spareparts.models.network.vocabulary import SPECIALS, Vocabulary
from spareparts.records.keys import digest
from spareparts.records.spec import Frozen

SUBWORDS = SUBWORD_FILES["sentencepiece"]
DESCRIPTION = "corpus.json"
LONGEST = 256
"""Pairs with more subwords than this on either side are left out of training and validation."""


class Tally(Frozen):
    """What became of one split's pairs. Token counts include each sentence's end mark."""

    pairs: int
    blank: int
    overlong: int
    source_tokens: int
    target_tokens: int


class Binarised(Frozen):
    """The description of a binarised corpus."""

    languages: tuple[str, str]
    train: Tally
    valid: Tally
    files: Mapping[str, str] = {}
    """The hash of every other file."""

    @classmethod
    def load(cls, folder: Path) -> "Binarised":
        return cls.model_validate_json((folder / DESCRIPTION).read_bytes())


def binarise(corpus: Corpus, size: int) -> Path:
    """The folder of `corpus` with a joint vocabulary of `size` subwords, made once."""
    corpus.fetch(["train", "valid"])
    text = digest([corpus.content_hash(split) for split in ("train", "valid")])[:8]
    folder = workspace() / "binarised" / f"{corpus.name}-{size}-{text}"
    with locked(folder):
        if not folder.exists():
            with atomic(folder) as draft:
                draft.mkdir()
                _fill(draft, corpus, size)
    _check(folder)
    return folder


def _check(folder: Path) -> None:
    path = folder / DESCRIPTION
    with suppress(ValueError, FileNotFoundError):
        for name, expected in Binarised.load(folder).files.items():
            if file_hash(path := folder / name) != expected:
                break
        else:
            return
    raise UserError(f"{path} is missing or damaged. Delete {folder} to have it made again.")


def _fill(folder: Path, corpus: Corpus, size: int) -> None:
    source, target = corpus.languages
    learn_subwords(corpus.pairs("train"), size, folder / SUBWORDS)
    subwords = SentencePieces(folder / SUBWORDS)
    pieces = subwords.pieces[len(SPECIALS) :]
    vocabulary = Vocabulary(pieces, [0] * len(pieces))

    tallies, counts = {}, {}
    for split in ("train", "valid"):
        encoded = ([vocabulary.encode(subwords.split(s)) for s in p] for p in corpus.pairs(split))
        stems = [f"{folder / split}.{source}-{target}.{side}" for side in (source, target)]
        tallies[split], counts[split] = _write_split(encoded, stems, len(vocabulary))
        if not tallies[split].pairs:
            raise UserError(f"The {split} split of {corpus.title} has no usable pair.")

    for language in (source, target):
        counted = Vocabulary(pieces, counts["train"][len(SPECIALS) :].tolist())
        counted.save(folder / f"dict.{language}.txt")
    files = {path.name: file_hash(path) for path in sorted(folder.iterdir())}
    description = Binarised(languages=(source, target), files=files, **tallies)
    (folder / DESCRIPTION).write_text(description.model_dump_json(indent=1))


def _write_split(
    pairs: Iterable[list[list[int]]], stems: list[str], size: int
) -> tuple[Tally, np.ndarray]:
    """Also returns how often each id occurs."""
    from fairseq.data import indexed_dataset  # the rest of this module needs no fairseq

    builders = [indexed_dataset.make_builder(f"{stem}.bin", "mmap", size) for stem in stems]
    tally, counts = dict.fromkeys(Tally.model_fields, 0), np.zeros(size, dtype=np.int64)
    for pair in pairs:
        lengths = [len(ids) for ids in pair]
        if min(lengths) == 1:
            tally["blank"] += 1
        elif max(lengths) > LONGEST:
            tally["overlong"] += 1
        else:
            tally["pairs"] += 1
            for side, builder, ids in zip(("source", "target"), builders, pair, strict=True):
                tally[f"{side}_tokens"] += len(ids)
                np.add.at(counts, ids, 1)
                builder.add_item(torch.tensor(ids))
    for stem, builder in zip(stems, builders, strict=True):
        builder.finalize(f"{stem}.idx")
    return Tally(**tally), counts
