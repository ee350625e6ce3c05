"""Claims, and the rules and checks that judge them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

from spareparts.report.intervals import FEWEST_ITEMS, Interval
from spareparts.report.judgements import Amended, Checked, Judgement, Verdict
from spareparts.report.ruin import RUINED, is_ruined

T = TypeVar("T")

FAR_OUTSIDE = 3
"""How many of the seeds' standard deviations make one seed's effect more than exploratory."""


@dataclass(frozen=True)
class Rule:
    """The range in which a statistic must lie for a claim to hold."""

    statistic: str
    above: float = -math.inf
    below: float = math.inf
    format: str = ".2f"

    def __post_init__(self) -> None:
        if not self.above < self.below or (math.isinf(self.above) and math.isinf(self.below)):
            raise ValueError("a rule needs a bound, and room between `above` and `below`")

    def __str__(self) -> str:
        bounds = [("above", self.above), ("below", self.below)]
        where = " and ".join(f"{side} {x:g}" for side, x in bounds if math.isfinite(x))
        return f"{self.statistic} {where.replace('-', '−')}"

    def verdict(self, interval: Interval) -> Verdict:
        """Supported if the whole interval is in the range, contradicted if none of it is."""
        if self.clearance(interval) > 0:
            return "supported"
        if interval.high < self.above or interval.low > self.below:
            return "contradicted"
        return "inconclusive"

    def clearance(self, interval: Interval) -> float:
        """How far the interval is inside the range; negative if it leaves it, or has no ends."""
        if math.isnan(interval.low) or math.isnan(interval.high):
            return -math.inf
        rooms = interval.low - self.above, self.below - interval.high
        return min(room for room in rooms if not math.isnan(room))  # infinity less infinity

    def summary(self, interval: Interval, part: str = "") -> str:
        """The statistic as text, with the name of the part that it is of."""
        text = format(interval, self.format).replace("-", "−")
        text = RUINED if is_ruined(self.statistic, interval.value) else text
        return f"{text} (weakest: {part})" if part else text


def no_loss(metric: Literal["BLEU", "accuracy", "perplexity"]) -> Rule:
    """The book's margins, for a change from the baseline. Perplexity's is a relative change."""
    return {
        "BLEU": Rule("change in BLEU", above=-1, format="+.2f"),
        "accuracy": Rule("change in accuracy (points)", above=-1, format="+.2f"),
        "perplexity": Rule("change in perplexity (%)", below=5, format="+.1f"),
    }[metric]


@dataclass(frozen=True)
class Evidence:
    """A rule's statistic as it was measured."""

    interval: Interval
    n: int | None
    """The number of test items; None for a fact about the model itself."""
    seeds: Sequence[int] = ()
    """The training seeds behind it; none for a pretrained model."""
    deviation: float | None = None
    """With one seed: the standard deviation of the same score over a comparable model's seeds."""

    def __post_init__(self) -> None:
        if self.interval.low > self.interval.high:
            raise ValueError(f"{self.interval} is no interval to judge a claim by")

    @property
    def why_not(self) -> str | None:
        """Why no verdict can rest on it, if none can."""
        if self.n is not None and self.n < FEWEST_ITEMS:
            return f"A verdict needs {FEWEST_ITEMS} test items, and this has {self.n}."
        if not all(
            map(math.isfinite, (self.interval.low, self.interval.value, self.interval.high))
        ):
            return "Its statistic is infinite or undefined, on the test items or on a resample."
        return None

    @property
    def exploratory(self) -> bool:
        """Whether it rests on one seed, and its effect is not far outside the seeds' spread."""
        if len(self.seeds) != 1:
            return False
        return self.deviation is None or abs(self.interval.value) <= FAR_OUTSIDE * self.deviation


Findings = Evidence | Mapping[str, Evidence] | None
"""One piece of evidence; several by name, if all must hold; or None if the claim was not tested."""


Reading = float | Interval


@dataclass(frozen=True)
class Check:
    """What shows that a test could have told the difference.

    It is a reliability, a floor on a model's quality, or a positive control:

        Check(Rule("BLEU of the unpruned model", above=15), lambda records: ...)

    Attributes:
        rule: the range in which the reading must lie. An interval must lie there whole.
        read: takes what the claim's own function is given. It returns a number or an interval, or
            several by name if all must pass.
    """

    rule: Rule
    read: Callable[[Any], Reading | Mapping[str, Reading]]

    def apply(self, records: Any) -> Checked:
        """The weakest of the readings. It fails if one is not a number, or if there are none."""
        found: Mapping[str, Reading] = by_name(self.read(records)) or {"": math.nan}
        readings = {
            name: each if isinstance(each, Interval) else Interval.exact(float(each))
            for name, each in found.items()
        }
        name = min(readings, key=lambda name: self.rule.clearance(readings[name]))
        value = readings[name].value
        return Checked(
            rule=str(self.rule),
            value=value if math.isfinite(value) else None,
            summary="no reading" if math.isnan(value) else self.rule.summary(readings[name], name),
            passed=self.rule.verdict(readings[name]) == "supported",
        )


