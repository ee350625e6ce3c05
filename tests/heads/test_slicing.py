import copy

import pytest
import torch

from spareparts.errors import UserError
from spareparts.heads import parse_heads
from spareparts.heads.gates import masked
from spareparts.heads.inventory import all_heads
from spareparts.heads.slicing import remove


def sliced(subject, heads):
    subject = copy.deepcopy(subject)
    remove(subject, heads)
    return subject


def test_sliced_equals_masked(case):
    for heads in (case.uneven, all_heads(case.subject)):
        with masked(case.subject, heads):
            expected = case.losses()
        assert (expected - case.losses()).abs().max() > 0.01
        torch.testing.assert_close(case.losses(sliced(case.subject, heads)), expected)


@pytest.mark.parametrize("empty", [3, 1])
def test_sliced_equals_masked_in_beam_search(translator, empty):
    subject, text = translator.subject, translator.sentences
    heads = [h if empty == 3 else h._replace(layer=4 - h.layer) for h in translator.uneven]
    with masked(subject, heads):
        expected = translator.translate(subject, text, 3)
    assert translator.translate(sliced(subject, heads), text, 3) == expected
    assert any(expected) and expected != translator.translate(subject, text, 3)


def test_a_head_keeps_its_number(case):
    early, late = parse_heads("enc.1.1,enc.2.2"), parse_heads("enc.1.3")
    with masked(case.subject, early + late):
        expected = case.losses()
    remove(case.subject, early)
    remove(case.subject, late)
    assert case.subject.attentions()["enc", 1].heads == (2, 4)
    torch.testing.assert_close(case.losses(), expected)


def test_the_weights_are_really_gone(cases):
    def size(subject):
        return sum(p.untyped_storage().nbytes() for p in subject.network.parameters()) // 4

    bert = cases("bert").subject
    assert size(bert) - size(sliced(bert, parse_heads("enc.2.4"))) == 4 * 8 * 32 + 3 * 8


def test_a_head_that_is_gone_is_refused_and_nothing_is_cut(cases):
    case = cases("pre-norm")
    remove(case.subject, case.uneven)
    remaining = all_heads(case.subject)
    with pytest.raises(UserError, match="dec layer 2 has heads 1, 2, 4"):
        remove(case.subject, parse_heads("enc.1.3,dec.2.3"))
    with pytest.raises(UserError, match="enc layer 3 has no heads left"):
        remove(case.subject, parse_heads("enc.3.1"))
    assert all_heads(case.subject) == remaining


def test_t5s_own_greedy_search_is_transformers_with_uneven_and_empty_layers(cases):
    case = cases("t5")
    for heads in ([], case.uneven, all_heads(case.subject)):
        t5 = sliced(case.subject, heads)
        assert t5.translate(case.sentences) == t5.generate(case.sentences)
