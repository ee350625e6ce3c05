"""What a training has done so far, and the saved state from which it goes on."""

from pathlib import Path
from typing import Any

import torch
from pydantic import BaseModel

from spareparts.errors import UserError
from spareparts.files import atomic, file_hash


class Checkpoint(BaseModel):
    """The weights at one update, and how good they were."""

    update: int
    epoch: float
    seconds: float
    """Wall time of the training up to here, without its start-up."""
    cpu_seconds: float | None = None
    """The same in the first rank's processor time. Release 0.1.0 did not store it."""
    valid_loss: float
    """Nats per target token, without smoothing, before the weights were rounded."""
    weights: str
    """The hash of their file."""


class History(BaseModel):
    """`losses` (nats per token, without smoothing) and `tokens` have an entry for each update."""

    ranks: int
    mixed_precision: bool
    losses: list[float] = []
    tokens: list[int] = []
    checkpoints: list[Checkpoint] = []
    seconds: float = 0.0
    cpu_seconds: float = 0.0

    @property
    def updates(self) -> int:
        return len(self.losses)

    @property
    def valid_losses(self) -> dict[int, float]:
        """Under each checkpoint's update."""
        return {kept.update: kept.valid_loss for kept in self.checkpoints}

    @property
    def set_up(self) -> str:
        precision = "mixed precision" if self.mixed_precision else "float32"
        return f"on {self.ranks} device{'s' * (self.ranks > 1)} in {precision}"


def save_state(trainer: Any, epochs: Any, history: History, folder: Path) -> None:
    """Save fairseq's whole checkpoint under a name that holds its hash, then drop older ones."""
    older = list(folder.glob("resume-*.pt"))
    unnamed = folder / "resume.pt"
    trainer.consolidate_optimizer()
    state = trainer.state_dict()
    state["extra_state"] |= {"train_iterator": epochs.state_dict(), "history": history.model_dump()}
    # Where a write fails, fairseq's own saving tries again at the end of what it has written.
    with atomic(unnamed) as draft, draft.open("wb") as file:
        torch.save(state, file)
    unnamed.replace(folder / f"resume-{history.updates:09}-{file_hash(unnamed)[:16]}.pt")
    for path in older:
        path.unlink()


def restore_state(trainer: Any, folder: Path) -> tuple[Any, History]:
    """Bring a new trainer to the last saved state. Returns its epoch iterator and its history."""
    fresh = History(ranks=trainer.data_parallel_world_size, mixed_precision=trainer.cfg.common.fp16)
    latest = max(folder.glob("resume-*.pt"), default=None)
    if latest is None:
        return trainer.get_train_iterator(epoch=1), fresh
    if not latest.stem.endswith(file_hash(latest)[:16]):
        raise UserError(f"The checkpoint {latest} is damaged. Delete it to train from the start.")
    # Without `map_location`, every rank would put all of it on the first rank's GPU.
    history = History(**torch.load(latest, map_location="cpu", mmap=True)["extra_state"]["history"])
    if history.set_up != fresh.set_up:  # fairseq would repeat batches, or skip them
        raise UserError(
            f"This training was begun {history.set_up}, and cannot continue {fresh.set_up}. "
            f"Use the same devices, or delete {folder} to train from the start."
        )
    extra = trainer.load_checkpoint(str(latest))
    epochs = trainer.get_train_iterator(epoch=extra["train_iterator"]["epoch"])
    epochs.load_state_dict(extra["train_iterator"])
    return epochs, history
