"""Finding a spec's record among the stored ones. Nothing here computes or downloads."""

from dataclasses import dataclass, field
from pathlib import Path

from spareparts import machine
from spareparts.data.corpus import open_corpus
from spareparts.models import published
from spareparts.records.keys import Inputs, digest, key, stamps
from spareparts.records.pointwise import Pointwise
from spareparts.records.record import Record, find_records
from spareparts.records.spec import Fitting, Spec
from spareparts.records.timing import Timing
from spareparts.study.corrections import correction
from spareparts.study.options import Options
from spareparts.study.pieces import Pieces


@dataclass
class Lookup:
    """The records of some folders, in this order.

    Attributes:
        folders: the first receives new records, and the last holds the published ones.
        fixed: whether no record will be added. Then each answer is kept, and no text is read.
        afresh: whether only trainings may come from another folder than the first.
    """

    folders: list[Path]
    options: Options
    fixed: bool = False
    afresh: bool = False
    _loaded: dict[tuple[Path, int], Record] = field(default_factory=dict, init=False)
    _answers: dict[Spec, Record | None] = field(default_factory=dict, init=False)
    _pieces: dict[Spec, Pieces] = field(default_factory=dict, init=False)

    def __getstate__(self) -> dict[str, object]:
        """A kernel that is handed a store reads the records for itself."""
        return vars(self) | {"_loaded": {}, "_answers": {}, "_pieces": {}}

    def find(self, spec: Spec) -> Record | None:
        """The spec's record, if it is there or other records have all its points."""
        if spec in self._answers:
            return self._answers[spec]
        record = self._stored(spec)
        if not record and isinstance(spec, Pointwise):
            record = self.pieces(spec).joined()
        if self.fixed:
            self._answers[spec] = record
        return record

    def pieces(self, spec: Pointwise) -> Pieces:
        """What is stored of a curve, and what is left."""
        pieces = self._pieces.get(spec) or Pieces.of(spec, self.folders, self._stored)
        if self.fixed:
            self._pieces[spec] = pieces
        return pieces

    def inputs(self, spec: Spec) -> Inputs | None:
        """What its key is made of, beside the spec. None until its trainings have records.

        A split with no pin stands in a key by its name, so that its records are found without it.
        If the record under that key was made from other text, this text's hash takes its place.
        """
        trained = [self.find(training) for training in spec.trainings()]
        weights = [record.values["weights"] for record in trained if record]
        if len(weights) < len(trained):
            return None
        inputs = Inputs(
            splits={str(s): open_corpus(s.corpus).fingerprint(s.name) for s in spec.splits()},
            weights=(*weights, *map(published.revision, spec.pretrained())),
            processor=self._processor(spec) if isinstance(spec, Timing) else None,
            code=stamps(spec),
            correction=correction(spec),
        )
        texts = {} if self.fixed else unpinned_hashes(spec)
        first = self._under(spec, inputs) if texts else None
        if first and not texts.items() <= first.provenance.data.items():
            return inputs.but(splits=inputs.splits | texts)
        return inputs

    def device(self, spec: Spec) -> str:
        """A timing's key names its processor beforehand, so there `auto` means the CPU."""
        device = self.options.device
        return "cpu" if device == "auto" and isinstance(spec, Timing) else device

    def _stored(self, spec: Spec) -> Record | None:
        """The record that was made for this very spec."""
        inputs = self.inputs(spec)
        return None if inputs is None else self._under(spec, inputs)

    def _under(self, spec: Spec, inputs: Inputs) -> Record | None:
        for folder, stem in self._places(spec, key(spec, inputs)):
            if records := [self._load(path) for path in find_records(folder, spec.kind, stem)]:
                return max(records, key=lambda record: record.provenance.date)
        return None

    def _places(self, spec: Spec, key: str) -> list[tuple[Path, str]]:
        """The folders in which to look for a record, in order, each with the key to look for."""
        own, last = self.folders[0], self.folders[-1]
        timing = isinstance(spec, Timing)
        if (self.afresh and not isinstance(spec, Fitting)) or (timing and self.options.retime):
            return [(own, key)]
        if timing:  # the published one, from whatever processor, before any of the reader's
            anywhere = key.partition(".")[0]
            return [(last, anywhere), (own, key), (own, anywhere)]
        return [(folder, key) for folder in self.folders]

    def _processor(self, timing: Timing) -> str:
        """Slurm chooses the node later, so there the options that it chooses by stand for it."""
        device = self.device(timing)
        if self.options.executor == "local":
            return machine.processor(device)
        choosing = ("partition", "constraint", "nodelist", "gres", "gpus")
        asked = {n: v for n, v in self.options.for_sbatch().items() if n.startswith(choosing)}
        return f"{device} under Slurm, {digest(asked)[:8]}"

    def _load(self, path: Path) -> Record:
        stamp = path, path.stat().st_mtime_ns
        if stamp not in self._loaded:
            self._loaded[stamp] = Record.load(path)
        return self._loaded[stamp]


def unpinned_hashes(spec: Spec) -> dict[str, str]:
    """The hash of each split that it reads, if that has no pin and is at hand."""
    hashes = {str(s): open_corpus(s.corpus).unpinned_hash(s.name) for s in spec.splits()}
    return {split: found for split, found in hashes.items() if found}
