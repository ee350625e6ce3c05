"""Train a language model, and leave its folder in the workspace under the hash of its weights."""

from pathlib import Path

import numpy as np

from spareparts.data.corpus import open_corpus
from spareparts.experiments.context import Context
from spareparts.files import write_text
from spareparts.models.fairseq.history import History
from spareparts.models.fairseq.training import Training
from spareparts.models.folder import save_language_model
from spareparts.models.language import LanguageModel, WordLstm, vocabulary_of
from spareparts.models.network.weights import average, count_parameters, load_weights, rounded
from spareparts.records.folders import checkpoint_path, keep_model
from spareparts.records.language import TrainLanguageModel
from spareparts.records.record import Measurement


def run(spec: TrainLanguageModel, context: Context) -> Measurement:
    model, history = fit(spec, context, context.folder)
    scratch = context.cleared("model")
    save_language_model(model, scratch)
    return Measurement(
        values={
            "weights": keep_model(scratch),
            "parameters": count_parameters(model.network),
            "words": len(model.vocabulary),
            "set_up": history.set_up,
            "checkpoints": [kept.model_dump() for kept in history.checkpoints],
        },
        arrays={"loss": np.array(history.losses, dtype=np.float32)},
    )


def fit(
    spec: TrainLanguageModel, context: Context, folder: Path, start: Path | None = None
) -> tuple[LanguageModel, History]:
    """Train in `folder`, from scratch or from the weights in the file `start`."""
    corpus = open_corpus(spec.corpus)
    for split in ("train", "valid"):
        write_text(folder / f"{split}.txt", "".join(f"{line}\n" for line in corpus.texts(split)))
    history = Training(spec, folder, folder, context.device, context.progress, 1, start=start).run()
    averaged = spec.recipe.final(history.valid_losses)
    last = [checkpoint_path(folder, update) for update in averaged]
    vocabulary = vocabulary_of(corpus.texts("train"))
    network = WordLstm(spec.model, len(vocabulary))
    load_weights(network, rounded(average(last)), last[-1])
    return LanguageModel(network.eval().to(context.device), vocabulary), history
