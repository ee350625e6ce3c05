"""Blocks of words: their weighted low-rank factors, and the refinement that moves words about.

The error of an approximation Â is  Σ_i q_i ‖(A_i − Â_i) L‖².  In the paper L = I. With L Lᵀ = H,
the second moment of the states h, ‖(A_i − Â_i) L‖² is the mean squared error of the logit A_i h.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from spareparts.errors import UserError
from spareparts.groupreduce.sources import Source
from spareparts.methods import GroupReduce

CHUNK = 4096
"""Rows at a time, so that a large matrix is never copied whole."""
MOVED = 0.1
"""The share of the words that fit another block better which one pass moves."""
FEW = 0.01
"""Refinement ends when no more than this share of its words fit another block better."""
RIDGE = 1e-6
"""Keeps a fit defined where quantisation has made two columns of a basis alike."""
NOISE = 1e-5
"""A gain smaller than this share of a row's squared length may be a rounding error."""


@dataclass(frozen=True, eq=False)
class Block:
    """Some words, and their best approximation at every rank k, which is A P_k V_kᵀ.

    P_k and V_k are the first k columns of P and V.
    With E the eigenvectors of Lᵀ Aᵀ diag(q) A L,  P = L E  and  V = L⁻ᵀ E.

    Attributes:
        words: (n,) ids, ascending.
        spectrum: (D,) the eigenvalues, descending: the error that each rank removes.
        projection: P (D, D).
        basis: V (D, D).
    """

    words: Tensor
    spectrum: Tensor
    projection: Tensor
    basis: Tensor


class Objective:
    """The error that a method minimises on a source.

    Attributes:
        matrix: A (N, D).
        weights: q (N,), which sum to 1.
        root: L (D, D), scaled so that the diagonal of L Lᵀ is about 1.
    """

    def __init__(self, source: Source, method: GroupReduce) -> None:
        self.matrix = source.matrix
        weights = source.counts + method.smoothing if method.weighted else torch.ones(source.words)
        self.weights = (weights / weights.sum()).float()
        moment = source.moment if method.whitened else None
        self._whitened = moment is not None
        self.root = torch.eye(source.width, dtype=torch.double)
        if moment is not None:
            damped = moment / moment.diagonal().mean().abs() + method.damping * self.root
            self.root, fault = torch.linalg.cholesky_ex(damped)
            if fault:
                raise UserError("The moment is zero, or is not the mean of h hᵀ over any states h.")

    def error(self, approximation: Tensor) -> float:
        """Σ_i q_i ‖(A_i − Â_i) L‖²."""
        return float(self.weights @ self._squared_lengths(self.matrix - approximation))

    def fit(self, words: Tensor) -> Block:
        """The block of these words."""
        gram = torch.zeros_like(self.root)
        for chunk in words.split(CHUNK):
            rows = self.matrix[chunk].mul_(self.weights[chunk, None].sqrt())
            gram += rows.T @ rows
        spectrum, vectors = (x.flip(-1) for x in torch.linalg.eigh(self.root.T @ gram @ self.root))
        basis = torch.linalg.solve_triangular(self.root.T, vectors, upper=True)
        return Block(words, spectrum.clamp_min(0), (self.root @ vectors).float(), basis.float())

    def coefficients(self, block: Block, rank: int, words: Tensor) -> Tensor:
        """U = A P_k (words, k): these words' coordinates in a block's basis."""
        return torch.cat([self.matrix[c] @ block.projection[:, :rank] for c in words.split(CHUNK)])

    @property
    def metric(self) -> Tensor | None:
        """L Lᵀ (D, D), or None where that is the identity."""
        return self.root @ self.root.T if self._whitened else None

    def refit(self, basis: Tensor, words: Tensor) -> tuple[Tensor, Tensor]:
        """The best U (words, k) for any basis V (D, k), and the metric Vᵀ L Lᵀ V of its errors."""
        whitened = self.root.T @ basis.double()
        metric = whitened.T @ whitened + RIDGE * torch.eye(basis.shape[1])
        projection = torch.linalg.solve(metric, (self.root @ whitened).T).T.float()
        return self.matrix[words] @ projection, metric

    @cached_property
    def diagonal(self) -> Tensor:
        """(D,) that of L Lᵀ: the cost of an independent error in each column."""
        return self.root.square().sum(dim=1).float()

    @cached_property
    def energies(self) -> Tensor:
        """(N,) ‖A_i L‖²."""
        return self._squared_lengths(self.matrix)

    def _squared_lengths(self, rows: Tensor) -> Tensor:
        root = self.root.float()
        chunks = (chunk @ root if self._whitened else chunk for chunk in rows.split(CHUNK))
        return torch.cat([chunk.square().sum(dim=1) for chunk in chunks])


def partition(source: Source, blocks: int, growth: float) -> list[Tensor]:
    """Cut the words, by falling frequency, into blocks. Any that would be empty is left out."""
    if blocks == 1:
        return [torch.arange(source.words)]
    shares = (growth ** -torch.arange(blocks, dtype=torch.double)).flip(0).cumsum(0)
    cuts = (shares[:-1] / shares[-1] * source.words).round().long()
    return [words.sort().values for words in source.by_frequency().tensor_split(cuts) if len(words)]


def refine(
    objective: Objective, blocks: Sequence[Block], ranks: Sequence[int | None], passes: int
) -> list[Block]:
    """Move words to the blocks that fit them best at these ranks, and refit. A block may empty.

    A dense block, whose rank is None, takes no part: it fits any word, so it would take them all.
    """
    blocks = list(blocks)
    factored = {p: rank for p, rank in enumerate(ranks) if rank is not None}
    for _ in range(passes if len(factored) > 1 else 0):
        members = _move(objective, [(blocks[p], rank) for p, rank in factored.items()])
        changed = {
            p: words
            for p, words in zip(factored, members, strict=True)
            if not words.equal(blocks[p].words)
        }
        if not changed:
            break
        for p, words in changed.items():
            blocks[p] = objective.fit(words)
    return blocks


def _move(objective: Objective, blocks: Sequence[tuple[Block, int]]) -> list[Tensor]:
    """Each block's words after one pass. The residual in block p is ‖A_i L‖² − ‖A_i P_p‖²."""
    words = torch.cat([block.words for block, _ in blocks])
    home = torch.repeat_interleave(torch.tensor([len(block.words) for block, _ in blocks]))
    projections = torch.cat([block.projection[:, :rank] for block, rank in blocks], dim=1)
    residuals = objective.energies[words, None].repeat(1, len(blocks))
    for chunk, residual in zip(words.split(CHUNK), residuals.split(CHUNK), strict=True):
        captured = (objective.matrix[chunk] @ projections).square_()
        by_block = captured.split([rank for _, rank in blocks], dim=1)
        residual -= torch.stack([part.sum(dim=1) for part in by_block], dim=1)
    least, best = residuals.min(dim=1)
    gains = residuals.gather(1, home[:, None])[:, 0] - least
    [candidates] = torch.where(gains > NOISE * objective.energies[words])
    if len(candidates) > FEW * len(words):
        movers = candidates[least[candidates].argsort(stable=True)]
        movers = movers[: math.ceil(MOVED * len(movers))]
        home[movers] = best[movers]
    return [words[home == p].sort().values for p in range(len(blocks))]
