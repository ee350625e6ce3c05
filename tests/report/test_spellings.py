from spareparts.report.spellings import other_words


def test_a_page_gains_the_other_spelling_of_its_words():
    text = (
        "Quantisation of a centred, tokenized model: otherwise four neighbours rise, by its size."
    )
    gained = {"quantization", "centered", "tokenised", "neighbors", "int8", "precision"}
    assert set(other_words(text)) == gained
