"""Greedy and beam search, with the results of fairseq's generator.

Both take a function that reads one token of each hypothesis into a cache and returns logits.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol, TypeVar

import torch
from torch import Tensor
from torch.nn import functional

State = TypeVar("State", bound="Selectable")
BLOCK = 50
LOG2_E = math.log2(math.e)


class Selectable(Protocol):
    """A decoder's cache."""

    def select(self: State, hypotheses: Tensor, sentences: Tensor | None = None) -> State:
        """Go on with these hypotheses, which belong to these sentences (by default, to all)."""


class SpecialTokens(NamedTuple):
    """The ids that a search starts from, ends at and never chooses.

    Attributes:
        forced: the first tokens of every translation. They cost nothing, and count in its length.
        suppressed: never chosen, like the padding.
    """

    start: int
    end: int
    padding: int
    forced: tuple[int, ...] = ()
    suppressed: tuple[int, ...] = ()


def batches(lengths: Sequence[int], tokens: int) -> Iterator[list[int]]:
    """Indices in order of length, in groups of at most `tokens` once padded (or of one)."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > tokens:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def top(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """`scores.topk(k)` of a wide (rows, columns) matrix, several times faster on a CPU.

    Maxima are vectorised and selection is not. The best k entries of a row lie in the k blocks
    with the best maxima, or in the ragged end, so only those are searched.
    """
    rows, columns = scores.shape
    blocks = columns // BLOCK
    if not scores.is_cpu or blocks < 2 * k:
        return scores.topk(k)
    maxima = scores[:, : blocks * BLOCK].unflatten(1, (BLOCK, blocks)).amax(dim=1)
    members = maxima.topk(k, sorted=False).indices[:, :, None] + torch.arange(BLOCK) * blocks
    end = torch.arange(blocks * BLOCK, columns).expand(rows, -1)
    candidates = torch.cat([members.flatten(1), end], dim=1)
    values, chosen = scores.gather(1, candidates).topk(k)
    return values, candidates.gather(1, chosen)


def _forbid(scores: Tensor, position: int, full: Tensor, special: SpecialTokens) -> None:
    """No padding, no empty translation, and nothing but the end in rows that are `full`."""
    scores[:, special.padding] = -torch.inf
    if special.suppressed:
        scores[:, list(special.suppressed)] = -torch.inf
    if position == len(special.forced):
        scores[:, special.end] = -torch.inf
    elif full.any():
        ending = scores[full, special.end]
        scores[full] = -torch.inf
        scores[full, special.end] = ending


def _close_ranks(going: Tensor) -> Tensor:
    """The rows that go on. The last ones fill the gaps, so a cache need not move the others."""
    count = int(going.sum())
    rows = torch.arange(len(going), device=going.device)
    return rows[:count].masked_scatter(~going[:count], rows[count:][going[count:]])


def greedy_search(
    step: Callable[[Tensor, State], Tensor], cache: State, limits: Tensor, special: SpecialTokens
) -> list[list[int]]:
    """Each sentence's translation, without its end mark and of at most `limits[i]` tokens."""
    written = limits.new_full((len(limits), int(limits.max()) + 1), special.end)
    alive = torch.arange(len(limits), device=limits.device)
    tokens = torch.full_like(alive, special.start)
    for position in range(written.size(1)):
        logits = step(tokens, cache)
        if position < len(special.forced):
            written[:, position] = tokens = torch.full_like(alive, special.forced[position])
            continue
        _forbid(logits, position, limits[alive] <= position, special)
        tokens = top(logits, 1)[1][:, 0]
        written[alive, position] = tokens
        going = _close_ranks(tokens != special.end)
        if len(going) == 0:
            break
        if len(going) < len(alive):
            alive, tokens, cache = alive[going], tokens[going], cache.select(going, going)
    return [row[: row.index(special.end)] for row in written.tolist()]


def beam_search(
    step: Callable[[Tensor, State], Tensor],
    cache: State,
    limits: Tensor,
    special: SpecialTokens,
    beam: int,
    length_penalty: float = 1.0,
) -> list[list[int]]:
    """Like `greedy_search`, keeping `beam` hypotheses for each sentence.

    A hypothesis is finished when it ends among its step's best `beam` candidates, and a sentence
    when `beam` hypotheses are. The best has the highest log-probability / length ** penalty.
    """
    finished: list[list[tuple[float, list[int]]]] = [[] for _ in limits]
    alive = torch.arange(len(limits), device=limits.device)
    written = limits.new_full((len(limits), 1), special.start)  # (sentences × hypotheses, position)
    scores = torch.zeros(len(limits), 1, device=limits.device)  # (sentences, hypotheses)

    for position in range(int(limits.max()) + 1):
        logits = step(written[:, -1], cache)
        if position < len(special.forced):  # so far, each sentence has one hypothesis
            written = functional.pad(written, (0, 1), value=special.forced[position])
            continue
        totals = logits.add_(scores.view(-1, 1) - _log_sum_exp(logits))
        full = limits[alive] <= position
        _forbid(totals, position, full.repeat_interleave(scores.size(1)), special)
        totals, rows, tokens = _candidates(totals, len(alive), 2 * beam)

        ends = tokens == special.end
        which, rank = (ends & totals.isfinite())[:, :beam].nonzero(as_tuple=True)
        normalised = totals[which, rank] / (position + 1) ** length_penalty
        texts = written[rows[which, rank], 1:].tolist()
        for n, score, ids in zip(alive[which].tolist(), normalised.tolist(), texts, strict=True):
            if len(finished[n]) < beam:
                finished[n].append((score, ids))

        short = full.new_tensor([len(finished[n]) < beam for n in alive.tolist()])
        going = _close_ranks(short & ~full)
        if len(going) == 0:
            break
        totals = totals.masked_fill(ends, -torch.inf)[going]
        scores, kept = totals.topk(min(beam, totals.size(1)))
        rows, tokens = rows[going].gather(1, kept).flatten(), tokens[going].gather(1, kept)
        written = torch.cat([written[rows], tokens.view(-1, 1)], dim=1)
        cache = cache.select(rows, going if len(going) < len(alive) else None)
        alive = alive[going]

    return [max(hypotheses, key=lambda pair: pair[0])[1] for hypotheses in finished]


def _log_sum_exp(logits: Tensor) -> Tensor:
    """(rows, 1), through powers of two, which a CPU computes in half the time of powers of e."""
    peak = logits.amax(dim=1, keepdim=True)
    powers = (-LOG2_E * peak).add(logits, alpha=LOG2_E).exp2_()
    return peak + powers.sum(dim=1, keepdim=True).log()


def _candidates(totals: Tensor, sentences: int, k: int) -> tuple[Tensor, Tensor, Tensor]:
    """Each sentence's best k continuations: their scores, hypotheses' rows and new tokens."""
    hypotheses, vocabulary = len(totals) // sentences, totals.size(1)
    totals, chosen = top(totals.view(sentences, -1), min(k, hypotheses * vocabulary))
    first_row = torch.arange(sentences, device=totals.device)[:, None] * hypotheses
    return totals, first_row + chosen // vocabulary, chosen % vocabulary
