import pytest
import torch

from spareparts.errors import UserError
from spareparts.heads import Head, parse_heads
from spareparts.heads.gates import masked
from spareparts.heads.inventory import all_heads


def test_masking_nothing_changes_nothing(case):
    plain = case.losses()
    with masked(case.subject, []):
        assert torch.equal(case.losses(), plain)


def test_masking_a_head_of_any_kind_is_zeroing_its_columns(case):
    for head in [head for head in all_heads(case.subject) if head[1:] == (2, 3)]:
        before = case.losses()
        with masked(case.subject, [head]):
            gated = case.losses()
        case.subject.attentions()[head.site].out_proj.weight.data[:, 16:24] = 0
        assert (gated - before).abs().max() > 1e-3
        torch.testing.assert_close(gated, case.losses())


def test_without_cross_attention_the_source_is_not_read(translator):
    subject, text = translator.subject, translator.sentences
    assert len(set(translator.translate(subject, text, 1))) > 4
    with masked(subject, [head for head in all_heads(subject) if head.kind == "cross"]):
        losses = subject.losses(subject.examples(text, ["A B C"] * len(text)))
        first_words = {line[:1] for line in translator.translate(subject, text, 1)}
    torch.testing.assert_close(losses, losses[:1].expand_as(losses))
    assert len(first_words) == 1


def test_masks_nest_and_are_lifted_after_an_exception(cases):
    case, heads = cases("bert"), parse_heads("enc.1.1,enc.1.2")
    plain = case.losses()
    with masked(case.subject, heads):
        both = case.losses()
    with pytest.raises(KeyError), masked(case.subject, heads[:1]), masked(case.subject, heads[1:]):
        assert torch.equal(case.losses(), both)
        raise KeyError
    assert torch.equal(case.losses(), plain)


def test_a_masked_model_is_no_smaller(cases):
    subject = cases("t5").subject
    before = {name: tensor.clone() for name, tensor in subject.network.state_dict().items()}
    with masked(subject, all_heads(subject)):
        torch.testing.assert_close(subject.network.state_dict(), before, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("enc.1.0", "enc layer 1 has heads 1 to 4"),
        ("cross.3.5", "cross layer 3 has heads 1 to 4"),
        ("dec.4.1", "the dec layers are 1 to 3"),
        ("enc.0.1", "the enc layers are 1 to 3"),
        ("mixed.1.1", "kinds are enc, dec, cross"),
    ],
)
def test_a_head_out_of_range_is_told_the_range(cases, name, message):
    case = cases("pre-norm")
    plain, heads = case.losses(), [Head("enc", 1, 1), *parse_heads(name)]
    with (
        pytest.raises(UserError, match=f"no head {name}: .*{message}"),
        masked(case.subject, heads),
    ):
        pass
    assert torch.equal(case.losses(), plain)
