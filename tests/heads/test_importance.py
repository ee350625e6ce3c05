import pytest
import torch

from spareparts import products
from spareparts.errors import UserError
from spareparts.heads import Head
from spareparts.heads.gates import intercepted, masked
from spareparts.heads.importance import importance, weight_norms
from spareparts.heads.inventory import all_heads
from spareparts.heads.slicing import remove

ONEDNN = torch.backends.mkldnn.is_available()


def slopes(subject, examples, head, rows=slice(None), step=0.01):
    """Each example's ∂L/∂ξ by central differences, where ξ gates one head at some tokens."""

    def losses(gate):
        def edit(context):
            context = context.clone()
            context[rows, head.number - 1] *= gate
            return context

        with torch.no_grad(), intercepted(subject, {head.site: edit}):
            return subject.losses(examples)

    return (losses(1 + step) - losses(1 - step)) / (2 * step)


def one_of_each_kind(subject):
    return [head for head in all_heads(subject) if head[1:] == (2, 3)]


def test_per_example_scores_are_finite_differences(case):
    case.subject.network.double()
    scores = importance(case.subject, case.examples, normalise=False)
    for head in one_of_each_kind(case.subject):
        expected = slopes(case.subject, case.examples, head).abs().mean()
        assert scores[head] == pytest.approx(float(expected), rel=0.01)


@pytest.mark.parametrize("name", ["t5", "pre-norm", "bert"])
def test_per_token_scores_are_finite_differences(cases, name):
    subject, _, examples, _ = cases(name)
    subject.network.double()
    examples = examples[:2]
    scores = importance(subject, examples, "token", normalise=False)
    whole = importance(subject, examples, "example", normalise=False)
    for head in one_of_each_kind(subject):
        rows = range(len(subject.owners(examples, head.kind)))
        expected = sum(slopes(subject, examples, head, row).abs().mean() for row in rows)
        assert scores[head] == pytest.approx(float(expected), rel=0.01)
        assert scores[head] > whole[head]


@pytest.mark.parametrize("per", ["example", "token"])
def test_batches_and_dropout_do_not_matter(case, per):
    assert len({len(example.source) for example in case.examples}) > 3
    together = importance(case.subject, case.examples, per, normalise=False)
    case.subject.network.train()
    alone = importance(case.subject, case.examples, per, normalise=False, tokens=1)
    assert alone == pytest.approx(together, rel=1e-3)
    assert all(parameter.grad is None for parameter in case.subject.network.parameters())


def test_scores_are_the_same_by_either_library_and_leave_frozen_weights_frozen(case, monkeypatch):
    subject, network = case.subject, case.subject.network
    next(network.parameters()).requires_grad_(False)
    learning = [weight.requires_grad for weight in network.parameters()]
    usual = importance(subject, case.examples)
    products.exchange_linears(network)
    monkeypatch.setattr(products, "least_work", lambda: 1 if ONEDNN else float("inf"))
    assert importance(subject, case.examples) == pytest.approx(usual, rel=1e-3, abs=1e-5)
    assert [weight.requires_grad for weight in network.parameters()] == learning


def test_normalising_divides_each_attention_by_its_norm(cases):
    subject, _, examples, _ = cases("t5")
    raw, scores = importance(subject, examples, normalise=False), importance(subject, examples)
    for head, score in scores.items():
        norm = sum(raw[other] ** 2 for other in raw if other.site == head.site) ** 0.5
        assert score == pytest.approx(raw[head] / norm)


def test_a_masked_model_scores_as_the_sliced_one_does(case):
    gone = case.uneven
    with masked(case.subject, gone):
        expected = importance(case.subject, case.examples)
    remove(case.subject, gone)
    scores = importance(case.subject, case.examples) | dict.fromkeys(gone, 0.0)
    assert scores == pytest.approx(expected, abs=1e-4)


def test_weight_norms_cover_a_heads_four_matrices(cases):
    case = cases("pre-norm")
    remove(case.subject, case.uneven)
    attention = case.subject.attentions()["cross", 2]
    for linear in (attention.q_proj, attention.k_proj, attention.v_proj):
        linear.weight.data[16:] = 1
    attention.out_proj.weight.data[:, 16:] = 1
    norms = weight_norms(case.subject)
    assert list(norms) == all_heads(case.subject)
    assert norms[Head("cross", 2, 4)] == pytest.approx((4 * 8 * 32) ** 0.5)


def test_bad_input_is_refused(cases):
    subject, _, examples, _ = cases("bert")
    with pytest.raises(UserError, match="not per 'batch'"):
        importance(subject, examples, "batch")
    with pytest.raises(UserError, match="no examples"):
        importance(subject, [])
