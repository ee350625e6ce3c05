"""The earlier rules of the claims on GroupReduce, oldest first."""

from collections.abc import Mapping

import numpy as np

from spareparts.chapters.groupreduce import checks
from spareparts.chapters.groupreduce.report import targets, translation
from spareparts.chapters.groupreduce.report.effects import Curves, change, gaps, level, points
from spareparts.report.claims import CHECK_ADDED, Amendment, Findings, Rule, no_loss
from spareparts.report.records import evidence

RATE = 6.6
ADAM, TRANSLATOR = ["PTB LSTM by Adam"], ["IWSLT14 sample"]
"""The subjects that the earlier rules judged."""
BEST_CASE = (
    "It is judged on the LSTM that is trained by SGD, where that is among the subjects, with every "
    "method at its best on held-out text."
)
WHY_BEST_CASE = (
    "As we read the paper, its model is trained by SGD, and our one reading of its refinement does "
    "harm."
)


def _gaps_at_both_rates(found: Mapping[str, Curves]) -> Findings:
    return {
        f"{name} at {rate:g}×, {when} retraining": evidence(gap, [theirs])
        for when, methods in found.items()
        for name, theirs in methods.items()
        if name != "GroupReduce"
        for rate, gap in gaps(methods["GroupReduce"], theirs).items()
        if rate in (RATE, 26)
    }


def _arithmetic_mean_gaps(curves: Curves) -> Findings:
    (_, ours), *rivals = curves.items()
    return {
        name: evidence(np.mean([*gaps(ours, theirs).values()], axis=0), [ours])
        for name, theirs in rivals
        if gaps(ours, theirs)
    }


def _change_in_bleu(found: Mapping[str, Curves]) -> Findings:
    ours, *_ = found["before"].values()
    return evidence(change(ours, RATE, "BLEU"), [ours]) if RATE in points(ours) else None


def _lead_at_one_rate(found: Mapping[str, Curves]) -> Findings:
    (_, ours), *rivals = found["before"].items()
    return {
        name: evidence(level(ours, RATE, "BLEU") - level(theirs, RATE, "BLEU"), [ours])
        for name, theirs in rivals
        if RATE in points(ours) and RATE in points(theirs)
    }


def _first_target(curves: Curves) -> Findings:
    parts = targets.excesses(curves, {20: 3})
    return {name: evidence(excess, [*curves.values()]) for name, excess in parts.items()}


G1 = [
    CHECK_ADDED,
    Amendment(
        old="It is judged on the LSTM that is trained by Adam.",
        new="It is judged on the one that is trained by SGD, where that is among the subjects.",
        reason="That is the paper's model, as we read it. The two have one shape, so only the "
        "check can differ.",
        after_results=True,
        checks=[checks.LEARNT],
        on=ADAM,
    ),
]
G2 = [
    Amendment(
        old="GroupReduce is ahead at 6.6× and at 26×, on the LSTM that is trained by Adam.",
        new=f"It is ahead at 6.6×, where one method must survive and one do harm. {BEST_CASE}",
        reason="The paper claims 26× only with quantisation, and in float32 SVD and pruning ruin "
        f"the model there. {WHY_BEST_CASE}",
        after_results=True,
        weigh=_gaps_at_both_rates,
        on=ADAM,
    )
]
G3 = [
    Amendment(
        old="Each step helps, with five blocks, no centring, and ranks reallocated when refined.",
        new=f"Each step helps, and several readings must have been compared. {BEST_CASE}",
        reason=WHY_BEST_CASE,
        after_results=True,
        on=ADAM,
    )
]
G4 = [
    Amendment(
        old="Nothing is lost after one epoch of retraining, with 8-bit factors at 26×.",
        new="Nothing is lost once retraining has stalled, from the better of two learning rates "
        f"on validation, and with the best bits at 26×. {BEST_CASE}",
        reason=f"The paper retrains until validation stalls. {WHY_BEST_CASE}",
        after_results=True,
        on=ADAM,
    )
]
G5 = [
    Amendment(
        old="The mean gap in perplexity, over the rates that both methods reach, is below zero.",
        new="The geometric mean gap is below zero, with each size of the quantiser counted once.",
        reason="One rate at which a model is ruined decides a plain mean, and a quantiser gives "
        "the same table for several rates.",
        after_results=False,
        weigh=_arithmetic_mean_gaps,
        on=ADAM,
    ),
    Amendment(
        old="The factors have 8 bits, and the quantisers a grid for the matrix or for each row.",
        new="The factors have the best bits, and the quantisers also a grid for each column or "
        f"group. {BEST_CASE}",
        reason="We do not know the paper's bits, and four did far better than eight. The "
        "quantisers were not the strongest of their kind.",
        after_results=True,
        on=ADAM,
    ),
]
G6 = [
    Amendment(
        old="At 6.6×, and without retraining, the translator loses less than 1 BLEU.",
        new="At 6.6×, GroupReduce has a higher BLEU than SVD and than pruning.",
        reason="None was recorded. The new rule asks of translation what G2 asks of language "
        "modelling, and is far easier to meet.",
        after_results=False,
        weigh=_change_in_bleu,
        rule=no_loss("BLEU"),
        on=TRANSLATOR,
    ),
    Amendment(
        old="At 6.6×, GroupReduce has a higher BLEU than SVD and than pruning.",
        new="It has, on average over the rates at which the best of the three keeps half of its "
        "BLEU, on every translator whose methods are at their best on held-out text.",
        reason="At 6.6× all three had ruined the model.",
        after_results=True,
        weigh=_lead_at_one_rate,
        rule=Rule("lead in BLEU over SVD and pruning at 6.6×", above=0, format="+.1f"),
        on=TRANSLATOR,
    ),
    Amendment(
        old="The translators are compared as they are compressed, with no retraining.",
        new="They are compared at 6.6×, after each has been retrained around its frozen table.",
        reason="The paper's method includes retraining, and it claims 5 to 10×. With no "
        "retraining, only gentler rates leave a translator. We had seen that pruning wins at "
        "those, and no result of a retraining.",
        after_results=True,
        weigh=lambda found: translation.leads(found["before"]),
        checks=[*checks.still_translates(lambda found: found["before"]), checks.TRANSLATOR_TUNED],
    ),
]
X2 = [
    Amendment(
        old="The extended method costs under 3% at 20×, and no rival is better at any rate.",
        new="Our best method also costs under 5% at 32×. It is transform coding, where a subject "
        f"has that, and its rivals include GPTQ and bits by frequency. {BEST_CASE}",
        reason="The rivals were weak, and 32× was our aim from the start. Transform coding was "
        "designed after the first results, on the validation set of the LSTM trained by Adam.",
        after_results=True,
        weigh=_first_target,
        on=ADAM,
    )
]
