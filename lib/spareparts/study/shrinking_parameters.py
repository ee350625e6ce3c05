"""What may be set of the recipe for shrinking."""

from typing import Annotated, Literal

from pydantic import Field

from spareparts.checks import Beam
from spareparts.experiments.measuring import Rate
from spareparts.experiments.shrinking.configuration import STEP, Cut
from spareparts.methods import PackedBits
from spareparts.records.spec import Frozen
from spareparts.records.training import Seed
from spareparts.study.own_parameters import OwnParameters
from spareparts.study.parameters import Count, Rounds, Some

Updates = Annotated[int, Field(ge=0, le=100_000_000)]


class Levels(Frozen):
    """The steps that the search for size may take in each direction, from the gentlest."""

    heads: tuple[Annotated[int, Field(gt=0, le=90, multiple_of=STEP)], ...]
    vocabulary: tuple[Rate, ...]
    bits: Some[PackedBits]


class Ladders(Frozen):
    """The students' shapes for each objective, from the gentlest. Each is cut from the one before.

    In CTranslate2 the decoder's layers and heads take the time. Units and the encoder take room.
    A third of the layers saves as much time as half of the heads, and is easier to make up for.
    """

    speed: Some[Cut] = (
        Cut(layers=33),
        Cut(layers=33, heads=50),
        Cut(layers=67, heads=50),
    )
    size: tuple[Cut, ...] = (
        Cut(heads=25, units=25),
        Cut(heads=50, units=50),
        Cut(heads=50, units=50, layers=33, encoder=25),
    )
    bits: PackedBits = 5
    """To which a student is quantised for size."""


class ShrinkParameters(OwnParameters):
    """The recipe's parameters, with the published values. Drops and margins are in BLEU."""

    objective: Literal["size", "speed"] = "size"
    max_bleu_drop: Annotated[float, Field(gt=0, le=100)] = 1.0
    safety_margin: Annotated[float, Field(ge=0, le=100)] = 0.0
    max_minutes: Annotated[float, Field(gt=0, le=1e6)] | None = None
    source_text: str | None = None
    distil_updates: Updates = 10_000
    finetune_updates: Updates = 0
    output: str | None = None
    sample_seed: Seed = 1
    beam: Beam = 5
    sentences: Count | None = 2000
    search_sentences: Count | None = 1100
    calibration_sentences: Count = 500
    levels: Levels = Levels(
        heads=(10, 20, 30, 40, 50), vocabulary=(7, 10, 14, 20), bits=(8, 6, 5, 4, 3)
    )
    students: Ladders = Ladders()
    timed_sentences: Count = 300
    repeats: Rounds = 3
