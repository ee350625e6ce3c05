"""A figure that can be explored in the browser. Plotly's script draws it from the figure's data."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from spareparts.records.spec import Frozen
from spareparts.report.intervals import seed_interval
from spareparts.report.theme import palette

SCRIPT = "plotly.min.js"
Rows = Sequence[Mapping[str, Any]]


class Explore(Frozen):
    """Which columns of a figure's data the reader explores.

    Attributes:
        x: the column of the horizontal axis.
        y: the columns from which the reader chooses the vertical axis. Intervals become bands.
        curve: the column that tells the curves apart, each of which can be hidden.
        subject: the column whose values the reader chooses among, if any.
        each: a column, such as the seed, whose values are offered apart for every subject.
        averaged: whether the rows of a point, such as its seeds', give way to their mean.
        point: the column that names each point, if they are separate things. They are not joined.
        first: the curves to show at first, where a subject has any. Otherwise its first five are.
        unit: the column that says what a subject's `y` is measured in, if any.
        logarithmic: those of `x` and `y` that get a logarithmic axis.
    """

    x: str
    y: tuple[str, ...]
    curve: str
    subject: str | None = None
    each: str | None = None
    averaged: bool = False
    point: str | None = None
    first: tuple[str, ...] = ()
    unit: str | None = None
    logarithmic: tuple[str, ...] = ()

    def chart(self, data: Rows, colours: Mapping[str, str] | None = None) -> dict[str, Any] | None:
        """What `explore.js` needs of these rows; None if they have no curve.

        `colours` are those of the static figure, by the names of its curves.
        """
        if not data or self.curve not in data[0]:
            return None
        names = [
            self.x,
            self.curve,
            *filter(None, [self.subject, self.each, self.point, self.unit]),
        ]
        measures = [name for name in self.y if name in data[0]]
        if not measures or not set(names) <= set(data[0]):
            raise ValueError(f"{self!r} names columns that are not among {list(data[0])}")
        if self.averaged:
            data = _means(data, names, measures)
        shades = palette(dict.fromkeys(str(row[self.curve]) for row in data))
        names += [f"{y}{end}" for y in measures for end in ("", " low", " high")]
        return self.model_dump() | {
            "y": measures,
            "colours": {name: (colours or {}).get(name, shade) for name, shade in shades.items()},
            "rows": [{n: _short(row[n]) for n in names if row.get(n) is not None} for row in data],
        }


def _means(data: Rows, keys: Sequence[str], measures: Sequence[str]) -> Rows:
    """One row for all that agree in these keys, with Student's interval if they are several."""
    points: dict[tuple[Any, ...], list[Mapping[str, Any]]] = {}
    for row in data:
        points.setdefault(tuple(row[key] for key in keys), []).append(row)
    means = []
    for rows in points.values():
        means.append(mean := dict(rows[0]))
        for y in measures if len(rows) > 1 else ():
            found = seed_interval([row[y] for row in rows])
            mean |= {y: found.value, f"{y} low": found.low, f"{y} high": found.high}
    return means


def script() -> Path:
    """Plotly's own script, from its package, which is not imported."""
    package = find_spec("plotly")
    if not (package and package.origin):
        raise ModuleNotFoundError("No module named 'plotly'", name="plotly")
    return Path(package.origin).parent / "package_data" / SCRIPT


def _short(cell: object) -> object:
    return float(f"{cell:.5g}") if isinstance(cell, float) else cell
