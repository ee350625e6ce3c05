"""A translator's weights in fairseq's own decoder: what ours must equal, and is timed against."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch
from fairseq.checkpoint_utils import load_model_ensemble_and_task
from fairseq.data.data_utils import collate_tokens
from fairseq.sequence_generator import SequenceGenerator

from spareparts.evaluation.decoding import batches
from spareparts.heads.names import Head
from spareparts.models.network.vocabulary import PAD
from spareparts.models.translator import Ids, batch_tokens


class Fairseq:
    """fairseq's Transformer and generator, on a folder from `write_stock_folder`.

    Its batches have as many `tokens` as ours, unless that is given.
    """

    def __init__(self, folder: Path, device: torch.device, tokens: int | None = None) -> None:
        self.tokens = tokens
        paths, overrides = [str(folder / "model.pt")], {"data": str(folder)}
        models, _, self.task = load_model_ensemble_and_task(paths, overrides)
        self.model, self.device = models[0].eval().to(device), device
        self.model.make_generation_fast_(need_attn=False)

    def search(self, sources: Sequence[Ids], beam: int, length_penalty: float = 1.0) -> list[Ids]:
        """What `Translator.search` gives, from batches that are sorted by length as ours are."""
        words = self.task.target_dictionary
        generator = SequenceGenerator([self.model], words, beam, len_penalty=length_penalty)
        found = {}
        for chosen in batches([len(ids) for ids in sources], self.tokens or batch_tokens(beam)):
            rows = [torch.tensor(sources[n], device=self.device) for n in chosen]
            tokens = collate_tokens(rows, PAD, left_pad=True)
            inputs = {"src_tokens": tokens, "src_lengths": (tokens != PAD).sum(dim=1)}
            with torch.inference_mode():
                ranked = generator.generate([self.model], {"net_input": inputs})
            for n, hypotheses in zip(chosen, ranked, strict=True):
                found[n] = hypotheses[0]["tokens"][:-1].tolist()
        return [found[n] for n in range(len(sources))]

    @contextmanager
    def masked(self, head: Head) -> Iterator[None]:
        """Zero a head's columns of the output projection, since fairseq would skip a hook there."""
        stack = self.model.encoder if head.kind == "enc" else self.model.decoder
        layer = stack.layers[head.layer - 1]
        attention = layer.encoder_attn if head.kind == "cross" else layer.self_attn
        columns = attention.out_proj.weight.data.split(attention.head_dim, dim=1)[head.number - 1]
        kept = columns.clone()
        columns.zero_()
        try:
            yield
        finally:
            columns.copy_(kept)
