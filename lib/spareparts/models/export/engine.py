"""A translator in CTranslate2, straight from memory: pruned or not, quantised or not."""

import ctypes
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import ctranslate2
import numpy as np
import torch

from spareparts.checks import check_search
from spareparts.errors import UserError
from spareparts.evaluation.decoding import batches
from spareparts.models.export.portable import Model, Portable, portable
from spareparts.models.export.specs import stack_heads
from spareparts.models.runtime import choose_device
from spareparts.models.translator import Ids, batch_tokens

Quantization = Literal["int8"] | None


def obstacle(model: Model) -> str | None:
    """Why CTranslate2 cannot run this model, and what to do; None if it can."""
    try:
        portable(model)
    except UserError as error:
        return str(error)
    return None


def zero_heads(model: Model) -> int:
    """The heads that CTranslate2 must add, and compute in vain, to make each stack even.

    There are none if all the encoder's blocks have equally many heads, and so have all the
    decoder's, of both kinds.
    """
    blocks = portable(model).attentions()
    encoder, decoder = stack_heads(blocks)
    return sum((encoder if k == "enc" else decoder) - len(b.heads) for (k, _), b in blocks.items())


def write_model(model: Portable, folder: Path, quantization: Quantization = None) -> None:
    """Write `model.bin`, its config and its vocabularies into a folder that exists."""
    spec, marks, (source, target) = model.spec(), model.marks, model.symbols
    spec.register_source_vocabulary(source)
    spec.register_target_vocabulary(target)
    config = spec.config
    config.decoder_start_token, config.bos_token = target[marks.start], target[marks.beginning]
    config.eos_token, config.unk_token = target[marks.end], target[marks.unknown]
    spec.validate()
    spec.optimize(quantization)
    spec.save(str(folder))


class CTranslate2:
    """A model that has been converted and loaded. Later changes to the model do not reach it.

    Args:
        model: a `Translator`, or the adapter of one or of T5.
        quantization: `int8`, or None for float32.
        threads: those that compute one batch, on a CPU.
        folder: where `write_model` has written this model already.

    Attributes:
        bytes: the size of the converted weights on disk.
    """

    def __init__(
        self,
        model: Model,
        quantization: Quantization = None,
        threads: int = 1,
        device: str | torch.device = "cpu",
        folder: Path | None = None,
    ) -> None:
        self.model, where = portable(model), usable_device(device)
        with TemporaryDirectory() as scratch:
            if folder is None:
                write_model(self.model, folder := Path(scratch), quantization)
            self.bytes = (folder / "model.bin").stat().st_size
            self.engine = ctranslate2.Translator(
                str(folder),
                device=where.type,
                device_index=where.index or 0,
                compute_type=quantization or "float32",
                intra_threads=threads,
            )
        self._ids = {symbol: n for n, symbol in enumerate(self.model.symbols[1])}

    def translate(
        self, lines: Sequence[str], beam: int = 5, length_penalty: float = 1.0
    ) -> list[str]:
        """One translation for each line, with the text prepared as the model itself does."""
        return self.model.translate_by(self.search, lines, beam, length_penalty)

    def search(
        self,
        sources: Sequence[Ids],
        beam: int = 5,
        length_penalty: float = 1.0,
        progress: Callable[[int, int], None] | None = None,
    ) -> list[Ids]:
        """What `Translator.search` gives. A beam is ranked and ended by CTranslate2's own rules."""
        check_search(beam, length_penalty)
        model, found = self.model, {}
        [padding], forced = self._tokens([[model.marks.padding], model.marks.forced], 1)
        for chosen in batches([len(ids) for ids in sources], batch_tokens(beam)):
            limits = [model.limit(len(sources[n])) for n in chosen]
            results = self.engine.translate_batch(
                self._tokens([sources[n] for n in chosen], 0),
                [forced] * len(chosen) if forced else None,
                beam_size=beam,
                length_penalty=length_penalty,
                max_input_length=0,
                max_decoding_length=len(forced) + max(limits),
                min_decoding_length=len(forced) + model.strict,
                suppress_sequences=[[padding]] if model.strict else None,
            )
            for n, result, limit in zip(chosen, results, limits, strict=True):
                found[n] = [self._ids[token] for token in result.hypotheses[0][len(forced) :]]
                del found[n][limit:]
            if progress:
                progress(len(found), len(sources))
        return [found[n] for n in range(len(sources))]

    def nll(self, sources: Sequence[Ids], targets: Sequence[Ids]) -> np.ndarray:
        """(sentences,) the negative log-likelihood in nats of targets that have their end marks."""
        results = self.engine.score_batch(
            self._tokens(sources, 0),
            self._tokens([ids[:-1] for ids in targets], 1),
            max_batch_size=batch_tokens(1) // 8,
            batch_type="tokens",
            max_input_length=0,
        )
        return np.array([-sum(result.log_probs) for result in results])

    def _tokens(self, sentences: Sequence[Sequence[int]], side: int) -> list[list[str]]:
        symbols = self.model.symbols[side]
        return [[symbols[n] for n in ids] for ids in sentences]


def usable_device(name: str | torch.device) -> torch.device:
    """A device on which CTranslate2 can run. It brings no cuBLAS, and looks for it only late."""
    device = choose_device(str(name))
    try:
        if device.type == "cuda":
            ctypes.CDLL("libcublas.so.12")
    except OSError as error:
        raise UserError(
            "CTranslate2 needs cuBLAS 12 on a GPU, and libcublas.so.12 was not found. Make the "
            "environment with CONDA_OVERRIDE_CUDA=12.9, or use --device cpu."
        ) from error
    return device
