import pytest
import torch
from torch.nn import functional

from spareparts.models.fairseq.training import Training
from spareparts.models.muon import orthogonalise
from spareparts.models.plugin import criterion
from spareparts.models.plugin.criterion import ROWS, SmoothedLoss


def apart(ours, theirs):
    return ((ours - theirs).norm() / theirs.norm()).item()


@pytest.mark.parametrize(("precision", "error"), [(torch.float32, 1e-5), (torch.bfloat16, 1e-2)])
def test_the_fused_loss_and_its_gradients_are_pytorchs(precision, error):
    torch.manual_seed(0)
    states = (torch.randn(ROWS + 9, 16) + 0.5).requires_grad_()
    table = (0.5 * torch.randn(50, 16) + 0.2).requires_grad_()
    targets = torch.randint(50, (len(states),))
    loss, nll = SmoothedLoss.apply(states, table, targets, 0.1, precision)

    logits = states @ table.T
    # PyTorch spreads its share over all words, and fairseq over the wrong ones.
    expected = functional.cross_entropy(
        logits, targets, reduction="sum", label_smoothing=0.1 * 50 / 49
    )
    assert apart(loss, expected) < error
    assert apart(nll, functional.cross_entropy(logits, targets, reduction="sum")) < error
    gradients = (torch.autograd.grad(each, (states, table)) for each in (loss, expected))
    assert max(map(apart, *gradients)) < error


@pytest.mark.parametrize("shape", [(32, 32), (32, 128), (128, 32)])
def test_muons_update_in_bfloat16_is_near_that_in_float32(shape):
    matrices = torch.randn(2, *shape, generator=torch.Generator().manual_seed(0))
    assert apart(orthogonalise(matrices.bfloat16()), orthogonalise(matrices)) < 0.06


@pytest.mark.parametrize("able", [False, True])
def test_bfloat16_changes_a_training_by_rounding_and_only_where_it_is_fast(
    tiny, trained, tmp_path, monkeypatch, able
):
    monkeypatch.setattr(criterion, "suits_mixed_precision", lambda _: able)

    def losses(bfloat16):
        spec = tiny.but(recipe=tiny.recipe.but(updates=4, bfloat16=bfloat16))
        return Training(spec, trained.data, tmp_path / str(bfloat16)).run().losses

    plain, mixed = losses(False), losses(True)
    assert mixed == pytest.approx(plain, rel=2e-3)
    assert (mixed != plain) == able
