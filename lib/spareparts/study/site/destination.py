"""The folder that receives a site. We replace the files that we wrote there, and no others."""

import fcntl
import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from spareparts.errors import UserError

MARKER = ".spareparts-site"
"""The file that marks a folder as a site of ours. It lists our files, in JSON."""


def check_destination(out: Path) -> None:
    """Refuse a folder that cannot be written, or that holds anything but a site of ours."""
    nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise UserError(f"Cannot put the site in {out}: {nearest} is a file.")
    if not os.access(nearest, os.W_OK):
        raise UserError(f"Cannot put the site in {out}: {nearest} is read-only.")
    if out.exists() and any(out.iterdir()) and not (out / MARKER).is_file():
        raise UserError(
            f"{out} holds files, and is not a site that spareparts built. "
            "Give --out a new or empty folder."
        )


def install(site: Path, out: Path) -> None:
    """Move a site's files into `out`, in place of those of the site that was there."""
    check_destination(out)
    out.mkdir(parents=True, exist_ok=True)
    new = _files(site)
    with (out / MARKER).open("a+", encoding="utf-8") as marker:
        fcntl.flock(marker, fcntl.LOCK_EX)  # two runs in one folder have the same `out`
        marker.seek(0)
        listed, present = marker.read(), _files(out)
        ours = present & _ours(listed, out, new)
        taken = {str(parent) for name in new for parent in (name, *Path(name).parents)}
        if theirs := sorted((present - ours) & taken | {n for n in new if (out / n).is_dir()}):
            raise UserError(
                f"The site needs the name {out / theirs[0]}, and what is there is not ours. "
                "Move it, or give another --out: nothing is computed again."
            )
        _list(marker, ours | new)  # in case this is stopped half-way
        for name in ours:
            (out / name).unlink()
        for name in new:
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(site / name, out / name)
        for folder in {each for name in ours - new for each in Path(name).parents[:-1]}:
            with suppress(OSError):  # it holds something
                os.removedirs(out / folder)
        _list(marker, new)


def _files(folder: Path) -> set[str]:
    paths = (path for path in folder.rglob("*") if path.is_file() or path.is_symlink())
    return {path.relative_to(folder).as_posix() for path in paths}


def _list(marker: TextIO, names: set[str]) -> None:
    marker.truncate(0)
    marker.write(json.dumps(sorted(names), indent=0))
    marker.flush()


def _ours(listed: str, out: Path, new: set[str]) -> set[str]:
    """The files that a marker stands for.

    That of 0.1.0 has a line for each name at the top. Under those, ours are the files that every
    site has, and those of each exhibit whose JSON file is as we write it.
    """
    with suppress(ValueError):
        return set(json.loads(listed))
    ours = {name for name in new if name.split("/")[0] in listed.splitlines()}
    for kind, suffixes in {"figures": "svg pdf png", "tables": "tex"}.items():
        ours -= {name for name in ours if name.startswith(f"{kind}/")}
        for path in out.glob(f"{kind}/*.json"):
            marks = (f'{{\n "id": "{path.stem}",', '\n "records_hash": ')
            if all(os.fsencode(mark) in path.read_bytes() for mark in marks):
                ours |= {f"{kind}/{path.stem}.{end}" for end in f"{suffixes} csv json bib".split()}
    # A rerun has the published figure even where its own is pending.
    pages = b"".join(path.read_bytes() for path in out.glob("notebooks/*.html"))
    beside = (f"published/figures/{path.name}" for path in out.glob("published/figures/*"))
    return ours | {name for name in beside if os.fsencode(f'"../{name}"') in pages}
