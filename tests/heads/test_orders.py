from itertools import islice

import pytest
import torch

from spareparts.errors import UserError
from spareparts.heads import orders, parse_heads
from spareparts.heads.gates import masked
from spareparts.heads.importance import importance
from spareparts.heads.inventory import all_heads

A, B, C = parse_heads("cross.1.1,enc.1.1,enc.1.2")


def test_the_lowest_score_goes_first_and_ties_go_by_name():
    assert orders.by_score({C: 0.5, A: 2.0, B: 0.5}) == [B, C, A]
    with pytest.raises(UserError, match=r"enc\.1\.1 is not a number"):
        orders.by_score({A: 1.0, B: float("nan")})


def test_the_head_least_missed_goes_first():
    losses = {A: [1.0, 5.0], B: [4.0, 1.0], C: [2.0, 2.0]}
    assert orders.by_ablation((h, torch.tensor(x)) for h, x in losses.items()) == [C, B, A]


def test_a_random_order_depends_on_its_seed_alone(cases):
    heads = all_heads(cases("bert").subject)
    assert orders.at_random(heads, 1) == orders.at_random(heads[::-1], 1)
    assert orders.at_random(heads, 1) != orders.at_random(heads, 2)
    assert sorted(orders.at_random(heads, 1)) == heads


def test_recomputed_scores_are_of_the_model_without_the_heads_gone(cases):
    subject, _, examples, _ = cases("pre-norm")
    calls = []

    def score():
        calls.append(importance(subject, examples))
        return calls[-1]

    half = list(islice(orders.recomputed(subject, score, steps=4), 18))
    assert len(calls) == 2
    once = orders.by_score(importance(subject, examples))
    with masked(subject, once[:9]):
        again = orders.by_score(importance(subject, examples))
    assert half == once[:9] + again[9:18] != once[:18]

    cross = [head for head in once if head.kind == "cross"]
    assert sorted(orders.recomputed(subject, score, 5, among=cross)) == sorted(cross)
    with pytest.raises(UserError, match="at least one step"):
        next(orders.recomputed(subject, score, 0))


@pytest.mark.parametrize(("share", "count"), [(0, 0), (0.1, 5), (0.7, 32), (0.5, 23), (1, 45)])
def test_a_share_is_taken_to_the_nearest_head(share, count):
    assert orders.first(range(45), share) == list(range(count))


def test_a_percentage_is_no_share():
    with pytest.raises(UserError, match="between 0 and 1"):
        orders.first([A, B], 40)


def test_keeping_one_head_leaves_other_layers_whole(cases):
    gone = orders.all_but(cases("bert").subject, parse_heads("enc.2.3"))
    assert gone == parse_heads("enc.2.1,enc.2.2,enc.2.4")
