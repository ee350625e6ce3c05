"""Time translators of different designs in turn: their training, and their search."""

from collections.abc import Callable
from functools import partial
from itertools import islice

from spareparts.data.corpus import open_corpus
from spareparts.experiments.stopwatch import take_turns, timed
from spareparts.experiments.time_training import seconds_per_token
from spareparts.experiments.workbench import Workbench
from spareparts.models.binarise import binarise
from spareparts.models.translator import Ids, Translator
from spareparts.records.layerwise import TimeDesigns
from spareparts.records.record import Measurement

WARM_UP = 100
"""Sentences that each model translates before it is timed."""


def run(spec: TimeDesigns, bench: Workbench) -> Measurement:
    """Each round's seconds for model N: to `train N` on a target token, and `decode N` a line."""
    corpus = open_corpus(spec.models[0].corpus)
    lines = [source for source, _ in islice(corpus.pairs("test"), spec.sentences)]

    def decode(translator: Translator, sources: list[Ids], _turn: int) -> float:
        return timed(lambda: translator.search(sources, spec.beam), bench.device)[0] / len(sources)

    contenders: dict[str, Callable[[int], float]] = {}
    for n, model in enumerate(spec.models):
        translator, data = bench.translator(model), binarise(corpus, model.subwords)
        sources = translator.encode(lines, tokenised=corpus.tokenised)
        translator.search(sources[:WARM_UP], spec.beam)
        contenders[f"decode {n}"] = partial(decode, translator, sources)
        contenders[f"train {n}"] = partial(
            seconds_per_token, model, spec.updates, data, bench, False
        )
    return Measurement({"sentences": len(lines)}, take_turns(contenders, spec.repeats, bench))
