"""The two ways to a site: `book` shows the published records, and `run` computes what is missing.

`run` first has papermill make a planning pass, in which the notebooks only say what they need. So
the store gets all the work as one batch, with its progress in the terminal, and the second pass
only draws. `book` computes nothing, and makes the second pass alone.
"""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from spareparts.errors import UserError
from spareparts.files import workspace
from spareparts.study import kernels
from spareparts.study.grid import combinations, compare
from spareparts.study.needs import Find, Needs, gather_all, satisfy
from spareparts.study.notebooks import Notebook, choose, find_notebooks
from spareparts.study.outline import Outline
from spareparts.study.parameters import check_names
from spareparts.study.planning.budget import budget
from spareparts.study.planning.plan import Plan
from spareparts.study.settings import PUBLISHED, spell
from spareparts.study.site.building import Site
from spareparts.study.site.destination import check_destination
from spareparts.study.store import Store

Planned = dict[Notebook, kernels.Result]
"""One run's planning pass."""


def book(root: Path, store: Store, out: Path, *, draft: bool = False) -> None:
    """Build the published book from stored records. A draft shows missing ones as pending."""
    check_destination(out)
    with Site(root, store, rerun=False) as site:
        outlines = site.draw(find_notebooks(root))
        _check_ids(outlines.values())
        faults = [fault for pair in outlines.items() for fault in _departures(*pair)]
        if faults := faults + ([] if draft else _gaps(outlines, store.find)):
            raise UserError("\n".join(faults))
        site.build(out)


def run(
    root: Path,
    store: Store,
    out: Path | None,
    names: Sequence[str] = (),
    given: Mapping[str, Any] | None = None,
    *,
    grid: Sequence[tuple[str, str]] = (),
    only: Sequence[str] = (),
    dry_run: bool = False,
) -> None:
    """Compute what some notebooks lack, and build their site.

    Args:
        out: the site's folder, or None for no site.
        names: chapters, and the paths of a reader's notebooks. With none, the whole book.
        given: the user's values. Each goes to the notebooks that have its parameter.
        grid: parameters with their values, as text. Every combination is run, and compared.
        only: the ids of the exhibits to compute, if not all.
    """
    if out:
        check_destination(out)
    notebooks, given = choose(root, names), given or {}
    cells = combinations(grid, given)
    known = dict.fromkeys(name for notebook in notebooks for name in notebook.parameters())
    check_names((name.split(".")[0] for name in [*given, *cells[0]]), known, "parameter")
    while True:  # a cell that reads records ends its planning pass until they are stored
        runs = _plan(notebooks, [{**given, **cell} for cell in cells], store)
        every = _outlines(*runs)
        fault = next(filter(None, (outline.fault for outline in every)), None)
        if only and not fault:
            check_names(only, dict.fromkeys(_exhibit_ids(every)), "exhibit")
        found = gather_all(needs := _needs(every, only), store.find)
        # Drawing may yet mend a cell's fault, if it reads what an exhibit's function left behind.
        if fault and not found.missing and (dry_run or grid or not out):
            raise UserError(fault)
        if dry_run:
            print(plan := store.plan(found.specs))
            if plan.is_long:
                print(budget(plan, _by_chapter(runs, only, store), workspace() / "plan.csv"))
            if found.waiting or fault:
                print("More work may follow, which depends on these results.")
            return
        if not found.missing:
            print(store.plan(found.specs), file=sys.stderr)
        elif fault:
            print(f"Planning goes on once these are stored. {fault}", file=sys.stderr)
        _compute([outline for outline in every if _shows(outline, only)], needs, store)
        if not (fault and found.missing):
            break
    if not only:
        _tell(every, store, first=False)
    if grid:
        comparison = compare(cells, [_needs(_outlines(each), only) for each in runs], store.find)
        print(comparison)
    if out:
        with Site(root, store, rerun=True) as site:
            if grid:
                site.add_comparison(comparison, [[o.settings for o in _outlines(r)] for r in runs])
            else:
                shown = {n: each for n, each in runs[0].items() if _shows(each.outline, only)}
                site.draw_planned(shown, given, only)
            site.build(out, only)


def _plan(notebooks: list[Notebook], runs: list[dict[str, Any]], store: Store) -> list[Planned]:
    """The planning pass of each notebook, under each run's values."""
    executions = [notebook.execution(given, store) for given in runs for notebook in notebooks]
    results = iter(kernels.execute(executions))
    planned = [{notebook: next(results) for notebook in notebooks} for _ in runs]
    _check_ids(_outlines(planned[0]))
    for notebook, (_, outline) in planned[0].items():
        if outline.has_methods and len(runs) > 1:
            raise UserError(
                f"{notebook.path.name} registers a method in its own cells, where each run of a "
                "grid could define it otherwise. Move it to a file, and give that to --include."
            )
    return planned


def _outlines(*runs: Planned) -> list[Outline]:
    return [result.outline for each in runs for result in each.values()]


def _shows(outline: Outline, only: Sequence[str]) -> bool:
    """Whether it has any of these exhibits. With none named, every notebook is shown."""
    return not only or any(request.id in only for request in outline.requests)


def _by_chapter(runs: list[Planned], only: Sequence[str], store: Store) -> dict[str, Plan]:
    """What each chapter would compute if it ran alone."""
    plans = {}
    for chapter in dict.fromkeys(notebook.chapter for notebook in runs[0]):
        outlines = (r.outline for each in runs for n, r in each.items() if n.chapter == chapter)
        plans[chapter] = store.plan(gather_all(_needs(outlines, only), store.find).specs)
    return plans


def _compute(outlines: list[Outline], needs: list[Needs], store: Store) -> None:
    for outline in outlines:
        for name, training in outline.releases.items():
            store.release(name, training)
    _tell(outlines, store, first=True)
    satisfy(needs, store.find, store.compute)


def _tell(outlines: list[Outline], store: Store, first: bool) -> None:
    for message in (m for each in outlines for m in each.messages if m.first == first):
        print(message.text(satisfy([message.needs], store.find, store.compute)), flush=True)


def _needs(outlines: Iterable[Outline], only: Sequence[str] = ()) -> list[Needs]:
    """Of all their requests; or of `only` some exhibits, and of the cells that read records."""
    return [
        r.needs
        for outline in outlines
        for r in outline.requests
        if not only or r.kind == "records" or (r.is_exhibit and r.id in only)
    ]


def _exhibit_ids(outlines: Iterable[Outline]) -> list[str]:
    return [r.id for outline in outlines for r in outline.requests if r.is_exhibit]


def _check_ids(outlines: Iterable[Outline]) -> None:
    ids = _exhibit_ids(outlines)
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


def _gaps(outlines: Mapping[Notebook, Outline], find: Find) -> list[str]:
    """For each chapter that lacks records, the command that makes them."""
    gaps = []
    for chapter in dict.fromkeys(notebook.chapter for notebook in outlines):
        needs = _needs(o for notebook, o in outlines.items() if notebook.chapter == chapter)
        if missing := gather_all(needs, find).missing:
            more = f" and {len(missing) - 1} more" if len(missing) > 1 else ""
            gaps.append(
                f"The chapter {chapter} lacks the record “{missing[0].title()}”"
                f"{more}. To compute what it lacks: spareparts run {chapter} --publish"
            )
    return [*gaps, "With --draft, what is missing is shown as pending."] if gaps else []
