"""The parameters of the `groupreduce` chapter."""

from typing import Annotated

from pydantic import Field

from spareparts.chapters.groupreduce.own import own_language_model, own_subject, refuse_running_text
from spareparts.chapters.groupreduce.study import AIM, ALONE, QUANTISED, TARGET, Study
from spareparts.chapters.groupreduce.subjects import (
    MethodName,
    SubjectName,
    subjects,
)
from spareparts.errors import UserError
from spareparts.experiments.measuring import Rate
from spareparts.records.language import TrainLanguageModel
from spareparts.records.training import Seed, Width
from spareparts.study.catalogue import baseline_named
from spareparts.study.own_parameters import Own, OwnParameters
from spareparts.study.parameters import Count, Rounds, Seeds, Size, Some


class GroupReduceParameters(OwnParameters):
    """Their types and published values. The notebook's first cell says what each one means."""

    subjects: Some[SubjectName] = (
        "ptb-sgd",
        "ptb",
        "ptb-tuned",
        "iwslt-tuned",
        "en-vi-tuned",
        "iwslt",
        "distilgpt2",
        "distilgpt2-centred",
    )
    train_seeds: Seeds = (1,)
    sample_seed: Seed = 1
    sentences: Count | None = None
    methods: Some[MethodName] | None = None
    tuned: bool | None = None
    rates: tuple[Rate, ...] = (2, 3, 3.8, 5, 7.5, 9.8, 14, 40)
    ablation_rates: Some[Rate] = (4, 8, 20)
    blocks: Size = 5
    repeats: Rounds = 12
    large_matrix: tuple[Annotated[int, Field(ge=1000, le=10_000_000)], Width] = (793_471, 1024)

    @property
    def curve_rates(self) -> list[float]:
        """`rates`, with those that the claims need."""
        return sorted({*self.rates, ALONE, QUANTISED, TARGET, AIM})

    def own_model(self) -> Own | None:
        """The reader's model and corpus, if they gave any."""
        models = (subjects()[name].model for name in self.subjects)
        try:
            return own_language_model(self) or self.own(models, self.train_seeds[0])
        except UserError:
            refuse_running_text(self)
            raise

    def studies(self) -> dict[str, Study]:
        """Each subject's study, under its title."""
        studies: dict[str, Study] = {}
        own = self.own_model()
        for subject in [own_subject(own)] if own else map(subjects().__getitem__, self.subjects):
            model = subject.model
            if isinstance(model, str):
                model = baseline_named(model).training(self.train_seeds[0])
            elif isinstance(model, TrainLanguageModel):
                model = model.but(seed=self.train_seeds[0])
            tuned = subject.tuned if self.tuned is None else self.tuned
            studies[subject.title] = Study(subject, model, self, tuned)
        return studies
