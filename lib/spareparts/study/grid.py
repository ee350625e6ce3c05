"""A grid: one run for each combination of some parameters' values, and a table of them all."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from operator import itemgetter
from typing import Any

import pandas as pd

from spareparts.errors import UserError
from spareparts.records.record import Record
from spareparts.records.spec import Fitting, flattened
from spareparts.report.measurements import scored
from spareparts.report.tables import as_text
from spareparts.study.needs import Find, Needs, gather_all
from spareparts.study.planning.plan import names_of
from spareparts.study.settings import spell
from spareparts.study.values import parse_list

MOST_RUNS = 200


def combinations(grid: Sequence[tuple[str, str]], given: Mapping[str, Any]) -> list[dict[str, str]]:
    """Each run's values, as they would be typed after `-p NAME`. No grid is one run with none."""
    axes: dict[str, list[str]] = {}
    for name, text in grid:
        if name in axes or name in given:
            raise UserError(f"The parameter {name} is given twice. Keep it in one --grid alone.")
        axes[name] = [spell(value) for value in parse_list(text)]
        if not axes[name] or len(set(axes[name])) < len(axes[name]):
            raise UserError(f"--grid {name} takes at least one value, and none twice, as in 1,2.")
    if (count := math.prod(map(len, axes.values()))) > MOST_RUNS:
        raise UserError(f"This grid has {count:,} runs, and the limit is {MOST_RUNS}.")
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


@dataclass(frozen=True)
class Comparison:
    """A row for each run and each measurement in which the runs differ, and their records."""

    frame: pd.DataFrame
    records: tuple[Record, ...]

    @property
    def formats(self) -> dict[str, str]:
        return {"seconds": ".3g"} if "seconds" in self.frame else {}

    def __str__(self) -> str:
        return as_text(self.frame, self.formats)


def compare(cells: list[dict[str, str]], needs: list[list[Needs]], find: Find) -> Comparison:
    """Set side by side the runs that have these values and these needs.

    What all runs share is left out, and so are trainings, unless there is nothing else to show.
    The rows go by measurement, so that each has its counterparts beneath it.
    """
    found = [gather_all(each, find).records for each in needs]
    every = {spec: record for records in found for spec, record in records.items()}
    differing = {spec for spec in every if not all(spec in each for each in found)} or set(every)
    shown = {spec for spec in differing if not isinstance(spec, Fitting)} or differing
    rows = []
    for number, (cell, records) in enumerate(zip(cells, found, strict=True), 1):
        names = names_of(spec for spec in records if spec in shown)
        own = [row for spec, name in names.items() for row in _rows(name, records[spec])]
        for place, row in enumerate(own or [{}]):
            first = {"run": number, **cell}
            rows.append((place, first | {"measured " * (n in first) + n: row[n] for n in row}))
    frame = pd.DataFrame([row for _, row in sorted(rows, key=itemgetter(0))], dtype=object)
    return Comparison(frame, tuple(every.values()))


def _rows(name: str, record: Record) -> list[dict[str, Any]]:
    """A record's scores, point by point; or, if it has none, its plain numbers."""
    numbers = {n: v for n, v in flattened(record.values).items() if isinstance(v, int | float)}
    return [{"measurement": name} | (row or numbers) for row in scored(record)]
