import pytest
import torch

from spareparts.groupreduce import (
    EXTENDED,
    ProductQuantisation,
    Pruning,
    Quantisation,
    SparseCodes,
    Svd,
    grids,
)
from spareparts.groupreduce.budgets import BudgetError
from spareparts.groupreduce.compensation import compensated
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


def test_a_grid_for_each_column_or_group_follows_its_scale():
    torch.manual_seed(0)
    scales = torch.tensor([1.0, 100.0]).repeat_interleave(8)
    matrix = torch.randn(200, 16) * scales

    def error(per):
        table = score(Source(matrix), Quantisation(per=per, bits=4)).select(rate=3)
        return ((table.matrix() - matrix) / scales).square().mean()

    assert max(error("column"), error("group")) < 0.02 and error("row") > 1


def test_compensation_solves_for_the_later_columns_at_each_step(source):
    matrix, metric = source.matrix[:30], source.moment + 0.01 * torch.eye(24)
    ends, wanted = grids.spanning(source.matrix), matrix.double()
    order = metric.diagonal().argsort(descending=True)
    for n, j in enumerate(order):
        wanted[:, j] = grids.values(grids.levels(wanted[:, j], ends[:, j], 3), ends[:, j], 3)
        done, later = order[: n + 1], order[n + 1 :]
        pull = (matrix - wanted)[:, done] @ metric[done][:, later]
        wanted[:, later] = matrix[:, later] + pull @ metric[later][:, later].inverse()
    moved = compensated(matrix, ends[:, None].expand(2, 30, 24), 3, metric)
    torch.testing.assert_close(grids.values(grids.levels(moved, ends, 3), ends, 3), wanted.float())


@pytest.mark.parametrize("per", ["row", "column", "group"])
def test_gptq_lowers_the_error_of_the_logits_and_leaves_an_embedding_alone(source, per):
    def matrices(source):
        methods = (Quantisation(per=per, bits=3, compensated=each) for each in (False, True))
        return [score(source, method).select(rate=4).matrix() for method in methods]

    plain, gptq = ((each - source.matrix).double() for each in matrices(source))
    assert (gptq @ source.moment * gptq).sum() < 0.5 * (plain @ source.moment * plain).sum()
    assert torch.equal(*matrices(Source(source.matrix)))


def test_bits_by_frequency_fall_to_a_blocks_mean_and_cut_no_rank(source):
    plan = score(source, EXTENDED.but(factored=False, blocks=4)).plan(rate=24)
    bits, rarest = [choice.bits for choice in plan.choices], plan.blocks[-1].words
    assert set(plan.ranks) == {None} and bits == sorted(bits, reverse=True) and bits[-1] == 0
    weights = source.counts[rarest].float() + 1
    mean = weights @ source.matrix[rarest] / weights.sum()
    stored = plan.table().matrix()[rarest]
    torch.testing.assert_close(stored, mean.expand_as(stored), atol=1e-3, rtol=0)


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
