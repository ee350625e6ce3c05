"""The table of convergence, on records whose answers are known."""

import math
from dataclasses import replace

import numpy as np
import pytest

from spareparts.chapters.baselines.convergence import Trained, budget_rows


@pytest.fixture
def trained(origin):
    """Makes a training of 100 updates an epoch, from each epoch's validation perplexity."""
    training, test = origin.records[:2]

    def make(*perplexities):
        checkpoints = [
            {"update": 100 * epoch, "epoch": epoch, "valid_loss": math.log(perplexity)}
            for epoch, perplexity in enumerate(perplexities, 1)
        ]
        validation = replace(test, arrays={"loss": np.array([[math.log(perplexities[-1]), 1]])})
        scored = replace(test, arrays={"bleu": np.ones((3, 10), dtype=np.int32)})
        return Trained(replace(training, values={"checkpoints": checkpoints}), validation, scored)

    return make


def test_a_gain_is_told_for_each_doubling_however_far_apart_the_budgets_are(trained):
    rows = budget_rows([trained(16), trained(20, 8), trained(*[9] * 7, 2)])
    assert [row["per doubling (%)"] for row in rows] == [None, *[pytest.approx(-50)] * 2]


def test_a_training_that_overfits_shows_its_best_epoch(trained):
    (row,) = budget_rows([trained(9, 5, 6)])
    assert (row["best epoch"], row["epochs"], row["perplexity"]) == (2, 3, pytest.approx(6))
