"""Scoring a model on a whole split."""

from typing import TYPE_CHECKING, Literal

import numpy as np

from spareparts.checks import Beam, LengthPenalty
from spareparts.experiments.measuring import OnModel
from spareparts.records.record import Measurement
from spareparts.records.sample import Sample
from spareparts.records.spec import Split

if TYPE_CHECKING:
    from spareparts.experiments.context import Context

EXAMPLES = 5
"""Sentences quoted in the record. They are evenly spaced in the split, not picked."""
BleuTokeniser = Literal["none", "13a", "intl", "char"]
"""Those of sacreBLEU's tokenisers that suit any language."""


class Scoring(OnModel):
    """A measurement of one model on one split."""

    corpus: str
    split: str

    @property
    def sample(self) -> Sample:
        return Sample(corpus=self.corpus, split=self.split)

    def label(self) -> str:
        elsewhere = "" if self.corpus == dict(self.model).get("corpus") else f"{self.corpus} "
        return f"{self.model.label()} on {elsewhere}{self.split}"

    def splits(self) -> tuple[Split, ...]:
        return (Split(self.corpus, self.split),)


class Translate(Scoring):
    """Translate a split, and keep each sentence's BLEU and chrF statistics."""

    kind: Literal["translate"] = "translate"
    verb = "decode with"
    quoted = ("examples",)
    beam: Beam = 5
    length_penalty: LengthPenalty = 1.0
    tokenised_bleu: bool = False
    """Whether to keep the statistics of BLEU in the form of the WMT papers too."""
    bleu_tokeniser: BleuTokeniser | None = None
    """To score as someone else did. By default, it is the one that suits the text."""

    def run(self, context: "Context") -> Measurement:
        from spareparts.models.tasks.translation import Translation

        model = context.open(self.model, self.corpus)
        task = model.task(self.sample, self.beam).narrowed(Translation)
        translations = task.outputs(task.model, self.length_penalty, context.progress)
        sources, scorer = task.sources, task.scorer
        quoted = sorted({(2 * n + 1) * len(sources) // (2 * EXAMPLES) for n in range(EXAMPLES)})
        lines = [n + 1 for n in range(len(sources) + len(task.seen)) if n not in task.seen]
        examples = [
            {
                "line": lines[n],
                "source": sources[n],
                "reference": task.references[n],
                "translation": translations[n],
            }
            for n in quoted
        ]
        bleu = scorer.bleu_by(self.bleu_tokeniser) if self.bleu_tokeniser else scorer.bleu
        metrics = {"bleu": bleu(translations), "chrf": scorer.chrf(translations)}
        if self.tokenised_bleu:
            metrics["tokenised_bleu"] = scorer.tokenised_bleu(translations)
        return Measurement(
            values={
                "sentences": len(sources),
                "bleu_signature": bleu.signature,
                "chrf_signature": scorer.chrf.signature,
                "examples": examples,
                **task.left_out(),
            },
            arrays={
                **metrics,
                "translations": np.frombuffer("\n".join(translations).encode(), dtype=np.uint8),
                "source_words": np.array([len(line.split()) for line in sources], dtype=np.int32),
            },
        )


class Likelihood(Scoring):
    """Keep the negative log-likelihood of each reference, label or line, under teacher forcing."""

    kind: Literal["likelihood"] = "likelihood"
    verb = "score"

    def run(self, context: "Context") -> Measurement:
        """`loss` is (items, 2): each one's nats, and the tokens that were predicted.

        A pair that is too long for a translator has a row of zeros, and is counted as `overlong`.
        """
        model = context.open(self.model, self.corpus)
        task = model.task(self.sample)
        loss, overlong = task.likelihood(model)
        values = {"sentences": len(loss), "overlong": overlong, **task.left_out()}
        return Measurement(values, {"loss": loss.astype(np.float32)})
