import pytest
import torch
from transformers import T5Config, T5ForConditionalGeneration

from spareparts.errors import UserError
from spareparts.heads.gates import masked
from spareparts.heads.inventory import all_heads
from spareparts.models.huggingface import stock
from spareparts.models.huggingface.t5 import T5
from spareparts.models.huggingface.tiny import tiny_t5

TEXT = ["the dog ran off", "a", "a cat sat"]


def test_sources_have_the_prefix_and_references_do_not():
    t5 = tiny_t5(TEXT)
    t5.prefix = "the "
    [(source, target, _)] = t5.examples(["cat"], ["a yak"])
    assert t5.tokeniser.convert_ids_to_tokens(source) == ["the", "cat", "</s>"]
    assert t5.tokeniser.convert_ids_to_tokens(target) == ["a", "<unk>", "</s>"]
    with pytest.raises(UserError, match="3 inputs but 2 targets"):
        t5.examples(TEXT, TEXT[:2])


def test_losses_are_transformers_own_summed_over_each_sentence():
    t5 = tiny_t5(TEXT)
    examples = t5.examples(TEXT, TEXT[::-1])
    for (source, target, _), loss in zip(examples, t5.losses(examples), strict=True):
        mean = t5.network(torch.tensor([source]), labels=torch.tensor([target])).loss
        torch.testing.assert_close(loss, mean * len(target))


@pytest.mark.parametrize("decoder_layers", [1, 3])
def test_later_versions_of_t5_are_swept_too(decoder_layers):
    """They have gated feed-forward blocks and unscaled logits, and need not be symmetric."""
    tokeniser = tiny_t5(TEXT).tokeniser
    shape = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_heads": 3, "num_layers": 2}
    config = T5Config(
        **shape,
        num_decoder_layers=decoder_layers,
        vocab_size=len(tokeniser),
        feed_forward_proj="gated-gelu",
        tie_word_embeddings=False,
        decoder_start_token_id=0,
    )
    torch.manual_seed(1)
    t5 = T5(T5ForConditionalGeneration(config), tokeniser)
    examples, heads = t5.examples(TEXT, TEXT), all_heads(t5)[::4]
    assert list(t5.sweep(TEXT, heads)) == list(stock.sweep_t5(t5, TEXT, heads))
    for head, losses in t5.sweep_losses(examples, heads):
        with masked(t5, [head]):
            torch.testing.assert_close(losses, t5.losses(examples))
