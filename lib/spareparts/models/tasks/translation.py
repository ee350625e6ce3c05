"""Translation, scored by BLEU."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor, nn

from spareparts.data.languages import base_language
from spareparts.data.moses import Moses
from spareparts.errors import UserError
from spareparts.evaluation.outcomes import Measure, Outcome
from spareparts.evaluation.rare_words import common_words, recall_statistics
from spareparts.evaluation.statistics import Scorer
from spareparts.heads.interface import Example, paired
from spareparts.heads.names import Head, Site
from spareparts.models.adapter import SOURCE, TARGET, Adapter
from spareparts.models.tasks.base import Details, Task
from spareparts.records.sample import Sample

Progress = Callable[[int, int], None]


def capped_length(source_length: int) -> int:
    """The most tokens of a translation by a model that may be ruined, and would ramble."""
    return 2 * source_length + 10


class FeedForward(NamedTuple):
    """A feed-forward block: the module whose input is its residual stream, and its layers."""

    entrance: nn.Module
    inputs: Sequence[nn.Linear]
    output: nn.Linear


class TranslationAdapter(Adapter):
    """A model that goes from a sentence to its translation."""

    @abstractmethod
    def encode(self, sentences: Sequence[str], side: int = SOURCE) -> list[list[int]]:
        """The ids of sources (side 0) or of targets (side 1), each with its end mark."""

    @abstractmethod
    def translate(
        self,
        sentences: Sequence[str],
        beam: int = 1,
        length_penalty: float = 1.0,
        progress: Progress | None = None,
    ) -> list[str]:
        """A translation of each sentence. `progress` takes the sentences done and those in all."""

    def logits(self, examples: Sequence[Example]) -> Tensor:
        """(tokens, vocabulary) for each target's tokens in turn, under teacher forcing."""
        raise self._lacks("logits", "distillation")

    def feed_forwards(self) -> Mapping[Site, FeedForward]:
        """Each layer's block, under `enc` and then `dec`. A model that cannot be cut has none."""
        return {}

    def keep_layers(self, numbers: Sequence[int]) -> None:
        """Cut out all decoder layers but these, from 1. Those that stay are numbered anew."""
        raise self._lacks("keep_layers", "removing layers")

    def resized(self) -> None:
        """Is called after feed-forward units were cut out of its layers."""

    def positions(self, side: int) -> float:
        """The most ids that a sentence of this side may have."""
        return np.inf

    def start_tokens(self) -> list[int]:
        """What the decoder reads before every target, unless that is the target's own end mark.

        No text holds it, so its row would otherwise be compressed as that of the rarest word.
        """
        return []

    @property
    def writes_lowercase(self) -> bool:
        """Whether it has learnt no capitals of the target language."""
        return False

    def takes(self, tokenised_source: bool, tokenised_target: bool) -> bool:
        """Whether such text suits it as it is. If not, it is detokenised first."""
        return not (tokenised_source or tokenised_target)

    def examples(self, sentences: Sequence[str], references: Sequence[str]) -> list[Example]:
        """Each sentence with its reference, as `losses` takes them."""
        sides = self.encode(sentences, SOURCE), self.encode(references, TARGET)
        return paired(*map(self._fitting, sides, (SOURCE, TARGET)))

    def sweep_inputs(self, texts: Sequence[str], seconds: Sequence[str | None]) -> Sequence[str]:
        """What `sweep` takes, from the first two fields of a corpus's items."""
        return texts

    def sweep(
        self, sentences: Sequence[str], heads: Iterable[Head]
    ) -> Iterator[tuple[Head, list[str]]]:
        """Each head, with the greedy translations when it alone is masked."""
        return self.without_each(heads, lambda: self.translate(sentences))

    def task(self, sample: Sample, beam: int = 1) -> "Translation":
        return Translation(self, sample, beam)

    def _fitting(self, encoded: list[list[int]], side: int) -> list[list[int]]:
        most = self.positions(side)
        for number, ids in enumerate(encoded, 1):
            if len(ids) > most:
                raise UserError(
                    f"Line {number} has {len(ids) - 1:,} subwords; the model takes {most - 1:,}."
                )
        return encoded


