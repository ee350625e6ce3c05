"""Time the search of a translator's configurations, from subword ids to subword ids."""

import math
from functools import partial
from itertools import chain
from typing import Any

import torch

from spareparts.experiments.context import Context
from spareparts.experiments.shrinking.shrinker import Shrinker, in_int8, stored_bytes
from spareparts.experiments.shrinking.specs import TimeShrinking
from spareparts.experiments.stopwatch import Stopwatch, in_batches
from spareparts.records.record import Measurement

WARM_UP = 20


def run(spec: TimeShrinking, context: Context) -> Measurement:
    """Each round's seconds for a sentence: of the reference (`whole`), and the others by label.

    `subwords` are those of each one's translations: a model that says less is faster. `sizes` are
    the bytes of its weights on `disk`, and in `memory` once they are loaded.
    """
    shrinker, reference = Shrinker(spec, context), context.open(spec.reference, spec.sample.corpus)
    entries: dict[str, tuple[Any, bool, int]] = {"whole": (reference, spec.peer, spec.beam)}
    entries |= {c.label(): (shrinker.shrink(c), c.int8, c.beam or spec.beam) for c in spec.forms}

    items, sizes = len(shrinker.task.sources), {}
    batch = spec.batch or items
    watch = Stopwatch(spec, context, turns=math.ceil(items / batch))
    for name, (model, int8, beam) in entries.items():
        sources = sorted((list(e.source) for e in model.task(spec.sample).examples), key=len)
        runner = in_int8(model, context.device) if int8 else model
        sizes[name] = (
            _sizes(model) if runner is model else {"disk": runner.bytes, "memory": runner.bytes}
        )
        search = partial(runner.search, beam=beam)
        watch.enter_batches(name, search, in_batches(sources, batch), sources[:WARM_UP])
    seconds = watch.run()
    subwords = {
        name: sum(len(ids) for found in answers.values() for ids in found)
        for name, answers in watch.answers.items()
    }
    return Measurement({"items": items, "subwords": subwords, "sizes": sizes}, seconds)


def _sizes(model: Any) -> dict[str, int]:
    """We unpack a model's matrices as we load it. CTranslate2 keeps them as they are on disk."""
    network: torch.nn.Module = model.network
    held = sum(each.nbytes for each in chain(network.parameters(), network.buffers()))
    return {"disk": stored_bytes(model), "memory": held}
