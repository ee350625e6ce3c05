"""Between text and a model's tokens: sentencepiece's subwords, and those of BPE codes."""

import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random
from typing import Protocol

from spareparts.data.text import MAX_LINE, decode_lines
from spareparts.errors import UserError
from spareparts.files import atomic

SAMPLE_LINES = 2_000_000  # of both languages together
_MAX_WORD = 1000  # characters; sentencepiece's trainer aborts the process on a word of 65,536
_MAX_CACHED = 100_000  # words; subword-nmt would remember every one that it has split
_BYTES = re.compile("(?:<0x[0-9A-F]{2}>)+")


class Subwords(Protocol):
    """Splits text into a model's pieces, and joins them again."""

    pieces: list[str]
    """Those that it has learnt, in order, as a dictionary spells them."""

    def split(self, text: str) -> list[str]: ...

    def join(self, pieces: Sequence[str]) -> str: ...


def learn_subwords(pairs: Iterable[Sequence[str]], size: int, path: Path) -> None:
    """Learn `size` BPE pieces from both sides of some pairs, numbered as fairseq does.

    The same text and size give the same bytes, wherever they are written.
    """
    import sentencepiece

    if not 0 < size < 2**31:
        raise UserError(f"Cannot learn {size:,} subwords. Ask for some thousands.")
    sides = (side for pair in pairs for side in pair if side)
    lines = _sample(map(_break_long_words, sides), SAMPLE_LINES)
    # A crawl holds thousands of stray characters, which would crowd out useful pieces.
    coverage = 1.0 if len(lines) < SAMPLE_LINES else 0.99999
    model = io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines),
            model_writer=model,
            model_type="bpe",
            vocab_size=size,
            character_coverage=coverage,
            normalization_rule_name="identity",
            max_sentence_length=4 * MAX_LINE,
            bos_id=0,
            pad_id=1,
            eos_id=2,
            unk_id=3,
            num_threads=1,
            minloglevel=2,
        )
    except RuntimeError as error:
        raise UserError(f"The corpus cannot give {size:,} subwords: {_cure(error)}") from None
    with atomic(path) as draft:
        draft.write_bytes(model.getvalue())


class SentencePieces:
    """A sentencepiece model. `pieces` lists its vocabulary by id."""

    def __init__(self, path: Path) -> None:
        import sentencepiece

        self._model = sentencepiece.SentencePieceProcessor()
        try:
            self._model.load_from_serialized_proto(path.read_bytes())
        except OSError as error:
            raise UserError(f"Cannot read {path}: {error.strerror}.") from None
        except RuntimeError:
            raise UserError(f"{path} is damaged, or is not a sentencepiece model.") from None
        self.pieces: list[str] = self._model.id_to_piece(list(range(len(self._model))))

    def split(self, text: str) -> list[str]:
        return self._model.encode(text, out_type=str)

    def join(self, pieces: Sequence[str]) -> str:
        return join_sentencepiece("".join(pieces))


class BpeCodes:
    """The merges of subword-nmt or fastBPE, whose pieces end in `@@` unless they end a word."""

    def __init__(self, path: Path) -> None:
        from subword_nmt.apply_bpe import BPE

        self._bpe = BPE(io.StringIO(read_merges(path)))
        merges = sorted(self._bpe.bpe_codes, key=self._bpe.bpe_codes.get)
        self.pieces = [piece for pair in merges for piece in self._spellings("".join(pair))]

    def split(self, text: str) -> list[str]:
        if len(self._bpe.cache) > _MAX_CACHED:
            self._bpe.cache.clear()
        tokens = text.split()
        segmented = any(len(token) > 2 and token.endswith("@@") for token in tokens)
        return tokens if segmented else self._bpe.segment_tokens(tokens)

    def join(self, pieces: Sequence[str]) -> str:
        return re.sub(r"@@( |$)", "", " ".join(pieces))

    def _spellings(self, symbol: str) -> list[str]:
        if symbol.endswith("</w>"):
            return [symbol.removesuffix("</w>")]
        # In version 0.1 the `</w>` starts as a symbol apart, so any other can end a word.
        return [f"{symbol}@@", symbol] if self._bpe.version == (0, 1) else [f"{symbol}@@"]


def join_sentencepiece(text: str) -> str:
    """The words of a line of sentencepiece's pieces, in which `<0xC3>` stands for a byte."""
    joined = _BYTES.sub(_decode_bytes, text.replace(" ", ""))
    return " ".join(joined.replace("▁", " ").split())


def _decode_bytes(run: re.Match[str]) -> str:
    return bytes.fromhex(re.sub("<0x|>", "", run[0])).decode(errors="replace")


def _break_long_words(line: str) -> str:
    return line if len(line) <= _MAX_WORD else re.sub(rf"(\S{{{_MAX_WORD}}})", r"\1 ", line)


def _sample(lines: Iterable[str], size: int) -> list[str]:
    """A seeded uniform sample, by reservoir; all of the lines if they are few enough."""
    random, kept = Random(0).random, []
    for index, line in enumerate(lines):
        if index < size:
            kept.append(line)
        elif (slot := int(random() * (index + 1))) < size:
            kept[slot] = line
    return kept


def _cure(error: RuntimeError) -> str:
    if most := re.search(r"value <= (\d+)", str(error)):
        return f"its training text is too small. Ask for at most {int(most[1]):,}."
    if least := re.search(r"\d+ vs (\d+)", str(error)):
        return f"each character needs one. Ask for at least {int(least[1]):,}."
    return f"sentencepiece says: {error}"


def read_merges(path: Path) -> str:
    """Codes in subword-nmt's format. fastBPE's are its version 0.2, with counts and no header."""
    rows = {n: re.findall(r"[^ \t]+", line) for n, line in enumerate(decode_lines(path), 1)}
    lines = [(number, row) for number, row in rows.items() if row] or [(1, [])]
    has_header = lines[0][1] in (["#version:", "0.1"], ["#version:", "0.2"])
    fields = 3 if not has_header and len(lines[0][1]) == 3 else 2
    for number, row in lines[has_header:] or [(2, [])]:
        if len(row) != fields or row[0].startswith("#version:"):
            raise UserError(
                f"{path}, line {number}: expected two pieces to merge. "
                "Give the codes that subword-nmt or fastBPE learnt, not a dictionary."
            )
    header = ["#version: 0.2"] if fields == 3 else []
    return "\n".join(header + [" ".join(row[:2]) for _, row in lines])
