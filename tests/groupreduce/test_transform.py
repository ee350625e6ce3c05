import pytest
import torch

from spareparts.groupreduce import TransformCoding
from spareparts.groupreduce.compression import score
from spareparts.groupreduce.sources import Source


def test_it_comes_within_a_third_of_a_bit_of_the_bound_for_gaussian_rows():
    """Reverse water-filling: an error of θ in each component takes ½ log₂(λ / θ) bits, or none."""
    torch.manual_seed(0)
    variances = 0.7 ** torch.arange(16.0)
    matrix = torch.randn(4000, 16) * variances.sqrt() @ torch.linalg.qr(torch.randn(16, 16))[0]
    bits = float((variances / 0.02).log2().clamp_min(0).mean() / 2)
    scores = score(Source(matrix), TransformCoding(blocks=1))
    errors = [
        (scores.select(rate=32 / each).matrix() - matrix).square().mean()
        for each in (bits + 1 / 3, bits)
    ]
    assert errors[0] < variances.clamp_max(0.02).mean() < errors[1]


def test_frequent_words_get_the_finer_steps(source):
    errors = (score(source, TransformCoding()).select(rate=8).matrix() - source.matrix).norm(dim=1)
    order = source.by_frequency()
    assert errors[order[:10]].mean() < errors[order[-100:]].mean() / 3


def test_a_softmaxs_rows_are_restored_and_an_embeddings_are_not(source):
    def along(source):
        method = TransformCoding(blocks=1, whitened=False)
        table, rows = score(source, method).select(rate=24), source.matrix - source.matrix.mean(0)
        return float((table.matrix() * rows).sum() / rows.square().sum())

    assert along(source) == pytest.approx(1, abs=0.02)
    assert along(Source(source.matrix)) < 0.85
