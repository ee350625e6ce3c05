"""Time a model's forward pass with heads really removed, and with as many weights zeroed.

Translators are teacher-forced, so that every contender reads and predicts the same tokens.
"""

import copy
from functools import partial

import torch

from spareparts.chapters.heads.specs import TimePruning
from spareparts.experiments.context import Context
from spareparts.experiments.stopwatch import Stopwatch, in_batches
from spareparts.heads.interface import Example
from spareparts.heads.inventory import all_heads
from spareparts.heads.magnitude import skip_zeros, zero_smallest
from spareparts.heads.names import parse_heads
from spareparts.heads.slicing import remove
from spareparts.models.adapter import Adapter
from spareparts.records.record import Measurement

TURN = 16
"""The items in a turn, unless one batch has more."""


def run(spec: TimePruning, context: Context) -> Measurement:
    """The arrays hold each round's seconds per item. Batches are of items of like length."""
    unpruned = spec.open(context)
    task = unpruned.task(spec.sample)
    examples = sorted(task.examples, key=task.length)
    parts = in_batches(examples, max(1, TURN // spec.batch) * spec.batch)
    sparse = copy.deepcopy(unpruned)
    share = len(spec.heads) / len(all_heads(unpruned))
    zero_smallest(sparse, share)
    skip_zeros(sparse)
    sliced = copy.deepcopy(unpruned)  # only now, as sorting the weights takes much memory
    remove(sliced, parse_heads(",".join(spec.heads)))
    models = {"whole": unpruned, "sliced": sliced, "sparse": sparse}

    @torch.inference_mode()
    def passes(model: Adapter, part: list[Example]) -> None:
        for batch in in_batches(part, spec.batch):
            model.losses(batch)

    watch = Stopwatch(spec, context, turns=len(parts))
    longest = in_batches(examples, spec.batch)[-1]
    for name, model in models.items():
        watch.enter_batches(name, partial(passes, model), parts, warm_up=longest)
    return Measurement({"items": len(examples), "share": share}, watch.run())
