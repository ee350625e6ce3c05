import pytest

from spareparts.data.corpus import open_corpus
from spareparts.data.registry import registry
from spareparts.records.pretrained import FineTune, Pretrained
from spareparts.study.plan import estimate


@pytest.mark.parametrize("name", registry())
def test_every_split_has_a_size_to_plan_with(name):
    corpus = open_corpus(name)
    assert all(corpus.rough_size(split) > 0 for split in corpus.splits)


def test_a_corpus_with_no_pin_is_costed_by_its_size():
    base = Pretrained(family="bert", name="google-bert/bert-base-uncased")
    whole = FineTune(
        corpus="mnli", seed=1, base=base, items=None, epochs=3, batch=32, learning_rate=2e-5
    )
    assert estimate(whole) == pytest.approx(10 * estimate(whole.but(items=40_000)), rel=0.01)
