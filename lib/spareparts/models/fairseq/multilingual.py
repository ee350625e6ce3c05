"""fairseq's multilingual tasks, which add language tags that the dictionaries' files lack."""

from pathlib import Path

from spareparts.data.languages import Direction
from spareparts.data.text import read_lines
from spareparts.errors import UserError
from spareparts.models.fairseq.direction import language_list
from spareparts.models.fairseq.options import Options
from spareparts.models.network.shape import Tokens
from spareparts.models.network.vocabulary import BOS, EOS, Vocabulary
from spareparts.models.tags import tag_for, tags_of

MULTILINGUAL, MBART = "translation_multi_simple_epoch", "translation_from_pretrained_bart"
Dictionaries = tuple[Vocabulary, Vocabulary]


def name_of(task: Options) -> str:
    return str(task.get("task") or task.get("_name"))


def with_tags(
    task: Options, languages: Direction, dictionaries: Dictionaries, folder: Path
) -> tuple[Dictionaries, Tokens]:
    """The dictionaries as the task extends them, and the tokens for this direction.

    Args:
        folder: that of the dictionaries, where the task's list of languages is looked for.
    """
    if (name := name_of(task)) not in (MULTILINGUAL, MBART):
        return dictionaries, Tokens()
    bracketed = name == MBART or task.get("lang_tok_style") == "mbart"
    tags = [f"[{x}]" if bracketed else f"__{x}__" for x in _languages(task, folder)]
    source, target = (_extended(words, tags + ["<mask>"] * bracketed) for words in dictionaries)
    of_source, of_target = (tag_for(language, tags) for language in languages)
    read, written = source.symbols.index, target.symbols.index(of_target)
    if name == MBART:
        first = (BOS,) if task.get("prepend_bos") else ()
        tokens = Tokens(start=written, source_suffix=(EOS, read(of_source)))
        return (source, target), tokens.but(source_prefix=first, target_prefix=first)

    _check_learnt(task, languages)
    usual = task.get("encoder_langtok"), task.get("decoder_langtok")
    to_encoder, to_decoder = (task.get("langtoks") or {}).get("main", usual)
    before = (read(of_source if to_encoder == "src" else of_target),) if to_encoder else ()
    if task.get("lang_tok_replacing_bos_eos"):
        tokens = Tokens(start=written if to_decoder else EOS, source_suffix=before or (EOS,))
    else:
        forced = (written,) if to_decoder else ()
        tokens = Tokens(source_prefix=before, target_prefix=forced, forced=forced)
    return (source, target), tokens


def _listed(value: object) -> list[str]:
    return list(map(str, value)) if isinstance(value, list | tuple) else str(value).split(",")


def _languages(task: Options, folder: Path) -> list[str]:
    """In the order in which their tags get ids."""
    if task.get("extra_data") or _listed(task.get("langtoks_specs") or "main") != ["main"]:
        raise UserError("Multilingual models with --extra-data or its tags are not supported.")
    if path := language_list(task, folder):
        return [line.strip() for line in read_lines(path) if line.strip()]
    if task.get("langs"):
        return _listed(task["langs"])
    return sorted({each for pair in _listed(task.get("lang_pairs")) for each in pair.split("-")})


def _check_learnt(task: Options, languages: Direction) -> None:
    """Refuse a source that the model has never read, or a target that it has never written."""
    pairs = _listed(task.get("lang_pairs"))
    for language, side in zip(languages, (0, -1), strict=True):
        if not tags_of(language, (pair.split("-")[side] for pair in pairs)):
            raise UserError(
                f"This model has not learnt to translate {'into' if side else 'from'} {language}. "
                f"It was trained on {', '.join(pairs)}."
            )


def _extended(words: Vocabulary, symbols: list[str]) -> Vocabulary:
    listed = set(words.pieces)
    new = [symbol for symbol in dict.fromkeys(symbols) if symbol not in listed]
    return Vocabulary(words.pieces + new, words.counts + [1] * len(new))
