"""The rules that choose a configuration, on a record whose answers are known."""

import pytest

from spareparts.chapters.together.report import frontiers, rules, tables
from spareparts.experiments.shrinking.configuration import Shrinking

HALF, BITS, HEADS = Shrinking(), Shrinking(bits=4), Shrinking(heads=10)
BOTH = Shrinking(heads=10, bits=4)


def test_the_books_rules_take_an_interval_by_itself_and_aim_at_a_rate(shrunk):
    search = shrunk({HALF: (600, 0, 0), BITS: (150, 4, 0), BOTH: (140, 20, 0)})
    assert [rules.uncorrected(search, drop) for drop in (2.5, 4.3, 20)] == [HALF, BITS, BOTH]
    assert rules.aimed(search, 6) == BOTH
    tested = {"Ours": [search, shrunk({BITS: (150, 0, 0)})]}
    assert tables.corrected_choices(tested, 2.5).endswith("Ours: float16, 2.0× smaller.")
    assert tables.corrected_choices(tested, 6) == "The corrected rule makes the same choices."


def test_the_excess_counts_the_rounding_to_float16_once(shrunk):
    rises = {HALF: 0.125, BITS: 0.375, HEADS: 0.625, BOTH: 1}
    (row,) = tables.additivity_rows(shrunk({form: (9, 0, rise) for form, rise in rises.items()}))
    assert (row["together"], row["summed"], row["excess"].value) == pytest.approx((1, 0.875, 0.125))


def test_the_frontier_keeps_what_nothing_cheaper_equals():
    costs, scores = [3, 1, 2, 2, 4, 5], [30, 10, 5, 20, 30, 31]
    assert frontiers.unbeaten(costs, scores) == [1, 3, 0, 5]