def by_name(parts: T | Mapping[str, T]) -> Mapping[str, T]:
    """Several parts as they are, or a single one under the empty name."""
    return parts if isinstance(parts, Mapping) else {"": parts}


@dataclass(frozen=True)
class Amendment:
    """A change to a committed rule.

    Attributes:
        old, new, reason: a sentence each.
        after_results: whether a published result of the claim came before the change.
        weigh: gives the old rule's evidence, from what the claim's own function is given.
            Without it, the old rule has the evidence and the range of the rule that followed it.
        rule: the old rule's range, if it is not today's.
        checks: the old rule's checks, if it had any.
        on: in a chapter of several subjects, those that the old rule judged, if not today's.
    """

    old: str
    new: str
    reason: str
    after_results: bool
    weigh: Callable[[Any], Findings] | None = None
    rule: Rule | None = None
    checks: Sequence[Check] = ()
    on: Sequence[str] = ()


CHECK_ADDED = Amendment(
    old="The rule has no check.",
    new="If its check fails, the verdict is inconclusive and uninformative.",
    reason="A test that could not have told the difference should not decide a claim.",
    after_results=True,
)
"""The amendment of a published rule that gained its checks, and changed in nothing else."""


@dataclass(frozen=True)
class Claim:
    """What is claimed, of what, the rule that judges it, and the changes to that rule."""

    id: str
    chapter: str
    claim: str
    subject: str
    paper: str
    rule: Rule
    figures: tuple[str, ...] = ()
    amendments: Sequence[Amendment] = ()
    """Oldest first."""
    checks: Sequence[Check] = ()

    def decide(self, weigh: Callable[[Any], Findings], records: Any) -> Judgement:
        """Judge the evidence that `weigh` finds in the records, and judge by each earlier rule."""
        rule, findings = self.rule, weigh(records)
        judgements = [self._checked(findings, records)]
        for old in reversed(self.amendments):
            if old.weigh:
                rule, findings = self.rule, old.weigh(records)
            rule = old.rule or rule
            earlier = replace(self, rule=rule, checks=old.checks)
            judgements.insert(0, earlier._checked(findings, records))
        return self._with_history(judgements)

    def _checked(self, findings: Findings, records: Any) -> Judgement:
        """The rule's judgement, which a failed check makes inconclusive."""
        judged = self.judge(findings)
        if judged.ours is None:
            return judged
        checks = [check.apply(records) for check in self.checks]
        if failed := next((check for check in checks if not check.passed), None):
            why_not = f"Its check needs {failed.rule}, and this has {failed.summary}."
            judged = judged.but(verdict="inconclusive", informative=False, why_not=why_not)
        return judged.but(checks=checks)

    def pending(self) -> Judgement:
        """The entry of a claim whose records are not stored yet."""
        return self._with_history([self.judge(None)] * (1 + len(self.amendments))).but(pending=True)

    def _with_history(self, judgements: Sequence[Judgement]) -> Judgement:
        """The last of the judgements by each rule in turn, with the steps that led to it."""
        steps = [
            Amended(
                old_rule=change.old,
                new_rule=change.new,
                reason=change.reason,
                after_results=change.after_results,
                old_verdict=old.verdict,
                new_verdict=new.verdict,
                old_summary=old.summary,
                new_summary=new.summary,
            )
            for change, old, new in zip(self.amendments, judgements, judgements[1:], strict=False)
        ]
        return judgements[-1].but(amendments=steps)

    def judge(self, findings: Findings) -> Judgement:
        """Apply the rule alone. A claim of several parts is as strong as the weakest."""
        checks = [Checked(rule=str(check.rule)) for check in self.checks]
        stated: dict[str, Any] = {"rule": str(self.rule), "checks": checks, "amendments": ()}
        untested = Judgement(**vars(self) | stated)
        if not findings:
            return untested
        parts = by_name(findings)
        if unfit := next((part for part in parts.values() if part.why_not), None):
            return untested.but(
                n=unfit.n,
                seeds=unfit.seeds,
                verdict="inconclusive",
                informative=False,
                why_not=unfit.why_not,
            )

        def strength(name: str) -> tuple[bool, float]:
            interval = parts[name].interval
            return self.rule.verdict(interval) != "contradicted", self.rule.clearance(interval)

        name = min(parts, key=strength)
        weakest, interval = parts[name], parts[name].interval
        return untested.but(
            n=weakest.n,
            seeds=weakest.seeds or max((part.seeds for part in parts.values()), key=len),
            ours=interval.value,
            interval=(interval.low, interval.high),
            detectable=interval.detectable,
            summary=self.rule.summary(interval, name),
            verdict=self.rule.verdict(interval),
            exploratory=any(part.exploratory for part in parts.values()),
        )
