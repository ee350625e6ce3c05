import pytest

from spareparts.experiments.shrinking.configuration import Shrinking


def test_coding_goes_with_the_vocabulary_and_is_no_way_of_its_own():
    every = Shrinking(heads=20, vocabulary=10, coded=True, bits=8)
    labels = [every.only(way).label() for way in every.ways()]
    assert labels == ["−20% heads", "10× coded vocabulary", "8 bits"]
    assert every.only() == Shrinking().coding(True) == Shrinking()
    with pytest.raises(ValueError, match="coded needs a rate"):
        Shrinking(coded=True)


def test_a_configuration_that_is_not_coded_is_stored_as_in_format_1():
    assert Shrinking(vocabulary=10).model_dump() == {"heads": 0, "vocabulary": 10, "bits": None}
