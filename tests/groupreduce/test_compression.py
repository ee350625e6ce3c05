from itertools import pairwise

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from spareparts.errors import UserError
from spareparts.groupreduce import (
    EXTENDED,
    GroupReduce,
    ProductQuantisation,
    Pruning,
    Quantisation,
    SparseCodes,
    Svd,
    TransformCoding,
)
from spareparts.groupreduce.blocks import Objective
from spareparts.groupreduce.budgets import BudgetError
from spareparts.groupreduce.compression import compress, score
from spareparts.groupreduce.sources import Source
from spareparts.groupreduce.surgery import tables_of
from spareparts.groupreduce.tables import read_table

METHODS = [
    GroupReduce(),
    GroupReduce(bits=3, ranks="equal", weighted=False),
    GroupReduce(bits=16, ranks="error", growth=3, whitened=True),
    EXTENDED.but(blocks=2, refinements=1),
    Svd(bits=8),
    Pruning(),
    Pruning(bits=5),
    Quantisation(),
    Quantisation(per="matrix", clipped=True),
    ProductQuantisation(bits=3, iterations=2),
    SparseCodes(atoms=8),
    SparseCodes(bits=4),
    GroupReduce(reallocated=False, blocks=3, refinements=2),
    EXTENDED.but(blocks=2, compensated=True),
    EXTENDED.but(blocks=3, factored=False),
    Quantisation(per="column", compensated=True),
    Quantisation(per="group", clipped=True, compensated=True),
    TransformCoding(blocks=3),
    TransformCoding(blocks=1, rotated=False),
]


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
def test_a_budget_is_met_on_disk_or_refused_with_the_least_size(source, method):
    scores = score(source, method)
    with pytest.raises(BudgetError, match="20 bytes is too small") as refusal:
        scores.select(max_bytes=20)
    least = refusal.value.least
    with pytest.raises(BudgetError):
        scores.select(max_bytes=least - 1)
    errors = []
    for budget in (least, 9_600, 38_400):
        table = scores.select(max_bytes=budget)
        assert len(bytes(table)) == table.nbytes <= budget
        assert read_table(bytes(table)) == table
        errors.append(float((table.matrix() - source.matrix).norm() / source.matrix.norm()))
    assert errors[2] <= errors[1] < errors[0]
    assert errors[2] < 0.25


@given(st.sampled_from(METHODS), st.integers(2, 40), st.integers(1, 9), st.integers(100, 2_000))
def test_tiny_matrices_and_blocks_stay_within_the_budget(zipf, method, words, width, budget):
    scores = score(zipf(words, width), method)
    try:
        table = scores.select(max_bytes=budget)
    except BudgetError as error:
        assert error.least > budget
    else:
        assert len(bytes(table)) <= budget
        assert table.matrix().isfinite().all()


@pytest.mark.parametrize("method", [GroupReduce(), Svd(), Pruning(), SparseCodes()])
def test_with_room_for_everything_a_table_is_exact(source, method):
    assert score(source, method).select(max_bytes=50_000).matrix().equal(source.matrix)


@pytest.mark.parametrize("method", [GroupReduce(), EXTENDED])
def test_words_that_never_occur_are_still_approximated(source, method):
    counts = source.counts * (source.counts > 30)
    table = score(Source(source.matrix, counts), method).select(rate=2)
    unseen = source.matrix[counts == 0]
    assert len(unseen) > 300 and table.rate >= 2
    assert (table.matrix()[counts == 0] - unseen).norm() < 0.95 * unseen.norm()


def test_each_extension_lowers_the_error_at_equal_bytes(zipf):
    source = zipf(2000, 24)
    paper = GroupReduce(refinements=0)
    unequal = paper.but(blocks=8, growth=2, ranks="error")
    ladder = [Svd(), paper.but(ranks="error"), unequal, unequal.but(whitened=True), EXTENDED]
    ladder += [EXTENDED.but(compensated=True), TransformCoding(restored=0)]
    objective = Objective(source, EXTENDED)
    errors = [objective.error(score(source, method).select(rate=8).matrix()) for method in ladder]
    assert all(after < before for before, after in pairwise(errors))


def test_selecting_leaves_the_scores_as_they_were(source):
    scores = score(source, GroupReduce(bits=4))
    first = scores.select(rate=16)
    scores.select(rate=20)
    assert (
        scores.select(rate=16)
        == first
        != score(source, GroupReduce(bits=4, refinements=0)).select(rate=16)
    )


@pytest.mark.parametrize(
    ("budget", "cause"),
    [
        ({}, "either a rate or max_bytes"),
        ({"rate": 2, "max_bytes": 9_000}, "either a rate or max_bytes"),
        ({"rate": 0.25}, "at least 1"),
        ({"rate": float("nan")}, "at least 1"),
        ({"max_bytes": -1}, "positive"),
    ],
)
def test_a_bad_budget_is_refused(source, budget, cause):
    with pytest.raises(UserError, match=cause):
        score(source, Svd()).select(**budget)


