"""How many of a reference's rare words a translation has."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate

import numpy as np

RARE_SHARE = 0.1
"""The rare words are the least frequent, which together make up at most this much of a text."""


def common_words(lines: Iterable[str]) -> set[str]:
    """The words of a text that are not rare. Words of equal count are treated alike."""
    counts = Counter(word for line in lines for word in line.split())
    rising = sorted(counts.values())
    beyond = zip(rising, accumulate(rising), strict=True)
    least = next(count for count, total in beyond if total > RARE_SHARE * counts.total())
    return {word for word, count in counts.items() if count >= least}


def recall_statistics(
    hypotheses: Sequence[str], references: Sequence[str], common: set[str]
) -> np.ndarray:
    """(sentences, 2) the rare words that were found and wanted, for `scores.accuracy`."""
    rows = []
    for hypothesis, reference in zip(hypotheses, references, strict=True):
        wanted = Counter(word for word in reference.split() if word not in common)
        rows.append(((wanted & Counter(hypothesis.split())).total(), wanted.total()))
    return np.array(rows)
