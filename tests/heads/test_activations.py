import copy
from collections import Counter
from functools import partial

import pytest
import torch

from spareparts.heads import activations
from spareparts.heads.activations import add_means, features, flap, wanda
from spareparts.heads.gates import intercepted
from spareparts.heads.orders import by_score, first
from spareparts.heads.slicing import remove
from spareparts.models.huggingface.loading import load_t5


def contexts_of(subject, examples, site):
    """One example at a time, so there is no padding."""
    seen = []
    with torch.no_grad(), intercepted(subject, {site: lambda c: seen.append(c) or c}):
        for example in examples:
            subject.losses([example])
    return torch.cat(seen).flatten(1).double()


def test_the_scores_are_as_their_authors_compute_them(cases):
    subject, _, examples, _ = cases("t5")
    c = contexts_of(subject, examples, ("cross", 2))
    weight = subject.attentions()["cross", 2].out_proj.weight.detach()
    fluctuation = (c.var(dim=0) * weight.norm(dim=0) ** 2) ** 2
    standard = ((fluctuation - fluctuation.mean()) / fluctuation.std()).view(4, 8).mean(dim=1)
    found = [v for head, v in flap(subject, examples).items() if head.site == ("cross", 2)]
    assert found == pytest.approx(standard.tolist(), abs=1e-4)

    order = by_score(wanda(subject, examples))
    sums = (weight.abs() * c.norm(dim=0)).view(-1, 4, 8).sum(dim=(0, 2))
    assert [h.number - 1 for h in order if h.site == ("cross", 2)] == sums.argsort().tolist()
    assert Counter(h.site for h in first(order, 0.5)) == dict.fromkeys(subject.attentions(), 2)


def test_batches_and_their_padding_do_not_matter(classifier, monkeypatch):
    together = features(classifier.subject, classifier.examples)
    monkeypatch.setattr(activations, "TOKENS", 1)
    alone = features(classifier.subject, classifier.examples)
    torch.testing.assert_close(alone, together, rtol=0, atol=1e-5)


def test_means_in_the_bias_equal_heads_that_are_held_at_their_means(case):
    whole, cut = case.subject, copy.deepcopy(case.subject)
    found, gone = features(whole, case.examples), case.uneven
    remove(cut, gone)
    add_means(cut, whole, found)

    def hold(site, contexts):
        places = [head.number - 1 for head in gone if head.site == site]
        contexts[:, places] = found[site].mean[places].float()
        return contexts

    with intercepted(whole, {site: partial(hold, site) for site in found}):
        torch.testing.assert_close(case.losses(cut), case.losses(), rtol=0, atol=1e-4)


def test_a_bias_that_t5_never_had_is_saved_and_used_in_translating(cases, tmp_path):
    case = cases("t5")
    cut = copy.deepcopy(case.subject)
    remove(cut, case.uneven)
    add_means(cut, case.subject, features(case.subject, case.examples))
    cut.save(tmp_path / "t5")
    loaded = load_t5(tmp_path / "t5", "", device="cpu")
    assert torch.equal(case.losses(loaded), case.losses(cut))
    assert loaded.translate(case.sentences) == cut.generate(case.sentences)
