"""Figures as files: in the book's theme, with their small print, the same bytes every time."""

import io
import textwrap
from collections.abc import Callable
from typing import Any

import pandas as pd
from matplotlib import rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogFormatter
from matplotlib.transforms import Bbox

from spareparts.report.exhibits import Exhibit
from spareparts.report.explorer import Explore
from spareparts.report.labels import labelled
from spareparts.report.origin import Origin
from spareparts.report.tables import data_files, data_rows
from spareparts.report.theme import themed

Drawing = tuple[Figure, pd.DataFrame]
"""A figure, and the numbers that it plots."""

_DOTS_PER_INCH = 200
_SMALL_LETTERS_PER_INCH = 20
_UNDATED: dict[str, dict[str, Any]] = {
    "svg": {"Date": None, "Creator": None},
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
    "png": {"Software": None},
}


def export_figure(
    exhibit: Exhibit, origin: Origin, draw: Callable[[], Drawing], explore: Explore | None = None
) -> tuple[Exhibit, dict[str, bytes]]:
    """Draw a figure. Returns it as the page shows it, and its files by suffix."""
    from matplotlib import pyplot  # importing it chooses a backend

    exhibit = exhibit.made_from(origin)
    with themed():
        figure, frame = draw()
        pyplot.close(figure)  # or Jupyter would show it a second time
        FigureCanvasAgg(figure)  # which measures text once for all the layout
        figure.set_dpi(_DOTS_PER_INCH)
        _finish(figure, exhibit.small_print)
        with rc_context({"figure.constrained_layout.use": False}):
            figure.set_layout_engine(None)  # with any engine at all, saving draws it twice
            edges = figure.get_tightbbox().padded(0.06)
            pictures = {suffix: _saved(figure, suffix, edges) for suffix in _UNDATED}
    exhibit = exhibit.but(chart=explore and explore.chart(data_rows(frame), _colours(figure)))
    return exhibit, pictures | data_files(exhibit, origin, frame)


def _colours(figure: Figure) -> dict[str, str]:
    """The colour of each curve that has a name."""
    named = (each for axes in figure.axes for each in labelled(axes))
    return {name: to_hex(line.get_color()) for name, line in named if isinstance(line, Line2D)}


class _PlainLogFormatter(LogFormatter):
    """Labels the usual ticks of a logarithmic axis, as plain numbers: the theme has no formulas."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return super().__call__(x, pos) and f"{x:,.10g}"


def _finish(figure: Figure, small_print: str) -> None:
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if isinstance(axis.get_major_formatter(), LogFormatter):
            axis.set_major_formatter(_PlainLogFormatter())
        if isinstance(axis.get_minor_formatter(), LogFormatter):
            axis.set_minor_formatter(_PlainLogFormatter(minor_thresholds=(2, 0.4)))
    # Lay it out once, so that the three formats agree and the small print moves nothing.
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    lines = textwrap.fill(small_print, int(_SMALL_LETTERS_PER_INCH * figure.get_figwidth()))
    figure.text(0.01, -0.01, lines, fontsize=6, color="0.35", va="top")


def _saved(figure: Figure, suffix: str, edges: Bbox) -> bytes:
    file = io.BytesIO()
    figure.savefig(
        file, format=suffix, dpi=_DOTS_PER_INCH, metadata=_UNDATED[suffix], bbox_inches=edges
    )
    return file.getvalue()
