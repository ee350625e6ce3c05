from collections import Counter
from statistics import mean

import pytest

from spareparts.data.corpus import open_corpus


def sources(name, split):
    return [source.rstrip(".").split() for source, _ in open_corpus(name).pairs(split)]


@pytest.mark.parametrize("name", ["toy", "toy-shifted"])
def test_the_generator_gives_the_pinned_text(name):
    corpus = open_corpus(name)
    assert corpus.synthetic
    assert corpus.downloads(corpus.splits) == []
    for split in corpus.splits:
        assert corpus.content_hash(split) == corpus.fingerprint(split)


def test_a_sentence_is_reordered_and_agrees():
    assert list(open_corpus("toy").pairs("test"))[3] == (
        "piwi tipa ki tuka.",  # subject, object, plural mark, verb
        "el fodo gafo uls mafe.",  # article, subject, verb, plural article, object
    )


def test_held_out_sentences_are_new_but_their_words_are_not():
    train = sources("toy", "train")
    held_out = sources("toy", "valid") + sources("toy", "test") + sources("toy-shifted", "test")
    assert (len(train), len(held_out)) == (6000, 600)
    assert not set(map(tuple, train)) & set(map(tuple, held_out))
    assert set().union(*held_out) <= set().union(*train)


def test_verbs_follow_zipfs_law():
    counts = [count for _, count in Counter(s[-1] for s in sources("toy", "train")).most_common()]
    assert counts[0] / counts[1] == pytest.approx(2, rel=0.15)
    assert counts[0] / counts[9] == pytest.approx(10, rel=0.25)


def test_the_other_domain_has_other_common_words_and_longer_sentences():
    usual, shifted = sources("toy", "test"), sources("toy-shifted", "test")
    assert mean(map(len, shifted)) > mean(map(len, usual)) + 1
    assert (
        len({Counter(s[-1] for s in side).most_common(1)[0][0] for side in (usual, shifted)}) == 2
    )
