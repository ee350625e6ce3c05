"""The loop around fairseq's trainer: update, validate, keep weights, save to resume."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from fairseq import tasks, utils
from fairseq.data.iterators import GroupedIterator
from fairseq.logging import metrics
from fairseq.trainer import Trainer

from spareparts.errors import UserError
from spareparts.files import atomic, file_hash, write_text
from spareparts.models.fairseq.history import Checkpoint, History, restore_state, save_state
from spareparts.models.network.weights import rounded, weights_of, write_weights
from spareparts.records.folders import checkpoint_path
from spareparts.records.training import Recipe

log = logging.getLogger(__name__)

Progress = Callable[[int, int], None]
HISTORY = "history.json"
SAVE_SECONDS = 60.0
LOG_UPDATES = 100
DIVERGED = 5
"""A loss this many times that of a uniform guess will not come back."""


def read_history(folder: Path) -> History:
    """The history of a finished training, whose checkpoints are as it wrote them."""
    try:
        history = History.model_validate_json((folder / HISTORY).read_bytes())
    except ValueError:
        raise _damaged(folder / HISTORY) from None
    _check_checkpoints(history, folder)
    return history


def _check_checkpoints(history: History, folder: Path) -> None:
    for kept in history.checkpoints:
        path = checkpoint_path(folder, kept.update)
        if not path.is_file() or file_hash(path) != kept.weights:
            raise _damaged(path)


def _damaged(path: Path) -> UserError:
    return UserError(f"{path} is missing or damaged. Delete {path.parent} to train from the start.")


class Loop:
    """One rank's part in a training. Only the first rank writes to `folder` and reports."""

    def __init__(self, cfg: Any, recipe: Recipe, folder: Path) -> None:
        metrics.reset()
        utils.set_torch_seed(cfg.common.seed)
        task = tasks.setup_task(cfg.task)
        model, criterion = task.build_model(cfg.model), task.build_criterion(cfg.criterion)
        task.load_dataset("valid")
        self.trainer = Trainer(cfg, task, model, criterion)
        self.recipe, self.folder = recipe, folder
        self.batches_per_update = cfg.optimization.update_freq[0]
        self.worst_loss = DIVERGED * math.log(len(task.target_dictionary))
        self.epochs, self.history = restore_state(self.trainer, folder)
        _check_checkpoints(self.history, folder)

    def run(self, progress: Progress | None) -> None:
        """Train to the last update, and write the history."""
        history, recipe, leads = self.history, self.recipe, self.trainer.is_data_parallel_master
        checked = max((kept.update for kept in history.checkpoints), default=0)
        saved = time.monotonic()
        started, cpu_started = saved - history.seconds, time.process_time() - history.cpu_seconds
        if 0 in recipe.checkpoints_at and not history.checkpoints:
            self._checkpoint(leads)
        for samples in self._updates():
            self._cut_rate()
            self._update(samples)
            history.seconds = time.monotonic() - started
            history.cpu_seconds = time.process_time() - cpu_started
            every, last = recipe.checkpoint_every, history.updates == recipe.last_update
            regular = history.updates % every == 0 if every else self.epochs.end_of_epoch()
            due = last or regular or history.updates in recipe.checkpoints_at
            if due and history.updates > checked:
                self._checkpoint(leads)
                checked = history.updates
            if last or recipe.has_stalled(history.valid_losses):
                break
            if leads and time.monotonic() - saved >= SAVE_SECONDS:
                save_state(self.trainer, self.epochs, history, self.folder)
                saved = time.monotonic()
            if leads and progress:
                progress(history.updates, recipe.last_update)
        if leads:
            write_text(self.folder / HISTORY, history.model_dump_json())

    def _updates(self) -> Iterator[list[Any]]:
        """The batches of each update, epoch after epoch."""
        while True:
            batches = self.epochs.next_epoch_itr(shuffle=True)
            self.trainer.begin_epoch(self.epochs.epoch)
            yield from GroupedIterator(batches, self.batches_per_update)
            if self.trainer.task.has_sharded_data("train"):
                self.epochs = self.trainer.get_train_iterator(
                    self.epochs.next_epoch_idx, disable_iterator_cache=True
                )

    def _cut_rate(self) -> None:
        """A rate that is cut at checkpoints follows from the history alone, so it resumes."""
        recipe = self.recipe
        if not isinstance(recipe.decay, str):
            cuts = recipe.cuts(self.history.valid_losses)
            self.trainer.lr_scheduler.lr = recipe.learning_rate * recipe.decay.factor**cuts
            self.trainer.lr_step_update()

    def _update(self, samples: list[Any]) -> None:
        """Makes no update if mixed precision overflows: fairseq then skips these batches."""
        try:
            with metrics.aggregate(new_root=True) as meters:
                if self.trainer.train_step(samples, raise_oom=True) is None:
                    return
        except FloatingPointError as error:
            raise self._diverged("its gradients are not finite") from error
        history = self.history
        history.losses.append(self._loss(meters))
        history.tokens.append(int(meters["nll_loss"].count))
        if history.updates % LOG_UPDATES == 0:
            log.info(
                "update %d: loss %.3f", history.updates, np.mean(history.losses[-LOG_UPDATES:])
            )

    def _checkpoint(self, keep: bool) -> None:
        with metrics.aggregate(new_root=True) as meters:
            for sample in self.trainer.get_valid_iterator("valid").next_epoch_itr(shuffle=False):
                self.trainer.valid_step(sample)
        loss, update = self._loss(meters), self.history.updates
        path = checkpoint_path(self.folder, update)
        if keep:
            log.info("update %d: validation perplexity %.3f", update, math.exp(loss))
            with atomic(path) as draft:
                write_weights(rounded(weights_of(self.trainer.get_model().network)), draft)
        batches = len(self.epochs)
        self.history.checkpoints.append(
            Checkpoint(
                update=update,
                epoch=self.epochs.epoch - 1 + self.epochs.iterations_in_epoch / batches,
                seconds=self.history.seconds,
                cpu_seconds=self.history.cpu_seconds,
                valid_loss=loss,
                weights=file_hash(path) if keep else "",
            )
        )

    def _loss(self, meters: Any) -> float:
        loss = float(meters["nll_loss"].avg) * math.log(2)
        if not loss < self.worst_loss:
            raise self._diverged(f"its loss is {loss:.3g} nats per token")
        return loss

    def _diverged(self, sign: str) -> UserError:
        return UserError(
            f"The training diverged after {self.history.updates} updates: {sign}. Try a learning "
            f"rate below {self.recipe.learning_rate:g}, or a longer warm-up."
        )