class Translation(Task[TranslationAdapter]):
    """Sources with their references, and the one way in which translations of them are scored."""

    metric = "BLEU"

    def __init__(self, model: TranslationAdapter, sample: Sample, beam: int) -> None:
        super().__init__(sample)
        corpus, split = self.corpus, sample.split
        segments = sample.draw(corpus.segments(split))
        tokenised = corpus.is_tokenised(split, SOURCE), corpus.is_tokenised(split, TARGET)
        as_given = model.takes(*tokenised)
        source, target = (
            Moses(base_language(language)).detokenise if flag and not as_given else str
            for language, flag in zip(corpus.languages, tokenised, strict=True)
        )
        self.beam, self.tokenised = beam, as_given and tokenised[TARGET]
        self.model = model.for_text(self.tokenised)
        self.sources = [source(segment.source) for segment in segments]
        references = [list(map(target, segment.references)) for segment in segments]
        self.references = [first for first, *_ in references]
        """Those that losses are taken on. BLEU and chrF are against all."""
        capitals = any(text != text.lower() for each in references for text in each)
        self.lowercase = capitals if model.writes_lowercase else corpus.is_lowercase(split)
        """Whether case is ignored, because only the model or only the references have capitals."""
        self.scorer = Scorer(references, corpus.languages[TARGET], self.tokenised, self.lowercase)
        self._common = cache(self._common_words)

    @cached_property
    def examples(self) -> list[Example]:
        return self.model.examples(self.sources, self.references)

    def outputs(
        self,
        model: TranslationAdapter,
        length_penalty: float = 1.0,
        progress: Progress | None = None,
    ) -> list[str]:
        model = model.for_text(self.tokenised)
        return model.translate(self.sources, self.beam, length_penalty, progress)

    def token_ids(self, side: int) -> list[list[int]]:
        first = self.model.start_tokens() if side == TARGET else []
        return [first + ids for ids in self._encoded(side)]

    def outcome(self, model: TranslationAdapter) -> Outcome:
        return Outcome(self.measure(model, "score"), self.measure(model, "loss"))

    def measure(self, model: TranslationAdapter, what: Measure) -> np.ndarray:
        if what == "score":
            return self.scorer.bleu(self.outputs(model))
        return self._with_lengths(model.nll(self.examples))

    def fitting(self) -> dict[int, Example]:
        """The examples that are not too long for the model, by their index."""
        pairs = paired(self._encoded(SOURCE), self._encoded(TARGET))
        sources, targets = self.model.positions(SOURCE), self.model.positions(TARGET)
        return {
            n: pair
            for n, pair in enumerate(pairs)
            if len(pair.source) <= sources and len(pair.target) <= targets
        }

    def likelihood(self, model: TranslationAdapter) -> tuple[np.ndarray, int]:
        fitting, loss = self.fitting(), np.zeros((len(self.sources), 2))
        loss[list(fitting), 0] = model.nll(list(fitting.values()))
        loss[list(fitting), 1] = [len(pair.target) for pair in fitting.values()]
        return loss, len(loss) - len(fitting)

    def detailed(
        self, model: TranslationAdapter, counted: tuple[Sample, ...]
    ) -> tuple[Outcome, Details]:
        """`rare` is (items, 2): the references' rare words that were found, and all of them."""
        found, wanted = self.outputs(model), self._cased(self.references)
        common = self._common(counted)
        rare = recall_statistics(self._cased(found), wanted, common).astype(np.uint16)
        return Outcome(self.scorer.bleu(found), self.measure(model, "loss")), {"rare": rare}

    def sweep_outcomes(self, model: TranslationAdapter, heads: Sequence[Head]) -> Iterator[Outcome]:
        return map(Outcome, self.sweep(model, heads, "score"), self.sweep(model, heads, "loss"))

    def sweep(
        self, model: TranslationAdapter, heads: Sequence[Head], what: Measure
    ) -> Iterator[np.ndarray]:
        if what == "loss":
            return (self._with_lengths(n) for _, n in model.sweep_losses(self.examples, heads))
        if self.beam == 1:
            swept = model.for_text(self.tokenised).sweep(self.sources, heads)
        else:
            swept = model.without_each(heads, lambda: self.outputs(model))
        return (self.scorer.bleu(translations) for _, translations in swept)

    def about(self) -> dict[str, Any]:
        return super().about() | {"signature": self.scorer.bleu.signature}

    def _encoded(self, side: int) -> list[list[int]]:
        return self.model.encode((self.sources, self.references)[side], side)

    def _cased(self, lines: Sequence[str]) -> Sequence[str]:
        return [line.lower() for line in lines] if self.lowercase else lines

    def _common_words(self, counted: tuple[Sample, ...]) -> set[str]:
        texts = (self._cased(self.model.task(sample).references) for sample in counted)
        return common_words(line for text in texts for line in text)
