"""Have a language model read a text, and count the words that it does not know."""

from spareparts.chapters.groupreduce.specs import ReadText
from spareparts.experiments.context import Context
from spareparts.models.tasks.prediction import Prediction
from spareparts.records.record import Measurement


def run(spec: ReadText, context: Context) -> Measurement:
    """`unknown` is the share of the tokens that the model reads as `<unk>`."""
    task = spec.open(context).task(spec.sample).narrowed(Prediction)
    outcome, symbols = task.outcome(task.model), task.model.symbols
    words = [symbols[word] for sentence in task.sentences for word in sentence]
    return task.measurement([outcome], unknown=words.count("<unk>") / max(1, len(words)))
