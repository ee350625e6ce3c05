"""The adapter of translators in our own networks: ours, fairseq's and most of Hugging Face's."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from spareparts.errors import UserError
from spareparts.heads import sweeps
from spareparts.heads.blocks import Block, EncoderDecoder
from spareparts.heads.interface import Example
from spareparts.heads.names import Head, Site
from spareparts.heads.output import Output
from spareparts.models import own
from spareparts.models.adapter import SOURCE, TARGET, Request, Role, Sweep
from spareparts.models.families import family
from spareparts.models.folder import open_translator, save_translator
from spareparts.models.huggingface.layout import is_hub_folder
from spareparts.models.network.attention import Attention
from spareparts.models.network.base import Network
from spareparts.models.network.layers import Layer
from spareparts.models.network.packing import Batch
from spareparts.models.network.transformer import Transformer
from spareparts.models.network.weights import load_weights, read_weights
from spareparts.models.published import stock_folder
from spareparts.models.stock_folder import write_stock_folder
from spareparts.models.tasks.translation import (
    FeedForward,
    Progress,
    TranslationAdapter,
    capped_length,
)
from spareparts.models.translator import Conventions, Ids, Translator


@family("fairseq")
@dataclass
class TranslatorSubject(TranslationAdapter):
    """With `tokenised`, text is taken and given as it is by `Translator.translate`."""

    translator: Translator
    tokenised: bool = False

    @classmethod
    def open(cls, request: Request) -> "TranslatorSubject":
        name, device, (source, target) = request.name, request.device, request.corpus.languages
        if request.folder:
            found = open_translator(request.folder, device=device)
        elif not name:
            raise UserError("A fairseq model needs a name: the family has no tiny one.")
        elif own.is_name(name):
            folder, options = own.folder_of(name), own.options_of(name)
            if own.family_of(folder) != "fairseq":
                raise UserError('This model is a T5, so its family is "t5".')
            if is_hub_folder(folder):
                options["languages"] = source, target
            found = open_translator(folder, **options, device=device)
            if found.conventions.languages == (target, source):
                raise UserError(
                    f"This model was trained from {target} to {source}, not the other way."
                )
        else:
            found = open_translator(stock_folder(name), languages=(source, target), device=device)
        return cls(replace(found, cap=capped_length) if request.capped else found)

    @property
    def network(self) -> Network:
        return self.translator.model

    @property
    def conventions(self) -> Conventions:
        return self.translator.conventions

    @conventions.setter
    def conventions(self, conventions: Conventions) -> None:
        self.translator.conventions = conventions

    @property
    def unknown(self) -> int:
        """The id of a subword that it does not know."""
        return self.network.tokens.unknown

    @property
    def writes_lowercase(self) -> bool:
        return self.translator.is_lowercase(TARGET)

    def start_tokens(self) -> list[int]:
        tokens = self.network.tokens
        return [] if tokens.start == tokens.end else [tokens.start]

    def takes(self, tokenised_source: bool, tokenised_target: bool) -> bool:
        if self.conventions.tokeniser == "moses":
            return tokenised_source == tokenised_target
        if self.conventions.segmenter == "huggingface":
            return super().takes(tokenised_source, tokenised_target)
        return not (tokenised_source and tokenised_target) or self.translator.learnt_tokenised

    def for_text(self, tokenised: bool) -> "TranslatorSubject":
        return replace(self, tokenised=tokenised)

    def positions(self, side: int) -> int:
        return self.translator.positions(side)

    def encode(self, sentences: Sequence[str], side: int = SOURCE) -> list[Ids]:
        return self.translator.encode(sentences, side, self.tokenised)

    def translate(
        self,
        sentences: Sequence[str],
        beam: int = 1,
        length_penalty: float = 1.0,
        progress: Progress | None = None,
    ) -> list[str]:
        return self.translator.translate(
            sentences, beam, length_penalty, self.tokenised, progress, paragraphs=False
        )

    def search(self, sources: Sequence[Ids], beam: int = 1) -> list[Ids]:
        """The best translation of each source, without its end mark."""
        return self.translator.search(sources, beam)

    def save(self, folder: Path) -> None:
        save_translator(self.translator, folder)

    def load_checkpoint(self, path: Path) -> None:
        load_weights(self.network, read_weights(path), path)

    def vocabulary_tables(self) -> dict[str, Role]:
        return {
            "source embedding": Role("encoder.embed_tokens"),
            "embedding": Role("decoder.embed_tokens", TARGET),
            "softmax": Role("decoder.output_projection", TARGET),
        }

    def stock_sweep(self, scratch: Path) -> tuple[str, Sweep]:
        from spareparts.models.export.peers import Fairseq  # fairseq is slow to import

        shutil.rmtree(scratch, ignore_errors=True)
        write_stock_folder(self.translator, scratch)
        peer = Fairseq(scratch, self.translator.device)

        def sweep(lines: Sequence[str], heads: Iterable[Head]) -> Iterator[tuple[Head, list[str]]]:
            sources = self.encode(lines)
            for head in heads:
                with peer.masked(head):
                    found = peer.search(sources, beam=1)
                yield head, self.translator.decode(found, self.tokenised)

        return "fairseq, tuned", sweep

    def sweep(
        self, sentences: Sequence[str], heads: Iterable[Head]
    ) -> Iterator[tuple[Head, list[str]]]:
        sources = self._fitting(self.encode(sentences), SOURCE)
        if isinstance(self.network, Transformer):
            swept = sweeps.sweep_translations(self.blocks(), sources, heads, self.translator.limit)
        else:
            swept = self.without_each(heads, lambda: self.translator.search(sources, beam=1))
        for head, found in swept:
            pairs = zip(sources, found, strict=True)
            unless_blank = [[] if self.translator.is_blank(s) else ids for s, ids in pairs]
            yield head, self.translator.decode(unless_blank, self.tokenised)

    def sweep_losses(
        self, examples: Sequence[Example], heads: Iterable[Head], inverted: bool = False
    ) -> Iterator[tuple[Head, Tensor]]:
        if isinstance(self.network, Transformer):
            return sweeps.sweep_losses(self.blocks(), examples, heads, inverted)
        return super().sweep_losses(examples, heads, inverted)

    def logits(self, examples: Sequence[Example]) -> Tensor:
        return self.network(*self._batches(examples))

    def losses(self, examples: Sequence[Example]) -> Tensor:
        sources, targets = self._batches(examples)
        logits = self.network(sources, targets)
        losses = functional.cross_entropy(logits, targets.tokens, reduction="none")
        return losses.new_zeros(len(examples)).index_add(0, targets.owner, losses)

    def owners(self, examples: Sequence[Example], kind: str) -> Tensor:
        batches = self._batches(examples)
        return torch.cat([batches[side].owner for side in self.network.sides(kind)])

    def attentions(self) -> dict[Site, Attention]:
        return self.network.attentions()

    def entrance(self, site: Site) -> nn.Module:
        layer, attention, norm = self._parts(site)
        return norm if layer.pre_norm else attention

    def feed_forwards(self) -> dict[Site, FeedForward]:
        if not isinstance(self.network, Transformer):
            return {}
        return {
            (kind, n): FeedForward(x.final_layer_norm if x.pre_norm else x.fc1, [x.fc1], x.fc2)
            for kind, stack in (("enc", self.network.encoder), ("dec", self.network.decoder))
            for n, x in enumerate(stack.layers, 1)
        }

    def keep_layers(self, numbers: Sequence[int]) -> None:
        layers = self.network.decoder.layers
        for number, following in pairwise([*numbers, len(layers) + 1]):
            if not layers[number - 1].pre_norm:  # what follows expects the last cut layer's norm
                layers[number - 1].final_layer_norm = layers[following - 2].final_layer_norm
        self.network.decoder.layers = nn.ModuleList(layers[n - 1] for n in numbers)  # type: ignore[assignment]
        self.resized()

    def resized(self) -> None:
        if isinstance(self.network, Transformer):
            self.network.update_shape()

    def blocks(self) -> EncoderDecoder:
        """The model as sweeps and refits see it. Other families than the Transformer have none."""
        if not isinstance(self.network, Transformer):
            raise UserError(f"Our {self.network.shape.family} model cannot be taken as blocks.")
        network, blocks = self.network, [self._block(site) for site in self.attentions()]
        table: Tensor = network.output.weight
        last_norm: nn.Module = network.decoder.layer_norm
        if (bias := network.output.bias) is not None:  # one more column, for a state's constant 1
            table = torch.cat([table, bias[:, None]], dim=1)
            last_norm = nn.Sequential(last_norm, nn.ConstantPad1d((0, 1), 1.0))
        return EncoderDecoder.of(
            network,
            blocks,
            (network.encoder.embed, network.decoder.embed),
            (network.encoder.layer_norm, last_norm),
            Output(table, network.special, strict=True),
        )

    def _block(self, site: Site) -> Block:
        layer, attention, norm = self._parts(site)
        before, after = (norm, nn.Identity()) if layer.pre_norm else (nn.Identity(), norm)
        block = Block(site, attention, before, after, attention.head_dim**-0.5)
        return block if block.kind == "dec" else block.then(layer.feed_forward)

    def _parts(self, site: Site) -> tuple[Layer, Attention, nn.Module]:
        """An attention, with its layer and its norm."""
        kind, number = site
        stack = self.network.encoder if kind == "enc" else self.network.decoder
        layer = stack.layers[number - 1]
        if kind == "cross":
            return layer, layer.encoder_attn, layer.encoder_attn_layer_norm
        return layer, layer.self_attn, layer.self_attn_layer_norm

    def _batches(self, examples: Sequence[Example]) -> tuple[Batch, Batch]:
        if not examples:
            raise UserError("There are no examples to put to the model.")
        sources, targets, _ = zip(*examples, strict=True)
        return Batch.of(sources, self.translator.device), Batch.of(targets, self.translator.device)
