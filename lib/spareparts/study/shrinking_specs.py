"""The specs that shrinking asks for, of a reader's model and of the book's alike."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from spareparts.data.corpus import open_corpus
from spareparts.experiments.shrinking.configuration import Shrinking
from spareparts.experiments.shrinking.specs import (
    TIMED_BATCH,
    KeepShrunk,
    Shrink,
    Teach,
    TimeShrinking,
    TraceShrinking,
)
from spareparts.records.sample import Sample
from spareparts.study.own_parameters import MOST_COUNTED, Own
from spareparts.study.shrinking_parameters import ShrinkParameters


@dataclass(frozen=True)
class ShrinkSpecs:
    """One model and its corpus. Students and shortlists come from `lessons`."""

    own: Own
    p: ShrinkParameters
    coded: bool = field(default=True, kw_only=True)
    """Whether the search transform-codes the vocabulary, or uses the extended GroupReduce."""

    def on(self, split: str, size: int | None = None) -> dict[str, Any]:
        """The fields that all these specs share, for a measurement on "valid" or "test"."""
        sizes = {"test": self.p.sentences, "valid": self.p.search_sentences}
        calibration = open_corpus(self.own.corpus).calibration_split
        return {
            "model": self.own.model,
            "sample": self.drawn(split, size or sizes[split]),
            "counted": [self.drawn(calibration, MOST_COUNTED)],
            "states": self.drawn(calibration, self.p.calibration_sentences),
            "beam": self.p.beam,
        }

    def check(self) -> Shrink:
        """The model as it is, on the validation set."""
        return self.measured("valid", ())

    def search(self) -> TraceShrinking:
        """A path of ever smaller configurations, on the validation set."""
        levels = self.p.levels
        if not self.has_train:  # they would be fitted to the very text that judges them
            levels = levels.but(heads=(), vocabulary=())
        return TraceShrinking(**self.on("valid"), **dict(levels), coded=self.coded)

    def teach(self, text: Sample) -> Teach:
        return Teach(
            model=self.own.model, corpus=self.own.corpus, text=text, seed=self.p.sample_seed
        )

    def measured(
        self, split: str, forms: Sequence[Shrinking], lessons: Teach | None = None
    ) -> Shrink:
        return Shrink(**self.on(split), **_configurations(forms, lessons))

    def timed(
        self,
        split: str,
        forms: Sequence[Shrinking],
        lessons: Teach | None = None,
        *,
        peer: bool = False,
        times: int = 1,
    ) -> TimeShrinking:
        """Beside the model itself, which with `peer` is in CTranslate2 int8.

        It has so many `times` the usual sentences and rounds.
        """
        return TimeShrinking(
            **self.on(split, times * self.p.timed_sentences),
            **_configurations(forms, lessons),
            reference=self.own.model,
            peer=peer,
            repeats=times * self.p.repeats,
            batch=TIMED_BATCH,
        )

    def kept(self, form: Shrinking, lessons: Teach | None = None) -> KeepShrunk:
        """One configuration, fine-tuned if that is asked for, tested, and left in the workspace."""
        return KeepShrunk(
            of=self.measured("test", [form], lessons),
            corpus=self.own.corpus,
            seed=self.p.sample_seed,
            updates=self.p.finetune_updates,
            batch=64,
            learning_rate=3e-4,
        )

    @property
    def has_train(self) -> bool:
        return "train" in open_corpus(self.own.corpus).splits

    def drawn(self, split: str, size: int | None, corpus: str | None = None) -> Sample:
        own = self.own._replace(corpus=corpus or self.own.corpus)
        return own.sample(split, size).seeded(self.p.sample_seed)


def _configurations(forms: Sequence[Shrinking], lessons: Teach | None) -> dict[str, Any]:
    """Lessons enter a spec, and so its key, only if a configuration needs them."""
    needed = any(each.needs_lessons for each in forms)
    return {"forms": forms, "lessons": lessons if needed else None}
