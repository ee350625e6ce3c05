"""From a shape of any family to its network."""

from typing import Any

from spareparts.models.coordinated import Coordinated
from spareparts.models.lstm import Lstm
from spareparts.models.network import Network
from spareparts.models.shape import AnyShape, Dropouts
from spareparts.models.transformer import Transformer

NETWORKS: dict[str, Any] = {"transformer": Transformer, "coordinated": Coordinated, "lstm": Lstm}


def build(shape: AnyShape, dropouts: Dropouts | None = None) -> Network:
    """An untrained network."""
    return NETWORKS[shape.family](shape, dropouts)
