"""Our Transformer behind the interface that fairseq's trainer and generator expect."""

from argparse import ArgumentParser, Namespace
from typing import Any

from fairseq.models import (
    BaseFairseqModel,
    FairseqEncoder,
    FairseqIncrementalDecoder,
    register_model,
    register_model_architecture,
)
from fairseq.models.transformer import TransformerModel, base_architecture
from torch import Tensor

from spareparts.models.packing import Batch
from spareparts.models.runtime import keep_freed_memory
from spareparts.models.shape import Dropouts
from spareparts.models.stock import from_stock, shape_from_options, to_stock
from spareparts.models.transformer import Cache, Transformer


class Encoder(FairseqEncoder):
    """Its output is the whole cache, which fairseq's generator reorders before every step."""

    def __init__(self, network: Transformer) -> None:
        super().__init__(dictionary=None)
        self.start = network.start

    def forward(self, src_tokens: Tensor, src_lengths: Tensor | None = None, **_: Any) -> Cache:
        return self.start(Batch.from_padded(src_tokens))

    def reorder_encoder_out(self, encoder_out: Cache, new_order: Tensor) -> Cache:
        return encoder_out.select(new_order, new_order)


class Decoder(FairseqIncrementalDecoder):
    """One step of generation."""

    def __init__(self, network: Transformer) -> None:
        super().__init__(dictionary=None)
        self.step = network.step

    def forward(self, tokens: Tensor, encoder_out: Cache, incremental_state: Any) -> tuple[Tensor]:
        return (self.step(tokens[:, -1], encoder_out)[:, None],)


@register_model("spareparts_transformer")
class PackedTransformer(BaseFairseqModel):
    """Takes the options of `--arch transformer`, and saves and loads its state dictionaries."""

    def __init__(self, network: Transformer) -> None:
        super().__init__()
        self.network = network
        self.encoder, self.decoder = Encoder(network), Decoder(network)

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        TransformerModel.add_args(parser)

    @classmethod
    def build_model(cls, args: Namespace, task: Any) -> "PackedTransformer":
        keep_freed_memory()
        sizes = len(task.source_dictionary), len(task.target_dictionary)
        dropouts = Dropouts(
            residual=args.dropout,
            attention=args.attention_dropout,
            activation=args.activation_dropout,
        )
        return cls(Transformer(shape_from_options(vars(args), *sizes), dropouts))

    def forward(
        self,
        src_tokens: Tensor,
        src_lengths: Tensor,
        prev_output_tokens: Tensor,
        packed_states: bool = False,
    ) -> tuple[Tensor, None]:
        """(sentences, longest, vocabulary) logits, or the decoder's (tokens, width) states."""
        previous = Batch.from_padded(prev_output_tokens)
        states = self.network.force(previous, self.network.start(Batch.from_padded(src_tokens)))
        if packed_states:
            return states, None
        return self.network.output(previous.pad(states)), None

    def get_normalized_probs(
        self, net_output: tuple[Tensor, ...], log_probs: bool, sample: Any = None
    ) -> Tensor:
        logits = net_output[0].float()
        return logits.log_softmax(dim=-1) if log_probs else logits.softmax(dim=-1)

    def max_positions(self) -> tuple[int, int]:
        return self.network.shape.encoder.positions, self.network.shape.decoder.positions

    def max_decoder_positions(self) -> int:
        return self.network.shape.decoder.positions

    def state_dict(self, *args: Any, **kwargs: Any) -> dict[str, Tensor]:
        return to_stock(self.network.state_dict(*args, **kwargs))

    def load_state_dict(self, state_dict: dict[str, Tensor], strict: bool = True, **_: Any) -> Any:
        return self.network.load_state_dict(from_stock(state_dict), strict)


register_model_architecture("spareparts_transformer", "spareparts_transformer")(base_architecture)
