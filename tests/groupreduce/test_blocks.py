from itertools import pairwise

import pytest
import torch

from spareparts.groupreduce import GroupReduce
from spareparts.groupreduce.blocks import Objective, partition, refine
from spareparts.groupreduce.sources import Source


def approximation(objective, blocks, ranks):
    matrix = objective.matrix.clone()
    for block, rank in zip(blocks, ranks, strict=True):
        coefficients = objective.coefficients(block, rank, block.words)
        matrix[block.words] = coefficients @ block.basis[:, :rank].T
    return matrix


def start(source, blocks, **settings):
    objective = Objective(source, GroupReduce(**settings))
    return objective, [objective.fit(words) for words in partition(source, blocks, 1.0)]


@pytest.mark.parametrize("whitened", [False, True])
def test_full_rank_is_exact(source, whitened):
    objective, blocks = start(source, 3, whitened=whitened)
    torch.testing.assert_close(approximation(objective, blocks, [24] * 3), source.matrix)


@pytest.mark.parametrize("whitened", [False, True])
def test_the_weighted_solution_is_the_best_of_all_directions(zipf, whitened):
    source = zipf(30, 2)
    objective, [block] = start(source, 1, whitened=whitened)
    angles = torch.linspace(0, torch.pi, 20_000, dtype=torch.double)
    directions = torch.stack([angles.cos(), angles.sin()])
    rows, weights = source.matrix.double() @ objective.root, source.counts + 1
    residuals = rows.square().sum(dim=1, keepdim=True) - (rows @ directions).square()
    best = float((weights @ residuals).min() / weights.sum())
    assert objective.error(approximation(objective, [block], [1])) == pytest.approx(best, rel=1e-5)
    assert float(block.spectrum[1:].sum()) == pytest.approx(best, rel=1e-5)


def test_alternating_least_squares_finds_nothing_better(zipf):
    source = zipf(40, 6)
    objective, blocks = start(source, 1)
    scale, basis = (source.counts[:, None] + 1).sqrt().float(), torch.randn(3, 6)
    for _ in range(200):
        coefficients = source.matrix @ basis.pinverse()
        basis = (scale * coefficients).pinverse() @ (scale * source.matrix)
    ours = objective.error(approximation(objective, blocks, [3]))
    assert ours == pytest.approx(objective.error(coefficients @ basis), rel=1e-4)


def test_the_whitened_error_is_that_of_the_logits(source):
    states = torch.randn(500, 24) @ torch.randn(24, 24)
    moment = states.T @ states / 500
    method = GroupReduce(weighted=False, whitened=True, damping=1e-9)
    objective = Objective(Source(source.matrix, moment=moment), method)
    noise = torch.randn(400, 24)
    expected = (states @ noise.T).square().mean() / moment.diagonal().mean()
    assert objective.error(source.matrix + noise) == pytest.approx(float(expected), rel=1e-4)


@pytest.mark.parametrize(
    ("words", "blocks", "growth", "sizes"),
    [(100, 4, 1.0, [25] * 4), (150, 4, 2.0, [10, 20, 40, 80]), (3, 9, 1.0, [1] * 3)],
)
def test_blocks_are_cut_by_falling_frequency(zipf, words, blocks, growth, sizes):
    source = zipf(words, 4)
    members = partition(source, blocks, growth)
    assert list(map(len, members)) == sizes
    assert all(source.counts[a].min() >= source.counts[b].max() for a, b in pairwise(members))


@pytest.mark.parametrize("whitened", [False, True])
@pytest.mark.parametrize("ranks", [[8, 4, 2, 1], [3, 3, 3, 3], [23, 1, 1, 1]])
def test_refinement_never_raises_the_error_at_fixed_ranks(source, whitened, ranks):
    objective, blocks = start(source, 4, whitened=whitened)
    errors = []
    for _ in range(15):
        errors.append(objective.error(approximation(objective, blocks, ranks)))
        blocks = refine(objective, blocks, ranks, passes=1)
    assert all(after <= before * (1 + 1e-5) for before, after in pairwise(errors))
    assert errors[-1] < 0.97 * errors[0]
    assert torch.cat([block.words for block in blocks]).sort().values.equal(torch.arange(400))


def test_a_pass_moves_the_tenth_of_the_candidates_that_fit_best(source):
    objective, blocks = start(source, 2)
    bases = [block.basis[:, :3] for block in blocks]
    residuals = torch.stack([(source.matrix - source.matrix @ v @ v.T).norm(dim=1) for v in bases])
    least, best = residuals.min(dim=0)
    before = torch.isin(torch.arange(400), blocks[1].words)
    candidates = sorted(torch.where(best != before)[0].tolist(), key=lambda word: least[word])
    after = torch.isin(torch.arange(400), refine(objective, blocks, [3, 3], 1)[1].words)
    assert torch.where(after != before)[0].tolist() == sorted(
        candidates[: -(-len(candidates) // 10)]
    )


def test_a_dense_block_attracts_no_words(source):
    objective, blocks = start(source, 3)
    refined = refine(objective, blocks, [None, 6, 2], passes=5)
    assert refined[0].words.equal(blocks[0].words)
    assert len(refined[1].words) > len(blocks[1].words)
