"""Models by name: the baselines that profiles define, and those that the book releases."""

import math
from functools import cache
from typing import Annotated, Any

from pydantic import PositiveInt

from spareparts.checks import Beam, LengthPenalty
from spareparts.errors import UserError
from spareparts.experiments.scoring import BleuTokeniser, Likelihood, Translate
from spareparts.files import checkout
from spareparts.records.folders import released, weights_hash
from spareparts.records.record import Record
from spareparts.records.spec import Fitting, Frozen
from spareparts.records.training import Model, Recipe, Train
from spareparts.study.parameters import Parameters, check_names, one_of
from spareparts.study.values import read_mapping


class Reported(Frozen):
    """A score that others report, and how they scored it."""

    bleu: float
    source: str
    protocol: str
    tokeniser: BleuTokeniser | None = None
    """The one with which sacreBLEU scores as they did, if that is not how we score."""


class Baseline(Frozen):
    """A corpus, a model and a recipe, and how the result is decoded."""

    title: str
    corpus: str
    subwords: PositiveInt
    model: Model
    recipe: Recipe
    beam: Beam = 5
    length_penalty: LengthPenalty = 1.0
    tokenised_bleu: bool = False
    """Whether BLEU in the form of the WMT papers is shown beside sacreBLEU's."""
    replicated: bool = False
    """Whether it is trained with every one of `train_seeds`, or only with the first."""
    release: str | None = None
    """The name under which the first seed's weights come with the book."""
    expected: Reported | None = None
    """What others reach with this very recipe."""
    rivals: tuple[tuple[str, Reported], ...] = ()
    """Other people's systems, each with its score after training and testing on the same text."""

    def shortened(self, share: float) -> "Baseline":
        """The same on this share, or multiple, of the updates."""
        return self if share == 1 else self.lasting(math.ceil(self.recipe.updates * share))

    def lasting(self, updates: int) -> "Baseline":
        """The same for so many updates, over which the learning rate decays in full."""
        steps = {"updates": updates, "warmup": min(self.recipe.warmup, max(1, updates // 2))}
        return self.but(recipe=self.recipe.but(**steps, checkpoints_at=()), release=None)

    def training(self, seed: int) -> Train:
        shared = {name: getattr(self, name) for name in ("corpus", "subwords", "model", "recipe")}
        return Train(seed=seed, **shared)

    def test(self, seed: int) -> Translate:
        return Translate(
            model=self.training(seed),
            corpus=self.corpus,
            split="test",
            beam=self.beam,
            length_penalty=self.length_penalty,
            tokenised_bleu=self.tokenised_bleu,
        )

    def validation(self, seed: int) -> Likelihood:
        return Likelihood(model=self.training(seed), corpus=self.corpus, split="valid")


@cache
def catalogue() -> dict[str, Baseline]:
    """The `models` of all profiles."""
    return {name: Baseline(**fields) for name, fields in from_profiles("models").items()}


def baseline_named(name: str) -> Baseline:
    """By its own name, or by that of its release."""
    named = {each.release: each for each in catalogue().values() if each.release} | catalogue()
    check_names([name], named, "baseline")
    return named[name]


def released_model(name: str) -> Fitting:
    """The training that made a released model, which stands for that model in any spec."""
    folders = released(root := checkout())
    check_names([name], folders, "released model")
    weights = weights_hash(folders[name])
    for record in map(Record.load, sorted(root.glob("book/results/train*/*.json"))):
        if isinstance(record.spec, Fitting) and record.values["weights"] == weights:
            return record.spec
    raise UserError(f"The book has no record of the training of {name}.")


def from_profiles(section: str) -> dict[str, Any]:
    """The entries that the profiles have under one heading, all together."""
    return {name: entry for each in _profiles() for name, entry in each.get(section, {}).items()}


@cache
def _profiles() -> list[dict[str, Any]]:
    return [read_mapping(path) for path in sorted(Parameters.profiles.glob("*.yml"))]


BaselineName = Annotated[str, one_of(catalogue, "baseline")]
