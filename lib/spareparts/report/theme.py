"""One look for every figure, and one colour for each method."""

import math
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import cycle
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WIDTH = 5.5
"""Inches: the text width of a one-column paper."""

# Okabe and Ito's colours, which stay apart under each common kind of colour blindness.
BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, BLACK, GREY = "#CC79A7", "#56B4E9", "#000000", "#7F7F7F"
COLOURS = (BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, BLACK, GREY)

MARKERS = "osD^vPX*<>h"
LINES = ("-", "--", ":", "-.")

METHODS = {
    "baseline": BLACK,
    "random": GREY,
    "ours": BLUE,
    "fairseq": ORANGE,
    "ctranslate2": GREEN,
    "importance": BLUE,
    "ablation": ORANGE,
    "reversed": BLACK,
    "recomputed": SKY,
    "repaired": GREEN,
    "refitted": PURPLE,
    "surgeon": ORANGE,
    "wanda": GREY,
    "flap": BLACK,
    "magnitude": VERMILION,
    "groupreduce": GREEN,
    "svd": ORANGE,
    "extended": BLUE,
    "pruning": VERMILION,
    "sparse": BLACK,
    "uniform": GREY,
    "per-row": SKY,
    "per-column": PURPLE,
    "per-group": ORANGE,
    "gptq": VERMILION,
    "bits": ORANGE,
    "transform": BLACK,
    "product": PURPLE,
    "coordinated": PURPLE,
    "equal arithmetic": SKY,
}
"""Methods that share a panel have different colours."""

_STYLE = {
    "figure.figsize": (WIDTH, 3.2),
    "figure.constrained_layout.use": True,
    "font.family": "DejaVu Sans",  # it comes with matplotlib, so figures are alike everywhere
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.0,  # or each drawing measures all the ticks, in case one is in a title's way
    "grid.color": "0.9",
    "image.cmap": "cividis",
    "legend.frameon": False,
    "text.parse_math": False,  # a corpus named $x$ is not a formula
    "pdf.fonttype": 42,
    "svg.hashsalt": "spareparts",
}


def colour(method: str) -> str:
    """The colour that a method has throughout the book."""
    return METHODS[method.lower()]


def palette(names: Iterable[Any]) -> dict[Any, str]:
    """seaborn's `palette` for some names: a method's own colour, or else the next unused one."""
    own = {name: METHODS.get(str(name).lower()) for name in names}
    spare = cycle([each for each in COLOURS if each not in own.values()] or COLOURS)
    return {name: fixed or next(spare) for name, fixed in own.items()}


def styles(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """A colour, a marker and a line for each of any number of curves, as `plot` takes them."""
    return {
        name: {
            "color": shade,
            "marker": MARKERS[n % len(MARKERS)],
            "ls": LINES[n // len(COLOURS) % len(LINES)],
        }
        for n, (name, shade) in enumerate(palette(names).items())
    }


def subplots(rows: int = 1, columns: int = 1, *, height: float = 3.2, **options: Any) -> Any:
    """A figure of the book's width and its axes, as from `matplotlib.pyplot.subplots`."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(WIDTH, height))
    return figure, figure.subplots(rows, columns, **options)


def panels(titles: Collection[str], columns: int, height: float) -> tuple[Any, dict[str, Any]]:
    """A figure with axes for each title, in rows of this height."""
    columns = min(columns, len(titles))
    rows = math.ceil(len(titles) / columns)
    figure, grid = subplots(rows, columns, height=height * rows + 0.3, squeeze=False)
    trim(grid, len(titles))
    for title, axes in zip(titles, grid.flat, strict=False):
        axes.set_title(title)
    return figure, dict(zip(titles, grid.flat, strict=False))


def trim(grid: Any, count: int) -> None:
    """Remove a grid's axes beyond so many. One that is left alone in the last row fills it."""
    for axes in grid.flat[count:]:
        axes.remove()
    if count % grid.shape[1] == 1:
        grid[-1, 0].set_subplotspec(grid[-1, 0].get_gridspec()[-1, :])


def legend_above(figure: "Figure", columns: int | None = None) -> None:
    """One legend for all of a figure's panels."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    columns = columns or (4 if len(entries) == 4 else 3)
    figure.legend(entries.values(), list(entries), loc="outside upper center", ncols=columns)


@contextmanager
def themed() -> Iterator[None]:
    """Draw in the book's theme, whatever the user's own matplotlib settings are."""
    import matplotlib.style  # these take seconds to import, and a notebook's outline needs neither
    import seaborn as sns

    with matplotlib.style.context("default"):
        sns.set_theme("paper", "whitegrid", list(COLOURS), color_codes=False, rc=_STYLE)
        yield
