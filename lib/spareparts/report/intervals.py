"""How sure a number is: the bootstrap over test items, and the spread over training seeds.

The bootstraps take statistics of shape (items, k), and a function of `evaluation.scores` that turns
their sums into a score. Given (seeds, items, k), they are of the mean score over those seeds.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

Score = Callable[[np.ndarray], np.ndarray]

CONFIDENCE = 0.95
POWER = 0.8
RESAMPLES = 2000
FEWEST_ITEMS = 30
"""Fewer are not resampled: the interval would be too narrow, and of one item have no width."""
_DRAWS_AT_ONCE = 1 << 20
_HUGE = 1e8


def written(number: float, spec: str) -> str:
    """A measurement in this format, unless it is huge, as a ruined model's perplexity may be."""
    if abs(number) >= _HUGE:
        spec = "+.1e" if spec.startswith("+") else ".1e"
    return format(number, spec or ".2f")


@dataclass(frozen=True)
class Interval:
    """An estimate with its 95% interval. As text it is "36.7 [35.1, 38.2]".

    Its ends are NaN where there were too few items, or a resample's score was undefined.
    """

    value: float
    low: float
    high: float
    detectable: float = 0.0
    """The smallest true effect that this comparison would tell from zero four times in five."""

    @classmethod
    def exact(cls, value: float) -> "Interval":
        """A number that is counted, not sampled, such as a size in bytes."""
        return cls(value, value, value)

    def __format__(self, spec: str) -> str:
        value, low, high = (written(x, spec) for x in (self.value, self.low, self.high))
        if math.isnan(self.low):
            return f"{value} [no interval]"
        return value if self.low == self.high else f"{value} [{low}, {high}]"

    def __str__(self) -> str:
        return format(self)


@dataclass(frozen=True)
class Spread:
    """A mean over seeds with their standard deviation. As text it is "36.7 ± 0.3"."""

    value: float
    deviation: float | None
    """None for one seed."""

    def __format__(self, spec: str) -> str:
        spec = spec or ".2f"
        if self.deviation is None:
            return format(self.value, spec)
        return f"{self.value:{spec}} ± {self.deviation:{spec.lstrip('+')}}"

    def __str__(self) -> str:
        return format(self)


def columns_of(intervals: Iterable[Interval]) -> np.ndarray:
    """(3, n) the values, the lows and the highs, for plotting."""
    return np.reshape([(each.value, each.low, each.high) for each in intervals], (-1, 3)).T


def bootstrap(
    statistics: ArrayLike, score: Score, *, resamples: int = RESAMPLES, seed: int = 0
) -> Interval:
    """A score with its percentile interval over resampled items."""
    values = resampled_scores([statistics], score, resamples, seed)
    return percentiles(values[0])


