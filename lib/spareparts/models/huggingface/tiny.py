"""Tiny, seeded, untrained models, with a tokeniser made from given text. Nothing is downloaded."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoModelForSequenceClassification,
    PreTrainedTokenizerFast,
)

from spareparts.errors import UserError
from spareparts.models.huggingface.bert import FAMILY, LONGEST, Bert
from spareparts.models.huggingface.gpt2 import Gpt2
from spareparts.models.huggingface.t5 import T5

PAD, END, UNKNOWN, FIRST = _SPECIALS = ("<pad>", "</s>", "<unk>", "<s>")


def tiny_t5(
    text: Iterable[str], layers: int = 3, heads: int = 4, width: int = 32, seed: int = 1
) -> T5:
    """A T5 that knows the words of `text`, which should hold both languages."""
    tokeniser = _tokeniser(text, f"$A {END}", None, ["input_ids", "attention_mask"])
    config = _config(
        "t5",
        tokeniser,
        (layers, heads, width),
        num_decoder_layers=layers,
        d_kv=width // heads,
        d_ff=4 * width,
        decoder_start_token_id=tokeniser.pad_token_id,
    )
    return T5(_draw(AutoModelForSeq2SeqLM, config, seed), tokeniser)


def tiny_bert(
    text: Iterable[str],
    labels: int = 3,
    layers: int = 3,
    heads: int = 4,
    width: int = 32,
    seed: int = 1,
    family: str = "bert",
) -> Bert:
    """A classifier that knows the words of `text`."""
    if family not in FAMILY:
        raise UserError(f"{family!r} is not in the BERT family: {', '.join(FAMILY)}.")
    single = f"{FIRST} $A {END}"
    fields = ["input_ids", "token_type_ids", "attention_mask"]
    tokeniser = _tokeniser(text, single, f"{single} $B:1 {END}:1", fields)
    config = _config(
        family,
        tokeniser,
        (layers, heads, width),
        **{"hidden_dim" if family == "distilbert" else "intermediate_size": 4 * width},
        num_labels=labels,
        max_position_embeddings=LONGEST + 1,  # RoBERTa counts from the id after padding's
        initializer_range=width**-0.5,  # BERT's 0.02 would leave so narrow a model's heads inert
    )
    return FAMILY[family](_draw(AutoModelForSequenceClassification, config, seed), tokeniser)


def tiny_gpt2(
    text: Iterable[str], layers: int = 2, heads: int = 4, width: int = 32, seed: int = 1
) -> Gpt2:
    """A GPT-2 that knows the words of `text`."""
    tokeniser = _tokeniser(text, "$A", None, ["input_ids"])
    fields = {"bos_token_id": tokeniser.eos_token_id, "initializer_range": width**-0.5}
    config = _config("gpt2", tokeniser, (layers, heads, width), **fields)
    return Gpt2(_draw(AutoModelForCausalLM, config, seed), tokeniser)


def _tokeniser(text: Iterable[str], single: str, pair: str | None, fields: Sequence[str]) -> Any:
    """Splits at spaces, and adds marks as the templates say."""
    words = sorted({word for line in text for word in line.split()} - set(_SPECIALS))
    ids = {word: n for n, word in enumerate([*_SPECIALS, *words])}
    core = Tokenizer(models.WordLevel(ids, UNKNOWN))
    core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    core.post_processor = processors.TemplateProcessing(
        single=single, pair=pair, special_tokens=[(mark, ids[mark]) for mark in (FIRST, END)]
    )
    return PreTrainedTokenizerFast(
        tokenizer_object=core,
        pad_token=PAD,
        eos_token=END,
        unk_token=UNKNOWN,
        bos_token=FIRST,
        model_input_names=list(fields),
    )


def _config(family: str, tokeniser: Any, shape: tuple[int, int, int], **fields: Any) -> Any:
    layers, heads, width = shape
    if min(shape) < 1 or width % heads:
        raise UserError(f"No model has {layers} layers of {heads} heads and a width of {width}.")
    return AutoConfig.for_model(
        family,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        hidden_size=width,
        vocab_size=len(tokeniser),
        pad_token_id=tokeniser.pad_token_id,
        eos_token_id=tokeniser.eos_token_id,
        **fields,
    )


def _draw(auto: Any, config: Any, seed: int) -> Any:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return auto.from_config(config)
