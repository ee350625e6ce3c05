"""What shows, for each claim on heads, that its test could have told the difference."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from spareparts.chapters.heads.report import domains, epochs, reach
from spareparts.chapters.heads.report.effects import Curves, changes, levels, mean_change
from spareparts.records.record import Record
from spareparts.report import speed
from spareparts.report.claims import Check, Rule
from spareparts.report.intervals import Interval, percentiles

FLOORS = {"BLEU": 20, "accuracy": 80}
"""What a model must score to be worth pruning."""


def _quality(curves: Callable[[Any], Sequence[Record]]) -> Check:
    def lead(found: Any) -> float:
        return min(levels(each)[0, 0] - FLOORS[each.values["metric"]] for each in curves(found))

    floors = f"{FLOORS['BLEU']} BLEU, {FLOORS['accuracy']}% accuracy"
    return Check(
        Rule(f"the unpruned score less its floor ({floors})", above=0, format="+.1f"), lead
    )


def _resolution(sweep: Record) -> float:
    return float(np.median([percentiles(head).detectable for head in changes(sweep)]))


def _lead_over_chance(curves: Curves) -> Interval:
    mean = {name: mean_change(runs, reach.USEFUL) for name, runs in curves.items()}
    better = max(mean["per token"], mean["ablation"], key=lambda each: each[0])
    return percentiles(better - mean["random"])


def _worst_kind(kinds: Curves) -> Interval:
    return percentiles(min(map(reach.mean_of_curve, kinds.values()), key=lambda each: each[0]))


def _timing_noise(found: Any) -> float:
    gain = speed.gain(found[1][-1], "sliced")
    return gain.detectable / (1 + gain.value / 100)


H1 = [Check(Rule("the median head's smallest detectable effect", below=1), _resolution)]
H2 = [
    Check(
        Rule("the change with all layers cut at once", below=-1, format="+.1f"),
        lambda cuts: percentiles(changes(cuts)[-1]),
    )
]
H3 = [
    Check(
        Rule("split-half reliability in each domain", above=0.8),
        lambda found: domains.reliabilities(found[1]),
    )
]
H4 = [_quality(lambda found: [run for each in found.values() for run in each["importance"]])]
H5 = [Check(Rule("the better order's lead over chance", above=0, format="+.1f"), _lead_over_chance)]
H6 = [Check(Rule("the most sensitive kind's mean change", below=-1, format="+.1f"), _worst_kind)]
H7 = [
    Check(Rule("the number of trainings", above=2, format=".0f"), len),
    Check(
        Rule(f"the percent of training before {epochs.FLOOR} BLEU", below=15, format=".0f"),
        lambda found: max(map(epochs.head_start, epochs.courses(found))),
    ),
    Check(
        Rule("the percent of its last BLEU at which a curve starts", below=50, format=".0f"),
        lambda found: max(map(epochs.first_score, epochs.courses(found))),
    ),
]
H8 = [Check(Rule("the smallest detectable gain (%)", below=17.5, format=".1f"), _timing_noise)]
X1 = [_quality(lambda found: found["repaired"])]
