"""Mend a sliced model without training: refit all four projections of its attentions.

From the bottom of the model up, each attention is fitted by damped least squares, on the sliced
model's own inputs. Queries and keys follow the unpruned model's. Values and outputs are fitted in
turn, so that the residual stream does too, with errors weighed as in `sensitivity`.
A surviving head can thereby carry what a removed one did, if it looks at the same tokens.
"""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn

from spareparts.heads.batching import evaluating, sorted_batches
from spareparts.heads.blocks import BlockModel
from spareparts.heads.interface import Attention, Example, key_value_places
from spareparts.heads.least_squares import assign, coefficients, design
from spareparts.heads.passage import Passage
from spareparts.heads.repair import check_cut_from
from spareparts.heads.sensitivity import Sensitivity, sensitivities, weighted_inverse
from spareparts.products import summed_outer

ROUNDS = 5
"""How often an attention's values are fitted, each time to the last fit of its outputs."""


class Refitter:
    """Refits any number of models that were cut from `whole`, after one backward pass through it.

    Args:
        examples: many more tokens than the model is wide. A refit holds about (heads + 10) × width
            numbers for each token of one side.
        tokens: the size of a batch, which does not affect the fit.
    """

    def __init__(self, whole: BlockModel, examples: Sequence[Example], tokens: int = 1024) -> None:
        self._whole, self._blocks = whole, whole.blocks()
        self._batches = [batch for _, batch in sorted_batches(examples, tokens)]
        self._sensitivities = sensitivities(whole, self._batches)

    def __call__(self, sliced: BlockModel) -> None:
        """Refit `sliced` in place, from the first attention that has lost a head."""
        check_cut_from(sliced, self._whole)
        blocks, changed = sliced.blocks(), False
        with torch.no_grad(), evaluating(sliced.network), evaluating(self._whole.network):
            ours = [Passage(blocks, batch) for batch in self._batches]
            theirs = [Passage(self._blocks, batch) for batch in self._batches]
            for block, uncut in zip(blocks.blocks, self._blocks.blocks, strict=True):
                changed = changed or block.attention.heads != uncut.attention.heads
                if changed:
                    _refit(block.attention, ours, theirs, self._sensitivities[block.site])
                for passage in ours if changed else ours + theirs:
                    passage.advance()


class _Regression:
    """Least squares from one set of (tokens, inputs) of a layer, with the tokens weighted."""

    def __init__(self, linear: nn.Linear, inputs: Tensor, weights: Tensor) -> None:
        self.rows, self._weights = design(linear, inputs), weights[:, None]
        gram = summed_outer(self.rows * self._weights, self.rows)
        self._inverse = weighted_inverse(linear, gram, weights)

    def nearest(self, start: Tensor, targets: Tensor) -> Tensor:
        """The coefficients that best give (tokens, outputs) targets, damped toward `start`."""
        moments = self.rows.T @ ((targets - self.outputs(start)) * self._weights)
        return start + (self._inverse @ moments.double()).to(start)

    def outputs(self, fitted: Tensor) -> Tensor:
        return self.rows @ fitted


def _refit(
    attention: Attention, ours: list[Passage], theirs: list[Passage], costs: Sensitivity
) -> None:
    """Refit the attention that `ours` are about to enter. `theirs` go on past it."""
    if attention.heads:
        _follow_scores(attention, ours, theirs)
    wanted = torch.cat([t.advance() - o.stream for o, t in zip(ours, theirs, strict=True)])
    output, start = attention.out_proj, coefficients(attention.out_proj)
    if not len(start):
        return
    contexts = torch.cat([passage.contexts() for passage in ours])
    heads = list(_own_values(attention, ours, costs.tokens))
    first, root = coefficients(attention.v_proj), costs.root.to(start)
    values = first.clone()
    for _ in range(ROUNDS if heads else 0):
        regression = _Regression(output, contexts, costs.tokens)
        outputs = regression.nearest(start, wanted)
        errors = wanted - regression.outputs(outputs)
        for own, columns, mixtures in heads:
            # The context vectors that would serve best, and the nearest that values can give.
            best = contexts[:, own] + errors @ (root @ torch.linalg.pinv(outputs[own] @ root))
            values[:, columns] = mixtures.nearest(first[:, columns], best)
            fitted = mixtures.outputs(values[:, columns])
            errors.addmm_(contexts[:, own] - fitted, outputs[own])
            contexts[:, own] = fitted
    assign(attention.v_proj, values)
    assign(output, _Regression(output, contexts, costs.tokens).nearest(start, wanted))


def _own_values(
    attention: Attention, ours: list[Passage], weights: Tensor
) -> Iterator[tuple[slice, slice, _Regression]]:
    """For each head that shares its values with none: its contexts' and its values' columns."""
    places, size = key_value_places(attention), attention.head_dim
    alone = [n for n, place in enumerate(places) if places.count(place) == 1]
    parts = [[m[:, n].clone() for n in alone] for m in map(Passage.mixtures, ours if alone else ())]
    for n in alone:
        mixtures = torch.cat([part.pop(0) for part in parts])
        own, columns = (slice(size * each, size * (each + 1)) for each in (n, places[n]))
        yield own, columns, _Regression(attention.v_proj, mixtures, weights)


def _follow_scores(attention: Attention, ours: list[Passage], theirs: list[Passage]) -> None:
    """Fit the queries and keys to the same heads' in the unpruned model, whose inputs differ."""
    uncut = theirs[0].block.attention
    kept = [uncut.heads.index(number) for number in attention.heads]
    shared = sorted({key_value_places(uncut)[n] for n in kept})
    for linear, original, places, inputs_of in (
        (attention.q_proj, uncut.q_proj, kept, Passage.asking),
        (attention.k_proj, uncut.k_proj, shared, Passage.read),
    ):
        by_head = (original(inputs_of(t)).unflatten(1, (-1, attention.head_dim)) for t in theirs)
        targets = torch.cat([each[:, places].flatten(1) for each in by_head])
        inputs = torch.cat([inputs_of(passage) for passage in ours])
        regression = _Regression(linear, inputs, inputs.new_full([len(inputs)], 1 / len(inputs)))
        assign(linear, regression.nearest(coefficients(linear), targets))
