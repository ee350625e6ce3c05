"""Remove heads in some order, and measure the model as they go."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import cast, get_args

from spareparts.chapters.heads.orders import ByAblation
from spareparts.chapters.heads.specs import PruneHeads
from spareparts.errors import UserError
from spareparts.evaluation.outcomes import Measure, Outcome
from spareparts.experiments.context import Context
from spareparts.heads.activations import add_means, features
from spareparts.heads.batching import sorted_batches
from spareparts.heads.importance import normalised
from spareparts.heads.inventory import all_heads
from spareparts.heads.names import Head
from spareparts.heads.orders import by_ablation, by_score
from spareparts.heads.pruning import prune
from spareparts.heads.refitting import Refitter
from spareparts.heads.scores import HEAD_SCORES, Scores
from spareparts.models.adapter import Adapter
from spareparts.models.distillation import Lesson, distil, teach
from spareparts.models.network.weights import count_parameters
from spareparts.models.tasks.translation import Translation, TranslationAdapter
from spareparts.records.record import Measurement

BATCH_TOKENS = 512


def run(spec: PruneHeads, context: Context) -> Measurement:
    """The outcomes are the unpruned model's, then one for each of `percents`.

    By then the first `counts` heads of `removed` are gone. `scores` are the unpruned model's.
    """
    unpruned = spec.open(context)
    task = unpruned.task(spec.sample, spec.beam)
    heads = [head for head in all_heads(unpruned) if spec.among in (None, head.kind)]
    if not heads:
        raise UserError(f"{spec.model.label()} has no heads of the kind {spec.among}.")
    score, order = partial(_score, spec, context), dict(spec.order)
    first_scores = context.remembered("scores", partial(score, unpruned))

    def rank(pruned: Adapter) -> list[Head]:
        scores, left = first_scores, len(all_heads(pruned))
        if isinstance(spec.order, ByAblation):
            return by_ablation(scores.items())
        if order.get("recomputed") and left < len(scores):
            scores = context.remembered(f"scores-{left}", partial(score, pruned))
        ranking = by_score(normalised(scores) if order.get("normalised") else scores)
        return ranking[::-1] if order.get("reversed") else ranking

    def measure(pruned: Adapter, percent: int) -> tuple[Outcome, int]:
        mended = mender(pruned, percent)
        return task.outcome(mended), count_parameters(mended.network)

    steps = range(spec.step, spec.percents[-1] + 1, spec.step)
    stepwise = spec.repair if spec.refit == "outputs" else None
    calibration = unpruned.task(stepwise).examples if stepwise else None
    mender = _Mender(spec, context, unpruned)
    stages = prune(unpruned, rank, [percent / 100 for percent in steps], heads, calibration)
    outcomes, counts = [context.remembered("unpruned", partial(task.outcome, unpruned))], []
    parameters = [count_parameters(unpruned.network)]
    for percent, (pruned, removed) in zip(steps, stages, strict=True):
        if percent in spec.percents:
            point = partial(measure, pruned, percent)
            outcome, size = context.remembered(f"point-{percent}", point)
            outcomes.append(outcome)
            counts.append(len(removed))
            parameters.append(size)
        context.progress(percent, spec.percents[-1])
    return task.measurement(
        outcomes,
        removed=list(map(str, removed)),
        counts=counts,
        parameters=parameters,
        scores={str(head): first_scores[head] for head in heads},
    )


@dataclass
class _Mender:
    """What is done to a copy of a pruned model before it is measured, if anything.

    Each point starts afresh, so none depends on another, and a finished one need not be redone.
    """

    spec: PruneHeads
    context: Context
    unpruned: Adapter

    def __call__(self, pruned: Adapter, percent: int) -> Adapter:
        refit, distillation = self.spec.refit, self.spec.distillation
        model = copy.deepcopy(pruned) if refit != "outputs" or distillation else pruned
        if refit != "outputs":
            self._repair(model)
        if distillation:
            state = self.context.folder / f"distilling-{percent}"
            student = cast(TranslationAdapter, model)  # for no other has lessons
            distil(student, self._lessons, distillation.updates, state=state)
        return model

    @cached_property
    def _repair(self) -> Callable[[Adapter], None]:
        assert self.spec.repair
        examples = self.unpruned.task(self.spec.repair).examples
        if self.spec.refit == "means":
            return partial(add_means, whole=self.unpruned, found=features(self.unpruned, examples))
        return Refitter(self.unpruned, examples)

    @cached_property
    def _lessons(self) -> list[Lesson]:
        assert self.spec.distillation
        task = self.unpruned.task(self.spec.distillation.on).narrowed(Translation)
        return teach(task.model, task.sources)


def _score(spec: PruneHeads, context: Context, model: Adapter) -> Scores:
    """What the spec's registered score makes of the heads that this model has left."""
    order, heads = spec.order, all_heads(model)
    entry, text = HEAD_SCORES.entry(order.name), getattr(order, "on", None)
    task = model.task(text, spec.beam) if text else None
    batches = [batch for _, batch in sorted_batches(task.examples, BATCH_TOKENS)] if task else []

    def ablations(by: Measure) -> Scores:
        def harms(some: Sequence[Head]) -> Iterator[float]:
            assert task
            return (-task.merit(found, by) for found in task.sweep(model, some, by))

        if by not in get_args(Measure):
            raise UserError(f"Ablations are by 'score' or by 'loss', not by {by!r}.")
        found = context.resumable(f"harms-{by}-{len(heads)}", heads, harms)
        return dict(zip(heads, found, strict=True))

    # Whatever a reader's function does to its model must not reach the one that is measured.
    given = model if entry.ours else copy.deepcopy(model)
    return entry.value(given, batches, getattr(order, "seed", None), ablations)
