"""A claim as it was judged: the entries of `claims.json`, which the pages show."""

from collections.abc import Iterable
from typing import Literal

from spareparts.records.spec import Frozen

Verdict = Literal["supported", "contradicted", "inconclusive", "not tested"]


class Checked(Frozen):
    """A check as it turned out. Where the claim was not judged, it has only its rule."""

    rule: str
    value: float | None = None
    summary: str = ""
    passed: bool | None = None


class Amended(Frozen):
    """An amendment with the verdict and the number under each of its rules."""

    old_rule: str
    new_rule: str
    reason: str
    after_results: bool
    old_verdict: Verdict
    new_verdict: Verdict
    old_summary: str
    new_summary: str


class Judgement(Frozen):
    """A claim with its verdict: one entry of `claims.json`."""

    id: str
    chapter: str
    claim: str
    subject: str
    n: int | None = None
    seeds: tuple[int, ...] = ()
    paper: str
    ours: float | None = None
    interval: tuple[float, float] | None = None
    detectable: float | None = None
    summary: str = ""
    """Our number and its interval as text, and which part they are of if there are several."""
    rule: str
    verdict: Verdict = "not tested"
    informative: bool = True
    """False if the evidence could not have decided the claim, which is then inconclusive."""
    why_not: str | None = None
    checks: tuple[Checked, ...] = ()
    exploratory: bool = False
    pending: bool = False
    """Whether it is untested only because its records are not stored yet."""
    figures: tuple[str, ...]
    amendments: tuple[Amended, ...] = ()

    @property
    def outcome(self) -> str:
        """The verdict in words."""
        if self.verdict == "not tested":
            return "pending" if self.pending else self.verdict
        if not self.informative:
            return f"{self.verdict} (uninformative)"
        return f"{self.verdict} at this scale" + " (exploratory)" * self.exploratory


def in_order(claims: Iterable[Judgement]) -> list[Judgement]:
    """By their ids, with H9 before H10."""
    return sorted(claims, key=lambda claim: (claim.id[0], len(claim.id), claim.id))
