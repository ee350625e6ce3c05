"""Having Jupyter Book bind the staged pages, with the book's prose, into a site."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import yaml

from spareparts.errors import UserError
from spareparts.files import PACKAGE, write_text
from spareparts.machine import python_command


def copy_sources(root: Path, stage: Path) -> None:
    """The prose, and the library for pages that quote it, without their file permissions."""
    for source, target in ((root / "book", stage / "book"), (PACKAGE, stage / "lib/spareparts")):
        unwanted = {"results", "models"} if source != PACKAGE else {"_project"}
        for path in source.rglob("*"):
            parts = path.relative_to(source).parts
            if path.is_file() and parts[0] not in unwanted and "__pycache__" not in parts:
                target.joinpath(*parts[:-1]).mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, target.joinpath(*parts))


def configure(config: dict[str, Any], stage: Path, absent: list[str], own: list[str]) -> None:
    """Write the configuration and the contents.

    Args:
        absent: the pages of the book that were left out of the run.
        own: the reader's pages, which come first.
    """
    config["sphinx"]["config"]["absent_pages"] = absent
    if absent:  # prose may refer to their sections and exhibits
        config["sphinx"]["config"]["suppress_warnings"] += ["myst.xref_missing", "ref"]
    write_text(stage / "_config.yml", yaml.safe_dump(config))
    if own:
        toc = yaml.safe_load((stage / "book/_toc.yml").read_bytes())
        toc["parts"].insert(0, {"caption": "Yours", "chapters": [{"file": name} for name in own]})
        write_text(stage / "book/_toc.yml", yaml.safe_dump(toc))


def jupyter_book(stage: Path, strict: bool) -> Path:
    """Build the staged book, and return the folder of its HTML.

    If `strict`, a warning is an error. A reader's Markdown need only be good enough for Jupyter.
    """
    program = python_command("jupyter_book.cli.main:main", draws=True)
    options = ["--toc", str(stage / "book/_toc.yml"), "--quiet"]
    options += ["--warningiserror", "--keep-going"] * strict
    built = subprocess.run(
        [*program, "build", str(stage), *options],
        cwd=stage,
        env=os.environ | {"PYTHONUTF8": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    # Jupyter Book ends with a traceback of its own, which says only that the build failed.
    report = built.stderr.rsplit("Traceback (most recent call last)", 1)[0].strip()
    report = re.sub(r"\x1b\[[0-9;]*m", "", report or built.stderr.strip())
    report = report.replace(f"{stage}{os.sep}", "")
    if built.returncode:
        raise UserError(f"The book did not build:\n{report}")
    if report and not strict:
        print(report, file=sys.stderr)
    return stage / "_build/html"
