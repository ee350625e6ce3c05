import torch

from spareparts.heads import Head
from spareparts.heads.gates import intercepted
from spareparts.heads.inventory import all_heads
from spareparts.heads.sensitivity import by_error_left, sensitivities
from spareparts.heads.slicing import remove


def test_batches_and_their_padding_do_not_matter(case):
    remove(case.subject, case.uneven)
    alone, together = [[each] for each in case.examples], [case.examples]
    found = [sensitivities(case.subject, batches) for batches in (alone, together)]
    torch.testing.assert_close(*found, rtol=1e-3, atol=1e-4)
    order = by_error_left(case.subject, together)
    assert order == by_error_left(case.subject, alone)
    assert sorted(order) == sorted(all_heads(case.subject))


def test_of_two_twins_one_goes_first_and_then_the_other_is_needed(cases):
    subject, _, examples, _ = cases("pre-norm")
    twins = {Head("cross", 2, 3), Head("cross", 2, 4)}
    with intercepted(subject, {("cross", 2): lambda contexts: contexts[:, [0, 1, 2, 2]]}):
        order = by_error_left(subject, [examples * 20])
    places = [head in twins for head in order if head.site == ("cross", 2)]
    assert places[:2] == [True, False]


def test_a_classifiers_last_attention_counts_only_at_the_first_token(classifier):
    subject, _, examples, _ = classifier
    weights = sensitivities(subject, [examples])["enc", 3].tokens
    firsts = [each[0] for each in weights.split([len(e.source) for e in examples])]
    assert 0.95 < sum(firsts) < 1


def test_a_confident_example_counts_as_much_as_a_doubtful_one(cases):
    subject, _, examples, _ = cases("bert")
    subject.network.classifier.bias.data[0] = 9
    found = sensitivities(subject, [examples])["enc", 3].tokens
    firsts = torch.stack([each[0] for each in found.split([len(e.source) for e in examples])])
    assert firsts.min() > 0.3 * firsts.max()
