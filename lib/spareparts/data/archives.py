"""Reading zip and tar archives. Nothing is unpacked, so their paths and links reach nowhere."""

import tarfile
import zipfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, cast

from spareparts.data.text import TOO_LARGE, decode_lines, unpacked_limit
from spareparts.errors import UserError

_DAMAGED = "is a damaged, incomplete or encrypted archive"
_FAULTS = (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)


def contents(path: Path, name: str) -> Generator[tuple[str, BinaryIO], None, None]:
    """Yield each plain file's name, and a stream that is open until the next.

    `name` is the archive's in messages. It is read as a zip if that ends in `.zip`, else as a tar.
    """
    try:
        limit = unpacked_limit(path.stat().st_size)
        if name.lower().endswith(".zip"):
            with zipfile.ZipFile(path) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > limit:
                    raise UserError(f"{name} {TOO_LARGE}.")
                for entry in archive.infolist():
                    with archive.open(entry) as stream:
                        yield entry.filename, cast(BinaryIO, stream)
            return
        with tarfile.open(path) as tar:
            for member in tar:
                if member.offset_data + member.size > limit:
                    raise UserError(f"{name} {TOO_LARGE}.")
                if member.isfile():
                    yield member.name.removeprefix("./"), cast(BinaryIO, tar.extractfile(member))
            # gzip's checksum comes after the last member and its padding.
            tar.fileobj.read(2 * tarfile.RECORDSIZE)
    except _FAULTS:
        raise UserError(f"{name} {_DAMAGED}.") from None


def member_lines(path: Path, member: str, *, errors: str = "strict") -> Iterator[str]:
    """Stream the lines of one file in an archive, as `decode_lines` gives them."""
    with closing(contents(path, path.name)) as files:
        stream = next((stream for name, stream in files if name == member), None)
        if stream is None:
            raise UserError(f"{path.name} does not hold {member}.")
        try:
            yield from decode_lines(stream, name=f"{member} in {path.name}", errors=errors)
        except (tarfile.TarError, zipfile.BadZipFile):
            raise UserError(f"{path.name} {_DAMAGED}.") from None
