"""Where a site will be on the web, if we are told, and so where each exhibit can be cited."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from spareparts import __version__
from spareparts.errors import UserError

BASE_URL = "SPAREPARTS_BASE_URL"
"""The environment variable that gives the address of the folder into which the site is built."""
VERSION = f"v{__version__}"


@dataclass(frozen=True)
class Address:
    """A site's address, which ends in a slash or is empty, and its folder."""

    base: str
    out: Path

    @classmethod
    def of(cls, configured: str, out: Path) -> "Address":
        """From the environment, or else the one that is configured. None is ever guessed."""
        base = (os.environ.get(BASE_URL) or configured).strip().rstrip("/")
        parts = urlsplit(base)
        if base and (parts.scheme not in ("http", "https") or not parts.netloc):
            raise UserError(
                f"The site's address must start with https:// or http://, unlike {base!r}. "
                f"It comes from {BASE_URL}, or else from html.baseurl in _config.yml."
            )
        return cls(base and f"{base}/", out)

    def locate(self, place: str, file: str, built: Path) -> tuple[str, bool]:
        """The address of a place in the site, and whether what it shows will never change.

        Args:
            file: the JSON file of the exhibit that is there, within the `built` files. If this
                version's folder has the same results, the address leads into that folder.
        """
        if not self.base or self.base.endswith(f"/{VERSION}/"):
            return self.base and self.base + place, bool(self.base)
        kept = self.out / VERSION / file
        same = kept.is_file() and _results(kept) == _results(built / file)
        return self.base + f"{VERSION}/" * same + place, same


def _results(path: Path) -> list[Any]:
    body = json.loads(path.read_bytes())
    return [body["records_hash"], body["data"]]
