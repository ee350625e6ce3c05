"""What the chapter says of the released LSTMs' weights, beyond its records."""

import pytest

import spareparts as sp
from spareparts.groupreduce.surgery import matrix_of


@pytest.mark.parametrize(("name", "ratio"), [("ptb-lstm-sgd", 3), ("ptb-lstm", 1)])
def test_only_sgd_leaves_the_rows_of_common_words_longer(name, ratio):
    lengths = matrix_of(sp.open_language_model(name).network, "softmax").norm(dim=1)
    commonest, rarest = lengths[4:100].mean(), lengths[5000:].mean()  # words are by frequency
    assert float(commonest / rarest) == pytest.approx(ratio, rel=0.15)
