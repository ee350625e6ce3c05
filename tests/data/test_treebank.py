import pytest

from spareparts.data.treebank import untokenised


@pytest.mark.parametrize(
    ("tokenised", "raw"),
    [
        ("Do n't -LRB- yet -RRB- .", "Don't (yet)."),
        ("`` I ca n't , '' he said", '"I can\'t," he said'),
        ("We can not , so we 're gon na wait", "We cannot, so we're gonna wait"),
    ],
)
def test_word_pieces_are_the_same_for_tokenised_and_raw_text(tokenised, raw):
    from tokenizers.pre_tokenizers import BertPreTokenizer

    def words(text):
        return [word for word, _ in BertPreTokenizer().pre_tokenize_str(text)]

    assert words(tokenised) != words(raw)
    assert words(untokenised(tokenised)) == words(untokenised(raw)) == words(raw)
