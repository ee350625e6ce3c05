"""Compress embedding and softmax matrices: GroupReduce, its extensions and its rivals.

Importing this is cheap: it holds only the methods' settings, which need no PyTorch.
"""

from spareparts.methods import (
    EXTENDED,
    GroupReduce,
    Method,
    ProductQuantisation,
    Pruning,
    Quantisation,
    SparseCodes,
    Svd,
    TransformCoding,
)

__all__ = [
    "EXTENDED",
    "GroupReduce",
    "Method",
    "ProductQuantisation",
    "Pruning",
    "Quantisation",
    "SparseCodes",
    "Svd",
    "TransformCoding",
]
