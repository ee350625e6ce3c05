"""The earlier rules of the claims on heads, oldest first."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from spareparts.chapters.heads import checks
from spareparts.chapters.heads.report import epochs, reach
from spareparts.chapters.heads.report.effects import changes, mean_change
from spareparts.chapters.heads.subjects import subjects
from spareparts.records.record import Record
from spareparts.report.claims import CHECK_ADDED, Amendment, Evidence, Rule
from spareparts.report.correlations import pearson
from spareparts.report.intervals import RESAMPLES
from spareparts.report.records import evidence

_SHORT = subjects()["multi30k"].title
_LONGER = (
    "It is judged on three longer trainings on Multi30k. In a run that lacks them, the short "
    "recipe stands in."
)


def _reflected(sweep: Record) -> Evidence:
    found = np.quantile(changes(sweep), 0.1, axis=0)
    return evidence(2 * found[0] - found, [sweep])


H1 = [
    Amendment(
        old="The 10th percentile of the heads' effects has the percentile bootstrap's interval.",
        new="It has the basic bootstrap's interval.",
        reason="Noise pushes a low quantile down, and resampling pushes it further.",
        after_results=False,
        weigh=lambda sweep: evidence(np.quantile(changes(sweep), 0.1, axis=0), [sweep]),
    ),
    Amendment(
        old="It has the basic bootstrap's interval.",
        new="Its interval spans the basic and the percentile one, and a check is added.",
        reason="In simulation, the basic interval alone often lay above the truth, which favours "
        "the claim.",
        after_results=True,
        weigh=_reflected,
    ),
]


def _over_heads(sweeps: Sequence[Record]) -> Evidence:
    effects = np.stack([changes(sweep)[:, 0] for sweep in sweeps])
    heads = effects.shape[1]
    drawn = np.random.default_rng(0).integers(heads, size=(RESAMPLES, heads))
    return evidence(pearson(*effects[:, np.vstack([np.arange(heads), drawn]).T]), sweeps)


H3 = [
    Amendment(
        old="Pearson's r of the heads' effects on BLEU or accuracy, with the heads resampled.",
        new="Their effects are on the loss for a token, as a trimmed mean over sentences. The "
        "sentences are resampled, r is corrected for noise, and the reliability is checked.",
        reason="The effects on BLEU were so noisy that identical true effects would have failed, "
        "and a few sentences decided the mean loss.",
        after_results=True,
        weigh=lambda found: _over_heads(found[0]),
    )
]


def h4(smaller: Sequence[str]) -> list[Amendment]:
    """`smaller` are the titles of the subjects that it was first judged on."""
    return [
        Amendment(
            old="It is judged on T5-small, and on a BERT that saw 16,000 pairs of MNLI.",
            new="It is judged on T5-base and on RoBERTa-large tuned on all of MNLI, with a floor "
            "on quality. In a run that lacks them, the smaller models stand in.",
            reason="The paper has Transformer-big and a fully tuned BERT, and a weak model may "
            "have less to spare.",
            after_results=True,
            on=smaller,
        ),
        Amendment(
            old="Importance takes the absolute value for each example, as the equation does.",
            new="On T5-base and RoBERTa-large it takes it for each token, as the authors' code "
            "does. Both ways are measured.",
            reason="The paper's shares came from its code.",
            after_results=True,
            weigh=lambda found: reach.at_share(found, "importance"),
            checks=checks.H4,
        ),
    ]


H5 = [
    Amendment(
        old="Importance takes the absolute value for each example, as the paper's equation does.",
        new="It takes it for each token, as the authors' code does, and a check is added.",
        reason="The paper's results came from its code.",
        after_results=True,
        weigh=lambda curves: reach.lead(curves["importance"], curves["ablation"]),
    )
]


def _rise_to_halfway(course: epochs.Course) -> np.ndarray:
    by_epoch = [each for each in course if each.epoch >= min(1, course[-1].epoch)]
    halfway = min(by_epoch, key=lambda each: abs(2 * each.update - course[-1].update))
    return epochs.kept(halfway) - epochs.kept(by_epoch[0])


def _rise_from_a_tenth(course: epochs.Course) -> np.ndarray:
    return epochs.early_rise([each for each in course if 10 * each.score >= course[-1].score])


def _on_iwslt(rise: Callable[[epochs.Course], np.ndarray]) -> dict[str, Any]:
    """What the first rules of H7 have in common: one training, and no margin."""

    def weigh(found: Any) -> Evidence:
        course = epochs.courses(found)[0]
        return evidence(rise(course), [course[-1].curve])

    rule = Rule("rise", above=0, format="+.1f")
    return {"weigh": weigh, "rule": rule, "on": [subjects()["iwslt"].title]}


H7 = [
    Amendment(
        old="The share of BLEU that survives pruning rises from the end of epoch 1 to halfway.",
        new="It rises from a quarter of epoch 1 to a quarter of the training, by more than it "
        "rises after that.",
        reason="One epoch is a large share of a short training, and the old rule did not ask "
        "whether the rise comes early.",
        after_results=False,
        **_on_iwslt(_rise_to_halfway),
    ),
    Amendment(
        old="Every checkpoint counts.",
        new="A checkpoint counts only if it has a tenth of the last one's BLEU.",
        reason="A share of a score near zero is noise.",
        after_results=False,
        **_on_iwslt(epochs.early_rise),
    ),
    Amendment(
        old="The rise is above 0, in one training on IWSLT, with its sentences resampled.",
        new=f"It starts from the first checkpoint with {epochs.FLOOR} BLEU, which must come "
        "early, and is above 10 points in the mean of three trainings on Multi30k.",
        reason="The curve started from a model that did not translate. The claim is about "
        "training, so trainings are the sample. And without a margin a flat curve could "
        "never contradict it; the paper's rise is about 25 points.",
        after_results=True,
        **_on_iwslt(_rise_from_a_tenth),
    ),
    Amendment(
        old="It is judged on the Multi30k model of eight epochs.",
        new=f"{_LONGER} Each curve must start below half of its last BLEU.",
        reason="The paper follows a model for forty epochs, and a quarter of eight leaves little "
        "room for a change. A model that learns fast may pass through it between two checkpoints.",
        after_results=True,
        on=[_SHORT],
        checks=checks.H7[:2],
    ),
]


X1 = [
    CHECK_ADDED,
    Amendment(
        old="The heads go by recomputed importance, and the output projections are refitted.",
        new="Where a subject has the order `refitted`, that is judged instead: the heads go by the "
        "error that is left, and all four projections are refitted. The margin is the same. The "
        "short recipe's models were not refitted, so this takes effect only with the next change.",
        reason="The first method missed the target. The second was chosen on Multi30k's validation "
        "set, and takes no gradient step either.",
        after_results=True,
        weigh=lambda found: evidence(mean_change(found["repaired"], [50]), found["repaired"]),
        on=[_SHORT],
        checks=checks.X1,
    ),
    Amendment(
        old="It is judged on the Multi30k models of eight epochs.",
        new=_LONGER,
        reason="The short recipe leaves its models under-trained.",
        after_results=True,
        on=[_SHORT],
        checks=checks.X1,
    ),
]
