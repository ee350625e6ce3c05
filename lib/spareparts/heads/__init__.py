"""Attention heads: name, mask, score, slice out, repair and sweep them. Importing this is cheap."""

from spareparts.heads.names import KINDS, Head, parse_heads

__all__ = ["KINDS", "Head", "parse_heads"]
