"""Published files."""

import hashlib
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from spareparts.data.registry import Download
from spareparts.files import workspace


def cached_path(file: Download) -> Path:
    """Where a download is kept. Several archives share a name, so the address is hashed too."""
    name = PurePosixPath(urlsplit(file.url).path).name
    return workspace() / "downloads" / f"{hashlib.sha256(file.url.encode()).hexdigest()[:8]}-{name}"
