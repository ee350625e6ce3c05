"""Layer-wise coordination (He et al., 2018).

The model is one stack of layers over the source followed by the target, in which position i sees j
when j is in the source or j ≤ i. As the source never sees the target, it goes through first, and
leaves its keys and values in each layer for the target to read.
"""

from collections.abc import Iterator

from torch import Tensor

from spareparts.heads.names import Site
from spareparts.models.network.attention import Attention, Memory
from spareparts.models.network.base import Cache, Network
from spareparts.models.network.layers import Layer
from spareparts.models.network.packing import Batch
from spareparts.models.network.shape import CoordinatedShape, Dropouts, Words
from spareparts.models.network.stack import Stack


class MixedLayer(Layer):
    """A layer whose one attention serves as self-attention and as attention to the source."""

    def decode(
        self, x: Tensor, batch: Batch | None, source: Memory, past: Memory | None = None
    ) -> tuple[Tensor, Memory]:
        inputs = self.attention_inputs(x)
        target = self.self_attn.remember_causally(inputs, batch, past)
        update = self.self_attn(inputs, batch, source, target)  # one softmax over both
        return self.feed_forward(self.add(x, update, self.self_attn_layer_norm)), target


class Coordinated(Network[CoordinatedShape]):
    """The layers are the decoder's. The encoder has some of its own only if they are not shared."""

    def __init__(self, shape: CoordinatedShape, dropouts: Dropouts | None = None) -> None:
        rates, kind = dropouts or Dropouts(), MixedLayer if shape.mixed else Layer

        def stack(words: Words, layers: int, cross: bool, last_norm: bool) -> Stack:
            return Stack(
                shape.width,
                words,
                rates,
                (kind(shape.width, shape, shape.feed_forward, rates, cross) for _ in range(layers)),
                last_norm=shape.pre_norm and last_norm,
                positions=shape.positions,
                side_vector=shape.side_vectors,
            )

        own, separate = 0 if shape.shared else shape.source_layers, not shape.mixed
        encoder = stack(shape.encoder, own, cross=False, last_norm=separate)
        decoder = stack(shape.decoder, shape.layers, cross=separate, last_norm=True)
        super().__init__(shape, encoder, decoder)

    def attentions(self) -> dict[Site, Attention]:
        found = {("enc", n): layer.self_attn for n, layer in enumerate(self.encoder.layers, 1)}
        layers = list(enumerate(self.decoder.layers, 1))
        if self.shape.mixed:
            return found | {("mixed", n): layer.self_attn for n, layer in layers}
        found |= {("dec", n): layer.self_attn for n, layer in layers}
        return found | {("cross", n): layer.encoder_attn for n, layer in layers}

    def sides(self, kind: str) -> tuple[int, ...]:
        return (0, 1) if self.shape.shared and kind != "cross" else super().sides(kind)

    def start(self, sources: Batch) -> Cache:
        x = self.encoder.embed(sources.tokens, sources.position)
        layers = (self.decoder if self.shape.shared else self.encoder).layers
        read = self._layer_by_layer if self.shape.aligned else self._from_the_top
        return Cache.of(list(read(x, sources, layers)))

    def _layer_by_layer(self, x: Tensor, sources: Batch, layers: list[Layer]) -> Iterator[Memory]:
        """Each target layer reads the source states x that enter the source's layer beside it."""
        *lower, top = self.decoder.layers
        for reader, layer in zip(lower, layers, strict=False):
            above, memory = layer.encode(x, sources)
            yield memory if self.shape.reuses_keys else self._remember(reader, x, sources)
            x = above
        yield self._remember(top, x, sources)  # nothing would read what left the top layer

    def _from_the_top(self, x: Tensor, sources: Batch, layers: list[Layer]) -> Iterator[Memory]:
        """Each target layer reads the source states that leave the top layer."""
        for layer in layers:
            x, _ = layer.encode(x, sources)
        return (self._remember(reader, x, sources) for reader in self.decoder.layers)

    def _remember(self, reader: Layer, x: Tensor, sources: Batch) -> Memory:
        """The keys and values that a target layer makes of (tokens, width) source states."""
        mask = sources.padding_mask
        if self.shape.mixed:
            return reader.self_attn.remember(reader.attention_inputs(x), sources, mask)
        return reader.encoder_attn.remember(self.encoder.layer_norm(x), sources, mask)
