"""Make one configuration of a translator, and leave its folder in the workspace."""

import math

from spareparts.experiments.context import Context
from spareparts.experiments.shrinking.shrinker import Shrinker
from spareparts.experiments.shrinking.specs import KeepShrunk
from spareparts.models.fairseq.writing import write_stored_checkpoint
from spareparts.models.subject import TranslatorSubject
from spareparts.models.tuning import fine_tune, shuffled_batches
from spareparts.records.folders import DESCRIPTION, keep_model
from spareparts.records.record import Measurement


def run(spec: KeepShrunk, context: Context) -> Measurement:
    """A model with fairseq's dictionaries is there as `model.pt` too, for fairseq with our plug-in.

    `weights` is the hash of its `model.json`, which also covers how it reads text.
    """
    shrinker, (configuration,) = Shrinker(spec.of, context), spec.of.forms

    def tune(small: TranslatorSubject) -> None:
        examples = list(small.task(spec.of.counted[0]).fitting().values())
        epochs = math.ceil(spec.updates * spec.batch / len(examples))
        batches = shuffled_batches(examples, spec.batch, epochs, spec.seed)[: spec.updates]
        state = context.folder / "resume.pt"
        fine_tune(small, batches, spec.learning_rate, spec.seed, state, context.progress)

    small = shrinker.shrink(configuration, tune if spec.updates else None)
    scratch = context.cleared("model")
    small.save(scratch)
    if small.conventions.segmenter != "huggingface":
        write_stored_checkpoint(small.network, small.conventions.languages, scratch / "model.pt")
    name = keep_model(scratch, by=DESCRIPTION)
    return shrinker.measurement([shrinker.describe(configuration, small)], weights=name)
