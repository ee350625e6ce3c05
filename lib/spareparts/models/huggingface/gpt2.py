"""GPT-2, with the methods of our own `LanguageModel`. It reads each sentence by itself."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from transformers.pytorch_utils import Conv1D

from spareparts.errors import UserError
from spareparts.evaluation.decoding import batches
from spareparts.products import Linear

BATCH_TOKENS = 1024


class Gpt2:
    """Takes `network` over: its layers are exchanged for faster ones of the same function."""

    def __init__(self, network: Any, tokeniser: Any) -> None:
        self.network, self.tokeniser = network.eval(), tokeniser
        self.start = (tokeniser.eos_token_id,)
        for name, layer in list(network.named_modules()):
            if isinstance(layer, Conv1D):
                weight = nn.Parameter(layer.weight.detach().T.contiguous())
                network.set_submodule(name, _linear(weight, layer.bias))
            elif name.endswith(".act") and network.config.activation_function == "gelu_new":
                network.set_submodule(name, nn.GELU("tanh"))
        network.lm_head = _linear(network.lm_head.weight, None)

    @property
    def symbols(self) -> list[str]:
        return self.tokeniser.convert_ids_to_tokens(range(self.network.config.vocab_size))

    @torch.no_grad()
    def centre(self) -> None:
        """Move the mean of the words' rows into the positions' rows, which changes no prediction.

        Each input is the same sum as before, and all of a softmax's logits move alike.
        """
        words, positions = self.network.transformer.wte.weight, self.network.transformer.wpe.weight
        mean = words.mean(dim=0)
        words -= mean
        positions += mean

    def encode(self, lines: Iterable[str]) -> list[list[int]]:
        """Each line's ids, with no end mark: GPT-2 knows one only for whole documents."""
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        return self.tokeniser(list(lines), **options)["input_ids"]

    @torch.no_grad()
    def surprise(self, sentences: Sequence[Sequence[int]]) -> Tensor:
        """(tokens,) the nats of each token, in order. Each sentence begins a document."""
        lengths, most = list(map(len, sentences)), self.network.config.n_positions - 1
        if (longest := max(lengths)) > most:
            line = lengths.index(longest) + 1
            raise UserError(f"Line {line} has {longest:,} word pieces; the model takes {most:,}.")
        found: dict[int, Tensor] = {}
        for chosen in batches([length + 1 for length in lengths], BATCH_TOKENS):
            rows = [torch.tensor([*self.start, *sentences[n]]) for n in chosen]
            ids = pad_sequence(rows, True, -1).to(self.network.transformer.wpe.weight.device)
            # Attention is causal, so padding at the end needs no mask.
            states = self.network.transformer(ids.clamp_min(0), use_cache=False).last_hidden_state
            real = ids[:, 1:] >= 0
            logits = self.network.lm_head(states[:, :-1][real])
            nats = functional.cross_entropy(logits, ids[:, 1:][real], reduction="none").cpu()
            found.update(zip(chosen, nats.split([lengths[n] for n in chosen]), strict=True))
        return torch.cat([found[n] for n in range(len(sentences))])


def _linear(weight: nn.Parameter, bias: nn.Parameter | None) -> Linear:
    layer = Linear(weight.shape[1], len(weight), device="meta")
    layer.weight, layer.bias = weight, bias  # type: ignore[assignment]
    return layer
