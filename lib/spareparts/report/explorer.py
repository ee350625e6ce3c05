"""A figure that can be explored in the browser. Plotly's script draws it from the figure's data."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from spareparts.records.spec import Frozen
from spareparts.report.theme import palette

SCRIPT = "plotly.min.js"


class Explore(Frozen):
    """Which columns of a figure's data the reader explores.

    Attributes:
        x: the column of the horizontal axis.
        y: the columns from which the reader chooses the vertical axis. Intervals become bands.
        curve: the column that tells the curves apart, each of which can be hidden.
        subject: the column whose values the reader chooses among, if any.
        each: a column, such as the seed, whose values are offered apart for every subject.
        point: the column that names a point under the pointer, if any.
        unit: the column that says what a subject's `y` is measured in, if any.
        logarithmic: those of `x` and `y` that get a logarithmic axis.
    """

    x: str
    y: tuple[str, ...]
    curve: str
    subject: str | None = None
    each: str | None = None
    point: str | None = None
    unit: str | None = None
    logarithmic: tuple[str, ...] = ()

    def chart(self, data: Sequence[Mapping[str, Any]]) -> dict[str, Any] | None:
        """What `explore.js` needs of these rows; None if they have no curve."""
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
        names += [f"{y}{end}" for y in measures for end in ("", " low", " high")]
        return self.model_dump() | {
            "y": measures,
            "colours": palette(dict.fromkeys(str(row[self.curve]) for row in data)),
            "rows": [{n: _short(row[n]) for n in names if row.get(n) is not None} for row in data],
        }


def script() -> Path:
    """Plotly's own script, from its package, which is not imported."""
    package = find_spec("plotly")
    if not (package and package.origin):
        raise ModuleNotFoundError("No module named 'plotly'", name="plotly")
    return Path(package.origin).parent / "package_data" / SCRIPT


def _short(cell: object) -> object:
    return float(f"{cell:.5g}") if isinstance(cell, float) else cell
