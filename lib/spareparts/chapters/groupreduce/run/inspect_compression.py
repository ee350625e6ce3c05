"""Find which words a compressed language model is worse at, and which its blocks hold."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from spareparts.chapters.groupreduce.specs import InspectCompression
from spareparts.evaluation.outcomes import compact
from spareparts.experiments.context import Context
from spareparts.experiments.matrices import matrices_of, tables_at
from spareparts.groupreduce.reduction import Reduction
from spareparts.groupreduce.sources import Source
from spareparts.groupreduce.surgery import applied
from spareparts.methods import GroupReduce
from spareparts.models.tasks.prediction import Prediction
from spareparts.records.record import Measurement

WORST = 10
SEEN = 10
"""A word that the sample has fewer times is not listed among the worst: its mean is noise."""
QUOTED = 6


def run(spec: InspectCompression, context: Context) -> Measurement:
    """The arrays are (sentences, bands): the tokens, their nats, and the change in their nats."""
    model = spec.open(context)
    task = model.task(spec.sample).narrowed(Prediction)
    matrices, symbols = matrices_of(model, spec), task.model.symbols
    before = task.outputs(task.model)
    with applied(model.network, tables_at(matrices, spec.method, spec.rate)):
        change = task.outputs(task.model) - before
    ranks = _ranks(next(iter(matrices.values())).source)
    words = np.fromiter(chain.from_iterable(task.sentences), int)
    places = task.owners, np.searchsorted(sorted(spec.bands), ranks[words])

    def by_band(numbers: np.ndarray | int) -> np.ndarray:
        totals = np.zeros((len(task.sentences), len(spec.bands) + 1))
        np.add.at(totals, places, numbers)
        return totals

    blocks = {}
    if isinstance(spec.method, GroupReduce):
        for name, (_, source) in matrices.items():
            blocks[name] = _blocks(Reduction(source, spec.method), spec.rate, symbols)
    return Measurement(
        values={
            "items": len(task.sentences),
            "words": len(symbols),
            "worst": _worst(words, change, ranks, symbols),
            "blocks": blocks,
        },
        arrays={
            "tokens": by_band(1).astype(np.uint16),
            "loss": compact(by_band(before)),
            "loss_change": compact(by_band(change)),
        },
    )


def _ranks(source: Source) -> np.ndarray:
    """Each word's place by frequency, from 1."""
    return source.by_frequency().argsort().numpy() + 1


def _worst(
    words: np.ndarray, change: np.ndarray, ranks: np.ndarray, symbols: Sequence[str]
) -> list[dict[str, Any]]:
    times = np.bincount(words)
    rises = np.bincount(words, change) / np.maximum(times, 1)
    listed = sorted(np.flatnonzero(times >= SEEN), key=lambda word: -rises[word])[:WORST]
    return [
        {"word": symbols[n], "rank": int(ranks[n]), "times": int(times[n]), "rise": rises[n]}
        for n in listed
    ]


def _blocks(reduction: Reduction, rate: float, symbols: Sequence[str]) -> list[dict[str, Any]]:
    """Each block after refinement, beside the first block from which most of its words come."""
    first = Reduction(reduction.source, reduction.method.but(refinements=0)).plan(rate=rate)
    final, ranks = reduction.plan(rate=rate), _ranks(reduction.source)
    homes = np.empty(len(ranks), int)
    for p, block in enumerate(first.blocks):
        homes[block.words] = p

    def commonest(words: np.ndarray) -> list[str]:
        return [symbols[word] for word in words[ranks[words].argsort()][:QUOTED]]

    rows = []
    for block, rank in zip(final.blocks, final.ranks, strict=True):
        words = block.words.numpy()
        home = int(np.bincount(homes[words]).argmax())
        arrivals, original = words[homes[words] != home], first.blocks[home].words.numpy()
        rows.append(
            {
                "sizes": [len(original), len(words)],
                "ranks": [first.ranks[home], rank],
                "arrived": len(arrivals),
                "first_words": commonest(original),
                "arrivals": commonest(arrivals),
            }
        )
    return rows
