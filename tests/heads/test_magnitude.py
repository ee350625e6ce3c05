import pytest
import torch

from spareparts.errors import UserError
from spareparts.heads.magnitude import projections, skip_zeros, zero_smallest


def flat(subject):
    return torch.cat([linear.weight.detach().flatten() for linear in projections(subject)])


def test_the_smallest_weights_go_and_sparse_products_give_the_same_losses(case):
    before = flat(case.subject)
    zero_smallest(case.subject, 0.25)
    gone = flat(case.subject) == 0
    assert gone.sum() == len(before) // 4
    assert before[gone].abs().max() <= before[~gone].abs().min()
    assert torch.equal(flat(case.subject)[~gone], before[~gone])
    dense = case.losses()
    skip_zeros(case.subject)
    torch.testing.assert_close(case.losses(), dense)


def test_a_share_beyond_one_is_refused(cases):
    with pytest.raises(UserError, match="between 0 and 1"):
        zero_smallest(cases("bert").subject, 20)
