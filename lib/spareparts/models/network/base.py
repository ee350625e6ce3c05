"""What the translation networks have in common. They differ in their layers, and in `start`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from torch import Tensor, nn

from spareparts.evaluation.decoding import SpecialTokens
from spareparts.heads.names import Site
from spareparts.models.network.attention import Attention, Memory
from spareparts.models.network.packing import Batch
from spareparts.models.network.shape import AnyShape, Tokens
from spareparts.models.network.stack import Stack
from spareparts.products import Linear

ItsShape = TypeVar("ItsShape", bound=AnyShape)


@dataclass
class Cache:
    """What a decoder keeps between steps, layer by layer.

    `source` has a row for each sentence and `target` one for each hypothesis. Every sentence has
    equally many hypotheses, which lie next to each other.

    Attributes:
        target: what each layer's `decode` returned at the last step.
    """

    source: list[Memory]
    target: list[Any]
    position: int = 0

    @classmethod
    def of(cls, source: list[Memory]) -> "Cache":
        """Before the first step."""
        return cls(source, [None] * len(source))

    def select(self, hypotheses: Tensor, sentences: Tensor | None = None) -> "Cache":
        """Go on with these hypotheses, of these sentences (by default all). Uses this cache up."""
        source = self.source if sentences is None else [m.select(sentences) for m in self.source]
        target = [None if past is None else past.select(hypotheses) for past in self.target]
        return Cache(source, target, self.position)


class Network(nn.Module, ABC, Generic[ItsShape]):
    """An encoder, a decoder and an output layer, with the tables tied as the shape says."""

    def __init__(self, shape: ItsShape, encoder: Stack, decoder: Stack, bias: bool = False) -> None:
        super().__init__()
        self.shape, self.encoder, self.decoder = shape, encoder, decoder
        output = Linear(shape.width, shape.decoder.vocabulary, bias=bias)
        nn.init.normal_(output.weight, std=shape.width**-0.5)
        decoder.output_projection = output
        if shape.tied == "all":
            decoder.embed_tokens = encoder.embed_tokens
        if shape.tied != "none":
            output.weight = decoder.embed_tokens.weight

    @property
    def output(self) -> nn.Linear:
        """The layer that turns the decoder's states into logits."""
        return self.decoder.output_projection

    @property
    def tokens(self) -> Tokens:
        """The ids with a meaning of their own."""
        return Tokens()

    @property
    def special(self) -> SpecialTokens:
        """Those of them that a search needs."""
        t = self.tokens
        return SpecialTokens(t.start, t.end, t.padding, t.forced, t.suppressed)

    @abstractmethod
    def attentions(self) -> dict[Site, Attention]:
        """Every attention block, by its kind and its layer's number from 1."""

    def sides(self, kind: str) -> tuple[int, ...]:
        """Whose tokens go through attention of this kind, in turn: source (0) and target (1)."""
        return (0,) if kind == "enc" else (1,)

    @abstractmethod
    def start(self, sources: Batch) -> Cache:
        """Encode the sources, as the keys and values that each layer of the decoder reads."""

    def force(self, previous: Batch, cache: Cache) -> Tensor:
        """Teacher forcing: the decoder's (tokens, width) states after each token of `previous`."""
        x = self.decoder.embed(previous.tokens, previous.position)
        for layer, source in zip(self.decoder.layers, cache.source, strict=True):
            x, _ = layer.decode(x, previous, source)
        return self.decoder.layer_norm(x)

    def step(self, tokens: Tensor, cache: Cache) -> Tensor:
        """Read one more token of each hypothesis into the cache: (rows,) -> (rows, vocabulary)."""
        x = self.decoder.embed(tokens, cache.position)
        for n, layer in enumerate(self.decoder.layers):
            x, cache.target[n] = layer.decode(x, None, cache.source[n], cache.target[n])
        cache.position += 1
        return self.output(self.decoder.layer_norm(x))

    def forward(self, sources: Batch, targets: Batch) -> Tensor:
        """The (tokens, vocabulary) logits of every target token, given those before it."""
        return self.output(self.force(targets.shifted(self.tokens.start), self.start(sources)))
