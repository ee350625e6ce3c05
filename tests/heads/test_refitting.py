import copy

import pytest
import torch

from spareparts.errors import UserError
from spareparts.heads import parse_heads, refitting
from spareparts.heads.gates import masked
from spareparts.heads.passage import Passage
from spareparts.heads.refitting import Refitter
from spareparts.heads.repair import repair
from spareparts.heads.slicing import remove


def sliced(subject, heads):
    subject = copy.deepcopy(subject)
    remove(subject, heads)
    return subject


@torch.no_grad()
def test_a_passage_through_a_sliced_model_gives_the_masked_ones_losses(translator):
    blocks = sliced(translator.subject, translator.uneven).blocks()
    passage = Passage(blocks, translator.examples)
    for _ in blocks.blocks:
        passage.advance()
    targets = torch.tensor([token for each in translator.examples for token in each.target])
    with masked(translator.subject, translator.uneven):
        wanted = translator.losses().sum()
    torch.testing.assert_close(blocks.output.losses(passage.stream, targets).sum(), wanted)


def test_an_uneven_model_comes_nearer_to_the_unpruned_one(case):
    before, cut = case.losses(), sliced(case.subject, case.uneven)
    gap = (case.losses(cut) - before).abs().mean()
    Refitter(case.subject, case.examples * 4)(cut)
    assert (case.losses(cut) - before).abs().mean() < 0.8 * gap
    assert torch.equal(case.losses(), before)


def test_a_head_takes_on_the_values_of_one_that_looked_at_the_same_tokens(cases, monkeypatch):
    """Each of the two fills half of its features, so only new values can make one do for both."""
    case = cases("pre-norm")
    whole, attention = case.subject, case.subject.attentions()["cross", 3]
    for parameter in (*attention.q_proj.parameters(), *attention.k_proj.parameters()):
        parameter.data[:8] = parameter.data[8:16]
    for parameter in attention.v_proj.parameters():
        parameter.data[4:12] = 0
    outputs, values = (sliced(whole, parse_heads("cross.3.1")) for _ in range(2))
    repair(outputs, whole, case.examples)
    monkeypatch.setattr(refitting, "ROUNDS", 20)
    Refitter(whole, case.examples * 100)(values)
    gaps = [(case.losses(each) - case.losses()).abs().mean() for each in (outputs, values)]
    assert gaps[1] < 0.5 * gaps[0]


def test_batches_and_their_padding_do_not_matter(cases):
    case = cases("t5")
    alone, together = (sliced(case.subject, case.uneven) for _ in range(2))
    Refitter(case.subject, case.examples, tokens=1)(alone)
    Refitter(case.subject, case.examples)(together)
    weights = (subject.network.state_dict() for subject in (alone, together))
    torch.testing.assert_close(*weights, rtol=0, atol=1e-3)


def test_only_attentions_from_the_first_cut_on_are_changed(cases):
    case = cases("pre-norm")
    cut = sliced(case.subject, parse_heads("dec.3.1"))
    before = copy.deepcopy(cut.network.state_dict())
    Refitter(case.subject, case.examples)(cut)
    changed = [k for k, v in cut.network.state_dict().items() if not torch.allclose(v, before[k])]
    layers = {name.rsplit(".", 1)[0].removeprefix("decoder.layers.2.") for name in changed}
    # The first one's queries and keys, and the second one's keys, have the inputs that they had.
    assert layers == {
        *("self_attn.v_proj", "self_attn.out_proj"),
        *("encoder_attn.q_proj", "encoder_attn.v_proj", "encoder_attn.out_proj"),
    }


def test_a_model_that_was_not_cut_from_the_unpruned_one_is_refused(cases):
    bert, _, examples, _ = cases("bert")
    with pytest.raises(UserError, match="deepcopy"):
        Refitter(bert, examples)(bert)
    with pytest.raises(UserError, match=r"which lacks enc\.2\.1"):
        Refitter(sliced(bert, parse_heads("enc.2.1")), examples)(bert)
