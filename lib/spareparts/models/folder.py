"""Model folders: ours, which we write and read, and stock fairseq's."""

import json
import warnings
from pathlib import Path
from typing import Literal

from spareparts.errors import UserError
from spareparts.files import atomic, file_hash
from spareparts.models.attention import Attention
from spareparts.models.families import build
from spareparts.models.network import Network
from spareparts.models.runtime import choose_device, keep_freed_memory
from spareparts.models.shape import AnyShape
from spareparts.models.stock_folder import read_stock_folder
from spareparts.models.translator import SUBWORD_FILES, Conventions, Translator
from spareparts.models.vocabulary import Vocabulary
from spareparts.models.weights import load_weights, read_weights, weights_of, write_weights
from spareparts.records.folders import DESCRIPTION, WEIGHTS, released
from spareparts.records.spec import Frozen

FORMAT = 1


class Description(Frozen):
    """The contents of `model.json`."""

    format: int
    shape: AnyShape
    heads: dict[str, tuple[int, ...]]
    """The surviving heads of each attention block, by the block's name in the weights."""
    conventions: Conventions
    files: dict[str, str]
    """The hash of every other file."""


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

    `checkpoint`, `dictionaries` and `subwords` name the pieces of a stock model where they lie
    apart. `languages`, `tokeniser` and `lowercase` say how its training text was written.
    """
    names = released()
    folder = names.get(str(model), Path(model))
    if not folder.is_dir():
        raise UserError(
            f"{model} is neither a folder nor a released model ({', '.join(names) or 'none yet'})."
        )
    if not (folder / DESCRIPTION).exists():
        translator = read_stock_folder(folder, checkpoint, dictionaries, subwords, languages)
    elif checkpoint or dictionaries or subwords or languages:
        raise UserError(f"{model} is complete: its pieces and its languages cannot be named.")
    else:
        translator = _read_folder(folder)
    given = {"tokeniser": tokeniser, "lowercase": lowercase}
    changes = {name: value for name, value in given.items() if value is not None}
    translator.conventions = translator.conventions.but(**changes)
    translator.model.eval().to(choose_device(device))
    keep_freed_memory()
    return translator


def save_translator(translator: Translator, folder: Path) -> None:
    """Write a new folder that `open_translator` reads."""
    if folder.exists():
        raise UserError(f"{folder} exists already, and a model is never overwritten.")
    with atomic(folder) as draft:
        draft.mkdir()
        write_weights(weights_of(translator.model), draft / WEIGHTS)
        translator.save_text_files(draft)
        description = Description(
            format=FORMAT,
            shape=translator.model.shape,
            heads={name: block.heads for name, block in _blocks(translator.model).items()},
            conventions=translator.conventions,
            files={path.name: file_hash(path) for path in sorted(draft.iterdir())},
        )
        (draft / DESCRIPTION).write_text(description.model_dump_json(indent=1) + "\n")


def _read_folder(folder: Path) -> Translator:
    description = _read_description(folder / DESCRIPTION)
    for name, expected in description.files.items():
        if not (folder / name).is_file() or file_hash(folder / name) != expected:
            raise UserError(f"{folder / name} is missing or damaged: it does not match its hash.")
    model = build(description.shape)
    for name, block in _blocks(model).items():
        if (heads := description.heads.get(name, block.heads)) != block.heads:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Initializing zero-element")
                model.set_submodule(name, Attention(model.shape.width, block.head_dim, heads, 0.0))
    load_weights(model, read_weights(folder / WEIGHTS), folder / WEIGHTS)
    conventions = description.conventions
    source, target = (
        Vocabulary.load(folder / f"dict.{side}.txt") for side in conventions.languages
    )
    return Translator(
        model, source, target, folder / SUBWORD_FILES[conventions.segmenter], conventions
    )


def _read_description(path: Path) -> Description:
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] > FORMAT:
            raise UserError(
                f"{path} has format {fields['format']}, and this version of spareparts reads up "
                f"to {FORMAT}. Upgrade spareparts."
            )
        return Description(**fields)
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged, or needs a later spareparts: {error}") from error


def _blocks(model: Network) -> dict[str, Attention]:
    return {name: part for name, part in model.named_modules() if isinstance(part, Attention)}
