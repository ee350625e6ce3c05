"""Time the search of a translator's small forms, from subword ids to subword ids."""

from functools import partial

from spareparts.experiments.shrinker import Shrinker
from spareparts.experiments.stopwatch import take_turns, timed
from spareparts.experiments.subjects import open_translating
from spareparts.experiments.tasks import open_task
from spareparts.experiments.workbench import Workbench
from spareparts.models.translator import Ids
from spareparts.records.record import Measurement
from spareparts.records.together import TimeShrinking

WARM_UP = 20


def run(spec: TimeShrinking, bench: Workbench) -> Measurement:
    """Each round's seconds for a sentence: of the `whole` reference, and of each form by label.

    `subwords` are those of each one's translations: a model that says less is faster.
    """
    shrinker = Shrinker(spec, bench)
    models = {"whole": open_translating(spec.reference, spec.sample.corpus, bench, curt=False)}
    models |= {form.label(): shrinker.shrink(form) for form in spec.forms}

    subwords: dict[str, int] = {}

    def search(name: str, sources: list[Ids], _turn: int = 0) -> float:
        model = models[name]
        seconds, found = timed(lambda: model.translator.search(sources, spec.beam), bench.device)
        subwords[name] = sum(map(len, found))
        return seconds / len(sources)

    contenders = {}
    for name, model in models.items():
        sources = [list(example.source) for example in open_task(model, spec.sample).examples]
        search(name, sources[:WARM_UP])
        contenders[name] = partial(search, name, sources)
    seconds = take_turns(contenders, spec.repeats, bench)
    return Measurement({"items": len(sources), "subwords": subwords}, seconds)
