"""Spare Parts: what a translation model can do without.

`import spareparts as sp` gives the names listed in `__init__.pyi`. Each is imported when it is
first used, so the package itself loads at once and needs no PyTorch.
"""

import lazy_loader

__version__ = "0.2.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
