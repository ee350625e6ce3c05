"""Classification of a text or of a pair of texts, scored by accuracy."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from spareparts.data.treebank import untokenised
from spareparts.errors import UserError
from spareparts.evaluation.outcomes import Outcome
from spareparts.heads.batching import by_batch
from spareparts.heads.interface import Example
from spareparts.heads.names import Head
from spareparts.models.adapter import Adapter
from spareparts.models.tasks.base import Task
from spareparts.records.sample import Sample


class ClassificationAdapter(Adapter):
    """A model that gives each text, or pair of texts, one of a few labels."""

    @abstractmethod
    def examples(
        self,
        texts: Sequence[str],
        pairs: Sequence[str] | None = None,
        labels: Sequence[int] | None = None,
    ) -> list[Example]:
        """Texts, or pairs of texts, with the labels' indices if losses are wanted."""

    @abstractmethod
    def logits(self, examples: Sequence[Example]) -> Tensor:
        """(examples, labels), from one forward pass that has gradients."""

    def label_order(self, names: Sequence[str]) -> Sequence[str]:
        """A corpus's labels, in the order of the logits."""
        return names

    def losses(self, examples: Sequence[Example]) -> Tensor:
        labels = _labels(examples)
        logits = self.logits(examples)
        return functional.cross_entropy(logits, labels.to(logits.device), reduction="none")

    def classify(self, examples: Sequence[Example], tokens: int = 512) -> Tensor:
        """(examples, labels) logits, from batches of at most `tokens` once padded."""
        return torch.stack(by_batch(self.network, self.logits, examples, tokens)).cpu()

    def sweep_inputs(self, texts: Sequence[str], seconds: Sequence[str | None]) -> list[Example]:
        """What `sweep` takes, from the first two fields of a corpus's items."""
        return self.examples(texts, [each or "" for each in seconds] if any(seconds) else None)

    def sweep(
        self, examples: Sequence[Example], heads: Iterable[Head], inverted: bool = False
    ) -> Iterator[tuple[Head, Tensor]]:
        """Each head, with the (examples, labels) logits when it alone is masked."""
        return self.without_each(heads, lambda: self.classify(examples), inverted)

    def sweep_losses(
        self, examples: Sequence[Example], heads: Iterable[Head], inverted: bool = False
    ) -> Iterator[tuple[Head, Tensor]]:
        labels = _labels(examples)
        return (
            (head, functional.cross_entropy(logits, labels, reduction="none"))
            for head, logits in self.sweep(examples, heads, inverted)
        )

    def task(self, sample: Sample, beam: int = 1) -> "Classification":
        return Classification(self, sample)


class Classification(Task[ClassificationAdapter]):
    """One pass gives both halves of an outcome."""

    metric = "accuracy"

    def __init__(self, model: ClassificationAdapter, sample: Sample) -> None:
        super().__init__(sample)
        items = self._drawn(self.corpus.examples(sample.split))
        written = str if self.corpus.tokenised else untokenised
        texts = [written(item.text) for item in items]
        pairs = [written(item.pair or "") for item in items]
        order = model.label_order(self.corpus.labels)
        labels = [order.index(item.label) for item in items]
        self._examples = model.examples(texts, pairs if any(pairs) else None, labels)

    @property
    def examples(self) -> list[Example]:
        return self._examples

    def outputs(self, model: ClassificationAdapter) -> Tensor:
        return model.classify(self.examples)

    def token_ids(self, side: int) -> list[Sequence[int]]:
        return [example.source for example in self.examples]

    def outcome(self, model: ClassificationAdapter) -> Outcome:
        return self._judged(self.outputs(model))

    def sweep_outcomes(
        self, model: ClassificationAdapter, heads: Sequence[Head]
    ) -> Iterator[Outcome]:
        return (self._judged(logits) for _, logits in model.sweep(self.examples, heads))

    def _judged(self, logits: Tensor) -> Outcome:
        labels = _labels(self.examples)
        right = (logits.argmax(dim=1) == labels).numpy()
        nats = functional.cross_entropy(logits, labels, reduction="none")
        return Outcome(np.column_stack([right, np.ones_like(right, int)]), self._with_lengths(nats))


def _labels(examples: Sequence[Example]) -> Tensor:
    if not examples or not all(example.target for example in examples):
        raise UserError("Losses need examples with labels.")
    return torch.tensor([example.target[0] for example in examples])
