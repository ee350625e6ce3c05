import pytest
import torch

from spareparts.groupreduce import ProductQuantisation, Pruning, Quantisation, SparseCodes, Svd
from spareparts.groupreduce.budgets import BudgetError
from spareparts.groupreduce.compression import score
from spareparts.groupreduce.sources import Source


def test_svd_is_the_truncated_decomposition(source):
    table = score(source, Svd()).select(rate=4)
    u, s, vt = torch.linalg.svd(source.matrix, full_matrices=False)
    assert table.parameters == (400 + 24) * 5
    torch.testing.assert_close(table.matrix(), u[:, :5] * s[:5] @ vt[:5], atol=1e-4, rtol=0)


@pytest.mark.parametrize(("rate", "kept"), [(2, 4_490), (20, 350)])
def test_pruning_keeps_the_greatest_entries_and_pays_for_their_places(source, rate, kept):
    """At 2× a mask takes 1,200 bytes. At 20× counts take 250, and each column 5 bits."""
    pruned = score(source, Pruning()).select(rate=rate).matrix()
    threshold = source.matrix.abs().flatten().topk(kept).values[-1]
    assert pruned.equal(source.matrix * (source.matrix.abs() >= threshold))


def test_pruning_breaks_ties_within_the_budget():
    table = score(Source(torch.ones(50, 8)), Pruning()).select(max_bytes=487)
    assert (table.nbytes, table.matrix().sum()) == (487, 100)


def test_quantisation_takes_the_most_bits_that_fit(source):
    whole = score(source, Quantisation(per="matrix")).select(rate=7.5).matrix()
    by_row = score(source, Quantisation()).select(rate=7.5).matrix()
    assert len(whole.unique()) == 16
    assert max(len(row.unique()) for row in by_row) == 4  # its grids cost 4 bytes in each row
    with pytest.raises(BudgetError):
        score(source, Quantisation(bits=4)).select(rate=7.5)


def test_product_quantisation_keeps_a_row_for_each_centroid():
    torch.manual_seed(0)
    matrix = torch.randn(4, 7)
    exact = score(Source(matrix), ProductQuantisation(bits=2)).select(max_bytes=97)
    torch.testing.assert_close(exact.matrix(), matrix.half().float())


def test_product_quantisation_nears_the_best_scalar_quantiser():
    torch.manual_seed(0)
    matrix = torch.randn(1000, 8)
    table = score(Source(matrix), ProductQuantisation(bits=2, iterations=20)).select(rate=15)
    assert [len(column.unique()) for column in table.matrix().T] == [4] * 8
    assert float((table.matrix() - matrix).square().mean()) == pytest.approx(0.1175, rel=0.15)


def test_sparse_codes_recover_sums_of_frequent_words():
    torch.manual_seed(0)
    frequent = torch.linalg.qr(torch.randn(32, 10))[0].T * 3
    weights = torch.zeros(90, 10).scatter_(1, torch.rand(90, 10).argsort()[:, :2], 1.0)
    matrix = torch.cat([weights * torch.randn(90, 10) @ frequent, frequent])
    method = SparseCodes(terms=2, atoms=10)
    table = score(Source(matrix, range(100)), method).select(max_bytes=1_900)
    assert table.parameters == 10 * 32 + 90 * 2
    assert table.matrix()[90:].equal(frequent)
    torch.testing.assert_close(table.matrix(), matrix, atol=5e-3, rtol=0)
