"""Version 0.1.0's keys find its right records, and never its wrong ones."""

import pytest

from spareparts.data.corpus import open_corpus
from spareparts.experiments.pretrained import Pretrained
from spareparts.experiments.scoring import Likelihood
from spareparts.models import published
from spareparts.records.keys import Inputs, key
from spareparts.records.record import Record
from spareparts.study.results import stored
from spareparts.study.store import Store

TRAIN, TEST = ("Es regnet.", "It rains."), ("Es schneit.", "It snows.")


@pytest.fixture
def found_again(home, origin):
    """Stores a spec's record as 0.1.0 did, and says whether the store serves it."""

    def store(spec, *weights):
        splits = {str(s): open_corpus(s.corpus).content_hash(s.name) for s in spec.splits()}
        inputs, made = Inputs(splits=splits, weights=weights), origin.records[0].provenance
        record = Record(key(spec, inputs), spec, inputs, {"weights": "abc"}, {}, made)
        assert Record.load(record.save(home / "results")).spec == spec
        listed = record.key in [each.key for each, _ in stored(spec.kind, published=False)]
        assert listed == (Store().find(spec) is not None)
        return listed

    return store


@pytest.mark.parametrize(
    ("target", "test", "right"),
    [
        ("en", [TEST], True),
        ("zh", [TEST], False),
        ("th", [TEST], False),
        ("en", [TEST, TRAIN], False),
        ("en", [("Es schneit .", "It snows .")], False),
        ("en", [("es schneit.", "it snows.")], False),
    ],
)
def test_on_a_readers_corpus_trainings_and_right_scores_are_kept(
    found_again, own_corpus, tiny, target, test, right
):
    corpus = own_corpus(("de", target), train=[TRAIN], valid=test, test=test)
    assert found_again(training := tiny.but(corpus=corpus))
    assert found_again(Likelihood(model=training, corpus=corpus, split="test"), "abc") == right


def test_the_scores_of_a_readers_model_are_taken_again(found_again):
    model = Pretrained(family="fairseq", name="own-model-0123456789ab")
    assert not found_again(Likelihood(model=model, corpus="toy", split="test"), model.name)


@pytest.mark.parametrize(
    ("name", "right"),
    [("FacebookAI/roberta-large-mnli", False), ("google-bert/bert-base-uncased", True)],
)
def test_a_classifier_with_labels_of_its_own_is_scored_again(found_again, name, right):
    model = Pretrained(family="bert", name=name)
    spec = Likelihood(model=model, corpus="toy-labelled", split="valid")
    assert found_again(spec, published.revision(name)) == right
