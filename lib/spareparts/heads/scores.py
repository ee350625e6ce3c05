"""Head scores by name, ours and readers' alike. Importing this loads no PyTorch."""

import reprlib
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal, TypeVar, get_args

from spareparts.errors import UserError
from spareparts.heads.names import Head
from spareparts.registry import Registry
from spareparts.signatures import call, requests

if TYPE_CHECKING:
    from spareparts.evaluation.outcomes import Measure
    from spareparts.heads.interface import Example, Model, ScorableModel

Function = TypeVar("Function", bound=Callable[..., Any])
Scores = dict[Head, float]
Batches = Sequence[Sequence["Example"]]
Ablations = Callable[["Measure"], Scores]
"""From "score" or "loss", to how bad that measure is when each head alone is masked."""
Refit = Literal["outputs", "means", "attentions"]
"""What a repair changes: output projections, their biases alone, or all four projections."""


@dataclass(frozen=True)
class HeadScore:
    """A registered function, and how its scores are used: see `head_score`."""

    name: str
    function: Callable[..., Any]
    asks: dict[str, str]
    normalised: bool
    reversed: bool
    recomputed: bool
    repaired: Refit | None

    def __call__(
        self,
        model: "Model",
        batches: Batches,
        seed: int | None = 0,
        ablations: Ablations | None = None,
    ) -> Scores:
        """The function's score for each of the model's heads, checked."""
        from spareparts.heads.inventory import all_heads
        from spareparts.heads.orders import as_score

        heads, what = all_heads(model), f"The head score {self.name!r}"
        offers = {"model": model, "batches": batches, "seed": seed, "ablations": ablations}
        found = call(self.function, self.asks, **offers)
        if not isinstance(found, Mapping):
            raise UserError(
                f"{what} must return a dict from each head to a number, not {reprlib.repr(found)}."
            )
        if strays := [key for key in found if key not in heads]:
            raise UserError(f"{what} scores {strays[0]!r}, which is not in all_heads(model).")
        if missing := [head for head in heads if head not in found]:
            raise UserError(
                f"{what} leaves out {len(missing)} of the {len(heads)} heads, such as {missing[0]}."
            )
        most = sys.float_info.max  # a record holds no infinity
        return {head: max(-most, min(as_score(head, found[head], what), most)) for head in heads}


HEAD_SCORES: Registry[HeadScore] = Registry("head score")


def head_score(
    name: str,
    *,
    normalised: bool = False,
    reversed: bool = False,
    recomputed: bool = False,
    repaired: bool | Refit = False,
    version: int = 1,
) -> Callable[[Function], Function]:
    """Register a function `(model, batches)` that gives each head a number. The lowest goes first.

    `batches` are lists of calibration examples, each fit for `model.losses`. A function that has a
    parameter `seed` is run once for each random draw. One that has `ablations` gets a function from
    "score" or "loss" to how bad that measure is when each head alone is masked.

    Args:
        name: what `-p orders` and the figures call it.
        normalised: divide the scores of each attention by their L2 norm before ranking.
        reversed: the highest goes first.
        recomputed: score the heads that are left again before each step.
        repaired: True or "outputs" refits the output projections after each step. "attentions"
            refits all four projections, and "means" puts the removed heads' means in the bias:
            these two mend the model that is measured, and not the one that is scored again.
        version: raised when one of ours gave wrong results. A reader's is keyed by its file.
    """
    if callable(name):
        raise UserError('A head score needs a name, as in @head_score("mine").')
    refit = "outputs" if repaired is True else repaired or None
    if refit not in (None, *get_args(Refit)):
        raise UserError(f"A repair is True or one of {get_args(Refit)}, not {repaired!r}.")

    def register(function: Function) -> Function:
        asks = requests(function, ("model", "batches"), ("seed", "ablations"))
        score = HeadScore(name, function, asks, normalised, reversed, recomputed, refit)
        HEAD_SCORES.add(name, score, version)
        return function

    return register


@head_score("reversed", normalised=True, reversed=True)
@head_score("repaired", recomputed=True, repaired=True)
@head_score("recomputed", recomputed=True)
@head_score("unnormalised")
@head_score("importance", normalised=True)
def per_example(model: "ScorableModel", batches: Batches) -> Scores:
    """I_h as in the paper's equation."""
    from spareparts.heads.importance import importance

    return importance(model, list(chain(*batches)), normalise=False)


@head_score("per token", normalised=True)
def per_token(model: "ScorableModel", batches: Batches) -> Scores:
    """I_h as in its authors' code."""
    from spareparts.heads.importance import importance

    return importance(model, list(chain(*batches)), per="token", normalise=False)


@head_score("refitted", repaired="attentions")
@head_score("surgeon", repaired=True)
def error_left(model: "ScorableModel", batches: Batches) -> Scores:
    """The head's place in the order of optimal brain surgery, with errors weighed by the loss."""
    from spareparts.heads.sensitivity import by_error_left

    return {head: place for place, head in enumerate(by_error_left(model, batches))}


@head_score("wanda")
def wanda_place(model: "ScorableModel", batches: Batches) -> Scores:
    """The head's place in its attention, by its output weights times their inputs' norms."""
    from spareparts.heads.activations import wanda

    return wanda(model, list(chain(*batches)))


@head_score("flap", repaired="means")
def fluctuation(model: "ScorableModel", batches: Batches) -> Scores:
    """How much the head's output varies about its mean, against the others in its attention."""
    from spareparts.heads.activations import flap

    return flap(model, list(chain(*batches)))


@head_score("ablation")
def ablation(ablations: Ablations) -> Scores:
    """Minus the BLEU or accuracy without that head."""
    return ablations("score")


@head_score("ablation by loss")
def ablation_by_loss(ablations: Ablations) -> Scores:
    """The loss without that head, in nats for each target token."""
    return ablations("loss")


@head_score("weight norm")
def weight_norm(model: "Model") -> Scores:
    """The L2 norm of the head's weights."""
    from spareparts.heads.importance import weight_norms

    return weight_norms(model)


@head_score("random")
def random_place(model: "Model", seed: int) -> Scores:
    """The head's place in a random order."""
    from spareparts.heads.inventory import all_heads
    from spareparts.heads.orders import at_random

    return {head: place for place, head in enumerate(at_random(all_heads(model), seed))}
