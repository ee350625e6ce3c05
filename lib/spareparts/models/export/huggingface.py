"""A translator as a folder for plain transformers."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save
from transformers import AutoModelForSeq2SeqLM, GenerationConfig

from spareparts.errors import UserError
from spareparts.models.export.configs import stock_of
from spareparts.models.export.portable import Portable, PortableTranslator
from spareparts.models.export.runtime import BEAM, Quantization, Runtime
from spareparts.models.huggingface.layout import PREPARED_TEXT
from spareparts.models.translator import Ids

CLASSES = {
    "marian": "MarianMTModel",
    "bart": "BartForConditionalGeneration",
    "mbart": "MBartForConditionalGeneration",
    "m2m_100": "M2M100ForConditionalGeneration",
    "t5": "T5ForConditionalGeneration",
}


class Transformers(Runtime):
    """An exported folder, as `from_pretrained` loads it."""

    weights = "model.safetensors"

    def __init__(self, model: Portable, network: Any) -> None:
        self.model, self.network = model, network

    @classmethod
    def write(cls, model: Portable, folder: Path, quantization: Quantization) -> None:
        kind, fields, weights = stock_of(model)
        config = {
            "model_type": kind,
            "architectures": [CLASSES[kind]],
            "dtype": "float32",
            "is_encoder_decoder": True,
            "forced_eos_token_id": None,
            **fields,
        }
        if _needs_prepared_text(model):
            config[PREPARED_TEXT] = True
        (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n")
        (folder / cls.weights).write_bytes(save(weights, metadata={"format": "pt"}))
        _generation(model).save_pretrained(folder)

    @classmethod
    def open(
        cls, model: Portable, folder: Path, quantization: Quantization, device: torch.device
    ) -> "Transformers":
        return cls(model, AutoModelForSeq2SeqLM.from_pretrained(folder).to(device))

    @classmethod
    def zero_heads(cls, model: Portable) -> int:
        if isinstance(model, PortableTranslator):
            encoder, decoder = model.network.shape.encoder.heads, model.network.shape.decoder.heads
        else:
            encoder = decoder = model.adapter.network.config.num_heads
        blocks = model.attentions().items()
        return sum((encoder if k == "enc" else decoder) - len(b.heads) for (k, _), b in blocks)

    def greedy(self, sources: Sequence[Ids]) -> list[Ids]:
        limits = (1 + self.model.limit(len(ids)) for ids in sources)
        pairs = zip(sources, limits, strict=True)
        return [self._generate(ids, num_beams=1, max_length=limit) for ids, limit in pairs]

    def search_as_example(self, source: Ids) -> Ids:
        return self._generate(source)

    @torch.inference_mode()
    def nll(self, sources: Sequence[Ids], targets: Sequence[Ids]) -> np.ndarray:
        totals = []
        for source, target in zip(sources, targets, strict=True):
            previous = self._row([self.model.tokens.start, *target[:-1]])
            inputs = {"input_ids": self._row(source), "decoder_input_ids": previous}
            scores = self.network(**inputs, use_cache=False).logits[0].log_softmax(dim=-1)
            totals.append(-float(scores[range(len(target)), target].sum()))
        return np.array(totals)

    def _generate(self, source: Ids, **settings: int) -> Ids:
        row = self._row(source)
        written = self.network.generate(row, attention_mask=torch.ones_like(row), **settings)
        ids, end = written[0, 1:].tolist(), self.model.tokens.end
        return ids[: ids.index(end)] if end in ids else ids

    def _row(self, ids: Ids) -> torch.Tensor:
        return torch.tensor([ids], device=self.network.device)


def _needs_prepared_text(model: Portable) -> bool:
    """Whether its text must be tokenised or lower-cased, which the folder's tokeniser cannot do."""
    if not isinstance(model, PortableTranslator):
        return False
    return model.translator.conventions.tokeniser == "moses" or model.translator.is_lowercase(0)


def _generation(model: Portable) -> GenerationConfig:
    """The settings by which `generate` searches as we do, when it is given none."""
    tokens = model.tokens
    first, *more = tokens.forced or (None,)
    if more:
        raise UserError(
            "transformers can force only one token at the start of a translation, and this model "
            f"needs {len(tokens.forced)}. Export it with --to ctranslate2."
        )
    return GenerationConfig(
        num_beams=BEAM,
        max_length=1 + model.longest,
        min_length=1 + len(tokens.forced) + model.strict,
        suppress_tokens=list(model.banned) or None,
        forced_bos_token_id=first,
        decoder_start_token_id=tokens.start,
        eos_token_id=tokens.end,
        pad_token_id=tokens.padding,
    )
