"""The baseline: fairseq's Transformer, computed without its padding.

It has the same parameters under the same names, and computes the same function.
"""

from dataclasses import dataclass

from torch import Tensor, nn

from spareparts.models.attention import Attention, Memory
from spareparts.models.layers import Stack
from spareparts.models.packing import Batch
from spareparts.models.shape import Dropouts, Shape


@dataclass
class Cache:
    """What a decoder keeps between steps, layer by layer.

    `source` has a row for each sentence and `target` one for each hypothesis. Every sentence has
    equally many hypotheses, which lie next to each other.
    """

    source: list[Memory]
    target: list[Memory | None]
    position: int = 0

    def select(self, hypotheses: Tensor, sentences: Tensor | None = None) -> "Cache":
        """Go on with these hypotheses, of these sentences (by default all). Uses this cache up."""
        source = self.source if sentences is None else [m.select(sentences) for m in self.source]
        target = [None if memory is None else memory.select(hypotheses) for memory in self.target]
        return Cache(source, target, self.position)


class Transformer(nn.Module):
    """An encoder-decoder Transformer."""

    def __init__(self, shape: Shape, dropouts: Dropouts | None = None) -> None:
        super().__init__()
        self.shape = shape
        self.encoder = Stack(shape, shape.encoder, dropouts or Dropouts(), cross=False)
        self.decoder = Stack(shape, shape.decoder, dropouts or Dropouts(), cross=True)
        output = nn.Linear(shape.width, shape.decoder.vocabulary, bias=False)
        nn.init.normal_(output.weight, std=shape.width**-0.5)
        self.decoder.output_projection = output
        if shape.tied == "all":
            self.decoder.embed_tokens = self.encoder.embed_tokens
        if shape.tied != "none":
            output.weight = self.decoder.embed_tokens.weight

    @property
    def output(self) -> nn.Linear:
        """The layer that turns the decoder's states into logits."""
        return self.decoder.output_projection

    def attentions(self) -> dict[tuple[str, int], Attention]:
        """Every attention block, by its kind and its layer's number from 1."""
        encoder, decoder = self.encoder.layers, self.decoder.layers
        return {
            **{("enc", n): layer.self_attn for n, layer in enumerate(encoder, 1)},
            **{("dec", n): layer.self_attn for n, layer in enumerate(decoder, 1)},
            **{("cross", n): layer.encoder_attn for n, layer in enumerate(decoder, 1)},
        }

    def start(self, sources: Batch) -> Cache:
        """Encode the sources, and project them once for each layer of the decoder."""
        mask = sources.padding_mask
        x = self.encoder.embed(sources.tokens, sources.position)
        for layer in self.encoder.layers:
            x = layer.feed_forward(layer.attend_to_self(x, sources, mask)[0])
        x = self.encoder.layer_norm(x)
        source = [layer.encoder_attn.remember(x, sources, mask) for layer in self.decoder.layers]
        return Cache(source, [None] * len(source))

    def force(self, previous: Batch, cache: Cache) -> Tensor:
        """Teacher forcing: the decoder's (tokens, width) states after each token of `previous`."""
        x = self.decoder.embed(previous.tokens, previous.position)
        for layer, source in zip(self.decoder.layers, cache.source, strict=True):
            x, _ = layer.attend_to_self(x, previous, previous.future_mask)
            x = layer.feed_forward(layer.attend_to_source(x, previous, source))
        return self.decoder.layer_norm(x)

    def step(self, tokens: Tensor, cache: Cache) -> Tensor:
        """Read one more token of each hypothesis into the cache: (rows,) -> (rows, vocabulary)."""
        x = self.decoder.embed(tokens, cache.position)
        for n, layer in enumerate(self.decoder.layers):
            x, cache.target[n] = layer.attend_to_self(x, None, None, cache.target[n])
            x = layer.feed_forward(layer.attend_to_source(x, None, cache.source[n]))
        cache.position += 1
        return self.output(self.decoder.layer_norm(x))

    def forward(self, sources: Batch, targets: Batch) -> Tensor:
        """The (tokens, vocabulary) logits of every target token, given those before it."""
        return self.output(self.force(targets.shifted(), self.start(sources)))
