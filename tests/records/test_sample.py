from hypothesis import given
from hypothesis import strategies as st

from spareparts.records.sample import Sample


def drawn(size, seed=0, items=50):
    return Sample(corpus="toy", split="test", size=size, seed=seed).draw(iter(range(items)))


@given(st.integers(1, 60), st.integers(0, 9))
def test_a_sample_keeps_the_splits_order_and_lies_within_a_larger_one(size, seed):
    sample = drawn(size, seed)
    assert sample == sorted(set(sample))
    assert len(sample) == min(size, 50)
    assert set(sample) <= set(drawn(size + 1, seed))


def test_the_draw_is_pinned_since_records_depend_on_it():
    assert drawn(4, seed=1) == [9, 13, 20, 35]
    assert drawn(None, seed=1) == list(range(50))
