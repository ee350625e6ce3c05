"""The README's findings and its picture, which are copied from a built site."""

import io
import re
from pathlib import Path

import pandas as pd
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from spareparts.errors import UserError
from spareparts.files import atomic, write_text

PICTURE = "book/_static/headline.png"
_BLOCK = re.compile(r"<!-- findings -->.*<!-- end of findings -->", re.DOTALL)
_NUMBERS = "Numbers"
"""The field of the picture's file that holds the numbers which it plots, as CSV."""


def refresh(root: Path, site: Path) -> None:
    """Write what is stale."""
    outdated = stale(root, site)
    if "README.md" in outdated:
        write_text(root / "README.md", _text(root, site))
    if PICTURE in outdated:
        figure, fields = _figure(root, site), PngInfo()
        fields.add_itxt(_NUMBERS, figure.with_suffix(".csv").read_text("utf-8"), zip=True)
        with Image.open(figure) as image, atomic(root / PICTURE) as draft:
            image.convert("RGB").save(draft, "png", pnginfo=fields, optimize=True)


def stale(root: Path, site: Path) -> list[str]:
    """The files that the site's results outdate.

    The picture is judged by its numbers, as its pixels differ with the fonts and the platform.
    """
    same_text = (root / "README.md").read_text("utf-8") == _text(root, site)
    return ["README.md"] * (not same_text) + [PICTURE] * (not _same_numbers(root, site))


def _text(root: Path, site: Path) -> str:
    """The README with the block of findings that the site has."""
    if not (root / "README.md").is_file():
        raise UserError("The README is refreshed in a checkout, and this folder is none.")
    (findings,) = _BLOCK.findall((site / "_sources/book/findings.md").read_text("utf-8"))
    return _BLOCK.sub(lambda _: findings, (root / "README.md").read_text("utf-8"))


def _figure(root: Path, site: Path) -> Path:
    """That of the front page."""
    first = re.findall(r"\{exhibit\} (\S+)", (root / "book/index.md").read_text("utf-8"))[0]
    return site / "figures" / f"{first}.png"


def _same_numbers(root: Path, site: Path) -> bool:
    try:
        with Image.open(root / PICTURE) as image:
            shown = pd.read_csv(io.StringIO(image.info[_NUMBERS]))
        drawn = pd.read_csv(_figure(root, site).with_suffix(".csv"))
        pd.testing.assert_frame_equal(shown, drawn, rtol=1e-4, atol=1e-6)
    except (FileNotFoundError, KeyError, AssertionError):
        return False
    return True
