"""Spare Parts: what a translation model can do without."""

__version__ = "0.1.0"