def test_the_rate_is_that_of_the_named_matrices_together(transformer, counts):
    model = transformer("decoder")
    named = {"encoder.embed_tokens": counts, "decoder.embed_tokens": counts}
    moment = torch.diag(0.5 ** torch.arange(16.0))
    method = EXTENDED.but(blocks=2)
    source = Source(model.output.weight, counts, moment)
    expected = score(source, method, centred=True).select(rate=6)
    tables = compress(model, named, method, rate=6, moments={"decoder.output_projection": moment})
    assert tables == tables_of(model)
    assert tables["decoder.embed_tokens"] == expected
    assert 2_500 < sum(table.nbytes for table in tables.values()) <= 2 * 120 * 16 * 4 / 6


def test_a_share_that_is_not_used_goes_to_the_other_matrix(transformer):
    named = dict.fromkeys(["encoder.embed_tokens", "decoder.embed_tokens"])
    shares, method = dict(zip(named, (1, 2), strict=True)), Quantisation(per="matrix")
    tables = compress(transformer("decoder"), named, method, max_bytes=2_030, shares=shares)
    assert [table.arrays[1].bits for table in tables.values()] == [3, 5]
    for wrong in ({"encoder.embed_tokens": 1}, dict.fromkeys(named, 0)):
        with pytest.raises(UserError, match=r"[Ss]hare"):
            compress(transformer("decoder"), named, method, rate=4, shares=wrong)


def test_fixed_ranks_stay_as_they_were_given_out_and_leave_room_for_refinement(source):
    fixed = score(source, GroupReduce(reallocated=False)).plan(rate=6)
    unrefined = score(source, GroupReduce(refinements=0))
    frequencies = [float(source.counts[block.words].mean() + 1) for block in unrefined.blocks]
    assert fixed.ranks == [max(1, int(fixed.r * f / frequencies[-1])) for f in frequencies]
    assert len(fixed.blocks[0].words) > len(unrefined.blocks[0].words)
    assert fixed.r < unrefined.plan(rate=6).r
    assert 0.9 * 6_400 < fixed.nbytes == fixed.table().nbytes <= 6_400


def test_a_moment_is_never_missed_or_ignored_in_silence(transformer, counts):
    model, named = transformer("none"), {"decoder.embed_tokens": counts}
    with pytest.raises(UserError, match="Whitening needs"):
        compress(model, named, EXTENDED, rate=2)
    with pytest.raises(UserError, match="output_projection has a moment, but"):
        compress(
            model, named, EXTENDED, rate=2, moments={"decoder.output_projection": torch.eye(16)}
        )
    assert not tables_of(model)


def test_compress_keeps_rows_with_a_large_mean_unless_the_plain_method_is_asked_for(zipf):
    """As in GPT-2, every row has the same large component, along which the states are large too."""
    source, losses = zipf(2000, 24), {}
    matrix = source.matrix.clone()
    matrix[:, 0] = 0.5
    states = torch.randn(50, 24, generator=torch.Generator().manual_seed(1))
    states[:, 0] = 300
    wanted = (states @ matrix.T).softmax(dim=1)
    for centred in (None, False):
        model = torch.nn.Sequential(torch.nn.Linear(24, 2000, bias=False))
        model[0].weight.data = matrix
        [table] = compress(
            model, {"0": source.counts}, GroupReduce(), rate=2, centred=centred
        ).values()
        assert len(bytes(table)) == table.nbytes <= 2000 * 24 * 2
        torch.testing.assert_close(model[0].weight, read_table(bytes(table)).matrix())
        losses[centred] = float(torch.nn.functional.cross_entropy(model(states), wanted))
    assert losses[None] < 1.2 * -(wanted * wanted.log()).sum(dim=1).mean() < losses[False] / 2
    assert table == score(Source(matrix, source.counts), GroupReduce()).select(rate=2)


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
def test_the_mean_comes_out_of_the_budget(source, method):
    scores = score(source, method, centred=True)
    with pytest.raises(BudgetError) as refusal:
        scores.select(max_bytes=20)
    table = scores.select(max_bytes=refusal.value.least)
    assert len(bytes(table)) == refusal.value.least
    assert read_table(bytes(table)) == table


def test_one_huge_weight_is_refused_by_float16_and_kept_by_float32(source):
    source.matrix[3, 5] = 1e6
    source = Source(source.matrix, source.counts, source.moment)
    with pytest.raises(UserError, match=r"size 1e\+06, too large for float16.*bits=32"):
        score(source, EXTENDED)
    table = score(source, EXTENDED.but(bits=32)).select(rate=2)
    assert table.matrix()[3, 5] == pytest.approx(1e6, rel=1e-3)


def test_a_factor_that_overflows_float16_is_not_chosen(source):
    source.matrix[3] = 6e4
    table = score(Source(source.matrix, source.counts), EXTENDED).select(rate=2)
    assert table.matrix()[3] == pytest.approx(6e4, rel=0.1)
