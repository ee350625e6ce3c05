"""How an exported model gets from text to subwords and back: its files, and the code to use them.

The code is for `example.py`, in which `folder` is the model's and `line` is the text to translate.
"""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from spareparts.data.languages import base_language
from spareparts.data.moses import HYPHEN, STANFORD_HYPHEN
from spareparts.data.subwords import read_merges
from spareparts.models.export.portable import Portable, PortableTranslator
from spareparts.models.fairseq.layout import SUBWORD_FILES
from spareparts.models.huggingface.tokeniser import is_marian, lacks_normaliser
from spareparts.models.preparation import moses_for
from spareparts.models.translator import Translator

VOCABULARIES = ("vocab.json", "target_vocab.json")


class Step(NamedTuple):
    """Some of an example's code.

    Attributes:
        imports, setup: statements.
        forth: an expression that takes a source one step from `{}` towards the model.
        back: one that takes a translation one step from `{}` towards text.
    """

    imports: tuple[str, ...] = ()
    setup: tuple[str, ...] = ()
    forth: str = "{}"
    back: str = "{}"


NOT_A_TAG = Step(("import re",), forth="re.sub('^>>', ' >>', {})")
"""Keeps `MarianTokenizer` from taking a quotation between `>>` and `<<` for a language tag."""
NFKC = Step(("import unicodedata",), forth="unicodedata.normalize('NFKC', {})")


def preparation(model: Portable) -> Step:
    """Between raw text and that on which the model was trained."""
    if model.prefix:
        return Step(forth=f"{model.prefix!r} + {{}}")
    if not isinstance(model, PortableTranslator):
        return Step()
    if (stock := model.tokeniser) is not None:
        return NOT_A_TAG if is_marian(stock) else NFKC if lacks_normaliser(stock) else Step()
    translator = model.translator
    lower = ".lower()" * translator.is_lowercase(0)
    if translator.conventions.tokeniser != "moses":
        return Step(forth="{}" + lower)
    first, second = map(base_language, translator.conventions.languages)
    source, target = moses_for(translator.source, first), moses_for(translator.target, second)
    setup = [
        f"moses = sacremoses.MosesTokenizer({first!r})",
        f"detokenizer = sacremoses.MosesDetokenizer({second!r})",
    ]
    line, words = "{}", "{}"
    if source.normalise:
        setup += [f"marks = sacremoses.MosesPunctNormalizer({first!r}, norm_quote_commas=False)"]
        line = "marks.normalize({})"
    options = f"aggressive_dash_splits={bool(source.hyphen)}, escape={source.escape}"
    forth = f"moses.tokenize({line}, {options}, return_str=True){lower}"
    if source.hyphen == STANFORD_HYPHEN:
        forth += f".replace({HYPHEN!r}, {STANFORD_HYPHEN!r})"
    if target.hyphen == STANFORD_HYPHEN:
        words += f".replace({STANFORD_HYPHEN!r}, {HYPHEN!r})"
    back = f"detokenizer.detokenize({words}.split(), unescape={target.escape})"
    return Step(("import sacremoses",), tuple(setup), forth, back)


def framing(before: Sequence[str | int], after: Sequence[str | int]) -> Step:
    """Puts a source's subwords between its language's tags, or before its end mark."""
    return Step(forth=f"{before!r} + " * bool(before) + "{}" + f" + {after!r}" * bool(after))


def write_subwords(translator: Translator, folder: Path) -> Step:
    """Write a sentencepiece model or BPE codes. The step goes between text and a list of pieces."""
    segmenter = translator.conventions.segmenter
    name = SUBWORD_FILES[segmenter]
    if segmenter == "sentencepiece":
        shutil.copyfile(translator.subwords_path, folder / name)
        setup = f"subwords = sentencepiece.SentencePieceProcessor(str(folder / {name!r}))"
        forth, back = "subwords.encode({}, out_type=str)", "subwords.decode({})"
        return Step(("import sentencepiece",), (setup,), forth, back)
    (folder / name).write_bytes(f"{read_merges(translator.subwords_path)}\n".encode())
    setup = f"subwords = BPE((folder / {name!r}).open(encoding='utf-8'))"
    forth = "subwords.segment_tokens({}.split())"
    back = "' '.join({}).replace('@@ ', '').removesuffix('@@')"
    return Step(("from subword_nmt.apply_bpe import BPE",), (setup,), forth, back)


def write_tokeniser(model: Portable, folder: Path) -> None:
    """Write a Hugging Face model's own tokeniser, set to the model's languages."""
    assert model.tokeniser is not None
    model.tokeniser.save_pretrained(folder)
    tokens, (source, target) = model.tokens, model.symbols
    read = [source[n] for n in (*tokens.source_prefix, *tokens.source_suffix) if n != tokens.end]
    if read and hasattr(model.tokeniser, "src_lang"):
        written = target[(*tokens.forced, tokens.start)[0]]
        # M2M100 writes `de` as `__de__`.
        languages = {"src_lang": read[0].strip("_"), "tgt_lang": written.strip("_")}
        path = folder / "tokenizer_config.json"
        _write_json(path, json.loads(path.read_bytes()) | languages)


def write_marian_tokeniser(model: PortableTranslator, folder: Path) -> None:
    """Write a sentencepiece model and fairseq's dictionaries as transformers' `MarianTokenizer`."""
    for name in ("source.spm", "target.spm"):
        shutil.copyfile(model.translator.subwords_path, folder / name)
    separate = model.symbols[0] != model.symbols[1]
    write_vocabularies(model, folder, VOCABULARIES[: 1 + separate])
    source, target = map(base_language, model.translator.conventions.languages)
    config = {"tokenizer_class": "MarianTokenizer", "separate_vocabs": separate}
    config |= {"source_lang": source, "target_lang": target, "bos_token": "<s>"}
    config |= {"model_max_length": model.translator.positions(0), "split_special_tokens": True}
    _write_json(folder / "tokenizer_config.json", config)


def write_vocabularies(model: Portable, folder: Path, names: tuple[str, ...]) -> None:
    """Write the id of each of the source's symbols, and then of the target's, under these names."""
    for name, symbols in zip(names, model.symbols, strict=False):
        _write_json(folder / name, {symbol: n for n, symbol in enumerate(symbols)})


def _write_json(path: Path, fields: dict[str, Any]) -> None:
    path.write_bytes(f"{json.dumps(fields, indent=1, ensure_ascii=False)}\n".encode())
