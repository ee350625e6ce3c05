"""Time a whole training by stock `fairseq-train`, and ours until it is as good."""

import math
import time
from functools import partial
from typing import Any

import numpy as np

from spareparts.chapters.speed.run.trainer import STOCK, reports
from spareparts.chapters.speed.specs import TimeToQuality
from spareparts.data.corpus import open_corpus
from spareparts.experiments.context import Context
from spareparts.models.fairseq.binarise import binarise
from spareparts.records.record import Measurement
from spareparts.records.timing import OURS
from spareparts.records.training import Train


def run(spec: TimeToQuality, context: Context) -> Measurement:
    """The arrays hold each round's seconds. Ours are NaN if none of its trainings was as good.

    `trainings` lists every one that was run, with its validation perplexity.
    """
    binarise(open_corpus(spec.stock.corpus), spec.stock.subwords)  # which is not to be timed
    done: list[dict[str, Any]] = []

    def train(training: Train, by: str) -> dict[str, Any]:
        work = partial(_train, training, context, by)
        done.append(context.remembered(f"training-{len(done)}", work))
        context.progress(len(done), spec.repeats * (1 + len(spec.ours)))
        return done[-1]

    seconds: dict[str, list[float]] = {OURS: [], STOCK: []}
    for _ in range(spec.repeats):
        goal, attempts = train(spec.stock, STOCK), (train(each, OURS) for each in spec.ours)
        as_good = (each["seconds"] for each in attempts if each["perplexity"] <= goal["perplexity"])
        seconds[STOCK].append(goal["seconds"])
        seconds[OURS].append(next(as_good, math.nan))
    return Measurement({"trainings": done}, {by: np.array(each) for by, each in seconds.items()})


def _train(training: Train, context: Context, by: str) -> dict[str, Any]:
    """From the command's start to its exit. It validates once, after the last update."""
    start, updates = time.perf_counter(), training.recipe.updates
    *_, last = reports(training, context, by == STOCK, "valid", validate_interval=updates + 1)
    return {
        "by": by,
        "updates": updates,
        "perplexity": 2 ** float(last["valid_nll_loss"]),
        "seconds": time.perf_counter() - start,
    }
