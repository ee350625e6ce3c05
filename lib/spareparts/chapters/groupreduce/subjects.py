"""The models whose matrices are studied, each with its text: a profile's `matrix_subjects`."""

from functools import cache
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, PositiveInt

from spareparts.experiments.measuring import Distillation, Rate
from spareparts.experiments.pretrained import Pretrained
from spareparts.groupreduce.compressors import COMPRESSORS
from spareparts.records.language import TrainLanguageModel
from spareparts.records.sample import Sample
from spareparts.records.spec import Frozen
from spareparts.records.training import Recipe, Train
from spareparts.study.catalogue import from_profiles
from spareparts.study.parameters import one_of

MethodName = Annotated[str, AfterValidator(lambda name: COMPRESSORS.entry(name).name)]


class Subject(Frozen):
    """A model, its text, and what is done to it: an entry of a profile's `matrix_subjects`."""

    title: str
    model: str | Train | TrainLanguageModel | Pretrained
    """A baseline goes by its name, or by that of its release."""
    release: str | None = None
    test: Sample
    counted: tuple[Sample, ...]
    states: Sample
    held_out: Sample
    tuned: bool = False
    """Whether each method's settings are chosen on `held_out`, or are its defaults."""
    centred: bool = False
    """Whether the model's mean row is moved into its positions' embedding."""
    methods: tuple[MethodName, ...]

    # The questions beyond the curves, each put only to a subject that has its field.
    ablation: Literal["ladder", "variations"] | None = None
    """Of the paper's ingredients, or of our extension's too."""
    explained: bool = False
    """Whether transform coding is taken apart."""
    retraining: Recipe | None = None
    second_retraining: Recipe | None = None
    """To a plateau as well, for the two tables that G4 judges, which get the better recipe."""
    distillation: Distillation | None = None
    """A translator's retraining."""
    second_distillation: Distillation | None = None
    """A longer one, for GroupReduce alone, which shows what it would gain. No verdict uses it."""
    retrained: dict[MethodName, tuple[Rate, ...]] = Field(default={})
    apart: tuple[MethodName, ...] = ()
    """These also compress the embedding alone, and the softmax alone."""
    inspected: dict[MethodName, Rate] = Field(default={})
    bands: tuple[PositiveInt, ...] = (100, 500, 2000, 5000)
    cutoffs: tuple[PositiveInt, ...] = ()
    """Of the adaptive softmax that is trained beside it, as a tied model is."""
    timed: PositiveInt | None = None
    """The test sentences in each round of a timing."""


@cache
def subjects() -> dict[str, Subject]:
    return {name: Subject(**fields) for name, fields in from_profiles("matrix_subjects").items()}


SubjectName = Annotated[str, one_of(subjects, "subject")]
