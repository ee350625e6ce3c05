"""What an experiment is given beside its spec."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch

from spareparts.models.folder import open_translator
from spareparts.models.runtime import choose_device
from spareparts.models.translator import Translator
from spareparts.records.training import Train


@dataclass(frozen=True)
class Workbench:
    """Where and on what an experiment runs.

    Attributes:
        folder: scratch space. After an interruption, the next attempt finds it as it was left.
        models: the folder of each training that the spec measures.
        progress: to be called with the steps done and the steps in all.
    """

    folder: Path
    device: torch.device
    models: dict[Train, Path]
    progress: Callable[[int, int], None]

    @classmethod
    def set_up(
        cls,
        folder: Path,
        device: str,
        threads: int,
        models: dict[Train, Path],
        progress: Callable[[int, int], None],
    ) -> "Workbench":
        torch.set_num_threads(threads)
        return cls(folder, choose_device(device), models, progress)

    def translator(self, training: Train) -> Translator:
        return open_translator(self.models[training], device=str(self.device))
