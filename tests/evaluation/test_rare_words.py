from spareparts.evaluation.rare_words import common_words, recall_statistics


def test_rare_words_make_at_most_a_tenth_of_the_text_and_ties_stay_together():
    assert common_words(["a " * 16, "b b c d"]) == {"a", "b"}
    assert common_words(["a " * 15, "b b c d e"]) == set("abcde")


def test_a_rare_word_is_found_no_more_often_than_it_is_wanted():
    found = recall_statistics(["x x x a", "y", ""], ["a x x new", "a", "y"], {"a"})
    assert found.tolist() == [[2, 3], [0, 0], [0, 1]]
