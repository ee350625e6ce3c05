"""Turning notebooks into the site's pages, and saying on them what kind of run they show."""

import re
from collections.abc import Iterable, Mapping
from html import escape
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_notebook

from spareparts.errors import UserError
from spareparts.records.spec import Spec
from spareparts.report.origin import Origin
from spareparts.study.needs import Gathering
from spareparts.study.notebooks import Notebook
from spareparts.study.settings import PUBLISHED, Settings, spell

_INTERPRETATION = (
    '<p class="interpretation">The next passage was written about the published run, '
    "and may not hold for this one.</p>"
)
_PROMPTS = {
    "parameters": "the parameters",
    "injected-parameters": "what this run changed",
}


def page(name: str, executed: NotebookNode, *, rerun: bool) -> NotebookNode:
    """An executed notebook with its code folded, and with nothing in it of the time or machine."""
    executed.metadata.pop("papermill", None)
    for number, cell in enumerate(executed.cells, 1):
        tags = cell.metadata.get("tags", [])
        cell.id, cell.metadata = f"cell-{number}", {"tags": tags}
        if cell.cell_type == "code":
            # Warnings name the files that raised them.
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
            if any(kind.startswith("image/") for o in cell.outputs for kind in o.get("data", ())):
                raise UserError(
                    f"{name}, cell {number}, shows a figure that no `chapter.figure` made, "
                    "so nothing would say where it comes from."
                )
            _fold(cell)
        elif rerun and "interpretation" in tags:
            cell.source = re.sub(
                r"\A(\s*(\(.*\)=|#+ .*)\n)*", rf"\g<0>\n{_INTERPRETATION}\n\n", cell.source
            )
    return executed


def stand_in(notebook: Notebook) -> NotebookNode:
    """The page of a notebook that was left out of a run, so that links to it still lead there."""
    prose = "\n".join(c.source for c in notebook.read().cells if c.cell_type == "markdown")
    title = re.search(r"^# .*", prose, re.MULTILINE)
    text = (
        f"{title[0] if title else f'# {notebook.chapter}'}\n\n"
        "This page was not part of this run. To build it:\n\n"
        f"```sh\nspareparts run {notebook.chapter}\n```"
    )
    return new_notebook(cells=[new_markdown_cell(text, id="cell-1")])


def parameters(notebooks: Iterable[Notebook]) -> dict[str, str]:
    """The source of each chapter's parameters cell."""
    return {
        notebook.chapter: cell.source
        for notebook in notebooks
        for cell in notebook.read().cells
        if "parameters" in cell.metadata.get("tags", [])
    }


def compute(found: Mapping[Notebook, Gathering]) -> dict[str, Any]:
    """Each chapter's records, pending records, and seconds of training and of measuring.

    A record counts for the first chapter that needs it.
    """
    chapters: dict[str, Gathering] = {}
    seen: set[Spec] = set()
    for notebook, each in found.items():
        own = chapters.setdefault(notebook.chapter, Gathering())
        own.records |= {spec: r for spec, r in each.records.items() if spec not in seen}
        own.missing += [spec for spec in each.missing if spec not in seen]
        seen |= {*each.records, *each.missing}
    records = {name: tuple(own.records.values()) for name, own in chapters.items()}
    return {
        "chapters": {
            name: [
                len(each),
                len(chapters[name].missing),
                *Origin(each, False, False).seconds().values(),
            ]
            for name, each in records.items()
        },
        "processors": sorted({r.provenance.processor for each in records.values() for r in each}),
    }


def rerun_banner(settings: Iterable[Settings], *, synthetic: bool) -> str:
    """The HTML atop each page of a rerun: what differs from the published run."""
    differences: dict[str, None] = {}
    for each in settings:
        if each.profile != PUBLISHED:
            differences[f"profile {_code(each.profile)}"] = None
        for name, new, old in each.changes:
            instead = "" if old is None else f" in place of {_code(spell(old))}"
            differences[f"{_code(name)} of {each.chapter} is {_code(spell(new))}{instead}"] = None
    title = "A rerun on synthetic data" if synthetic else "A rerun"
    detail = f"What differs: {'; '.join(differences)}" if differences else "No parameter differs"
    return f"<strong>{title}, not the published book.</strong> {detail}."


def _code(text: str) -> str:
    return f"<code>{escape(text if len(text) <= 120 else text[:119] + '…')}</code>"


def _fold(cell: NotebookNode) -> None:
    tags = cell.metadata.tags
    if not {"show-input", "remove-input"} & set(tags):
        what = next((_PROMPTS[tag] for tag in tags if tag in _PROMPTS), "the code")
        tags.append("hide-input")
        cell.metadata.mystnb = {
            "code_prompt_show": f"Show {what}",
            "code_prompt_hide": f"Hide {what}",
        }
