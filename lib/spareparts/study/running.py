"""The two ways to a site: `book` shows the published records, and `run` computes what is missing.

Both first read each notebook's outline in this process. So every error and all progress appear in
the terminal, the store gets all the work as one batch, and the kernels only draw.
"""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from spareparts.errors import UserError
from spareparts.study.chapter import Outline, Request
from spareparts.study.needs import Find, gather_all, satisfy
from spareparts.study.notebooks import Notebook, find_notebooks
from spareparts.study.parameters import check_names
from spareparts.study.settings import PUBLISHED, spell
from spareparts.study.site import build_site, check_destination
from spareparts.study.store import Store

Outlines = dict[Notebook, Outline]


def book(root: Path, store: Store, out: Path, *, draft: bool = False) -> None:
    """Build the published book from stored records. A draft shows missing ones as pending."""
    check_destination(out)
    outlines = {notebook: notebook.outline({}) for notebook in find_notebooks(root)}
    _check_ids(outlines)
    faults = [fault for pair in outlines.items() for fault in _departures(*pair)]
    if not draft:
        faults += _gaps(outlines, store.find)
    if faults:
        raise UserError("\n".join(faults))
    build_site(root, outlines, store.find, out, rerun=False)


def run(
    root: Path,
    store: Store,
    out: Path,
    chapters: Sequence[str] = (),
    given: Mapping[str, Any] | None = None,
    *,
    only: Sequence[str] = (),
    dry_run: bool = False,
) -> None:
    """Compute what some chapters lack, or `only` some of their exhibits, and build their site."""
    check_destination(out)
    notebooks = find_notebooks(root)
    check_names(chapters, dict.fromkeys(notebook.chapter for notebook in notebooks), "chapter")
    outlines = _outlines(
        [n for n in notebooks if not chapters or n.chapter in chapters], given or {}
    )
    _check_ids(outlines)
    wanted = _requests(outlines.values())
    if only:
        check_names(only, [request.id for request in wanted if request.kind != "glue"], "exhibit")
        wanted = [request for request in wanted if request.id in only and request.kind != "glue"]
        outlines = {n: o for n, o in outlines.items() if any(r in wanted for r in o.requests)}
    needs = [request.needs for request in wanted]

    found = gather_all(needs, store.find)
    if dry_run or not found.missing:
        print(
            store.plan([*found.records, *found.missing]), file=sys.stdout if dry_run else sys.stderr
        )
    if dry_run:
        if found.waiting:
            print("More work may follow, which depends on these results.")
        return
    for outline in outlines.values():
        for name, training in outline.releases.items():
            store.release(name, training)
    _tell(outlines, store, first=True)
    satisfy(needs, store.find, store.compute)
    if not only:
        _tell(outlines, store, first=False)
    build_site(root, outlines, store.find, out, rerun=True, published=store.published(root).find)


def _tell(outlines: Outlines, store: Store, first: bool) -> None:
    for message in (m for each in outlines.values() for m in each.messages if m.first == first):
        print(message.text(satisfy([message.needs], store.find, store.compute)), flush=True)


def _outlines(notebooks: list[Notebook], given: Mapping[str, Any]) -> Outlines:
    """Each notebook takes the values that its chapter has a parameter for. Some chapter must."""
    profile = {name: value for name, value in given.items() if name == "profile"}
    known = {
        notebook: ["profile", *type(notebook.outline(profile).settings.parameters).model_fields]
        for notebook in notebooks
    }
    stems = {name: name.split(".")[0] for name in given}
    check_names(
        stems.values(), dict.fromkeys(n for names in known.values() for n in names), "parameter"
    )
    return {
        notebook: notebook.outline({name: given[name] for name in given if stems[name] in names})
        for notebook, names in known.items()
    }


def _requests(outlines: Iterable[Outline]) -> list[Request]:
    return [request for outline in outlines for request in outline.requests]


def _check_ids(outlines: Outlines) -> None:
    ids = [r.id for r in _requests(outlines.values()) if r.kind != "glue"]
    counts = Counter(id.lower() for id in ids)
    if twice := [id for id in ids if counts[id.lower()] > 1]:
        raise UserError(f"Two exhibits have the id {twice[0]}. Each needs its own.")


def _departures(notebook: Notebook, outline: Outline) -> list[str]:
    """How a notebook's parameters cell departs from the published values."""
    settings = outline.settings
    differences = [("profile", settings.profile, PUBLISHED)] * (settings.profile != PUBLISHED)
    return [
        f"{notebook.name} sets {name} to {spell(new)}, but the published value is {spell(old)}. "
        f"Restore it, or build your own site with: spareparts run {notebook.chapter}"
        for name, new, old in [*differences, *settings.changes]
    ]


def _gaps(outlines: Outlines, find: Find) -> list[str]:
    """For each chapter that lacks records, the command that makes them."""
    gaps = []
    for chapter in dict.fromkeys(notebook.chapter for notebook in outlines):
        requests = _requests(o for o in outlines.values() if o.settings.chapter == chapter)
        if missing := gather_all([request.needs for request in requests], find).missing:
            more = f" and {len(missing) - 1} more" if len(missing) > 1 else ""
            gaps.append(
                f"The chapter {chapter} lacks the record “{missing[0].title()}”"
                f"{more}. To compute what it lacks: spareparts run {chapter} --publish"
            )
    return [*gaps, "With --draft, what is missing is shown as pending."] if gaps else []
