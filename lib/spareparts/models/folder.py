"""Model folders: ours, which we write and read, and stock fairseq's."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeVar

from torch import nn

from spareparts.errors import UserError
from spareparts.files import atomic, file_hash
from spareparts.models.fairseq.checkpoint import read_checkpoint
from spareparts.models.fairseq.layout import SUBWORD_FILES, find_checkpoint, find_pieces
from spareparts.models.fairseq.stock import language_model_of
from spareparts.models.huggingface.tokeniser import Tokeniser
from spareparts.models.huggingface.translator import HubTranslator
from spareparts.models.language import LanguageModel, WordLstm
from spareparts.models.network.families import build_sliced, heads_of
from spareparts.models.network.shape import AnyShape
from spareparts.models.network.vocabulary import Vocabulary
from spareparts.models.network.weights import load_weights, read_weights, weights_of, write_weights
from spareparts.models.runtime import choose_device
from spareparts.models.stock_folder import read_stock_folder
from spareparts.models.translator import Conventions, Translator
from spareparts.records.folders import DESCRIPTION, WEIGHTS, find_folder
from spareparts.records.language import Recurrent
from spareparts.records.spec import Frozen

FORMAT = 1
WORDS = "dict.txt"


class Description(Frozen):
    """The contents of a translator's `model.json`."""

    format: int
    shape: AnyShape
    heads: dict[str, tuple[int, ...]]
    """The surviving heads of each attention block, by the block's name in the weights."""
    conventions: Conventions
    files: dict[str, str]
    """The hash of every other file."""


class LanguageDescription(Frozen):
    """The contents of a language model's `model.json`."""

    format: int
    language_model: Recurrent
    files: dict[str, str]


Described = TypeVar("Described", Description, LanguageDescription)


def open_translator(
    model: str | Path,
    *,
    checkpoint: Path | None = None,
    dictionaries: Path | None = None,
    subwords: Path | None = None,
    languages: tuple[str, str] | None = None,
    tokeniser: Literal["none", "moses"] | None = None,
    lowercase: bool | None = None,
    device: str = "auto",
) -> Translator:
    """Open a released model by name, a folder that we wrote, or a stock fairseq folder.

    Args:
        checkpoint, dictionaries, subwords: a stock model's `*.pt`, the folder of its `dict.*.txt`,
            and its sentencepiece model or BPE codes, where they lie apart or there are several.
        languages: its source and target, if neither its checkpoint nor its files state them.
        tokeniser, lowercase: how its training text was prepared, in place of what its
            dictionary shows.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
    """
    folder = find_folder(model)
    if not (folder / DESCRIPTION).exists():
        pieces = find_pieces(folder, checkpoint, dictionaries, subwords)
        translator = read_stock_folder(pieces, languages)
    elif checkpoint or dictionaries or subwords or languages:
        raise UserError(f"{model} is complete: its pieces and its languages cannot be named.")
    else:
        translator = _read_folder(folder)
    given = {"tokeniser": tokeniser, "lowercase": lowercase}
    changes = {name: value for name, value in given.items() if value is not None}
    translator.conventions = translator.conventions.but(**changes)
    translator.model.eval().to(choose_device(device))
    return translator


def save_translator(translator: Translator, folder: Path) -> None:
    """Write a new folder that `open_translator` reads."""
    with _new_folder(folder, translator.model) as draft:
        translator.save_text_files(draft)
        description = Description(
            format=FORMAT,
            shape=translator.model.shape,
            heads=heads_of(translator.model),
            conventions=translator.conventions,
            files=_hashes(draft),
        )
        (draft / DESCRIPTION).write_text(description.model_dump_json(indent=1) + "\n")


def open_language_model(model: str | Path, device: str = "auto") -> LanguageModel:
    """Open a released language model by name, a folder that we wrote, or what `fairseq-train`
    wrote with our plug-in: a checkpoint, or the folder that holds it."""
    if (path := Path(model)).is_file():
        opened = language_model_of(read_checkpoint(path))
    elif ((folder := find_folder(model)) / DESCRIPTION).exists():
        opened = _read_language_folder(folder)
    else:
        path = find_checkpoint(folder, "Give the path of the one to use.")
        opened = language_model_of(read_checkpoint(path))
    opened.network.eval().to(choose_device(device))
    return opened


def save_language_model(model: LanguageModel, folder: Path) -> None:
    """Write a new folder that `open_language_model` reads."""
    with _new_folder(folder, model.network) as draft:
        model.vocabulary.save(draft / WORDS)
        description = LanguageDescription(
            format=FORMAT, language_model=model.network.shape, files=_hashes(draft)
        )
        (draft / DESCRIPTION).write_text(description.model_dump_json(indent=1) + "\n")


@contextmanager
def _new_folder(folder: Path, network: nn.Module) -> Iterator[Path]:
    """A draft of the folder, which holds the weights already."""
    if folder.exists():
        raise UserError(f"{folder} exists already, and a model is never overwritten.")
    with atomic(folder) as draft:
        draft.mkdir()
        write_weights(weights_of(network), draft / WEIGHTS)
        yield draft


def _hashes(folder: Path) -> dict[str, str]:
    return {path.name: file_hash(path) for path in sorted(folder.iterdir())}


def _read_folder(folder: Path) -> Translator:
    description = _read_description(folder, Description)
    model = build_sliced(description.shape, description.heads)
    load_weights(model, read_weights(folder / WEIGHTS), folder / WEIGHTS)
    conventions = description.conventions
    if conventions.segmenter == "huggingface":
        return HubTranslator.of(model, Tokeniser.load(folder), conventions)
    source, target = (
        Vocabulary.load(folder / f"dict.{side}.txt") for side in conventions.languages
    )
    return Translator(
        model, source, target, folder / SUBWORD_FILES[conventions.segmenter], conventions
    )


def _read_language_folder(folder: Path) -> LanguageModel:
    shape = _read_description(folder, LanguageDescription).language_model
    vocabulary = Vocabulary.load(folder / WORDS)
    network = WordLstm(shape, len(vocabulary))
    load_weights(network, read_weights(folder / WEIGHTS), folder / WEIGHTS)
    return LanguageModel(network, vocabulary)


def _read_description(folder: Path, kind: type[Described]) -> Described:
    """Also checks the files that it describes."""
    path = folder / DESCRIPTION
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] > FORMAT:
            raise UserError(
                f"{path} has format {fields['format']}, and this version of spareparts reads up "
                f"to {FORMAT}. Upgrade spareparts."
            )
        if ("language_model" in fields) != (kind is LanguageDescription):
            wanted = "translator" if kind is Description else "language model"
            raise UserError(f"The model in {folder} is not a {wanted}.")
        description = kind(**fields)
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged, or needs a later spareparts: {error}") from error
    for name, expected in description.files.items():
        if not (folder / name).is_file() or file_hash(folder / name) != expected:
            raise UserError(f"{folder / name} is missing or damaged: it does not match its hash.")
    return description