def paired_bootstrap(
    statistics: ArrayLike,
    baseline: ArrayLike,
    score: Score,
    *,
    relative: bool = False,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Interval:
    """A score less the baseline's, on the same resampled items; in percent of it if `relative`."""
    ours, theirs = resampled_scores([statistics, baseline], score, resamples, seed)
    return percentiles(100 * (ours / theirs - 1) if relative else ours - theirs)


def spread(values: ArrayLike) -> Spread:
    """The mean and the sample standard deviation of one value for each seed."""
    values = np.asarray(values, dtype=np.float64)
    if not values.size:
        raise ValueError("a spread needs at least one value")
    return Spread(float(values.mean()), float(values.std(ddof=1)) if values.size > 1 else None)


def seed_interval(values: ArrayLike) -> Interval:
    """Student's interval for the mean of one value, or one paired difference, for each seed."""
    seeds, over_seeds = np.size(values), spread(values)
    if over_seeds.deviation is None:
        raise ValueError("an interval over seeds needs at least two of them")
    return t_interval(over_seeds.value, over_seeds.deviation / seeds**0.5, seeds - 1)


def seed_difference(ours: ArrayLike, theirs: ArrayLike) -> Interval:
    """Student's two-sample interval for the difference of two models' means over their seeds."""
    counts = np.array([np.size(ours), np.size(theirs)])
    if counts.min() < 2:
        raise ValueError("an interval over seeds needs at least two of them")
    variances = np.array([np.var(each, ddof=1) for each in map(np.asarray, (ours, theirs))])
    pooled = (counts - 1) @ variances / (freedom := counts.sum() - 2)
    difference = spread(ours).value - spread(theirs).value
    return t_interval(difference, float(pooled * (1 / counts).sum()) ** 0.5, freedom)


def over_trainings(resampled: np.ndarray) -> Interval:
    """The mean of a statistic over trainings, where both they and the test items are samples.

    The two variances are added, with Welch and Satterthwaite's degrees of freedom. One training
    has the bootstrap's interval alone.

    Args:
        resampled: (trainings, 1 + resamples), on the items as they are and then on each resample.
    """
    count, mean = len(resampled), resampled.mean(axis=0)
    if count == 1 or not (between := resampled[:, 0].var(ddof=1) / count):
        return percentiles(mean)
    total = between + mean[1:].var(ddof=1)
    return t_interval(mean[0], total**0.5, (count - 1) * (total / between) ** 2)


def t_interval(mean: float, error: float, freedom: float) -> Interval:
    """The interval of an estimate whose standard error has so many degrees of freedom."""
    from scipy.stats import t  # slow to import, and few chapters need it

    critical, power = map(float, t.ppf([(1 + CONFIDENCE) / 2, POWER], freedom))
    reach = critical * error
    return Interval(*map(float, (mean, mean - reach, mean + reach, (critical + power) * error)))


def ratio_interval(ratios: ArrayLike) -> Interval:
    """The geometric mean of some ratios, with Student's interval for their logarithms."""
    logs = seed_interval(np.log(ratios))
    return Interval(*map(float, np.exp([logs.value, logs.low, logs.high])))


def resampled_scores(
    systems: Iterable[ArrayLike], score: Score, resamples: int = RESAMPLES, seed: int = 0
) -> np.ndarray:
    """Scores of shape (systems, 1 + resamples): on the items as they are, then on each resample.

    Calls on equally many items draw the same resamples, so their scores are paired too. Below
    `FEWEST_ITEMS`, the resamples' scores are NaN, and so is every interval that is made from them.
    """
    arrays = [np.asarray(system, dtype=np.float64) for system in systems]
    shapes = [array.shape for array in arrays]
    if any(
        len(shape) not in (2, 3) or 0 in shape or shape[-2:] != shapes[0][-2:] for shape in shapes
    ):
        raise ValueError(f"expected ([seeds,] items, k) with the same items and k, not {shapes}")
    items = shapes[0][-2]

    by_system = [array.reshape(-1, *array.shape[-2:]) for array in arrays]
    sums, ends = summing(np.concatenate(by_system)), np.cumsum([*map(len, by_system)])

    def scores(counts: np.ndarray) -> np.ndarray:  # (rows, items) -> (systems, rows)
        return np.stack([each.mean(axis=0) for each in np.split(score(sums(counts)), ends[:-1])])

    if items < FEWEST_ITEMS:
        return np.pad(scores(np.ones((1, items))), [(0, 0), (0, resamples)], constant_values=np.nan)
    return np.concatenate([scores(counts) for counts in draws(items, resamples, seed)], axis=1)


def summing(statistics: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """For (systems, items, k), what turns (rows, items) counts into (systems, rows, k) sums.

    One product for all the systems is several times as fast as a narrow one for each. A column that
    they share, such as the number of tokens, is summed once. Whole numbers are summed in float32
    where that is exact, given that a row of counts adds up to at most the number of items.
    """
    systems, items, k = statistics.shape
    columns = np.swapaxes(statistics, 1, 2).reshape(-1, items)
    seen: dict[bytes, int] = {}
    firsts = [seen.setdefault(column.tobytes(), n) for n, column in enumerate(columns)]
    kept, places = np.unique(firsts, return_inverse=True)
    whole = (columns == columns.round()).all() and float(np.abs(columns).max()) * items < 2**24
    distinct = columns[kept].astype(np.float32 if whole else np.float64)

    def sums(counts: np.ndarray) -> np.ndarray:
        found = (distinct @ counts.astype(distinct.dtype).T)[places].astype(np.float64)
        return np.swapaxes(found.reshape(systems, k, -1), 1, 2)

    return sums


@lru_cache(maxsize=8)
def draws(items: int, resamples: int, seed: int) -> list[np.ndarray]:
    """Blocks of rows that say how often each item is drawn. The first row draws each once."""
    random = np.random.default_rng(seed)
    step = max(1, _DRAWS_AT_ONCE // items)
    blocks: list[np.ndarray] = [np.ones((1, items), dtype=np.uint8)]
    for start in range(0, resamples, step):
        drawn = random.integers(items, size=(min(step, resamples - start), items))
        blocks.append(np.array([np.bincount(row, minlength=items) for row in drawn], np.uint8))
    return blocks


def percentiles(values: np.ndarray) -> Interval:
    """From a statistic on the items as they are, followed by its value on each resample."""
    observed, resampled = values[0], values[1:]
    low, high = np.quantile(resampled, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    errors = NormalDist().inv_cdf((1 + CONFIDENCE) / 2) + NormalDist().inv_cdf(POWER)
    return Interval(*map(float, (observed, low, high, errors * resampled.std(ddof=1))))
