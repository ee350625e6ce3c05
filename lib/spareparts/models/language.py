"""A word-level LSTM language model, which reads a text as a few long streams side by side."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from spareparts.checks import check_lines
from spareparts.errors import UserError
from spareparts.heads.interface import Example
from spareparts.models.adapter import Role
from spareparts.models.network.vocabulary import EOS, PAD, SPECIALS, Vocabulary
from spareparts.models.tasks.prediction import LanguageAdapter
from spareparts.products import Linear
from spareparts.records.language import Recurrent

State = tuple[Tensor, Tensor]
Window = tuple[Tensor, Tensor]
"""(steps, streams) words, and the words that follow them."""

ROWS = 600
"""Tokens whose logits are held at once."""
STREAMS, STEPS = 16, 64
"""How a text is read when it is scored. Only the number of streams changes the result."""


class WordLstm(nn.Module):
    """Dropout falls on what goes up from one layer to the next, never on the recurrence."""

    def __init__(self, shape: Recurrent, words: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.shape, width = shape, shape.width
        self.embedding = nn.Embedding(words, width)
        self.lstm = nn.LSTM(width, width, shape.layers, dropout=dropout * (shape.layers > 1))
        self.dropout = nn.Dropout(dropout)
        nn.init.uniform_(self.embedding.weight, -0.1, 0.1)
        self.softmax: nn.Module
        if not shape.cutoffs:
            self.softmax = Linear(width, words)
        elif shape.cutoffs[-1] < words:
            self.softmax = nn.AdaptiveLogSoftmaxWithLoss(
                width, words, shape.cutoffs, head_bias=True
            )
        else:
            raise UserError(f"A cutoff of {shape.cutoffs[-1]:,} is past all {words:,} words.")
        if shape.tied:
            self.softmax.weight = self.embedding.weight

    @torch.no_grad()
    def expect(self, counts: Tensor) -> None:
        """Start the softmax's bias at the words' frequencies, which are slow to learn."""
        shares = (counts + 1) / (counts + 1).sum()
        if not self.shape.cutoffs:
            self.get_parameter("softmax.bias").copy_(shares.log())
            return
        head, *tails = shares.tensor_split(self.shape.cutoffs)
        shares = torch.cat([head, *(tail.sum()[None] for tail in tails)])
        self.get_parameter("softmax.head.bias").copy_(shares.log())

    @torch.no_grad()
    def start_uniform(self, bound: float) -> None:
        """Draw every weight from ±`bound`, and hold the second bias of each gate at zero.

        PyTorch's LSTM adds two biases. Under SGD their sum would learn at twice the rate.
        """
        for name, parameter in self.named_parameters():
            parameter.uniform_(-bound, bound)
            if "bias_hh" in name:
                parameter.zero_().requires_grad_(False)

    def forward(self, window: Window, state: State | None = None) -> tuple[Tensor, State]:
        """The (steps, streams) nats of each next word, 0 at padding; and the last state."""
        words, following = window
        x, (hidden, cell) = self.lstm(self.dropout(self.embedding(words)), state)
        chunks = self.dropout(x).flatten(0, 1).split(ROWS), following.flatten().split(ROWS)
        nats = torch.cat(list(map(self._nats, *chunks))).view_as(following)
        return nats * (following != PAD), (hidden.detach(), cell.detach())

    def _nats(self, states: Tensor, wanted: Tensor) -> Tensor:
        if self.shape.cutoffs:
            return -self.softmax(states, wanted).output
        return functional.cross_entropy(self.softmax(states).float(), wanted, reduction="none")


def windows(sentences: Iterable[Sequence[int]], streams: int, steps: int) -> list[Window]:
    """A text cut into equal streams, `steps` words at a time. Every word is predicted once."""
    text = torch.tensor([EOS, *chain.from_iterable(sentences)])
    words, following = (
        functional.pad(part, (0, -len(part) % streams), value=PAD).view(streams, -1).T.split(steps)
        for part in (text[:-1], text[1:])
    )
    return list(zip(words, following, strict=True))


def vocabulary_of(lines: Iterable[str]) -> Vocabulary:
    """All the words of some lines, most frequent first. `<unk>` is the unknown word."""
    counts = Counter(word for line in lines for word in line.split() if word not in SPECIALS)
    words = sorted(counts, key=lambda word: (-counts[word], word))
    return Vocabulary(words, [counts[word] for word in words])


@dataclass
class LanguageModel(LanguageAdapter):
    """A network with its words. It needs no `start`: the last sentence's end mark serves."""

    network: WordLstm
    vocabulary: Vocabulary

    def vocabulary_tables(self) -> dict[str, Role]:
        return {"embedding": Role("embedding"), "softmax": Role("softmax")}

    @property
    def symbols(self) -> list[str]:
        return self.vocabulary.symbols

    def encode(self, lines: Iterable[str]) -> list[list[int]]:
        """Each line's ids, with its end mark."""
        check_lines(lines)
        return [self.vocabulary.encode(line.split()) for line in lines]

    def examples(self, lines: Iterable[str]) -> list[Example]:
        """Each line by itself, as if it followed an end mark."""
        return [Example((EOS,), ids) for ids in self.encode(lines)]

    def losses(self, examples: Sequence[Example]) -> Tensor:
        """(examples,) the nats of each sentence, read by itself."""
        if not examples:
            raise UserError("There are no examples to put to the model.")
        rows = [torch.tensor([EOS, *example.target], device=self._device) for example in examples]
        ids = pad_sequence(rows, padding_value=PAD)
        return self.network((ids[:-1], ids[1:]))[0].sum(dim=0)

    @torch.no_grad()
    def surprise(self, sentences: Sequence[Sequence[int]], streams: int = STREAMS) -> Tensor:
        """(tokens,) the nats of each token of a running text, in order."""
        if not any(map(len, sentences)):
            raise UserError("There are no sentences to score.")
        device, state, found = self._device, None, []
        for words, following in windows(sentences, streams, STEPS):
            nats, state = self.network((words.to(device), following.to(device)), state)
            found.append(nats)
        return torch.cat(found).T.flatten()[: sum(map(len, sentences))].cpu()

    @property
    def _device(self) -> torch.device:
        return self.network.lstm.all_weights[0][0].device
