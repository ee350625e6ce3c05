"""A model with all it needs to go from text to text."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from pydantic import NonNegativeInt

from spareparts.checks import check_lines, check_search
from spareparts.data.languages import base_language
from spareparts.data.moses import Moses, lower
from spareparts.data.subwords import BpeCodes, SentencePieces, Subwords
from spareparts.evaluation.decoding import batches, beam_search, greedy_search
from spareparts.models.fairseq.layout import SUBWORD_FILES
from spareparts.models.network.base import Network
from spareparts.models.network.packing import Batch
from spareparts.models.network.vocabulary import Vocabulary
from spareparts.models.paragraphs import PARAGRAPH, joined, parts_of
from spareparts.models.preparation import is_tokenised, moses_for, sentence_length
from spareparts.models.runtime import choose_device
from spareparts.records.spec import Optioned

LIMIT = 200
"""A translation stops at this many subwords, as in fairseq, or at twice its source's if more."""
BATCH_TOKENS = 8192
BATCH_VOCABULARY = 2**16
"""The largest vocabulary whose logits are made for a whole batch of that size."""
SEGMENTERS: dict[str, Callable[[Path], Subwords]] = {
    "sentencepiece": SentencePieces,
    "bpe": BpeCodes,
}

Ids = list[int]


def batch_tokens(beam: int, vocabulary: int = BATCH_VOCABULARY) -> int:
    """The source tokens in one batch of a search.

    A beam wider than 5 gets fewer in proportion, and so does a target vocabulary such as NLLB's.
    """
    tokens = BATCH_TOKENS if beam == 1 else BATCH_TOKENS // 2 * 5 // max(beam, 5)
    return tokens * BATCH_VOCABULARY // max(vocabulary, BATCH_VOCABULARY)


class Conventions(Optioned):
    """How the model's training text was written, which a checkpoint does not record."""

    options = ("shortlist",)

    languages: tuple[str, str]
    segmenter: Literal["sentencepiece", "bpe", "huggingface"] = "sentencepiece"
    tokeniser: Literal["none", "moses"] = "none"
    lowercase: bool = False
    shortlist: tuple[NonNegativeInt, ...] = ()
    """If any, the target ids that CTranslate2 scores beside the source's own. We score all."""


