"""BERT, RoBERTa and DistilBERT classifiers whose heads can be masked, scored, sliced and swept."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification

from spareparts.checks import check_lines
from spareparts.errors import UserError
from spareparts.heads import sweeps
from spareparts.heads.blocks import Block, Classifier
from spareparts.heads.interface import Example, paired
from spareparts.heads.names import Head, Site
from spareparts.models.adapter import Request, Role, Sweep
from spareparts.models.families import family
from spareparts.models.huggingface.base import HuggingFace, NoHeads, View, adopt
from spareparts.models.huggingface.untrained import END, FIRST, draw, training_text, word_tokeniser
from spareparts.models.tasks.classification import ClassificationAdapter

_CLASSIFIER = ("classifier.", "pre_classifier.", "bert.pooler.")
_TINY_POSITIONS = 129


@family("bert")
class Bert(HuggingFace, ClassificationAdapter):
    """A `BertForSequenceClassification`. Its subclasses say how the rest of the family differs."""

    auto = AutoModelForSequenceClassification
    model_types = ("bert", "distilbert", "roberta", "xlm-roberta")
    cut: int | None = None
    """The tokens to which texts are cut. Without it, a text longer than `positions` is refused."""
    layers = "encoder.layer"
    module = "attention.self"
    projections = (
        "attention.self.query",
        "attention.self.key",
        "attention.self.value",
        "attention.output.dense",
    )

    @classmethod
    def open(cls, request: Request) -> "Bert":
        labels = len(request.corpus.labels) or 2
        if request.folder:
            bert = cls.load_classifier(request.folder, device=request.device)
        elif source := request.source:
            bert = cls.load_classifier(source, labels, request.seed, request.device)
        else:
            bert = cls.tiny(training_text(request.corpus), labels, seed=request.seed)
        bert.cut = request.cut
        return bert.to(request.device)

    @classmethod
    def load_classifier(
        cls, name: str | Path, labels: int | None = None, seed: int = 1, device: str = "auto"
    ) -> "Bert":
        """With `labels`, a model that was not fine-tuned gets a classifier drawn with `seed`."""
        config = cls.config_of(name)
        if labels is not None:
            config.num_labels = labels
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            new = () if labels is None else _CLASSIFIER
            return _BY_TYPE[config.model_type].load(name, device, config, new)

    @classmethod
    def tiny(
        cls,
        text: Iterable[str],
        labels: int,
        shape: tuple[int, int, int] = (3, 4, 32),
        seed: int = 1,
        model_type: str = "bert",
    ) -> "Bert":
        """An untrained model of these (layers, heads, width), which knows the words of `text`."""
        if model_type not in _BY_TYPE:
            raise UserError(f"{model_type!r} is not in the BERT family: {', '.join(_BY_TYPE)}.")
        single, width = f"{FIRST} $A {END}", max(shape[2], 1)
        fields = ["input_ids", "token_type_ids", "attention_mask"]
        tokeniser = word_tokeniser(text, single, f"{single} $B:1 {END}:1", fields)
        more = {
            "hidden_dim" if model_type == "distilbert" else "intermediate_size": 4 * width,
            "num_labels": labels,
            "max_position_embeddings": _TINY_POSITIONS,
            "initializer_range": width**-0.5,  # BERT's 0.02 would leave such narrow heads inert
        }
        network = draw(cls.auto, model_type, tokeniser, shape, seed, **more)
        return _BY_TYPE[model_type](network, tokeniser)

    @property
    def positions(self) -> int:
        """The most tokens that the model reads, its marks included."""
        return self.network.config.max_position_embeddings

    def examples(
        self,
        texts: Sequence[str],
        pairs: Sequence[str] | None = None,
        labels: Sequence[int] | None = None,
    ) -> list[Example]:
        check_lines(texts, pairs)
        if pairs is not None and len(pairs) != len(texts):
            raise UserError(f"There are {len(texts)} first texts but {len(pairs)} second ones.")
        most = self.positions
        cutting = {"truncation": True, "max_length": min(self.cut, most)} if self.cut else {}
        encode = partial(self.tokeniser, verbose=False, **cutting)
        encoded = list(map(encode, texts) if pairs is None else map(encode, texts, pairs))
        for number, fields in enumerate(encoded, 1):
            if (length := len(fields["input_ids"])) > most:
                raise UserError(
                    f"Text {number} has {length:,} tokens; the model takes {most:,}. To have long "
                    f"texts cut, set `cut={most}` on the model: in `load_bert` or in `Pretrained`."
                )
        targets = [[] for _ in texts] if labels is None else [[self._checked(n)] for n in labels]
        examples = paired([fields["input_ids"] for fields in encoded], targets)
        return [
            example._replace(segments=fields.get("token_type_ids", ()))
            for example, fields in zip(examples, encoded, strict=True)
        ]

    def label_order(self, names: Sequence[str]) -> Sequence[str]:
        """The model's own order, if its config has these names: models of MNLI differ in it."""
        own = [name.casefold() for _, name in sorted(self.network.config.id2label.items())]
        given = {name.casefold(): name for name in names}
        return [given[name] for name in own] if sorted(own) == sorted(given) else names

    def logits(self, examples: Sequence[Example]) -> Tensor:
        return self.network(**self.inputs(examples)).logits

    def sweep(
        self, examples: Sequence[Example], heads: Iterable[Head], inverted: bool = False
    ) -> Iterator[tuple[Head, Tensor]]:
        return sweeps.sweep_logits(self.blocks(), examples, heads, inverted)

    def stock_sweep(self, scratch: Path | None = None) -> tuple[str, Sweep]:
        return "transformers", super().sweep

    def inputs(self, examples: Sequence[Example]) -> dict[str, Tensor]:
        inputs = super().inputs(examples)
        if examples[0].segments and getattr(self.network.config, "type_vocab_size", 1) > 1:
            inputs["token_type_ids"] = self.pad([example.segments for example in examples])
        return inputs

    def attentions(self) -> dict[Site, View]:
        config, views = self.network.config, {}
        head_dim = config.hidden_size // config.num_attention_heads
        for site, layer in self._layers().items():
            projections = [layer.get_submodule(name) for name in self.projections]
            views[site] = View(config, site, projections, head_dim, partial(self._refit, layer))
        return views

    def entrance(self, site: Site) -> nn.Module:
        return self._layers()[site].attention

    def vocabulary_tables(self) -> dict[str, Role]:
        return {"embedding": Role(f"{self.network.base_model_prefix}.embeddings.word_embeddings")}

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

    @staticmethod
    def _cure(missing: Sequence[str]) -> str:
        return " Give `labels` to draw a new classifier." * missing[0].startswith(_CLASSIFIER)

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
    unread = ("roberta.pooler.",)

    @property
    def positions(self) -> int:
        """RoBERTa counts positions from the id after padding's."""
        return super().positions - self.network.config.pad_token_id - 1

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


_BY_TYPE = {"bert": Bert, "distilbert": DistilBert, "roberta": Roberta, "xlm-roberta": Roberta}
