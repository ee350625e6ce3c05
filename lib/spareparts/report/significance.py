"""Which of many effects differ from zero, each by itself and all together."""

import numpy as np

LEVEL = 0.01


def significant(effects: np.ndarray, level: float = LEVEL) -> np.ndarray:
    """(effects,) whether each one's two-sided percentile interval leaves out zero.

    `effects` is (effects, 1 + resamples): as observed, then on each resample.
    """
    low, high = np.quantile(effects[:, 1:], [level / 2, 1 - level / 2], axis=1)
    return (low > 0) | (high < 0)


def significant_together(effects: np.ndarray, level: float = LEVEL) -> np.ndarray:
    """The same by max-T, so that `level` is the chance of any false finding among them.

    An effect, in standard errors, must pass what the largest of all reaches by resampling alone.
    """
    observed, resampled = effects[:, :1], effects[:, 1:]
    errors = resampled.std(axis=1, keepdims=True)
    errors[errors == 0] = np.inf
    threshold = np.quantile(np.abs((resampled - observed) / errors).max(axis=0), 1 - level)
    return significant(effects, level) & (np.abs(observed / errors)[:, 0] > threshold)
