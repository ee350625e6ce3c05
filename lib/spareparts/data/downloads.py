"""Published files: fetching them whole, and reading archives without unpacking them."""

import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pooch
import requests
from rich.progress import DownloadColumn, Progress

from spareparts.data.registry import Download
from spareparts.data.text import TOO_LARGE, decode_lines, unpacked_limit
from spareparts.errors import UserError
from spareparts.files import atomic, locked
from spareparts.terminal import console

TIMEOUT = 60  # seconds of silence from a server


def lines(file: Download, member: str | None = None) -> Iterator[str]:
    """Stream the lines of a download, or of a file inside it.

    Nothing is unpacked to disk, so an archive's own paths and links can reach nowhere.
    """
    path = download(file)
    try:
        if member is None:
            yield from decode_lines(path, name="it", repair=True)
            return
        with _archive_errors(), closing(_contents(path, file.name)) as contents:
            stream = next((stream for name, stream in contents if name == member), None)
            if stream is None:
                raise UserError(f"it does not hold {member}.")
            yield from decode_lines(stream, name=member, repair=True)
    except UserError as error:
        raise UserError(f"Cannot use {path}: {error} Delete it to download it again.") from None


def copy_members(file: Download, folder: Path) -> None:
    """Copy the members that we asked for into a new folder, under their base names."""
    path = download(file)
    folder.mkdir()
    with closing(_contents(path, file.name)) as contents:
        for name, stream in contents:
            if name in file.members:
                with (folder / Path(name).name).open("wb") as copy:
                    shutil.copyfileobj(stream, copy)


def download(file: Download) -> Path:
    """The file, downloaded if need be. It is kept only if it arrives whole and as expected."""
    path = file.path
    with locked(path):
        if not path.exists():
            try:
                with atomic(path) as draft:
                    _transfer(file, draft)
                    _check(file, draft)
            except UserError as error:
                raise UserError(
                    f"Could not download {file.url}: {error} Nothing was kept. Try again, or save "
                    f"that file as {path}. A corpus may also lie prepared in SPAREPARTS_DATA."
                ) from None
    return path


class _Bar:
    """Rich's progress bar, in the shape of tqdm's, which pooch expects."""

    total = 0

    def __init__(self, progress: Progress, name: str) -> None:
        self.progress, self.task = progress, progress.add_task(name, total=None)

    def update(self, size: int) -> None:
        self.progress.update(self.task, advance=size, total=self.total or None)

    def reset(self) -> None:
        self.progress.reset(self.task)

    def close(self) -> None:
        self.progress.stop_task(self.task)


def _transfer(file: Download, draft: Path) -> None:
    columns = (*Progress.get_default_columns(), DownloadColumn())
    try:
        with Progress(*columns, console=console(), transient=True) as progress:
            bar = _Bar(progress, file.name)
            fetch = pooch.HTTPDownloader(progressbar=bar, chunk_size=1 << 16, timeout=TIMEOUT)
            fetch(file.url, str(draft), None)
    except requests.HTTPError as error:
        reply: Any = error.response
        raise UserError(f"the server answered {reply.status_code} {reply.reason}.") from None
    except requests.RequestException:
        raise UserError("the connection failed, or broke off.") from None


def _check(file: Download, draft: Path) -> None:
    with draft.open("rb") as stream:
        head = stream.read(512).removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    if head.startswith((b"<!doctype html", b"<html", b"<head")):
        raise UserError("the server sent a web page in its place.")
    if not draft.stat().st_size:
        raise UserError("the server sent nothing.")
    if file.checksum:
        algorithm, _, expected = file.checksum.partition(":")
        if (found := pooch.file_hash(str(draft), algorithm)) != expected:
            raise UserError(f"its {algorithm} is {found}, not {expected}.")
    if not file.members:
        for _ in decode_lines(draft, name="it", repair=True):
            pass
        return
    with _archive_errors():
        held = {name for name, _ in _contents(draft, file.name)}
    if missing := [member for member in file.members if member not in held]:
        raise UserError(f"it does not hold {', '.join(missing)}.")


def _contents(path: Path, name: str) -> Generator[tuple[str, Any], None, None]:
    """Yield the name of each plain file in an archive, and a stream that is open until the next."""
    limit = unpacked_limit(path.stat().st_size)
    if name.endswith(".zip"):
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > limit:
                raise UserError(f"it {TOO_LARGE}.")
            for entry in archive.infolist():
                with archive.open(entry) as stream:
                    yield entry.filename, stream
        return
    with tarfile.open(path) as tar:
        for member in tar:
            if member.offset_data + member.size > limit:
                raise UserError(f"it {TOO_LARGE}.")
            if member.isfile():
                yield member.name.removeprefix("./"), tar.extractfile(member)
        # gzip's checksum comes after the last member and its padding.
        tar.fileobj.read(2 * tarfile.RECORDSIZE)


@contextmanager
def _archive_errors() -> Iterator[None]:
    try:
        yield
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, OSError):
        raise UserError("it is a damaged or incomplete archive.") from None
