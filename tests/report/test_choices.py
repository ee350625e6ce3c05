"""The rule that chooses a reader's model, on records whose answers are known."""

import numpy as np
import pytest

from spareparts.experiments.shrinking.configuration import Shrinking
from spareparts.report import choices

HALF, BITS, BOTH = Shrinking(), Shrinking(bits=4), Shrinking(heads=10, bits=4)


def test_the_whole_band_must_be_within_the_budget(shrunk):
    search = shrunk({HALF: (600, 0, 0), BITS: (150, 4, 0), BOTH: (140, 20, 0)})
    assert choices.points(search)[BITS].interval.value == pytest.approx(-2)
    assert [choices.smallest(search, drop) for drop in (2.5, 5, 20)] == [HALF, BITS, BOTH]
    verdicts = [choices.judged(choices.points(search)[BITS], drop) for drop in (1, 2.5, 5)]
    assert verdicts == ["MISSED", "not sure", "met"]


def test_the_luckiest_of_many_that_all_miss_the_budget_is_rarely_taken(shrunk):
    random, many = np.random.default_rng(0), [Shrinking(vocabulary=n) for n in range(2, 22)]
    corrected = alone = 0
    for _ in range(30):
        search = shrunk({c: (9, np.flatnonzero(random.random(200) < 0.3), 0) for c in many})
        corrected += choices.smallest(search, 30) != HALF
        alone += any(point.interval.low > -30 for point in choices.points(search).values())
    assert corrected <= 3 < 8 <= alone


def test_a_tie_on_a_small_sample_is_no_proof(shrunk):
    tied = {HALF: (600, 0, 0), BOTH: (140, 0, 0)}
    assert [choices.smallest(shrunk(tied, items), 1) for items in (3, 30, 400)] == [
        HALF,
        HALF,
        BOTH,
    ]


@pytest.mark.parametrize("bad", [200, 196, 0])
def test_no_budget_admits_a_ruined_model(shrunk, bad):
    assert choices.smallest(shrunk({HALF: (600, 0, 0), BOTH: (140, 200, 0)}, bad=bad), 500) == HALF
