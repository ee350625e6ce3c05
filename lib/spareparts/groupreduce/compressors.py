"""Compressors by name, ours and readers' alike. Importing this loads no PyTorch."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from spareparts.errors import UserError
from spareparts.methods import (
    EXTENDED,
    GroupReduce,
    Method,
    ProductQuantisation,
    Pruning,
    Quantisation,
    Registered,
    Settings,
    SparseCodes,
    Svd,
    TransformCoding,
)
from spareparts.registry import Registry
from spareparts.signatures import requests

Compressor = Callable[..., Any] | Settings
Same = TypeVar("Same", bound=Compressor)
COMPRESSORS: Registry[Compressor] = Registry("compressor")


def compressor(name: str, *, version: int = 1) -> Callable[[Same], Same]:
    """Register a function `(matrix, counts, max_bytes)`, or a method's settings, under a name.

    The function is given the (N, D) matrix, the (N,) count of each word, both in float32, and its
    budget. It returns the (N, D) matrix that its result decodes to and the bytes that this takes,
    or else a `Table`. Where it cannot meet the budget it returns the smallest that it can.

    With a parameter `moment` it gets E[h hᵀ] (D, D) of the softmax's states, or None for an
    embedding. Without `max_bytes` it is called once for a whole curve, and returns a function from
    `max_bytes` to a result.

    Args:
        name: what `-p methods` and the figures call it.
        version: raised when one of ours gave wrong results. A reader's is keyed by its file.
    """
    if callable(name):
        raise UserError('A compressor needs a name, as in @compressor("mine").')

    def register(method: Same) -> Same:
        if not isinstance(method, Settings):
            asks_of(method)
        COMPRESSORS.add(name, method, version)
        return method

    return register


def asks_of(function: Callable[..., Any]) -> dict[str, str]:
    """What each of a compressor's parameters is given."""
    return requests(function, ("matrix", "counts", "max_bytes"), ("moment",))


def method_named(name: str) -> Method:
    """The settings that stand for a registered compressor, in `score`, `compress` and specs."""
    found = COMPRESSORS[name]
    if isinstance(found, Settings):
        return cast(Method, found)
    return Registered(compressor=name, whitened="moment" in asks_of(found))


compressor("SVD")(Svd())
compressor("pruning")(Pruning())
compressor("sparse codes")(SparseCodes())
compressor("GroupReduce")(GroupReduce())
compressor("GroupReduce unrefined")(GroupReduce(refinements=0))
compressor("extended float32")(EXTENDED.but(bits=32))
compressor("SVD 4-bit")(Svd(bits=4))
compressor("pruning 4-bit")(Pruning(bits=4))
compressor("sparse codes 4-bit")(SparseCodes(bits=4))
compressor("uniform")(Quantisation(per="matrix", clipped=True))
compressor("per-row")(Quantisation())
compressor("per-row clipped")(Quantisation(clipped=True))
compressor("per-column")(Quantisation(per="column", clipped=True))
compressor("per-group")(Quantisation(per="group", clipped=True))
compressor("GPTQ")(Quantisation(per="group", clipped=True, compensated=True))
compressor("bits by frequency")(EXTENDED.but(factored=False, compensated=True))
compressor("product")(ProductQuantisation())
compressor("product 6-bit")(ProductQuantisation(bits=6))
compressor("product 4-bit")(ProductQuantisation(bits=4))
compressor("GroupReduce 8-bit")(GroupReduce(bits=8))
compressor("GroupReduce 4-bit")(GroupReduce(bits=4))
compressor("GroupReduce 8-bit unrefined")(GroupReduce(bits=8, refinements=0))
compressor("GroupReduce quantised")(GroupReduce(bits=4))
compressor("extended")(EXTENDED)
compressor("extended unwhitened")(EXTENDED.but(whitened=False))
compressor("extended compensated")(EXTENDED.but(compensated=True))
compressor("transform coding")(TransformCoding())
