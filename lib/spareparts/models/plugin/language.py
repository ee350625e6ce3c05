"""Language modelling with the LSTM's state carried from each batch to the next.

fairseq's own task shuffles its blocks of text, and its LSTM starts each from a state of zeros.
"""

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fairseq.criterions import FairseqCriterion, register_criterion
from fairseq.data import Dictionary, ListDataset
from fairseq.data.iterators import EpochBatchIterator
from fairseq.logging import metrics
from fairseq.models import BaseFairseqModel, register_model, register_model_architecture
from fairseq.tasks import LegacyFairseqTask, register_task
from torch import Tensor

from spareparts.checks import check_finite
from spareparts.data.text import read_lines
from spareparts.groupreduce.sources import count_words
from spareparts.models.fairseq.options import recurrent_from_options
from spareparts.models.language import State, Window, WordLstm, vocabulary_of, windows
from spareparts.models.network.vocabulary import PAD
from spareparts.models.network.weights import load_weights, read_weights
from spareparts.models.runtime import keep_freed_memory

Sample = dict[str, Any]


@register_task("spareparts_running_text")
class RunningText(LegacyFairseqTask):
    """Reads `SPLIT.txt` as streams side by side. A batch is their next words, in order."""

    @staticmethod
    def add_args(parser: ArgumentParser) -> None:
        parser.add_argument("data", help="a folder of train.txt and valid.txt")
        parser.add_argument("--streams", type=int, default=32, metavar="N")
        parser.add_argument("--steps", type=int, default=35, metavar="N")

    def __init__(self, args: Namespace) -> None:
        super().__init__(args)
        self.vocabulary = vocabulary_of(read_lines(Path(args.data) / "train.txt"))
        self._dictionary = Dictionary()
        for word in self.vocabulary.pieces:
            self._dictionary.add_symbol(word)

    @property
    def target_dictionary(self) -> Dictionary:
        return self._dictionary

    source_dictionary = target_dictionary

    def state_dict(self) -> dict[str, Any]:
        """Goes into each checkpoint, so that it opens without its training text."""
        return {"words": self.vocabulary.pieces, "counts": self.vocabulary.counts}

    def sentences(self, split: str) -> Iterator[list[int]]:
        lines = read_lines(Path(self.args.data) / f"{split}.txt")
        return (self.vocabulary.encode(line.split()) for line in lines)

    def load_dataset(self, split: str, *_: Any, **__: Any) -> None:
        cut = enumerate(windows(self.sentences(split), self.args.streams, self.args.steps))
        self.datasets[split] = ListDataset([{"window": w, "first": n == 0} for n, w in cut])

    def get_batch_iterator(
        self, dataset: Any, epoch: int = 1, num_shards: int = 1, **_: Any
    ) -> Any:
        if num_shards > 1:
            raise ValueError("a running text is read in order, so it trains on one device")
        order = [[n] for n in range(len(dataset))]
        return EpochBatchIterator(dataset, _only, order, epoch=epoch, disable_shuffling=True)

    def has_sharded_data(self, split: str) -> bool:
        return False


def _only(samples: list[Sample]) -> Sample:
    (sample,) = samples
    return sample


@register_model("spareparts_word_lstm")
class CarryingLstm(BaseFairseqModel):
    """Keeps the state of training apart from that of validation, and saves it with a checkpoint."""

    def __init__(self, network: WordLstm) -> None:
        super().__init__()
        self.network = network
        self.carried: dict[bool, State] = {}

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        parser.add_argument("--layers", type=int, required=True, metavar="N")
        parser.add_argument("--width", type=int, required=True, metavar="N")
        parser.add_argument("--tied", action="store_true", default=False)
        parser.add_argument("--cutoffs", default="", metavar="N,N", help="of an adaptive softmax")
        parser.add_argument("--dropout", type=float, default=0.2, metavar="P")
        parser.add_argument("--uniform", type=float, default=0.0, metavar="X", help="first weights")
        parser.add_argument("--start-from", default="", metavar="FILE", help="safetensors")

    @classmethod
    def build_model(cls, args: Namespace, task: RunningText) -> "CarryingLstm":
        network = WordLstm(recurrent_from_options(vars(args)), len(task.vocabulary), args.dropout)
        if args.uniform:
            network.start_uniform(args.uniform)
        if args.start_from:
            load_weights(network, read_weights(path := Path(args.start_from)), path)
        elif not args.uniform:
            network.expect(count_words(task.sentences("train"), len(task.vocabulary)))
        return cls(network)

    def forward(self, window: Window, first: bool) -> Tensor:
        state = None
        if not first:
            hidden, cell = self.carried[self.training]
            state = hidden.to(window[0].device), cell.to(window[0].device)
        nats, self.carried[self.training] = self.network(window, state)
        return nats

    def load_state_dict(self, state_dict: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        loaded = super().load_state_dict(state_dict, *args, **kwargs)
        check_finite(self.named_parameters(), "The checkpoint")
        return loaded

    def get_extra_state(self) -> dict[bool, State]:
        return dict(self.carried)

    def set_extra_state(self, state: dict[bool, State]) -> None:
        self.carried = dict(state)


register_model_architecture("spareparts_word_lstm", "spareparts_word_lstm")(lambda args: None)


@register_criterion("spareparts_surprise")
class NegativeLogLikelihood(FairseqCriterion):
    """The sum of the nats that the model itself computes, whatever its softmax is."""

    @classmethod
    def build_criterion(cls, cfg: Any, task: Any) -> FairseqCriterion:
        """Only fairseq's commands build one, and they have their process to themselves."""
        keep_freed_memory()
        return super().build_criterion(cfg, task)

    def forward(self, model: CarryingLstm, sample: Sample, reduce: bool = True) -> tuple[Any, ...]:
        following = sample["window"][1]
        loss, tokens = model(**sample).sum(), int((following != PAD).sum())
        counts = {"ntokens": tokens, "sample_size": tokens, "nsentences": following.shape[1]}
        return loss, tokens, {"loss": loss.detach(), **counts}

    @classmethod
    def reduce_metrics(cls, logging_outputs: list[dict[str, Any]]) -> None:
        loss, tokens = (sum(log[name] for log in logging_outputs) for name in ("loss", "ntokens"))
        for name in ("loss", "nll_loss"):
            metrics.log_scalar(name, loss / tokens / math.log(2), tokens, round=3)
