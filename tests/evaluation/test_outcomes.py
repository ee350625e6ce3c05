import numpy as np
import pytest

from spareparts.evaluation.outcomes import Outcome, from_arrays, to_arrays


@pytest.mark.parametrize("nats_a_token", [3.1, 130.0, 1e6])
def test_a_stored_loss_comes_back_even_if_the_model_is_ruined(nats_a_token):
    losses = [np.tile([512 * each, 512], (3, 1)) for each in (3.0, nats_a_token)]
    stored = to_arrays([Outcome(np.empty((3, 0), int), loss) for loss in losses])
    assert from_arrays(stored).loss == pytest.approx(np.stack(losses), rel=1e-3)
