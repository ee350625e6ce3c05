"""BERT, RoBERTa and DistilBERT classifiers whose heads can be masked, scored, sliced and swept."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from spareparts.errors import UserError
from spareparts.heads import sweeps
from spareparts.heads.blocks import Block, Classifier
from spareparts.heads.interface import Example, by_batch, paired
from spareparts.heads.names import Head, Site
from spareparts.models.huggingface.base import Adapter, View, adopt

LONGEST = 128
"""Texts are cut to this many tokens, as in BERT's fine-tuning recipe."""


class Bert(Adapter):
    """A `BertForSequenceClassification`. Its subclasses say how the rest of the family differs."""

    layers = "encoder.layer"
    module = "attention.self"
    projections = (
        "attention.self.query",
        "attention.self.key",
        "attention.self.value",
        "attention.output.dense",
    )

    def examples(
        self,
        texts: Sequence[str],
        pairs: Sequence[str] | None = None,
        labels: Sequence[int] | None = None,
    ) -> list[Example]:
        """Texts, or pairs of texts, with the labels' indices if losses are wanted."""
        if pairs is not None and len(pairs) != len(texts):
            raise UserError(f"There are {len(texts)} first texts but {len(pairs)} second ones.")
        cut = partial(self.tokeniser, truncation=True, max_length=LONGEST)
        encoded = list(map(cut, texts) if pairs is None else map(cut, texts, pairs))
        targets = [[] for _ in texts] if labels is None else [[self._checked(n)] for n in labels]
        examples = paired([fields["input_ids"] for fields in encoded], targets)
        return [
            example._replace(segments=fields.get("token_type_ids", ()))
            for example, fields in zip(examples, encoded, strict=True)
        ]

    def classify(self, examples: Sequence[Example], tokens: int = 512) -> Tensor:
        """(examples, labels) logits, from batches of at most `tokens` once padded."""

        def forward(batch: list[Example]) -> Tensor:
            return self.network(**self.inputs(batch)).logits.cpu()

        return torch.stack(by_batch(self.network, forward, examples, tokens))

    def sweep(
        self, examples: Sequence[Example], heads: Iterable[Head], inverted: bool = False
    ) -> Iterator[tuple[Head, Tensor]]:
        """Each head, with the (examples, labels) logits when it alone is masked."""
        return sweeps.sweep_logits(self.blocks(), examples, heads, inverted)

    def sweep_losses(
        self, examples: Sequence[Example], heads: Iterable[Head], inverted: bool = False
    ) -> Iterator[tuple[Head, Tensor]]:
        """Each head, with the (examples,) losses when it alone is masked."""
        labels = self._labels(examples).cpu()
        return (
            (head, functional.cross_entropy(logits, labels, reduction="none"))
            for head, logits in self.sweep(examples, heads, inverted)
        )

    def inputs(self, examples: Sequence[Example]) -> dict[str, Tensor]:
        inputs = super().inputs(examples)
        if examples[0].segments and getattr(self.network.config, "type_vocab_size", 1) > 1:
            inputs["token_type_ids"] = self.pad([example.segments for example in examples])
        return inputs

    def losses(self, examples: Sequence[Example]) -> Tensor:
        logits = self.network(**self.inputs(examples)).logits
        return functional.cross_entropy(logits, self._labels(examples), reduction="none")

    def attentions(self) -> dict[Site, View]:
        config, views = self.network.config, {}
        head_dim = config.hidden_size // config.num_attention_heads
        for site, layer in self._layers().items():
            projections = [layer.get_submodule(name) for name in self.projections]
            views[site] = View(config, site, projections, head_dim, partial(self._refit, layer))
        return views

    def entrance(self, site: Site) -> nn.Module:
        return self._layers()[site].attention

    def blocks(self) -> Classifier:
        """The model as a sweep sees it."""
        layers = self._layers()
        blocks = [
            Block(
                site, view, nn.Identity(), partial(self._after, layers[site]), view.head_dim**-0.5
            )
            for site, view in self.attentions().items()
        ]
        return Classifier(self.network, self._embed, blocks, self._classify)

    def _layers(self) -> dict[Site, Any]:
        layers = self.network.base_model.get_submodule(self.layers)
        return {("enc", n): layer for n, layer in enumerate(layers, 1)}

    def _checked(self, label: int) -> int:
        count = self.network.config.num_labels
        if label not in range(count):
            raise UserError(f"{label!r} is no label of this model's, which are 0 to {count - 1}.")
        return label

    def _labels(self, examples: Sequence[Example]) -> Tensor:
        if not examples or not all(example.target for example in examples):
            raise UserError("Losses need examples with labels.")
        return self.pad([example.target for example in examples])[:, 0]

    def _embed(self, examples: Sequence[Example]) -> Tensor:
        inputs = self.inputs(examples)
        real = inputs.pop("attention_mask").bool()
        return self.network.base_model.embeddings(**inputs)[real]

    def _refit(self, layer: nn.Module, heads: tuple[int, ...]) -> None:
        if not heads:
            last = self.projections[-1].removeprefix(self.module + ".")
            layer.set_submodule(self.module, adopt(NoHeads(last), layer.get_submodule(self.module)))

    def _after(self, layer: Any, x: Tensor) -> Tensor:
        return layer.feed_forward_chunk(layer.attention.output.LayerNorm(x))

    def _classify(self, first: Tensor) -> Tensor:
        return self.network.classifier(self.network.base_model.pooler(first[:, None]))


class Roberta(Bert):
    def _classify(self, first: Tensor) -> Tensor:
        return self.network.classifier(first[:, None])


class DistilBert(Bert):
    layers = "transformer.layer"
    module = "attention"
    projections = ("attention.q_lin", "attention.k_lin", "attention.v_lin", "attention.out_lin")

    def _after(self, layer: Any, x: Tensor) -> Tensor:
        x = layer.sa_layer_norm(x)
        return layer.output_layer_norm(layer.ffn(x) + x)

    def _classify(self, first: Tensor) -> Tensor:
        return self.network.classifier(self.network.pre_classifier(first).relu())


FAMILY = {"bert": Bert, "distilbert": DistilBert, "roberta": Roberta, "xlm-roberta": Roberta}


class NoHeads(nn.Module):
    """Stands in for an attention with no heads left, on which transformers' reshapes fail.

    It applies the output projection, named `last`, only if the original was the one to apply it.
    """

    def __init__(self, last: str) -> None:
        super().__init__()
        self.last = last

    def forward(self, hidden_states: Tensor, *_: Any, **__: Any) -> tuple[Tensor, None]:
        return getattr(self, self.last, nn.Identity())(hidden_states[..., :0]), None
