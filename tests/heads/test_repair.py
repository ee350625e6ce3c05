import copy

import pytest
import torch

from spareparts.errors import UserError
from spareparts.heads import parse_heads
from spareparts.heads.repair import repair
from spareparts.heads.slicing import remove


def sliced(subject, heads):
    subject = copy.deepcopy(subject)
    remove(subject, heads)
    return subject


def test_a_twin_takes_over_the_work_of_a_removed_head(case):
    whole = case.subject
    attention = whole.attentions()["enc", 1]
    for linear in (attention.q_proj, attention.k_proj, attention.v_proj):
        for parameter in linear.parameters():
            parameter.data[:8] = parameter.data[8:16]
    for name, table in whole.network.named_parameters():
        if "relative_attention_bias" in name:
            table.data[:, 0] = table.data[:, 1]
    cut = sliced(whole, parse_heads("enc.1.1"))
    assert (case.losses(cut) - case.losses()).abs().max() > 0.01
    repair(cut, whole, case.examples, damping=1e-9)
    torch.testing.assert_close(case.losses(cut), case.losses(), rtol=0, atol=2e-3)


def test_an_uneven_model_comes_nearer_to_the_whole_one(case):
    before, cut = case.losses(), sliced(case.subject, case.uneven)
    gap = (case.losses(cut) - before).abs().mean()
    repair(cut, case.subject, case.examples)
    assert (case.losses(cut) - before).abs().mean() < 0.9 * gap
    assert torch.equal(case.losses(), before)


def test_batches_and_their_padding_do_not_matter(cases):
    case = cases("t5")
    alone, together = (sliced(case.subject, case.uneven) for _ in range(2))
    repair(alone, case.subject, case.examples, tokens=1)
    repair(together, case.subject, case.examples)
    weights = (subject.network.state_dict() for subject in (alone, together))
    torch.testing.assert_close(*weights, rtol=0, atol=1e-3)


def test_only_output_projections_from_the_first_cut_on_are_changed(cases):
    case = cases("pre-norm")
    cut = sliced(case.subject, parse_heads("cross.2.1"))
    before = copy.deepcopy(cut.network.state_dict())
    repair(cut, case.subject, case.examples)
    changed = [k for k, v in cut.network.state_dict().items() if not torch.equal(v, before[k])]
    assert changed == [
        f"decoder.layers.{attention}.out_proj.{part}"
        for attention in ("1.encoder_attn", "2.self_attn", "2.encoder_attn")
        for part in ("weight", "bias")
    ]


def test_bad_input_is_refused(cases):
    bert, _, examples, _ = cases("bert")
    with pytest.raises(UserError, match="deepcopy"):
        repair(bert, bert, examples)
    with pytest.raises(UserError, match="damping must be positive"):
        repair(sliced(bert, []), bert, examples, damping=0)
    with pytest.raises(UserError, match="layers differ"):
        repair(bert, cases("t5").subject, examples)
