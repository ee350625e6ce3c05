"""The folder to give to `--user-dir`, which fairseq imports by its base name."""

import spareparts.models.plugin  # noqa: F401
