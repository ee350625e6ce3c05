import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from spareparts.errors import UserError
from spareparts.evaluation.scores import bleu, chrf
from spareparts.evaluation.statistics import bleu_statistics, chrf_statistics

line = st.lists(st.sampled_from(["a", "b", "cat", "it's", "."]), max_size=9).map(" ".join)


@given(st.lists(st.tuples(line, line), min_size=1, max_size=6))
def test_scores_from_statistics_equal_sacrebleus(pairs):
    hypotheses, references = zip(*pairs, strict=True)
    words = bleu_statistics(hypotheses, references, tokenised=False).counts.sum(axis=0)
    characters = chrf_statistics(hypotheses, references).counts.sum(axis=0)
    assert bleu(words) == pytest.approx(sacrebleu.corpus_bleu(hypotheses, [references]).score)
    assert chrf(characters) == pytest.approx(sacrebleu.corpus_chrf(hypotheses, [references]).score)


def test_one_hypothesis_against_three_references_is_an_error():
    with pytest.raises(UserError, match="1 translations against 3 references"):
        bleu_statistics(["a b c d"], ["a b c d", "e", "f"], tokenised=False)
    with pytest.raises(UserError, match="1 translations against 3 references"):
        chrf_statistics(["a b c d"], ["a b c d", "e", "f"])


def test_tokenised_text_is_not_tokenised_again():
    text = ["it &apos;s here ."]
    kept, cut = (bleu_statistics(text, text, tokenised=flag) for flag in (True, False))
    assert (kept.counts[0, 0], cut.counts[0, 0]) == (4, 7)
    assert "tok:none" in kept.signature
    assert "nrefs:1|case:mixed|eff:no|tok:13a" in cut.signature
