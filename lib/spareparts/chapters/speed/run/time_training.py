"""Time `fairseq-train` with our plug-in and without it, on the same model and the same batches."""

import time

from spareparts.chapters.speed.run.trainer import STOCK, reports
from spareparts.chapters.speed.specs import TimeTraining
from spareparts.data.corpus import open_corpus
from spareparts.experiments.context import Context
from spareparts.experiments.stopwatch import Lap, Stopwatch, peak_flops
from spareparts.models.fairseq.binarise import Binarised, Tally, binarise
from spareparts.records.costs import arithmetic
from spareparts.records.record import Measurement
from spareparts.records.timing import OURS
from spareparts.records.training import Train

WARM_UP = 10
"""Updates that are not timed. fairseq reports after as many, and we time its reports."""


def run(spec: TimeTraining, context: Context) -> Measurement:
    """The arrays hold seconds per target token, for each round."""
    data = binarise(open_corpus(spec.training.corpus), spec.training.subwords)
    watch = Stopwatch(spec, context)
    watch.enter_self_timed(OURS, lambda: _train(spec, context, stock=False))
    watch.enter_self_timed(STOCK, lambda: _train(spec, context, stock=True))
    seconds = watch.run()
    flops = flops_per_token(spec.training, Binarised.load(data).train)
    return Measurement({"flops": flops, "peak_flops": peak_flops(context.device)}, seconds)


def flops_per_token(training: Train, text: Tally) -> float:
    """The arithmetic with weights that one target token and its share of the source need.

    Each weight takes two operations forward and four backward. Padding counts for nothing.
    """
    source_share = text.source_tokens / text.target_tokens
    return 3 * arithmetic(training.model, training.subwords, source_share)


def _train(spec: TimeTraining, context: Context, stock: bool) -> Lap:
    options = {
        "max_update": WARM_UP + max(spec.updates, WARM_UP),
        "log_interval": WARM_UP,
        "disable_validation": True,
    }
    moments, tokens = [], []
    for report in reports(spec.training, context, stock, "train_inner", **options):
        moments.append(time.perf_counter())
        tokens.append(WARM_UP * float(report["wpb"]))
    return Lap(moments[-1] - moments[0], sum(tokens[1:]))
