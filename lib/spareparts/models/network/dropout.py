"""Dropout with cheaper random numbers."""

import torch
from torch import Tensor, nn
from torch.nn import functional

LEVELS = 2**16


class Dropout(nn.Module):
    """Ordinary dropout, with its rate rounded to a multiple of 1/65,536.

    PyTorch draws one random number for each element on a CPU. This draws 64 bits for every four,
    still from PyTorch's global generator, which fairseq reseeds at each update.
    """

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.dropped = min(round(rate * LEVELS), LEVELS - 1)

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.dropped:
            return x
        if not x.is_cpu or x.dtype not in (torch.float32, torch.bfloat16):
            return functional.dropout(x, self.dropped / LEVELS)
        bits = torch.empty((x.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
        draws = bits.view(torch.int16)[: x.numel()].view(x.shape).float()
        kept = draws.ge_(self.dropped - LEVELS // 2)
        return x * kept.mul_(LEVELS / (LEVELS - self.dropped))
