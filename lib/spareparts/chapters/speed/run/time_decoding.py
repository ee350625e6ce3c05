"""Time the search for translations, from subword ids to subword ids, beside its peers."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import islice
from pathlib import Path

import torch

from spareparts.chapters.speed.specs import TimeDecoding
from spareparts.data.corpus import open_corpus
from spareparts.experiments.context import Context
from spareparts.experiments.stopwatch import Stopwatch, operations, peak_flops
from spareparts.models.export.engine import CTranslate2
from spareparts.models.export.peers import Fairseq
from spareparts.models.stock_folder import write_stock_folder
from spareparts.models.translator import Ids
from spareparts.records.record import Measurement
from spareparts.records.timing import OURS

FAIRSEQ_TOKENS = 12_000
"""The batch size of `fairseq-generate`."""
WARM_UP = 250
"""Sentences that each decoder translates before it is timed."""


def run(spec: TimeDecoding, context: Context) -> Measurement:
    """The arrays hold seconds per sentence. `same` counts the translations that equal ours."""
    corpus, translator = open_corpus(spec.model.corpus), context.translator(spec.model)
    lines = [source for source, _ in islice(corpus.pairs("test"), spec.sentences)]
    sources = translator.encode(lines, tokenised=corpus.is_tokenised("test"))
    folder = context.cleared("stock")
    write_stock_folder(translator, folder)
    watch = Stopwatch(spec, context)

    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as apart:
        searches: dict[str, Callable[..., list[Ids]]] = {
            OURS: translator.search,
            "fairseq's generator": lambda sources, beam: apart.submit(
                _as_shipped, folder, context.device, sources, beam
            ).result(),
            "fairseq, tuned": Fairseq(folder, context.device).search,
            "CTranslate2": CTranslate2(translator, None, spec.threads, context.device).search,
        }
        for name, search in searches.items():
            watch.enter_batches(name, partial(search, beam=spec.beam), [sources], sources[:WARM_UP])
        seconds = watch.run()
    found = {name: answers[0] for name, answers in watch.answers.items()}
    values = {
        "sentences": len(sources),
        "compared": len(sources),
        "same": {name: sum(map(list.__eq__, found[name], found[OURS])) for name in found},
        "flops": operations(lambda: translator.search(sources, spec.beam)) / len(sources),
        "peak_flops": peak_flops(context.device),
    }
    return Measurement(values, seconds)


_load_once = cache(Fairseq)


def _as_shipped(folder: Path, device: torch.device, sources: list[Ids], beam: int) -> list[Ids]:
    """fairseq with its own batch size, in a process whose allocator we have not set."""
    return _load_once(folder, device, FAIRSEQ_TOKENS).search(sources, beam)
