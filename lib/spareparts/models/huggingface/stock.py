"""Evaluation by transformers' own `generate` and `forward`, in length-sorted batches.

The sweeps here evaluate afresh for each head. They are what the fast sweeps must equal, and the
peers that those are timed against.
"""

from collections.abc import Iterable, Iterator, Sequence

import torch
from torch import Tensor
from transformers import GenerationConfig

from spareparts.heads.gates import masked
from spareparts.heads.interface import Example, by_batch
from spareparts.heads.names import Head
from spareparts.models.huggingface.bert import Bert
from spareparts.models.huggingface.t5 import T5


def translate(t5: T5, sentences: Sequence[str], beam: int = 1, tokens: int = 1024) -> list[str]:
    """Translations, from batches of at most `tokens` source tokens once padded."""
    config = t5.network.config

    def generate(batch: list[Example]) -> list[list[int]]:
        limits = [t5.limit(len(example.source)) for example in batch]
        settings = GenerationConfig(
            num_beams=beam,
            max_new_tokens=max(limits),
            decoder_start_token_id=config.decoder_start_token_id,
            eos_token_id=config.eos_token_id,
            pad_token_id=config.pad_token_id,
        )
        rows = t5.network.generate(**t5.inputs(batch), generation_config=settings).tolist()
        return [row[1 : 1 + limit] for row, limit in zip(rows, limits, strict=True)]

    examples = [Example(source) for source in t5.encode(sentences)]
    return t5.decode(by_batch(t5.network, generate, examples, tokens))


def classify(bert: Bert, examples: Sequence[Example], tokens: int = 512) -> Tensor:
    """(examples, labels) logits, from batches of at most `tokens` once padded."""

    def forward(batch: list[Example]) -> Tensor:
        return bert.network(**bert.inputs(batch)).logits.cpu()

    return torch.stack(by_batch(bert.network, forward, examples, tokens))


def sweep_t5(
    t5: T5, sentences: Sequence[str], heads: Iterable[Head]
) -> Iterator[tuple[Head, list[str]]]:
    """What `T5.sweep` gives."""
    for head in heads:
        with masked(t5, [head]):
            translations = translate(t5, sentences)
        yield head, translations


def sweep_bert(
    bert: Bert, examples: Sequence[Example], heads: Iterable[Head]
) -> Iterator[tuple[Head, Tensor]]:
    """What `Bert.sweep` gives."""
    for head in heads:
        with masked(bert, [head]):
            logits = classify(bert, examples)
        yield head, logits
