"""What the specs that measure one model on one sample have in common."""

from spareparts.records.pretrained import Pretrained
from spareparts.records.sample import Sample
from spareparts.records.spec import Fitting, Spec, Split


class Measuring(Spec):
    """A measurement of one model, and of what is made from it, on one sample."""

    model: Fitting | Pretrained
    sample: Sample

    def label(self) -> str:
        return f"{self.model.label()} on {self.sample.corpus} {self.sample.split}"

    def samples(self) -> tuple[Sample, ...]:
        """The sample that is measured, then those from which something is chosen."""
        return (self.sample,)

    def splits(self) -> tuple[Split, ...]:
        return tuple(dict.fromkeys(sample.source for sample in self.samples()))

    def trainings(self) -> tuple[Fitting, ...]:
        return (self.model,) if isinstance(self.model, Fitting) else ()

    def pretrained(self) -> tuple[str, ...]:
        return self.model.pretrained() if isinstance(self.model, Pretrained) else ()
