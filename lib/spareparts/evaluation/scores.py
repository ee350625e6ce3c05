"""Corpus scores from per-sentence statistics, in NumPy alone.

Each function takes statistics summed over sentences, of shape (..., k), and returns (...), so that
a bootstrap scores all its resamples at once. `evaluation.statistics` makes the statistics.
"""

import numpy as np

BLEU_ORDER = 4
CHRF_BETA = 2


def bleu(totals: np.ndarray) -> np.ndarray:
    """BLEU from 0 to 100, with sacreBLEU's default (exponential) smoothing.

    The columns: hypothesis length, reference length, matched 1- to 4-grams, all 1- to 4-grams.
    """
    totals = np.asarray(totals, dtype=np.float64)
    length, reference = totals[..., 0], totals[..., 1]
    matched, counted = totals[..., 2 : 2 + BLEU_ORDER], totals[..., 2 + BLEU_ORDER :]
    smoothed = np.where(matched > 0, matched, 0.5 ** np.cumsum(matched == 0, axis=-1))
    precision = np.exp(np.log(smoothed / np.maximum(counted, 1)).mean(axis=-1))
    brevity = np.exp(np.minimum(0, 1 - reference / np.maximum(length, 1)))
    return np.where(matched.any(axis=-1) & counted.all(axis=-1), 100 * brevity * precision, 0.0)


def chrf(totals: np.ndarray) -> np.ndarray:
    """chrF2 from 0 to 100.

    The columns, for each order of character n-gram in turn: hypothesis, reference, matched.
    """
    totals = np.asarray(totals, dtype=np.float64)
    proposed, wanted, matched = (totals[..., column::3] for column in range(3))
    present = (proposed > 0) & (wanted > 0)
    orders = np.maximum(present.sum(axis=-1), 1)
    precision = (present * matched / np.maximum(proposed, 1)).sum(axis=-1) / orders
    recall = (present * matched / np.maximum(wanted, 1)).sum(axis=-1) / orders
    weight = CHRF_BETA**2
    return 100 * (1 + weight) * precision * recall / np.maximum(weight * precision + recall, 1e-16)


def accuracy(totals: np.ndarray) -> np.ndarray:
    """From 0 to 100. The columns: items labelled rightly, items."""
    return 100 * totals[..., 0] / totals[..., 1]


def loss(totals: np.ndarray) -> np.ndarray:
    """Nats per token. The columns: negative log-likelihood, tokens."""
    return totals[..., 0] / totals[..., 1]


def perplexity(totals: np.ndarray) -> np.ndarray:
    """Perplexity per token, from the same columns as `loss`."""
    return np.exp(loss(totals))


METRICS = {"BLEU": bleu, "chrF": chrf, "accuracy": accuracy, "perplexity": perplexity}
