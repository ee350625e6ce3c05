"""Which methods share a panel, and how each is drawn."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.colors import to_hex, to_rgb

from spareparts.chapters.groupreduce.report.effects import Curves
from spareparts.methods import (
    GroupReduce,
    ProductQuantisation,
    Pruning,
    Quantisation,
    SparseCodes,
    Svd,
    TransformCoding,
)
from spareparts.report.records import asked
from spareparts.report.theme import LINES, styles

MOST_CURVES = 5
SHADES = (0, -0.55, 0.4, -0.3, 0.2)
FLOATS, FEW_BITS, GRIDS, CODEBOOKS, FITTED, OTHERS = KINDS = (
    "Low rank and pruning, float32",
    "Low rank and pruning, few bits",
    "Quantisation alone",
    "Sparse codes and codebooks",
    "Adaptive bit allocation",
    "Other methods",
)
JOINED = {"Low rank and pruning": (FLOATS, FEW_BITS), "Quantisation and codes": (GRIDS, CODEBOOKS)}
"""Kinds that share a panel where there is room."""
MARKERS = dict(
    zip(
        ["GroupReduce", "extended", "SVD", "pruning", "sparse", "uniform", "per-row", "product"],
        "oDs^vPX*",
        strict=True,
    )
)


def kind_of(method: object) -> str:
    match method:
        case GroupReduce(ranks="error") | TransformCoding():
            return FITTED
        case GroupReduce(bits=bits) | Svd(bits=bits) | Pruning(bits=bits):
            return FLOATS if bits == 32 else FEW_BITS
        case Quantisation():
            return GRIDS
        case SparseCodes() | ProductQuantisation():
            return CODEBOOKS
    return OTHERS


def grouped(curves: Curves) -> list[tuple[str, list[str]]]:
    """Each panel's title and methods. A few methods share one panel, which has no title."""
    if len(curves) <= MOST_CURVES:
        return [("", list(curves))]
    kinds = {name: kind_of(asked(record).method) for name, record in curves.items()}
    titles = dict(zip(KINDS, KINDS, strict=True))
    for title, pair in JOINED.items():
        members = [kind for kind in kinds.values() if kind in pair]
        if len(set(members)) > 1 and len(members) <= MOST_CURVES:
            titles |= dict.fromkeys(pair, title)
    return [
        (title, names)
        for title in dict.fromkeys(titles.values())
        for names in chunks([name for name, kind in kinds.items() if titles[kind] == title])
    ]


def chunks(names: list[str], size: int = MOST_CURVES) -> list[list[str]]:
    return [names[start : start + size] for start in range(0, len(names), size)]


def method_styles(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """For one panel. Variants of a method share its hue and marker, in other shades and lines."""
    families = {name: name.split()[0] for name in names}
    found = styles(dict.fromkeys(families.values()))
    for family in found.keys() & MARKERS.keys():
        found[family]["marker"] = MARKERS[family]
    each = {}
    for name, family in families.items():
        variants = sorted((other for other in families if families[other] == family), key=len)
        if family == "GroupReduce" and family not in variants:  # its own style means float32
            variants.insert(0, family)
        n = variants.index(name) % MOST_CURVES
        shade = _shaded(found[family]["color"], SHADES[n])
        each[name] = found[family] | {"ls": LINES[n % len(LINES)], "color": shade}
    return each


def _shaded(colour: str, lighter: float) -> str:
    """Mixed with so much white or, below zero, black. Black itself can only get lighter."""
    rgb = np.array(to_rgb(colour))
    towards = lighter > 0 or not rgb.any()
    return to_hex(tuple(rgb + abs(lighter) * (towards - rgb)))
