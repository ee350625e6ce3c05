import math

import pytest
import torch

import spareparts as sp
from spareparts.errors import UserError
from spareparts.heads.scores import HEAD_SCORES


def test_a_score_gets_what_it_asks_for_and_may_give_tensors(cases):
    @sp.head_score("mine")
    def mine(network, seed, text, scale=2):
        size = torch.tensor(float(scale * seed * len(text)), requires_grad=True)
        return {head: size * (head.layer > 1 or math.inf) for head in sp.all_heads(network)}

    scores = HEAD_SCORES["mine"](cases("bert").subject, [[], [], []], seed=5)
    assert scores[sp.Head("enc", 2, 1)] == 30
    assert 1e300 < scores[sp.Head("enc", 1, 1)] < math.inf


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        (lambda heads: None, "must return a dict from each head to a number, not None"),
        (lambda heads: heads, "must return a dict"),
        (
            lambda heads: dict.fromkeys(heads[1:], 0),
            r"leaves out 1 of the 12 heads, such as enc.1.1",
        ),
        (lambda heads: dict.fromkeys(map(str, heads), 0), r"'enc.1.1', which is not in all_heads"),
        (lambda heads: dict.fromkeys(heads, math.nan), r"enc.1.1 is not a number, but nan"),
        (lambda heads: dict.fromkeys(heads, torch.ones(2)), "is not a number, but tensor"),
    ],
)
def test_what_a_score_returns_is_checked(cases, result, cause):
    sp.head_score("mine")(lambda model, batches: result(sp.all_heads(model)))
    with pytest.raises(UserError, match=f"The head score 'mine' .*{cause}"):
        HEAD_SCORES["mine"](cases("bert").subject, [])


def test_a_registration_that_cannot_work_is_refused():
    with pytest.raises(UserError, match="needs a name"):
        sp.head_score(lambda model, batches: {})
    with pytest.raises(UserError, match=r"'third'. The function takes \(model, batches\)"):
        sp.head_score("mine")(lambda model, batches, third: {})
    with pytest.raises(UserError, match=r"A repair is True or one of .*, not 'values'"):
        sp.head_score("mine", repaired="values")
    with pytest.raises(UserError, match="named 'importance' already"):
        sp.head_score("importance")(lambda model, batches: {})
