import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spareparts.groupreduce import entropy

SYMBOLS = st.tuples(st.integers(-entropy.REACH, entropy.REACH), st.integers(1, entropy.SPREADS - 1))


@given(st.lists(SYMBOLS, max_size=300))
def test_any_integers_come_back_under_any_spreads(pairs):
    numbers, spreads = np.array(pairs, np.int16).reshape(-1, 2).T
    assert entropy.decode(entropy.encode(numbers, spreads), spreads).tolist() == numbers.tolist()


@pytest.mark.parametrize("deviation", [0.25, 1, 30])
def test_a_code_is_near_the_entropy_and_its_estimate(deviation):
    numbers = np.random.default_rng(0).normal(0, deviation, 20_001).round().astype(np.int16)
    spreads = entropy.spreads_of(numbers[:, None]).repeat(len(numbers))
    code, shares = entropy.encode(numbers, spreads), np.unique(numbers, return_counts=True)[1]
    least = -(shares * np.log2(shares / len(numbers))).sum()
    assert least < 8 * len(code) < least + 0.08 * len(numbers)
    assert 0 <= entropy.code_bytes(numbers, spreads) - len(code) < 64
    assert (entropy.decode(code, spreads) == numbers).all()


def test_the_distributions_by_which_stored_tables_decode_never_change():
    assert zlib.crc32(entropy.frequencies().astype("<u4").tobytes()) == 4287788611
