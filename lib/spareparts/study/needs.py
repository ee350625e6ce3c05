"""What an exhibit needs: specs, some of which may depend on the records of earlier ones."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from typing import Any

from spareparts.errors import UserError
from spareparts.records.record import Record
from spareparts.records.spec import Spec
from spareparts.study.floor import check_floor

Records = Mapping[Spec, Record]
Needs = Spec | Iterable["Needs"] | Mapping[Any, "Needs"] | Callable[[Records], "Needs"]
"""A spec, or any nesting of lists and mappings of specs.

A function among them is a later stage: once everything before it is stored, it is given those
records and returns further needs.
"""
Find = Callable[[Spec], Record | None]

MOST_JOBS = 10_000


@dataclass
class Gathering:
    """The part of some needs that is known so far, and which of it is stored."""

    records: dict[Spec, Record] = field(default_factory=dict)
    missing: list[Spec] = field(default_factory=list)
    waiting: bool = False
    """Whether a later stage is still unknown."""

    @property
    def specs(self) -> list[Spec]:
        """The stored ones, then the missing ones."""
        return [*self.records, *self.missing]


def gather(needs: Needs, find: Find) -> Gathering:
    """Look up each spec, and each training that it measures. Never computes."""
    found = Gathering()

    def visit(need: Needs) -> None:
        if isinstance(need, Spec):
            for spec in (need, *need.trainings()):
                if record := find(spec):
                    found.records[spec] = record
                else:
                    found.missing.append(spec)
        elif callable(need):
            if found.missing:
                found.waiting = True
            else:
                visit(need(found.records))
        else:
            for part in need.values() if isinstance(need, Mapping) else need:
                visit(part)

    visit(needs)
    found.missing = list(dict.fromkeys(found.missing))
    return found


def gather_all(needs: Iterable[Needs], find: Find) -> Gathering:
    """The same for several exhibits, none of which waits for another."""
    find = _limited(find)
    each = [gather(need, find) for need in needs]
    return Gathering(
        records={spec: record for found in each for spec, record in found.records.items()},
        missing=list(dict.fromkeys(spec for found in each for spec in found.missing)),
        waiting=any(found.waiting for found in each),
    )


def _limited(find: Find) -> Find:
    """Looks each spec up once, and stops as soon as too many are missing."""
    misses = count(1)

    @cache
    def limited(spec: Spec) -> Record | None:
        if (record := find(spec)) is None and next(misses) > MOST_JOBS:
            raise UserError(
                f"This asks for more than {MOST_JOBS:,} jobs, the limit for one command. "
                "Ask for fewer seeds or subjects at a time, or for one exhibit with --only."
            )
        return record

    return limited


def satisfy(needs: list[Needs], find: Find, compute: Callable[[list[Spec]], None]) -> Records:
    """Compute what is missing, in one batch for each stage. A model near zero stops the work."""
    while (found := gather_all(needs, find)).missing:
        compute(found.specs)
        if lost := [spec for spec in found.missing if not find(spec)]:
            raise UserError(f"No record was stored for the job: {lost[0].title()}.")
    check_floor(found.records.values())
    return found.records


def settled(needs: Needs) -> Needs:
    """The same needs, in a form that can be read again: a generator would be empty by then."""
    if isinstance(needs, Spec) or callable(needs):
        return needs
    if isinstance(needs, str):
        raise TypeError(f"needs are specs, not text such as {needs!r}")
    return [settled(part) for part in (needs.values() if isinstance(needs, Mapping) else needs)]


def answers(needs: Any, records: Records) -> Any:
    """The same lists and mappings, with records in place of their specs and of later stages."""
    if isinstance(needs, Spec):
        return records[needs]
    if callable(needs):
        return answers(needs(records), records)
    if isinstance(needs, Mapping):
        return {name: answers(part, records) for name, part in needs.items()}
    return [answers(part, records) for part in needs]
