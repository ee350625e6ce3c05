"""What each target of an export offers, so that one routine can write and check them all."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
import torch

from spareparts.models.export.portable import Portable
from spareparts.models.translator import Ids

Quantization = Literal["int8"] | None
BEAM = 5
"""That of an exported example."""


class Runtime(ABC):
    """A model in another library."""

    weights: ClassVar[str]
    """The name of the file that holds them."""

    @classmethod
    @abstractmethod
    def write(cls, model: Portable, folder: Path, quantization: Quantization) -> None:
        """Write all that the library loads, but the subwords, into a folder that exists."""

    @classmethod
    @abstractmethod
    def open(
        cls, model: Portable, folder: Path, quantization: Quantization, device: torch.device
    ) -> "Runtime":
        """Load what `write` wrote, as any user of the library would."""

    @classmethod
    @abstractmethod
    def zero_heads(cls, model: Portable) -> int:
        """The heads that it must add, and compute in vain."""

    @abstractmethod
    def greedy(self, sources: Sequence[Ids]) -> list[Ids]:
        """What `Translator.search` gives with a beam of 1, from the whole vocabulary."""

    @abstractmethod
    def search_as_example(self, source: Ids) -> Ids:
        """One translation, with the very settings of the exported example."""

    @abstractmethod
    def nll(self, sources: Sequence[Ids], targets: Sequence[Ids]) -> np.ndarray:
        """(sentences,) the negative log-likelihood in nats of targets that have their end marks."""
