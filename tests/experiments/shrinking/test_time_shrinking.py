import pytest

from spareparts.experiments import stopwatch
from spareparts.experiments.shrinking import time_shrinking
from spareparts.experiments.shrinking.configuration import Shrinking
from spareparts.experiments.shrinking.specs import TimeShrinking
from spareparts.records.sample import Sample

TRAIN = Sample(corpus="toy", split="train", size=60)
ALL = Shrinking(heads=20, vocabulary=6, bits=4)


@pytest.fixture
def timing(trained):
    return TimeShrinking(
        model=trained.spec,
        sample=Sample(corpus="toy", split="test", size=30),
        counted=[TRAIN.but(size=None)],
        states=TRAIN,
        beam=1,
        forms=[ALL],
        reference=trained.spec,
        repeats=2,
    )


def test_each_configuration_is_timed_beside_the_reference(timing, context):
    found = time_shrinking.run(timing, context)
    assert {name: len(each) for name, each in found.arrays.items()} == {"whole": 2, ALL.label(): 2}


def test_a_round_in_short_turns_times_every_sentence_once(timing, context, monkeypatch):
    monkeypatch.setattr(stopwatch, "timed", lambda work, device: (len(found := work()), found))
    at_once, in_turns = (time_shrinking.run(timing.but(batch=n), context) for n in (None, 7))
    assert in_turns.values == at_once.values and in_turns.values["items"] % 7
    assert list(in_turns.arrays["whole"]) == pytest.approx([1, 1])
