"""The specs by which the book studies students of one model, and their rivals."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Annotated

from pydantic import NonNegativeInt, PositiveInt

from spareparts.chapters.together.report import rules
from spareparts.experiments.pretrained import Pretrained
from spareparts.experiments.shrinking.configuration import Round, Shrinking
from spareparts.experiments.shrinking.specs import LESSON_TOKENS, Shrink, Teach, TimeShrinking
from spareparts.records.spec import Frozen
from spareparts.records.training import Train, Transformer
from spareparts.study.catalogue import baseline_named, from_profiles
from spareparts.study.needs import Needs, Records
from spareparts.study.own_parameters import Own
from spareparts.study.parameters import one_of
from spareparts.study.shrinking_specs import ShrinkSpecs

NARROWER_BEAMS = (2, 1)
INT8 = Shrinking(int8=True)


class Subject(Frozen):
    """A model to distil: an entry of a profile's `student_subjects`."""

    title: str
    model: str | Pretrained
    """A baseline, by its name or that of its release, or a pretrained model."""
    corpus: str
    taught: PositiveInt | None = None
    """The training sentences that it translates for its students, if not all."""
    speed_updates: PositiveInt
    size_updates: NonNegativeInt
    """Of each round on each ladder. With 0, there are no students for size."""
    sentences: PositiveInt | None = None
    timed_sentences: PositiveInt | None = None
    """These two lower the chapter's parameters, for a slow model."""

    def own(self, seed: int) -> Own:
        if isinstance(self.model, Pretrained):
            return Own(self.model, self.corpus)
        return Own(baseline_named(self.model).training(seed), self.corpus)


@cache
def subjects() -> dict[str, Subject]:
    return {name: Subject(**fields) for name, fields in from_profiles("student_subjects").items()}


SubjectName = Annotated[str, one_of(subjects, "subject")]


@dataclass(frozen=True)
class StudentStudy(ShrinkSpecs):
    """Unlike a reader's search, this goes down every ladder, with a round for each shape."""

    subject: Subject

    @property
    def lessons(self) -> Teach:
        return self.teach(self.drawn("train", self.subject.taught))

    def fast(self) -> list[Shrinking]:
        """The students for speed, in CTranslate2 int8."""
        return self._ladder("speed", self.subject.speed_updates, INT8)

    def small(self) -> list[Shrinking]:
        """The students for size, quantised."""
        return self._ladder("size", self.subject.size_updates, Shrinking(bits=self.p.students.bits))

    def tested(self, forms: list[Shrinking]) -> Shrink:
        return self.measured("test", forms, self.lessons)

    def by_size(self) -> dict[str, Needs]:
        """Tests of the model's own configurations, and of each control."""
        quantised = [Shrinking(bits=bits) for bits in self.p.levels.bits[::2]]
        groups = [INT8, *self.fast()], quantised, self.small()
        tests = {name: both[:1] for name, both in self._controls().items()}
        return {"": [self.tested(forms) for forms in groups if forms], **tests}

    def by_speed(self) -> dict[str, Needs]:
        """The same in CTranslate2 int8, each with its timing beside the untouched model's."""
        beams = [INT8.but(beam=beam) for beam in NARROWER_BEAMS if beam < self.p.beam]
        tests = [self.tested(forms) for forms in ([INT8, *self.fast()], beams) if forms]
        timing = self.timed("test", [INT8, *beams, *self.fast()], self.lessons, peer=True)
        return {"": [*tests, timing], **self._controls()}

    def speed_target(self) -> list[Needs]:
        """The timing on validation that picks a student, then its test and a longer timing."""
        race = self.timed("valid", self.fast(), self.lessons, peer=True)

        def aimed(records: Records) -> list[Shrink | TimeShrinking]:
            forms = [rules.fast_enough(records[race], self.fast(), rules.SPEED_UP)]
            return [self.tested(forms), self.timed("test", forms, self.lessons, peer=True, times=3)]

        return [race, aimed]

    def size_target(self) -> list[Needs]:
        """The same for size, where bytes alone pick the student. It is timed in our own runtime."""
        sizes = self.tested(self.small())

        def aimed(records: Records) -> list[Shrink | TimeShrinking]:
            forms = [rules.aimed(records[sizes], rules.RATE)]
            return [self.tested(forms), self.timed("test", forms, self.lessons, times=3)]

        return [sizes, aimed]

    def controls(self) -> dict[str, Train]:
        """Models that are trained from scratch, on as many tokens as the last student for speed."""
        training = self.own.model
        if not (isinstance(training, Train) and isinstance(shape := training.model, Transformer)):
            return {}
        recipe, tokens = (
            training.recipe,
            len(self.fast()) * self.subject.speed_updates * LESSON_TOKENS,
        )
        updates = math.ceil(tokens / recipe.tokens_per_update)
        recipe = recipe.but(
            updates=updates,
            warmup=min(recipe.warmup, math.ceil(updates / 4)),
            checkpoint_every=None,
            checkpoints_at=(),
            stop_after=None,
            average=1,
        )
        heads = math.ceil(shape.heads / 2)
        width = shape.width // shape.heads * heads
        units = shape.feed_forward * width // shape.width
        shapes = {
            "one decoder layer": shape.but(decoder_layers=1),
            "half the width": shape.but(width=width, heads=heads, feed_forward=units),
        }
        return {name: training.but(model=each, recipe=recipe) for name, each in shapes.items()}

    def _controls(self) -> dict[str, list[Needs]]:
        both = self.measured("test", [INT8]), self.timed("test", [INT8], peer=True)
        return {n: [spec.but(model=model) for spec in both] for n, model in self.controls().items()}

    def _ladder(self, objective: str, updates: int, finish: Shrinking) -> list[Shrinking]:
        cuts = getattr(self.p.students, objective) if updates else ()
        rounds = [Round(cut=cut, updates=updates) for cut in cuts]
        return [finish.but(rounds=rounds[:n]) for n in range(1, len(rounds) + 1)]
