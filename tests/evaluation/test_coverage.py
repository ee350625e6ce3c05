from collections import defaultdict
from itertools import islice

from spareparts.data.corpus import open_corpus
from spareparts.evaluation import coverage
from spareparts.evaluation.coverage import checkable, coverage_statistics, learn_lexicon, words


def test_a_word_keeps_its_vowel_signs_and_loses_its_escapes():
    assert words("यह किताब। It &apos;s 2½") == ["यह", "किताब", "it", "s", "2½"]


def test_the_lexicon_is_that_of_the_textbooks_loops():
    pairs = list(islice(open_corpus("toy").pairs("train"), 60))
    chance = defaultdict(lambda: 1.0)
    for _ in range(coverage.ITERATIONS):
        counts, totals = defaultdict(float), defaultdict(float)
        for source, target in pairs:
            for e in words(target):
                total = sum(chance[f, e] for f in ["", *words(source)])
                for f in ["", *words(source)]:
                    counts[f, e] += chance[f, e] / total
                    totals[f] += chance[f, e] / total
        chance = {(f, e): count / totals[f] for (f, e), count in counts.items()}
    lexicon = learn_lexicon(pairs)
    assert {(f, e) for f in lexicon for e in lexicon[f]} == {
        (f, e) for (f, e), p in chance.items() if f and p >= coverage.LIKELY
    }


def test_a_word_counts_if_the_reference_has_it_and_each_output_word_covers_one():
    lexicon = {"hund": ("dog",), "ein": ("a", "one"), "läuft": ("runs",)}
    wanted = checkable("Ein Hund, ein Hund läuft neu.", "A dog and one dog walk.", lexicon)
    assert sorted(wanted) == [("a", "one"), ("a", "one"), ("dog",), ("dog",)]
    found = coverage_statistics(["One dog runs.", "A dog and one dog walk.", ""], [wanted] * 3)
    assert found.tolist() == [[2, 4], [4, 4], [0, 4]]
    assert coverage.unpack(coverage.pack([[], wanted, []])) == [[], wanted, []]


def test_escapes_are_no_words():
    assert words("it &apos;s R&amp;D") == ["it", "s", "r", "d"]
