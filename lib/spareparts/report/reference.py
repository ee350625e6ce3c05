"""The Sphinx extension for the pages that are made from the parameters and the records."""

import ast
import json
from pathlib import Path
from pkgutil import resolve_name

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

from spareparts.report.exhibits import OUTPUT
from spareparts.report.markup import box, listed, paragraph, prose, table

_PROFILE = "The set of values to start from: `cpu` (the published book), `demo` or `paper`."
"""In a cell, its comment also says how to edit that cell."""


class ParametersDirective(SphinxDirective):
    """`{parameters} CHAPTER CLASS`: the cell's comments, beside the class's published values."""

    required_arguments = 2

    def run(self) -> list[nodes.Node]:
        chapter, model = self.arguments
        cells = json.loads(Path(self.env.srcdir, OUTPUT, "parameters.json").read_bytes())
        published = {"profile": "cpu"} | resolve_name(model)().model_dump(mode="json")
        rows = []
        for names, meaning in parameter_rows(cells[chapter]):
            values = [repr(published[name]) for name in names]
            meaning = _PROFILE if names == ["profile"] else meaning
            rows.append([_as_code(names), _as_code(values), prose(meaning)])
        return [
            box(table(["Parameter", "Published", "Meaning"], rows, [False] * 3), style="exhibit")
        ]


def parameter_rows(source: str) -> list[tuple[list[str], str]]:
    """The names under each comment, and that comment."""
    lines, rows, end = source.splitlines(), list[tuple[list[str], str]](), 0
    for statement in ast.parse(source).body:
        above = lines[end : statement.lineno - 1]
        end = statement.end_lineno or statement.lineno
        if above or not rows:
            rows.append(([], " ".join(line.lstrip("# ") for line in above).strip()))
        rows[-1][0].append(ast.unparse(statement).partition(" = ")[0])
    return rows


class ComputeDirective(SphinxDirective):
    """`{compute}`: the processor time behind each chapter of this site."""

    def run(self) -> list[nodes.Node]:
        spent = json.loads(Path(self.env.srcdir, OUTPUT, "compute.json").read_bytes())
        chapters = spent["chapters"]
        chapters["all"] = [sum(column) for column in zip(*chapters.values(), strict=True)]
        rows = [
            [
                name,
                f"{count:,}" + f" ({pending:,} more pending)" * bool(pending),
                *map(_hours, seconds),
            ]
            for name, (count, pending, *seconds) in chapters.items()
        ]
        header = [
            "Chapter",
            "Records",
            "Training (core-hours)",
            "Measuring (core-hours)",
            "Jobs on a GPU (hours)",
        ]
        note = paragraph(f"Processors: {'; '.join(spent['processors'])}.", style="small-print")
        return [box(table(header, rows, [False, *[True] * 4]), note, style="exhibit")]


def _hours(seconds: float) -> str:
    return f"{seconds / 3600:.1f}"


def _as_code(texts: list[str]) -> nodes.paragraph:
    return paragraph(*listed(nodes.literal("", text) for text in texts))


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_directive("parameters", ParametersDirective)
    app.add_directive("compute", ComputeDirective)
    return {"parallel_read_safe": True}
