"""The models that checkpoints hold, built from their validated options."""

import re
from pathlib import Path

from spareparts.data.text import read_lines
from spareparts.errors import UserError
from spareparts.models.fairseq.checkpoint import Checkpoint
from spareparts.models.fairseq.multilingual import MBART, MULTILINGUAL, name_of
from spareparts.models.fairseq.names import from_stock
from spareparts.models.fairseq.options import OWN_SHAPES, recurrent_from_options, shape_from_options
from spareparts.models.language import LanguageModel, WordLstm, vocabulary_of
from spareparts.models.network.base import Network
from spareparts.models.network.families import build
from spareparts.models.network.shape import Shape, Tokens
from spareparts.models.network.vocabulary import Vocabulary
from spareparts.models.network.weights import load_weights

TRANSFORMERS = re.compile(
    r"(spareparts_)?transformer(_(tiny|align|iwslt_.*|wmt_.*|vaswani_.*))?|m?bart_(base|large).*"
)
WORD_LSTM = "spareparts_word_lstm"
TAGGING_TASKS = ("translation_moe", "translation_from_pretrained_xlm")
"""These add symbols that the dictionaries' files do not list."""


def check_translator(checkpoint: Checkpoint) -> None:
    """Refuse, by name, a task or an architecture that we cannot translate with."""
    path, task, architecture = checkpoint.path, checkpoint.task, checkpoint.architecture
    name = name_of(task)
    if (task.get("lang_pairs") or task.get("langs")) and name not in (MULTILINGUAL, MBART):
        raise UserError(
            f"{path} was trained with the multilingual task {name}, which is not supported. "
            f"Those that are: {MULTILINGUAL} and {MBART}."
        )
    if name in TAGGING_TASKS:
        raise UserError(f"{path} was trained with the unsupported task {name}.")
    if not (TRANSFORMERS.fullmatch(architecture) or architecture in OWN_SHAPES):
        raise UserError(f"{path} is a model of the unsupported architecture {architecture!r}.")


def network_of(
    checkpoint: Checkpoint, source_size: int, target_size: int, tokens: Tokens | None = None
) -> Network:
    """A translator's network, given the numbers of symbols in its dictionaries, and any tags."""
    shape = shape_from_options(checkpoint.options, source_size, target_size)
    if tokens and tokens != Tokens():
        if not isinstance(shape, Shape):
            raise UserError(f"Our {shape.family} model takes no language tags.")
        shape = shape.but(tokens=tokens)
    network = build(shape)
    load_weights(network, from_stock(checkpoint.weights), checkpoint.path)
    return network


def language_model_of(checkpoint: Checkpoint) -> LanguageModel:
    """The language model that `fairseq-train` made with our plug-in."""
    path = checkpoint.path
    if checkpoint.architecture != WORD_LSTM:
        raise UserError(
            f"{path} is a {checkpoint.architecture!r} model, not a language model of "
            f"--arch {WORD_LSTM}."
        )
    try:
        shape = recurrent_from_options(checkpoint.options)
        vocabulary = _vocabulary(checkpoint)
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged: {error}") from error
    network = WordLstm(shape, len(vocabulary))
    weights = {name.removeprefix("network."): t for name, t in checkpoint.weights.items()}
    load_weights(network, weights, path)
    return LanguageModel(network, vocabulary)


def _vocabulary(checkpoint: Checkpoint) -> Vocabulary:
    """The words that the task saved, or else those of the training text that it names."""
    if saved := checkpoint.task_state:
        return Vocabulary(saved["words"], saved["counts"])
    if not (text := Path(checkpoint.task["data"]) / "train.txt").is_file():
        raise UserError(
            f"{checkpoint.path} holds no vocabulary, and there is no {text} to count it from. "
            "Open it from the folder in which it was trained."
        )
    return vocabulary_of(read_lines(text))
