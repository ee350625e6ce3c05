"""T5's attention once it has lost heads, and the position biases of those that are left."""

from typing import Any

from torch import Tensor
from transformers.models.t5.modeling_t5 import T5Attention

from spareparts.models.huggingface.base import count_steps


def position_biases(first: Any, heads: tuple[int, ...], offsets: Tensor) -> Tensor:
    """(...) offsets -> (..., heads), from the table that a stack keeps in its `first` layer."""
    buckets = first._relative_position_bucket(
        offsets,
        not first.is_decoder,
        first.relative_attention_num_buckets,
        first.relative_attention_max_distance,
    )
    return first.relative_attention_bias.weight[:, [number - 1 for number in heads]][buckets]


class SlicedAttention(T5Attention):
    """T5's attention with some of its heads, or none.

    T5's layers hand on one position bias, which the first of them makes. So this layer takes and
    returns the bias of all the heads, and uses the part that belongs to its own.
    """

    def __init__(self, config: Any, original: Any, heads: tuple[int, ...]) -> None:
        super().__init__(config, original.has_relative_attention_bias, original.layer_idx)
        self.places = [number - 1 for number in heads]

    def forward(
        self,
        hidden_states: Tensor,
        mask: Tensor | None = None,
        key_value_states: Tensor | None = None,
        position_bias: Tensor | None = None,
        past_key_values: Any = None,
        **_: Any,
    ) -> tuple[Tensor, Tensor]:
        if position_bias is None:
            position_bias = self._whole_bias(hidden_states, key_value_states, past_key_values)
            position_bias = position_bias if mask is None else position_bias + mask
        if self.places:
            bias = position_bias[:, self.places]
            outputs = super().forward(hidden_states, mask, key_value_states, bias, past_key_values)
            return outputs[0], position_bias
        if key_value_states is None and past_key_values is not None:
            count_steps(past_key_values.self_attention_cache, hidden_states, self.layer_idx)
        return self.o(hidden_states[..., :0]), position_bias

    def _whole_bias(self, x: Tensor, source: Tensor | None, cache: Any) -> Tensor:
        """(1, all heads, queries, keys)."""
        queries = x.size(1)
        if source is not None:
            return x.new_zeros(1, self.n_heads, queries, source.size(1))
        past = 0 if cache is None else cache.get_seq_length(self.layer_idx)
        return self.compute_bias(queries, past + queries, past_seen_tokens=past)
