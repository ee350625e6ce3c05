"""Per-sentence statistics from sacreBLEU, from which `scores` computes BLEU and chrF."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.metrics.base import Metric

from spareparts.errors import UserError


class Statistics(NamedTuple):
    """A row of counts for each sentence, and the settings that made them."""

    counts: np.ndarray
    signature: str


def bleu_statistics(
    hypotheses: Sequence[str], references: Sequence[str], tokenised: bool
) -> Statistics:
    """Text that is already tokenised is not tokenised again: `13a` would cut `&apos;` in three."""
    metric = BLEU(tokenize="none" if tokenised else "13a", force=True)
    return _statistics(metric, hypotheses, references)


def chrf_statistics(hypotheses: Sequence[str], references: Sequence[str]) -> Statistics:
    return _statistics(CHRF(), hypotheses, references)


def _statistics(metric: Metric, hypotheses: Sequence[str], references: Sequence[str]) -> Statistics:
    if len(hypotheses) != len(references) or not references:
        raise UserError(
            f"Cannot score {len(hypotheses):,} translations against {len(references):,} references."
        )
    # One sentence at a time: sacreBLEU would hold every reference's n-grams at once.
    rows = [
        metric._extract_corpus_statistics([hypothesis], [[reference]])[0]
        for hypothesis, reference in zip(hypotheses, references, strict=True)
    ]
    return Statistics(np.array(rows, dtype=np.int32), str(metric.get_signature()))
