"""A curve that is joined from two records is the curve that is computed at once."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

from spareparts.chapters.groupreduce.specs import Compress
from spareparts.chapters.heads.orders import ByImportance
from spareparts.chapters.heads.specs import PruneHeads, PruneWeights
from spareparts.experiments.shrinking.configuration import Shrinking
from spareparts.experiments.shrinking.specs import Shrink
from spareparts.methods import GroupReduce, ProductQuantisation
from spareparts.records.sample import Sample

TEST = Sample(corpus="toy", split="test", size=8)
TRAIN = Sample(corpus="toy", split="train", size=40)
WORDS = {"counted": [TRAIN], "states": TRAIN}
ORDER = ByImportance(on=TRAIN, recomputed=True)
FORMS = [Shrinking(heads=10), Shrinking(vocabulary=4), Shrinking(heads=20, bits=8)]
CURVES = [
    (Compress, WORDS | {"method": GroupReduce(), "rates": (2, 3, 5, 500)}),
    (Compress, WORDS | {"method": ProductQuantisation(bits=2), "rates": (2, 5, 9)}),
    (PruneHeads, {"order": ORDER, "percents": (20, 40, 60), "step": 20, "repair": TRAIN}),
    (PruneWeights, {"percents": (60, 20, 40)}),
    (Shrink, WORDS | {"beam": 1, "forms": FORMS}),
]


@pytest.mark.parametrize(("kind", "fields"), CURVES)
def test_joining_gives_what_one_run_gives(trained, new_context, kind, fields):
    def record(spec):
        found = spec.run(new_context())
        values = json.loads(json.dumps(found.values))
        return SimpleNamespace(spec=spec, values=values, arrays=found.arrays)

    spec = kind(model=trained.spec, sample=TEST, **fields)
    at_once, levels = record(spec), spec.levels()
    even, odd = record(spec.at(levels[::2])), record(spec.at(levels[1::2]))
    for joined, wanted in [(spec.join([odd, even]), at_once), (odd.spec.join([at_once]), odd)]:
        assert joined.values == wanted.values
        np.testing.assert_equal(joined.arrays, wanted.arrays)
