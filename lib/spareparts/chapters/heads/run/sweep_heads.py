"""Mask each head in turn."""

from functools import partial

from spareparts.chapters.heads.specs import SweepHeads
from spareparts.evaluation.outcomes import Outcome
from spareparts.experiments.context import Context
from spareparts.heads.inventory import all_heads
from spareparts.records.record import Measurement


def run(spec: SweepHeads, context: Context) -> Measurement:
    """The outcomes are the unpruned model's, then one for each of `heads`."""
    model = spec.open(context)
    task, heads = model.task(spec.sample, spec.beam), all_heads(model)
    names = list(map(str, heads))
    if spec.losses_only:
        swept = context.resumable("losses", heads, partial(task.sweep, model, what="loss"))
        outcomes = [Outcome(each[:, :0], each) for each in (task.measure(model, "loss"), *swept)]
        return task.measurement(outcomes, heads=names, metric="perplexity", signature=None)
    without = context.resumable("heads", heads, partial(task.sweep_outcomes, model))
    return task.measurement([task.outcome(model), *without], heads=names)
