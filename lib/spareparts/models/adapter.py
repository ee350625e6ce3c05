"""The one interface to a model. Experiments use nothing else, so none asks what kind it has.

A family of models is a subclass of one of the three adapters in `models.tasks`, which says what
the model is for, under the decorator `families.family`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from spareparts.data.corpus import Corpus
from spareparts.errors import UserError
from spareparts.heads.batching import by_batch, evaluating
from spareparts.heads.blocks import Blocks
from spareparts.heads.gates import masked
from spareparts.heads.interface import Attention, Example
from spareparts.heads.inventory import locate
from spareparts.heads.names import Head, Site
from spareparts.heads.orders import all_but
from spareparts.models import own
from spareparts.records.sample import Sample

if TYPE_CHECKING:
    from spareparts.models.tasks.base import Task

SOURCE, TARGET = 0, 1
BATCH_TOKENS = 1024

Same = TypeVar("Same", bound="Adapter")
Result = TypeVar("Result")
Sweep = Callable[[Sequence[Any], Iterable[Head]], Iterator[tuple[Head, Any]]]
"""From inputs and heads to each head with the model's outputs when it alone is masked."""


@dataclass(frozen=True)
class Request:
    """Which model of a family to open, and for what.

    Attributes:
        name: a published model's or a reader's. Without this or `folder`, a tiny one is meant.
        folder: the weights of a training, which then began from the model `name`, if any.
        corpus: the text on which the model will be measured.
        seed: draws whatever weights the model does not come with.
        cut: the tokens to which a classifier's texts are to be cut.
        capped: whether translations stop at twice the source's length plus 10 tokens, so that a
            ruined model does not ramble up to its usual limit.
    """

    name: str | None
    folder: Path | None
    corpus: Corpus
    device: str = "auto"
    seed: int = 1
    cut: int | None = None
    capped: bool = False

    @property
    def source(self) -> Path | str | None:
        """What to load: a training's folder, the copy of a reader's folder, or else the name."""
        if self.name and own.is_name(self.name):
            return self.folder or own.folder_of(self.name)
        return self.folder or self.name


class Role(NamedTuple):
    """The name of a layer that has a row for each word of one side of the text."""

    layer: str
    side: int = SOURCE


class Adapter(ABC):
    """A PyTorch `network`, with all that it takes to measure it on text.

    It must survive `copy.deepcopy`, which is how it is pruned. A family leaves out what it cannot
    do, and an experiment that needs that says so.
    """

    network: Any

    @classmethod
    def open(cls, request: Request) -> "Adapter":
        """The model that a spec names."""
        raise UserError(f"{cls.__name__} needs a class method `open` to be named in a spec.")

    @abstractmethod
    def task(self, sample: Sample, beam: int = 1) -> "Task[Any]":
        """The sample, ready to be put to this model and to its pruned or compressed copies."""

    @abstractmethod
    def losses(self, examples: Sequence[Example]) -> Tensor:
        """(examples,) nats, summed over each target, from one forward pass that has gradients."""

    def attentions(self) -> Mapping[Site, Attention]:
        """Its heads: each attention, by its kind and its layer's number from 1."""
        raise self._lacks("attentions", "studying its heads")

    def owners(self, examples: Sequence[Example], kind: str) -> Tensor:
        """(tokens,) the example of each row that this kind of attention sees; -1 at padding."""
        raise self._lacks("owners", "scoring or repairing its heads")

    def entrance(self, site: Site) -> nn.Module:
        """A module whose input is the residual stream to which this attention adds its output."""
        raise self._lacks("entrance", "repairing its heads")

    def blocks(self) -> Blocks:
        """The model as a list of attentions, each with the work on single tokens around it."""
        raise self._lacks("blocks", "refitting its heads' values")

    def vocabulary_tables(self) -> Mapping[str, Role]:
        """The layers that serve as its `source embedding`, `embedding` and `softmax`, in order."""
        raise self._lacks("vocabulary_tables", "compressing its vocabulary")

    def for_text(self: Same, tokenised: bool) -> Same:
        """The same network, taking and giving text that is tokenised already, or raw text."""
        return self

    def centre(self) -> None:
        """Move the mean row out of its vocabulary table, without changing any prediction."""
        raise self._lacks("centre", "centring it")

    def save(self, folder: Path) -> None:
        """Write a new folder, which `open` reads as `Request.folder`."""
        raise self._lacks("save", "fine-tuning it")

    def load_checkpoint(self, path: Path) -> None:
        """Take the weights that its training had earlier."""
        raise self._lacks("load_checkpoint", "measuring it during its training")

    def stock_sweep(self, scratch: Path) -> tuple[str, Sweep]:
        """The name of the library that it comes from, and a sweep that uses only that library."""
        raise self._lacks("stock_sweep", "timing a sweep beside its own library")

    def nll(self, examples: Sequence[Example]) -> Tensor:
        """(examples,) `losses` of any number of examples, on the CPU and with dropout off."""
        return torch.stack(by_batch(self.network, self.losses, examples, BATCH_TOKENS)).cpu()

    def sweep_losses(
        self, examples: Sequence[Example], heads: Iterable[Head], inverted: bool = False
    ) -> Iterator[tuple[Head, Tensor]]:
        """Each head, with the (examples,) teacher-forced losses when it alone is masked.

        If `inverted`, the head is kept, and the rest of its attention is masked.
        """
        return self.without_each(heads, lambda: self.nll(examples), inverted)

    def without_each(
        self, heads: Iterable[Head], measure: Callable[[], Result], inverted: bool = False
    ) -> Iterator[tuple[Head, Result]]:
        """A plain sweep: one full evaluation for each head."""
        heads = list(heads)
        locate(self, heads)
        for head in heads:
            gone = all_but(self, [head]) if inverted else [head]
            with evaluating(self.network), masked(self, gone):
                result = measure()
            yield head, result

    def _lacks(self, method: str, purpose: str) -> UserError:
        return UserError(f"The adapter {type(self).__name__} has no `{method}`, for {purpose}.")
