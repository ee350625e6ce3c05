import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from spareparts.errors import UserError
from spareparts.groupreduce.arrays import Array, Coding, array_bytes, index_bytes

GRIDS = [Coding.MATRIX, Coding.ROW, Coding.COLUMN]


@given(st.integers(0, 50), st.integers(1, 1 << 20))
def test_indices_come_back_exactly(count, bound):
    indices = torch.randint(bound, (count,), generator=torch.Generator().manual_seed(count))
    stored = bytes(Array.of_indices(indices, bound))
    assert len(stored) == index_bytes(count, bound)
    assert Array.read(memoryview(stored)).unpack()[:, 0].equal(indices)


@pytest.mark.parametrize("bits", range(2, 9))
@pytest.mark.parametrize(("coding", "grids"), list(zip(GRIDS, [1, 40, 7], strict=True)))
def test_numbers_take_their_bits_and_move_half_a_step_at_most(zipf, bits, coding, grids):
    matrix = zipf(40, 7).matrix
    array = Array.of_reals(matrix, bits, coding, clip=False)
    assert len(bytes(array)) == array_bytes(40, 7, bits, coding) == 10 + 4 * grids + 35 * bits
    over = {Coding.MATRIX: (0, 1), Coding.ROW: 1, Coding.COLUMN: 0}[coding]
    step = (matrix.amax(over, keepdim=True) - matrix.amin(over, keepdim=True)) / (2**bits - 1)
    assert ((array.unpack() - matrix).abs() <= step / 2 + 2e-3).all()


def test_a_clipped_grid_nears_the_best_uniform_one_for_a_gaussian():
    torch.manual_seed(0)
    matrix = torch.randn(20_000, 2) * torch.tensor([1.0, 30.0])
    errors = (Array.of_reals(matrix, 2, Coding.COLUMN).unpack() - matrix).square().mean(dim=0)
    assert (errors / matrix.var(dim=0)).tolist() == pytest.approx([0.1188] * 2, rel=0.08)


@pytest.mark.parametrize("coding", GRIDS)
def test_a_constant_matrix_is_exact(coding):
    matrix = torch.full((5, 3), 0.25)
    assert Array.of_reals(matrix, 2, coding).unpack().equal(matrix)


@pytest.mark.parametrize("bits", [4, 16])
def test_values_beyond_float16_are_refused(bits):
    with pytest.raises(UserError, match="too large for float16"):
        Array.of_reals(torch.tensor([[0.0], [1e6]]), bits, Coding.COLUMN)
