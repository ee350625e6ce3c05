"""Naming curves at the line, in place of a legend, and marking a paper's figure on ours.

    axes.plot(x, y, label="by importance")       # or band, bars, scatter, axhline
    mark_paper(axes, "paper: 20%", x=20)
    label_lines(axes)

The names are placed when the figure is drawn, so limits and scales may be set afterwards.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgb
from matplotlib.container import ErrorbarContainer
from matplotlib.lines import Line2D
from matplotlib.text import Text

from spareparts.report.placing import Request, place
from spareparts.report.theme import BLACK, GREY

Part = TypeVar("Part", bound=Artist)

_FONT_SIZE = 8.5
_ROUND = np.array([(np.cos(angle), np.sin(angle)) for angle in np.arange(8) * np.pi / 4])
_LEADER_FROM = 6
"""Points. A name this far from its curve is joined to it by a thin line."""


def label_lines(axes: Axes) -> None:
    """Write each `label=` of the axes beside its curve or points, clear of the others."""
    if legend := axes.get_legend():
        legend.remove()
    axes.add_artist(_Names(axes))


def mark_paper(axes: Axes, label: str, x: float | None = None, y: float | None = None) -> None:
    """Mark what a paper reports: a star at (x, y), or a dashed line if it gives only one of them.

    `label_lines` writes the label, which should say that it is the paper's.
    """
    line: dict[str, Any] = {"color": GREY, "ls": (0, (5, 3)), "lw": 0.9, "zorder": 1.5}
    if x is not None and y is not None:
        axes.plot(x, y, "*", color=BLACK, mfc="white", mew=0.9, ms=10, zorder=4, label=label)
    elif x is not None:
        axes.axvline(x, label=label, **line)
    elif y is not None:
        axes.axhline(y, label=label, **line)
    else:
        raise ValueError("mark_paper needs x, y or both")


def labelled(axes: Axes) -> Iterator[tuple[str, Artist]]:
    """Each `label=` of the axes, with what it names. Of error bars, that is their line."""
    for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
        yield label, handle.lines[0] if isinstance(handle, ErrorbarContainer) else handle


class _Names(Artist):
    """The names of one panel's curves. It works in points from the panel's lower left corner."""

    zorder = 5

    def __init__(self, axes: Axes) -> None:
        super().__init__()
        self.set_in_layout(False)
        self._panel = axes
        self._view: tuple[float, ...] = ()
        self._parts: list[Artist] = []

    def get_children(self) -> list[Artist]:
        return self._parts

    def draw(self, renderer: RendererBase) -> None:
        axes = self._panel
        size = np.asarray(axes.bbox.size) / _point(renderer)
        view = (*size.round(1), *axes.viewLim.bounds)
        if view != self._view:  # or else every format of the figure has the same places
            self._view, self._parts = view, self._arrange(renderer, size)
        for part in self._parts:
            part.draw(renderer)

    def _arrange(self, renderer: RendererBase, size: np.ndarray) -> list[Artist]:
        axes, scale = self._panel, _point(renderer)
        dots = [each for each in axes.collections if isinstance(each, PathCollection)]
        drawn: list[Line2D | PathCollection] = [*axes.lines, *dots]
        traces: dict[Artist, np.ndarray] = {each: _trace(each, axes, size) for each in drawn}
        named: dict[str, Any] = {}
        for label, artist in labelled(axes):
            if len(traces.get(artist, ())):
                named.setdefault(label, artist)
        texts = [self._adopt(_name(label, artist)) for label, artist in named.items()]
        requests = [
            Request(np.array(text.get_window_extent(renderer).size) / scale, traces[artist])
            for text, artist in zip(texts, named.values(), strict=True)
        ]
        others = [trace for a, trace in traces.items() if a not in named.values() and _is_bold(a)]
        others += [_trace(bar, axes, size) for bar in _error_bars(axes)]
        taken = [
            (t.get_window_extent(renderer).get_points() - axes.bbox.p0) / scale for t in axes.texts
        ]
        leaders = []
        for text, spot in zip(texts, place(requests, size, others, taken), strict=True):
            text.set_position(tuple(spot.centre / size))
            if np.hypot(*(spot.edge - spot.anchor)) >= _LEADER_FROM:
                x, y = (np.stack([spot.anchor, spot.edge]) / size).T
                leaders.append(self._adopt(Line2D(x, y, color=text.get_color(), lw=0.5)))
        return [*leaders, *texts]

    def _adopt(self, part: Part) -> Part:
        part.set(figure=self._panel.figure, transform=self._panel.transAxes)
        return part


def _name(label: str, artist: Any) -> Text:
    """In its curve's colour, darkened enough to be read on white."""
    shade = artist.get_color() if isinstance(artist, Line2D) else artist.get_edgecolor()[0]
    if isinstance(artist, PathCollection) and len(artist.get_facecolor()):
        shade = np.ravel(artist.get_facecolor())[:3]
    red, green, blue = (0.75 * part for part in to_rgb(shade))
    backing = {"fc": "white", "ec": "none", "alpha": 0.65, "pad": 0.6}
    style: dict[str, Any] = {"size": _FONT_SIZE, "ha": "center", "va": "center", "bbox": backing}
    return Text(text=label, color=(red, green, blue), **style)


def _error_bars(axes: Axes) -> list[Line2D]:
    """Each as a line of its own. A point with no interval has none."""
    containers = (each for each in axes.containers if isinstance(each, ErrorbarContainer))
    segments = (
        ends for each in containers for bars in each.lines[2] for ends in bars.get_segments()
    )
    return [Line2D(*ends.T, transform=axes.transData) for ends in segments if len(ends) == 2]


def _is_bold(artist: Artist) -> bool:
    """A name may lie over a hairline, such as that of a single seed."""
    return not isinstance(artist, Line2D) or artist.get_linewidth() >= 0.5


def _point(renderer: RendererBase) -> float:
    """The pixels in a point."""
    return np.asarray(renderer.points_to_pixels(1.0)).item()


def _trace(artist: Line2D | PathCollection, axes: Axes, size: np.ndarray) -> np.ndarray:
    """What is in view of a curve, about one position to a point: (positions, 2)."""
    if isinstance(artist, Line2D):
        pixels = artist.get_transform().transform(artist.get_path().vertices)
    else:
        pixels = artist.get_offset_transform().transform(artist.get_offsets())
    corners = axes.transAxes.inverted().transform(pixels) * size
    pieces = [corners]
    if not isinstance(artist, Line2D) or artist.get_marker() != "None":
        width = artist.get_markersize() if isinstance(artist, Line2D) else artist.get_sizes() ** 0.5
        pieces += [corners + np.max(width) / 2 * side for side in _ROUND]
    if isinstance(artist, Line2D) and artist.get_linestyle() != "None":
        for start, end in pairwise(corners):
            if np.isfinite(length := np.hypot(*(end - start))):
                pieces.append(np.linspace(start, end, int(min(length, 5000)) + 2))
    found = np.concatenate(pieces)
    return found[((found >= 0) & (found <= size)).all(axis=1)]
