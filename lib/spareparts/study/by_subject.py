"""Exhibits and claims of a chapter that puts the same questions to several subjects.

Their needs map each subject's title to its specs. The functions that draw, tabulate and weigh are
given the same lists and mappings, with records in place of the specs. A draft shows the subjects
that are finished, and its captions name the others.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import pandas as pd

from spareparts.report.claims import Amendment, Check, Claim, Findings, Rule, by_name
from spareparts.report.explorer import Explore
from spareparts.report.figures import Drawing
from spareparts.report.intervals import Interval
from spareparts.report.ruin import RUINED, is_ruined
from spareparts.report.tables import OTHERS, Row
from spareparts.report.theme import subplots
from spareparts.study.chapter import Chapter
from spareparts.study.needs import Needs, Records, answers

T = TypeVar("T")
Weigh = Callable[[Any], Findings]
NO_SUBJECT = "This applies to none of the subjects of this run."


def of_each(subjects: Mapping[str, Any], ask: Callable[[Any], Any]) -> dict[str, Needs]:
    """What `ask` gives for each subject that it applies to, under the subject's title."""
    return {title: needs for title, each in subjects.items() if (needs := ask(each))}


class _Case(NamedTuple):
    claim: Claim
    needs: Mapping[str, Needs]
    weigh: Weigh
    on: Sequence[str]


@dataclass
class BySubject:
    """A chapter, seen subject by subject."""

    chapter: Chapter
    _cases: list[_Case] = field(default_factory=list)

    def figure(
        self,
        id: str,
        needs: Mapping[str, Needs],
        draw: Callable[[Any], Drawing],
        *,
        caption: str,
        alt: str,
        explore: Explore | None = None,
    ) -> None:
        """`draw` takes all subjects at once."""
        needs, caption = self._finished(needs, caption)
        show = self.chapter.figure(id, needs=needs, caption=caption, alt=alt, explore=explore)
        show(lambda records: draw(answers(needs, records)) if needs else _blank())

    def table(
        self,
        id: str,
        needs: Mapping[str, Needs],
        rows: Callable[[Any], Row | Iterable[Row]],
        *,
        caption: str,
        formats: Mapping[str, str] | None = None,
        format: str | None = None,
        note: Callable[[Records], str] = lambda _: "",
    ) -> None:
        """`rows` takes one subject, and gives one row or several. `format` is for all fractions."""
        needs, caption = self._finished(needs, caption)
        formats = {OTHERS: format} if format else formats

        @self.chapter.table(id, needs=needs, caption=caption, formats=formats if needs else None)
        def _(records: Records) -> tuple[pd.DataFrame, str]:
            table = []
            for title, found in answers(needs, records).items():
                made = rows(found)
                table += [
                    {"subject": title} | row for row in ([made] if isinstance(made, dict) else made)
                ]
            return pd.DataFrame(table or [{"subject": NO_SUBJECT}]), note(records)

    def columns(
        self,
        id: str,
        needs: Mapping[str, Needs],
        column: Callable[[Any], Row],
        *,
        index: str,
        caption: str,
        format: str,
    ) -> None:
        """A table with a column for each subject, whose cells `column` gives by their `index`."""
        needs, caption = self._finished(needs, caption)

        @self.chapter.table(id, needs=needs, caption=caption, formats=dict.fromkeys(needs, format))
        def _(records: Records) -> pd.DataFrame:
            cells = {title: column(found) for title, found in answers(needs, records).items()}
            return pd.DataFrame(cells).rename_axis(index)

    def claim(
        self,
        id: str,
        claim: str,
        *,
        paper: str,
        rule: Rule,
        needs: Mapping[str, Needs],
        on: Sequence[str],
        figures: Sequence[str],
        checks: Sequence[Check] = (),
        amendments: Sequence[Amendment] = (),
    ) -> Callable[[Weigh], None]:
        """Judge a claim `on` some subjects; in a rerun that has none of them, on its first.

        The decorated function, the checks and the amendments' functions each take one subject.
        """
        on = [title for title in on if title in needs] or list(needs)[:1]
        subject = " and ".join(on) or "none"
        earlier = [[title for title in old.on if title in needs] or on for old in amendments]

        def on_each(function: Callable[[Any], Any], titles: Sequence[str], records: Records) -> Any:
            found = {title: function(answers(needs[title], records)) for title in titles}
            return found[titles[0]] if len(found) == 1 else _parts(found)

        def of_all(checks: Sequence[Check], titles: Sequence[str]) -> list[Check]:
            return [replace(check, read=partial(on_each, check.read, titles)) for check in checks]

        def judge(weigh: Weigh) -> None:
            alone = Claim(id, "", claim, subject, paper, rule, checks=checks)
            self._cases.append(_Case(alone, needs, weigh, on))
            self.chapter.claim(
                id,
                claim,
                subject=subject,
                paper=paper,
                rule=rule,
                needs={title: needs[title] for title in chain(on, *earlier)},
                figures=figures,
                checks=of_all(checks, on),
                amendments=[
                    replace(
                        old,
                        weigh=partial(on_each, old.weigh or weigh, titles)
                        if old.weigh or old.on
                        else None,
                        checks=of_all(old.checks, titles),
                    )
                    for old, titles in zip(amendments, earlier, strict=True)
                ],
            )(partial(on_each, weigh, on))

        return judge

    def verdicts(self, id: str) -> None:
        """Show every claim so far on every subject that it applies to."""
        cases = sorted(self._cases, key=lambda case: case.claim.id)
        rows = {f"{c.claim.id} on {title}": each for c in cases for title, each in c.needs.items()}
        caption = (
            "Each claim's statistic with its 95% interval, and what its rule makes of it. A star "
            "marks the subjects on which the claim is judged. The last columns are the values of "
            "its checks, and the smallest true effect that it would detect four times in five."
        )
        needs, caption = self._finished(rows, caption)

        @self.chapter.table(id, needs=needs, caption=caption)
        def _(records: Records) -> tuple[pd.DataFrame, str]:
            table = [
                _verdict(case, title, answers(case.needs[title], records))
                for case in cases
                for title in case.needs
                if f"{case.claim.id} on {title}" in needs
            ]
            return pd.DataFrame(table, dtype=object), "\n".join(map(_rules, cases))

    def _finished(
        self, needs: Mapping[str, Needs], caption: str
    ) -> tuple[Mapping[str, Needs], str]:
        """What can be shown already, unless that is nothing, and the caption for it."""
        pending = [title for title, each in needs.items() if self.chapter.pending(each)]
        if len(pending) in (0, len(needs)):
            return needs, caption
        finished = {title: each for title, each in needs.items() if title not in pending}
        return finished, f"{caption} Pending: {'; '.join(pending)}."