@dataclass
class Translator:
    """A network with its dictionaries, its subwords and its conventions.

    A Hugging Face model's is a `HubTranslator`, which leaves the text to that model's tokeniser.

    Attributes:
        subwords_path: a sentencepiece model, or a file of BPE codes.
        cap: from a source's length to the most subwords of its translation, if below the usual.
    """

    model: Network
    source: Vocabulary
    target: Vocabulary
    subwords_path: Path
    conventions: Conventions
    cap: Callable[[int], int] | None = None

    @cached_property
    def subwords(self) -> Subwords:
        return SEGMENTERS[self.conventions.segmenter](self.subwords_path)

    @property
    def device(self) -> torch.device:
        return next(self.model.parameters()).device

    def to(self, device: str) -> None:
        """Move the model to `auto`, `cpu`, `cuda` or `cuda:N`, with dropout off."""
        self.model.eval().to(choose_device(device))

    def translate(
        self,
        lines: Sequence[str],
        beam: int = 5,
        length_penalty: float = 1.0,
        tokenised: bool = False,
        progress: Callable[[int, int], None] | None = None,
        *,
        paragraphs: bool = True,
    ) -> list[str]:
        """One translation for each line, in order. A blank line stays blank.

        Args:
            lines: a list of lines, even if there is only one.
            beam: from 1, which is greedy, to 1,000.
            length_penalty: from -10 to 10. Scores are divided by the length to this power.
            tokenised: the lines are already tokenised, and the translations are left so.
            progress: is called with the sentences that are done, and those in all.
            paragraphs: a line far longer than the training sentences goes sentence by sentence.
                Without this only one that the model cannot take does, as suits a test set.
        """
        check_lines(lines)
        check_search(beam, length_penalty)
        parts = [self._parts(line, tokenised, paragraphs) for line in lines]
        found = self.search([ids for line in parts for ids in line], beam, length_penalty, progress)
        texts = iter(self.decode(found, tokenised))
        return [joined(islice(texts, len(line))) for line in parts]

    def encode(self, lines: Sequence[str], side: int = 0, tokenised: bool = False) -> list[Ids]:
        """The ids of source (side 0) or target (side 1) lines, with `</s>` and any tags."""
        check_lines(lines)
        if self.conventions.tokeniser == "moses" and not tokenised:
            lines = list(map(self._moses[side].tokenise, lines))
        if self.is_lowercase(side):
            lines = list(map(lower, lines))
        vocabulary = (self.source, self.target)[side]
        return [self._framed(vocabulary.encode(self.subwords.split(x))[:-1], side) for x in lines]

    def decode(self, translations: Sequence[Ids], tokenised: bool = False) -> list[str]:
        """The text of each list of target ids. With `tokenised`, it is not detokenised."""
        lines = [self.subwords.join(self.target.decode(self._bare(ids))) for ids in translations]
        if self.conventions.tokeniser == "moses" and not tokenised:
            return list(map(self._moses[1].detokenise, lines))
        return lines

    def is_lowercase(self, side: int) -> bool:
        """Whether the model has learnt the source (side 0) or the target (side 1) in lower case.

        Each side is as its own dictionary shows, unless the conventions overrule the source's.
        """
        if self.conventions.lowercase != self.source.lowercase:
            return self.conventions.lowercase
        return (self.source, self.target)[side].lowercase

    @property
    def learnt_tokenised(self) -> bool:
        """Whether its dictionary shows that its training text was tokenised."""
        return is_tokenised(self.source, bpe=self.conventions.segmenter == "bpe")

    def is_blank(self, source: Ids) -> bool:
        """Whether these ids stand for no text, so that there is nothing to translate."""
        return source == self._blank

    def positions(self, side: int) -> int:
        """The most ids that a source (side 0) or a target (side 1) may have."""
        return (self.model.shape.encoder, self.model.shape.decoder)[side].positions

    def limit(self, source_length: int) -> int:
        """The most subwords that a translation may have."""
        usual = min(max(LIMIT, 2 * source_length), self.positions(1) - 1)
        return min(self.cap(source_length), usual) if self.cap else usual

    @torch.inference_mode()
    def search(
        self,
        sources: Sequence[Ids],
        beam: int = 5,
        length_penalty: float = 1.0,
        progress: Callable[[int, int], None] | None = None,
    ) -> list[Ids]:
        """The best translation of each source: any forced tokens and its subwords, without `</s>`.

        The arguments are as in `translate`.
        """
        check_search(beam, length_penalty)
        found: dict[int, Ids] = {}
        for chosen in batches([len(ids) for ids in sources], batch_tokens(beam, len(self.target))):
            batch = Batch.of([sources[n] for n in chosen], self.device)
            limits = batch.lengths.new_tensor([self.limit(len(sources[n])) for n in chosen])
            common = (self.model.step, self.model.start(batch), limits, self.model.special)
            best = (
                greedy_search(*common) if beam == 1 else beam_search(*common, beam, length_penalty)
            )
            found.update(zip(chosen, best, strict=True))
            if progress:
                progress(len(found), len(sources))
        return [found[n] for n in range(len(sources))]

    @torch.inference_mode()
    def surprise(self, sources: Sequence[Ids], targets: Sequence[Ids]) -> np.ndarray:
        """(sentences,) each target's negative log-likelihood in nats, under teacher forcing."""
        totals = torch.zeros(len(sources), dtype=torch.float64)
        lengths = [max(map(len, pair)) for pair in zip(sources, targets, strict=True)]
        for chosen in batches(lengths, BATCH_TOKENS // 8):
            source, target = (
                Batch.of([s[n] for n in chosen], self.device) for s in (sources, targets)
            )
            logits = self.model(source, target)
            losses = torch.nn.functional.cross_entropy(logits, target.tokens, reduction="none")
            totals.index_add_(0, torch.tensor(chosen)[target.owner.cpu()], losses.cpu().double())
        return totals.numpy()

    def save_text_files(self, folder: Path) -> None:
        """Write the dictionaries and the subwords, under the names that fairseq gives them."""
        shutil.copyfile(self.subwords_path, folder / SUBWORD_FILES[self.conventions.segmenter])
        for language, words in zip(
            self.conventions.languages, (self.source, self.target), strict=True
        ):
            words.save(folder / f"dict.{language}.txt")

    def _framed(self, subwords: Ids, side: int) -> Ids:
        tokens = self.model.tokens
        if side == 0:
            return [*tokens.source_prefix, *subwords, *tokens.source_suffix]
        return [*tokens.target_prefix, *subwords, tokens.end]

    def _bare(self, translation: Ids) -> Ids:
        """Without the tags that came before its subwords."""
        tags = self.model.tokens.target_prefix
        return [n for n in translation if n not in tags] if tags else translation

    @cached_property
    def _blank(self) -> Ids:
        """The ids that every source has beside its subwords."""
        return self.encode([""])[0]

    @cached_property
    def _languages(self) -> list[str]:
        return list(map(base_language, self.conventions.languages))

    @cached_property
    def _moses(self) -> list[Moses]:
        return list(map(moses_for, (self.source, self.target), self._languages))

    @cached_property
    def _sentence_length(self) -> int:
        return sentence_length(self.source)

    def _parts(self, line: str, tokenised: bool, paragraphs: bool) -> list[Ids]:
        """What to translate for one line: nothing if it is blank, and several parts if long."""
        marks = len(self._blank)

        def count(text: str) -> int:
            return len(self.encode([text], 0, tokenised)[0]) - marks

        usual, most = self._sentence_length, self.positions(0) - marks
        parts = self.encode([line], 0, tokenised)
        if len(parts[0]) - marks > (min(PARAGRAPH * usual, most) if paragraphs else most):
            texts = parts_of(line, self._languages[0], count, usual, most)
            parts = self.encode(list(texts), 0, tokenised)
        return [ids for ids in parts if not self.is_blank(ids)]
