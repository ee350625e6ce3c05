import tracemalloc

import numpy as np
import pytest
from scipy import stats

from spareparts.evaluation.scores import bleu, loss, perplexity
from spareparts.report.intervals import (
    Interval,
    bootstrap,
    draws,
    paired_bootstrap,
    resampled_scores,
    seed_interval,
    spread,
    summing,
)


def sentences(seed, items=200, nats=2.0):
    """Each sentence's negative log-likelihood and length. The lengths are those of every seed."""
    tokens = np.random.default_rng(0).integers(3, 30, items)
    return np.stack([tokens * np.random.default_rng(seed).gamma(9, nats / 9, items), tokens], 1)


def scipy_bootstrap(statistic, items):
    def of_rows(rows):
        return statistic(rows.astype(int))

    result = stats.bootstrap(
        [np.arange(items)],
        of_rows,
        n_resamples=4000,
        method="percentile",
        vectorized=False,
        random_state=1,
    )
    return tuple(result.confidence_interval), result.standard_error


def test_the_bootstrap_agrees_with_scipy():
    data = sentences(1)
    ours = bootstrap(data, perplexity)
    ends, error = scipy_bootstrap(
        lambda rows: np.exp(data[rows, 0].sum() / data[rows, 1].sum()), 200
    )
    assert ours.value == pytest.approx(np.exp(data[:, 0].sum() / data[:, 1].sum()))
    assert (ours.low, ours.high) == pytest.approx(ends, abs=0.2 * error)
    assert ours.detectable == pytest.approx(2.80 * error, rel=0.06)


def test_the_paired_bootstrap_agrees_with_scipy_and_resolves_what_the_unpaired_cannot():
    before = sentences(1)
    after = before + sentences(2, nats=0.02) * [1, 0]
    ours = paired_bootstrap(after, before, loss)
    ends, error = scipy_bootstrap(
        lambda rows: (after[rows, 0] - before[rows, 0]).sum() / before[rows, 1].sum(), 200
    )
    assert (ours.low, ours.high) == pytest.approx(ends, abs=0.2 * error)
    assert ours.low > 0
    assert bootstrap(after, loss).low < bootstrap(before, loss).value


def test_bleu_agrees_with_sacrebleus_own_bootstrap():
    metric = pytest.importorskip("sacrebleu").BLEU()
    random = np.random.default_rng(0)
    references = [random.integers(50, size=random.integers(5, 20)) for _ in range(200)]
    hypotheses = [np.where(random.random(len(r)) < random.random() / 2, 99, r) for r in references]
    hypotheses, references = ([" ".join(map(str, s)) for s in x] for x in (hypotheses, references))
    each = [metric.corpus_score([h], [[r]]) for h, r in zip(hypotheses, references, strict=True)]
    ours = bootstrap([[s.sys_len, s.ref_len, *s.counts, *s.totals] for s in each], bleu)
    theirs = metric.corpus_score(hypotheses, [references], n_bootstrap=2000)
    assert ours.value == pytest.approx(theirs.score)
    assert (ours.high - ours.low) / 2 == pytest.approx(theirs._ci, rel=0.08)


def test_a_relative_change_is_in_percent():
    before = sentences(1)
    after = before + np.log(1.05) * before[:, ::-1] * [1, 0]
    change = paired_bootstrap(after, before, perplexity, relative=True)
    assert (change.low, change.value, change.high) == pytest.approx((5, 5, 5))


def test_several_seeds_give_the_mean_score_and_do_not_count_as_more_items():
    one, other = sentences(1), sentences(2)
    mean = (bootstrap(one, perplexity).value + bootstrap(other, perplexity).value) / 2
    assert bootstrap([one, other], perplexity).value == pytest.approx(mean)
    assert bootstrap([one, one, one], loss).low == pytest.approx(bootstrap(one, loss).low)


@pytest.mark.parametrize("items", [1, 29])
def test_too_few_items_give_a_score_but_no_interval(items):
    data = sentences(1, items)
    found = paired_bootstrap(data * [2, 1], data, loss)
    assert found.value == pytest.approx(data[:, 0].sum() / data[:, 1].sum())
    assert np.isnan([found.low, found.high, found.detectable]).all()
    assert f"{found:.1f}" == f"{found.value:.1f} [no interval]"


def test_it_is_seeded():
    data = sentences(1)
    assert bootstrap(data, loss) == bootstrap(data, loss) != bootstrap(data, loss, seed=1)


def test_memory_does_not_grow_with_the_resamples():
    data = sentences(1, items=10_000)
    tracemalloc.start()
    bootstrap(data, loss, resamples=2000)  # all at once, the draws alone would be 160 MB
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6


@pytest.mark.parametrize("other", [sentences(1, items=199), np.zeros(200), np.zeros((0, 2))])
def test_unlike_statistics_are_refused(other):
    with pytest.raises(ValueError, match="the same items"):
        paired_bootstrap(sentences(1), other, loss)


def test_spread_over_seeds():
    assert f"{spread([36.0, 37.0, 38.0]):.1f}" == "37.0 ± 1.0"
    assert f"{spread([36.0]):.1f}" == "36.0"


def test_the_interval_over_seeds_is_students():
    values = [0.3, 0.9, 0.5]
    ours = seed_interval(values)
    assert (ours.low, ours.high) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )
    with pytest.raises(ValueError, match="at least two"):
        seed_interval([0.3])


def test_an_interval_as_text():
    assert f"{Interval(0.26, -0.1, 0.5):+.1f}" == "+0.3 [-0.1, +0.5]"
    assert f"{Interval.exact(6.6):.1f}" == "6.6"


def test_a_huge_number_is_written_with_an_exponent():
    assert f"{Interval(6.18e14, -12.34, 7.58e14):+.1f}" == "+6.2e+14 [-12.3, +7.6e+14]"


def test_systems_that_are_resampled_together_have_the_scores_that_each_has_alone():
    random = np.random.default_rng(0)
    systems = [random.integers(1, 20, (*seeds, 40, 10)) for seeds in ((), (3,), (), (2,))]
    counts = np.concatenate(draws(40, 50, 0)).astype(float)
    alone = [bleu(counts @ each).reshape(-1, 51).mean(axis=0) for each in systems]
    np.testing.assert_allclose(resampled_scores(systems, bleu, 50), alone)


@pytest.mark.parametrize("scale", [1, 2**24 + 1, 0.5])
def test_sums_are_exact_for_small_counts_large_ones_and_fractions(scale):
    statistics = scale * np.random.default_rng(0).integers(100, size=(3, 40, 2))
    statistics[:, :, 1] = statistics[0, :, 1]  # a column that the systems share
    counts = np.concatenate(draws(40, 50, 0))
    assert np.array_equal(summing(statistics)(counts), counts.astype(float) @ statistics)
