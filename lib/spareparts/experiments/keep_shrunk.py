"""Make one small form of a translator, and leave its folder in the workspace."""

import math
import shutil

from spareparts.experiments.shrinker import Shrinker
from spareparts.experiments.tasks import open_task
from spareparts.experiments.workbench import Workbench
from spareparts.models.folder import save_translator
from spareparts.models.stock import write_stored_checkpoint
from spareparts.models.subject import TranslatorSubject
from spareparts.models.tuning import fine_tune, shuffled_batches
from spareparts.records.folders import keep_model
from spareparts.records.record import Measurement
from spareparts.records.together import KeepShrunk


def run(spec: KeepShrunk, bench: Workbench) -> Measurement:
    """The folder also has the model as `model.pt`, for fairseq with our plug-in."""
    shrinker, (form,) = Shrinker(spec.of, bench), spec.of.forms

    def tune(small: TranslatorSubject) -> None:
        examples = open_task(small, spec.of.counted[0]).examples
        epochs = math.ceil(spec.updates * spec.batch / len(examples))
        batches = shuffled_batches(examples, spec.batch, epochs, spec.seed)[: spec.updates]
        state = bench.folder / "resume.pt"
        fine_tune(small, batches, spec.learning_rate, spec.seed, state, bench.progress)

    small, scratch = shrinker.shrink(form, tune if spec.updates else None), bench.folder / "model"
    shutil.rmtree(scratch, ignore_errors=True)
    save_translator(small.translator, scratch)
    languages = small.translator.conventions.languages
    write_stored_checkpoint(small.network, languages, scratch / "model.pt")
    return shrinker.measurement([shrinker.describe(form, small)], weights=keep_model(scratch))
