"""What the adapters share: a view of each attention, padded batches, and saving."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_model
from torch import Tensor, nn

from spareparts.errors import UserError
from spareparts.files import atomic
from spareparts.heads.interface import Example
from spareparts.heads.names import Site

WEIGHTS = "model.safetensors"
REMAINING = "remaining_heads"
"""The entry in a sliced model's config that lists the heads left at each `KIND.LAYER`."""


class View:
    """One attention of a transformers model, under the names that `spareparts.heads` uses.

    Attributes:
        refit: called with the remaining heads when they change, to adapt the model's own module.
    """

    def __init__(
        self,
        config: Any,
        site: Site,
        projections: Sequence[nn.Linear],
        head_dim: int,
        refit: Callable[[tuple[int, ...]], None],
    ) -> None:
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = projections
        self.head_dim, self.refit = head_dim, refit
        self._config, self._name = config, "{}.{}".format(*site)

    @property
    def heads(self) -> tuple[int, ...]:
        whole = range(1, self._config.num_attention_heads + 1)
        return tuple(getattr(self._config, REMAINING, {}).get(self._name, whole))

    @heads.setter
    def heads(self, numbers: tuple[int, ...]) -> None:
        remaining = getattr(self._config, REMAINING, {}) | {self._name: list(numbers)}
        setattr(self._config, REMAINING, remaining)
        self.refit(numbers)


class Adapter:
    """A transformers model, `network`, with its tokeniser."""

    def __init__(self, network: Any, tokeniser: Any) -> None:
        self.network, self.tokeniser = network.eval(), tokeniser

    def attentions(self) -> Mapping[Site, View]:
        raise NotImplementedError

    def pad(self, sentences: Sequence[Sequence[int]], filler: int = 0) -> Tensor:
        """(sentences, longest) ids on the model's device."""
        longest = max(map(len, sentences))
        rows = [[*ids, *[filler] * (longest - len(ids))] for ids in sentences]
        return torch.tensor(rows, device=self.network.device)

    def inputs(self, examples: Sequence[Example]) -> dict[str, Tensor]:
        """The examples' sources, as the network takes them."""
        sources = [example.source for example in examples]
        return {
            "input_ids": self.pad(sources, self.tokeniser.pad_token_id),
            "attention_mask": self.pad([[1] * len(ids) for ids in sources]),
        }

    def owners(self, examples: Sequence[Example], kind: str) -> Tensor:
        sides = [example.source if kind == "enc" else example.target for example in examples]
        return self.pad([[n] * len(ids) for n, ids in enumerate(sides)], -1).flatten()

    def save(self, folder: Path) -> None:
        """Write the model, sliced or not, to a new folder that the loaders read."""
        if folder.exists():
            raise UserError(f"{folder} exists already: save the model to a new folder.")
        with atomic(folder) as draft:
            self.network.config.save_pretrained(draft)
            self.tokeniser.save_pretrained(draft)
            save_model(self.network, str(draft / WEIGHTS), metadata={"format": "pt"})


def adopt(child: nn.Module, original: nn.Module) -> nn.Module:
    """Give a stand-in the modules of the original, so that the weights keep their names."""
    for name, module in original.named_children():
        child.add_module(name, module)
    return child.train(original.training)
