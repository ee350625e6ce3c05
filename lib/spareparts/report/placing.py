"""Where in a panel the names of its curves go. All lengths are in points, from its lower left."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_ANCHORS = 48
_GAPS = np.array([3.5, 9, 16, 26, 40])
_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_FORBIDDEN = 1e4
_CHEAPEST = 250


class Request(NamedTuple):
    """A name's width and height, and the positions along its curve: (positions, 2)."""

    size: np.ndarray
    trace: np.ndarray


class Spot(NamedTuple):
    """A name's centre, the position on the curve that it names, and its edge's nearest to that."""

    centre: np.ndarray
    anchor: np.ndarray
    edge: np.ndarray


def place(
    requests: Sequence[Request],
    panel: np.ndarray,
    others: Sequence[np.ndarray] = (),
    taken: Sequence[np.ndarray] = (),
) -> list[Spot]:
    """A spot for each name: in the panel, off the other names and, as far as can be, off the ink.

    Args:
        panel: its width and height.
        others: the traces of curves that have no name.
        taken: boxes to keep out of, each as its lower left and upper right corner.
    """
    traces = [*(request.trace for request in requests), *others]
    inks = [_ink(trace, panel) for trace in traces]
    total, named = np.sum(inks, axis=0), np.sum(inks[: len(requests)], axis=0)
    options = [
        _options(request, panel, total, named - own)
        for request, own in zip(requests, inks, strict=False)
    ]
    chosen: dict[int, Spot] = {}
    # The curve with the least choice goes first. A second round lets each react to those after it.
    order = sorted(range(len(requests)), key=lambda n: len(requests[n].trace))
    for n in order * 2:
        (spots, costs), half = options[n], requests[n].size / 2
        boxes = [(box.mean(axis=0), np.ptp(box, axis=0) / 2) for box in taken]
        boxes += [(spot.centre, requests[m].size / 2) for m, spot in chosen.items() if m != n]
        leaders = [_along(spot) for m, spot in chosen.items() if m != n]
        # Clashes only add to a cost, so the dearer spots matter only if all the cheap ones clash.
        for count in (_CHEAPEST, len(costs)):
            tried = Spot(*(part[:count] for part in spots))
            totals = costs[:count] + _clashes(tried, half, boxes, leaders)
            if totals.min() <= costs[:count].max():
                break
        chosen[n] = Spot(*(part[totals.argmin()] for part in spots))
    return [chosen[n] for n in range(len(requests))]


def _clashes(
    spots: Spot,
    half: np.ndarray,
    boxes: Sequence[tuple[np.ndarray, np.ndarray]],
    leaders: Sequence[np.ndarray],
) -> np.ndarray:
    """What each spot costs for meeting these boxes, each a centre and a half size, or leaders."""
    costs, along = np.zeros(len(spots.centre)), _along(spots)
    for centre, theirs in boxes:
        shared = (half + theirs + (4, 1) - np.abs(spots.centre - centre)).clip(0).prod(axis=1)
        crossed = (np.abs(along - centre) < theirs).all(axis=2).any(axis=0)
        costs += (shared > 0) * _FORBIDDEN + shared + 40 * crossed
    for leader in leaders:
        costs += 40 * (np.abs(leader[:, None] - spots.centre) < half).all(axis=2).any(axis=0)
    return costs


def _options(
    request: Request, panel: np.ndarray, ink: np.ndarray, foreign: np.ndarray
) -> tuple[Spot, np.ndarray]:
    """Spots all round the curve, as arrays (spots, 2), and how bad each is by itself, best first.

    `ink` is that of all curves, and `foreign` that of the others which have a name.
    """
    half, trace = request.size / 2, request.trace
    picked = trace[np.unique(np.linspace(0, len(trace) - 1, _ANCHORS).astype(int))]
    n, gap, angle = (each.ravel() for each in np.meshgrid(range(len(picked)), _GAPS, _ANGLES))
    heading = np.stack([np.cos(angle), np.sin(angle)], axis=1)
    anchor = picked[n]
    edge = anchor + gap[:, None] * heading
    centre = edge + half * (1.5 * heading).clip(-1, 1)
    spots, along = Spot(centre, anchor, edge), _along(Spot(centre, anchor, edge))
    outside = (np.abs(centre - panel / 2) + half + 1 - panel / 2).clip(0).sum(axis=1)
    covered = _count(ink, centre, half + 1.5)
    costs = (
        (outside > 0) * _FORBIDDEN * (1 + outside)
        + (covered > 0) * 25
        + 2 * covered
        + 0.6 * _count(foreign, centre, half + 6)  # it could be taken for a neighbour's name
        + 3 * _count(foreign, anchor, 3.5)
        + 2.5 * _count(foreign, along, 1.5).sum(axis=0)
        + 0.8 * gap
        - 6 * anchor[:, 0] / panel[0]  # a reader looks for a name towards the curve's end
    )
    order = costs.argsort(kind="stable")
    return Spot(*(part[order] for part in spots)), costs[order]


def _along(spots: Spot) -> np.ndarray:
    """Positions on the way from the curve to the name, along a new first axis."""
    return np.linspace(spots.anchor, spots.edge, 8)


def _ink(trace: np.ndarray, panel: np.ndarray) -> np.ndarray:
    """A summed-area table of the square points that a curve touches."""
    touched = np.zeros(panel.astype(int) + 2, int)
    touched[tuple(trace.astype(int).T + 1)] = 1
    return touched.cumsum(axis=0).cumsum(axis=1)


def _count(ink: np.ndarray, centres: np.ndarray, half: np.ndarray | float) -> np.ndarray:
    """How much ink lies in boxes about these centres."""
    (left, low), (right, high) = (
        np.moveaxis(corner.astype(int).clip(0, np.array(ink.shape) - 1), -1, 0)
        for corner in (centres - half, centres + half + 1)
    )
    return ink[right, high] - ink[left, high] - ink[right, low] + ink[left, low]