def _parts(subjects: Mapping[str, T | Mapping[str, T] | None]) -> dict[str, T] | None:
    """All the subjects' evidence, or readings, as one claim's; None if any of them has none."""
    parts: dict[str, T] = {}
    for title, found in subjects.items():
        if found is None or found == {}:
            return None
        parts |= {", ".join(filter(None, [title, n])): part for n, part in by_name(found).items()}
    return parts


def _rules(case: _Case) -> str:
    checks = "".join(f" Check: {check.rule}." for check in case.claim.checks)
    return f"{case.claim.id}: {case.claim.rule}.{checks}"


def _verdict(case: _Case, title: str, found: Any) -> Row:
    judged = case.claim.decide(case.weigh, found)
    statistic = judged.interval and Interval(judged.ours or 0.0, *judged.interval)
    ruined = is_ruined(case.claim.rule.statistic, judged.ours or 0.0)
    return {
        "claim": case.claim.id,
        "subject": title + " *" * (title in case.on),
        "n": judged.n,
        "statistic": RUINED if ruined else statistic,
        "verdict": judged.outcome.replace(" at this scale", ""),
        "check": "; ".join(check.summary for check in judged.checks if check.summary) or None,
        "detectable": None if ruined else judged.detectable or None,
    }


def _blank() -> Drawing:
    figure, axes = subplots(height=0.5)
    axes.set_axis_off()
    axes.text(0.5, 0.5, NO_SUBJECT, ha="center")
    return figure, pd.DataFrame({"subject": []})
