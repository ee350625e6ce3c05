import pytest

from spareparts.records.keys import Inputs, key
from spareparts.records.record import Provenance, Record
from spareparts.records.scoring import Translate
from spareparts.records.training import Recipe, Train, Transformer
from spareparts.report.origin import Origin


def record(spec, seconds, **values):
    made = Provenance(
        commit="abc",
        dirty=False,
        data={},
        libraries={},
        processor="abacus",
        threads=2,
        seconds=seconds,
        cpu_seconds=2 * seconds,
        peak_bytes=0,
        date="2026-01-02",
    )
    return Record(key(spec, Inputs(splits={})), spec, Inputs(splits={}), values, {}, made)


@pytest.fixture
def origin():
    """Two trainings of an hour on two cores, each scored on 1,000 sentences."""
    model = Transformer(layers=3, width=128, feed_forward=512, heads=8)
    recipe = Recipe(updates=9, tokens_per_update=64, learning_rate=0.1, warmup=2, decay="linear")
    records = []
    for seed in (1, 2):
        training = Train(
            corpus="multi30k-de-en", subwords=99, model=model, recipe=recipe, seed=seed
        )
        test = Translate(model=training, corpus=training.corpus, split="test")
        records += [record(training, 3600), record(test, 10, sentences=1000)]
    return Origin(tuple(records), rerun=False, synthetic=False)
