from types import SimpleNamespace

import numpy as np
import pytest

from spareparts.chapters.heads import checkpoints
from spareparts.chapters.heads.parameters import HeadsParameters
from spareparts.chapters.heads.report import epochs

STUDY = HeadsParameters(epoch_subjects=("multi30k",)).epoch_studies()["Multi30k"]
EARLY = (25, 50, 100, 200, 400)


def stored(updates, epoch=272):
    kept = [{"update": update, "epoch": update / epoch} for update in updates]
    return SimpleNamespace(values={"checkpoints": kept})


def test_a_training_with_early_checkpoints_is_pruned_at_some_of_its_own():
    first = STUDY.models[1]
    training = first.but(recipe=first.recipe.but(checkpoints_at=EARLY))
    record = stored(sorted([*EARLY, *range(272, 25 * 272 + 1, 272)]))
    pairs = checkpoints.checkpoint_curves(STUDY, training, {training: record})
    assert {source for source, _ in pairs} == {curve.model for _, curve in pairs} == {training}
    found = [(record, SimpleNamespace(spec=curve)) for _, curve in pairs]
    (course,) = epochs.courses([(record, found)])
    places = [each.epoch for each in course]
    assert (len(places), places[0], places[-1]) == (checkpoints.MOST, 0.09, 25)
    assert 7 in places  # the first past a quarter
    assert [each.update for each in course[:5]] == [25, 50, 100, 200, 272]
    assert np.diff(np.log2(places)).max() < 1.3


@pytest.mark.parametrize("early", [(50, 75, 100, 140, 200), tuple(range(20, 272, 20))])
def test_no_early_checkpoint_is_thinned_out(early):
    kept = checkpoints.thinned([*early, *range(272, 24 * 272 + 1, 272)], early=272)
    assert {*early, 272, 6 * 272, 24 * 272} <= set(kept)
    assert len(kept) == max(checkpoints.MOST, len(early) + 3)


def test_one_without_them_gets_three_from_a_copy_that_stops_early():
    training = STUDY.models[0].but(recipe=STUDY.models[0].recipe.but(checkpoints_at=()))
    pairs = checkpoints.checkpoint_curves(STUDY, training, {training: stored([400, 800])})
    assert [(source.recipe.stop_after, curve.update) for source, curve in pairs] == [
        *[(300, 100), (300, 200), (300, 300)],
        *[(None, 400), (None, 800)],
    ]


def test_each_seed_has_its_stages():
    assert [training.seed for training, _ in checkpoints.in_training(STUDY)] == [1, 2, 3]
