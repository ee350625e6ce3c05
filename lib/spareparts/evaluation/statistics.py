"""Per-sentence statistics from sacreBLEU, from which `scores` computes BLEU and chrF."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import regex
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.metrics.base import Metric

from spareparts.data.languages import base_language
from spareparts.data.moses import Moses
from spareparts.errors import UserError
from spareparts.evaluation.scripts import SEGMENTED, UNSPACED, script_of

References = Sequence[Sequence[str]]
"""For each sentence, its one or more references."""

_UNSPACED_LETTER = regex.compile("|".join(rf"\p{{Script={script}}}" for script in UNSPACED))


class Counts:
    """One metric's statistics. A sweep repeats most translations, so each is counted only once."""

    def __init__(self, metric: Metric, references: References) -> None:
        self._metric, self._references = metric, references
        self._known: dict[tuple[int, str], list[int]] = {}

    def __call__(self, translations: Sequence[str]) -> np.ndarray:
        """(sentences, k) counts."""
        if len(translations) != len(self._references) or not translations:
            raise UserError(
                f"Cannot score {len(translations):,} translations against the references of "
                f"{len(self._references):,} sentences."
            )
        # One sentence at a time: sacreBLEU would hold every reference's n-grams at once.
        for n, translation in set(enumerate(translations)).difference(self._known):
            streams = [[reference] for reference in self._references[n]]
            (row,) = self._metric._extract_corpus_statistics([translation], streams)
            self._known[n, translation] = row
        return np.array([self._known[each] for each in enumerate(translations)], dtype=np.int32)

    @property
    def signature(self) -> str:
        """sacreBLEU's account of the settings."""
        numbers = set(map(len, self._references))
        self._metric.num_refs = numbers.pop() if len(numbers) == 1 else -1
        return str(self._metric.get_signature())


class Scorer:
    """BLEU and chrF against one set of references.

    Args:
        language: the references' language tag, which chooses BLEU's tokeniser.
        tokenised: whether the text is tokenised already. `13a` would then cut `&apos;` in three.
        lowercase: whether to ignore case.
    """

    def __init__(
        self,
        references: References,
        language: str = "en",
        tokenised: bool = False,
        lowercase: bool = False,
    ) -> None:
        self._references, self._language = references, language
        self._tokenised, self._lowercase = tokenised, lowercase

    @cached_property
    def bleu(self) -> Counts:
        """By sacreBLEU's tokeniser for the language; by characters where none can find words."""
        language = SEGMENTED.get(script_of(self._language) or "", "")
        plain = "none" if self._tokenised else "13a"
        tokeniser = None if language else "char" if self._unspaced() else plain
        try:
            metric = BLEU(self._lowercase, force=True, tokenize=tokeniser, trg_lang=language)
        except RuntimeError as error:
            raise UserError(
                f"BLEU for {self._language} needs MeCab: pip install 'sacrebleu[{language}]'."
            ) from error
        return Counts(metric, self._references)

    def bleu_by(self, tokeniser: str) -> Counts:
        """BLEU by this one of sacreBLEU's tokenisers, whatever the text and its language."""
        return Counts(BLEU(self._lowercase, force=True, tokenize=tokeniser), self._references)

    @cached_property
    def chrf(self) -> Counts:
        return Counts(CHRF(lowercase=self._lowercase), self._references)

    def tokenised_bleu(self, translations: Sequence[str]) -> np.ndarray:
        """(sentences, k) counts for BLEU in the form of the WMT papers, which is usually higher.

        As in fairseq's recipes, it is over Moses tokens, with compounds split at their hyphens.
        """
        moses = Moses(base_language(self._language))

        def tokens(texts: Sequence[str]) -> Sequence[str]:
            return (
                texts if self._tokenised else [moses.tokenise(t.replace("’", "'")) for t in texts]
            )

        metric = BLEU(self._lowercase, force=True, tokenize="none")
        return Counts(metric, list(map(tokens, self._references)))(tokens(translations))

    def _unspaced(self) -> bool:
        """Whether most letters are of a script without spaces, whatever the language is called."""
        letters = "".join(c for first, *_ in self._references for c in first if c.isalpha())
        return 2 * len(_UNSPACED_LETTER.findall(letters)) > len(letters)
