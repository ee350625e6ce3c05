"""The exhibits and statistics of the `together` chapter."""

from spareparts.report.together.choices import aimed, smallest

__all__ = ["aimed", "smallest"]
