"""Pieces of the site's pages. Whatever text they are given stays text, and is never parsed."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TypeAlias

from docutils import nodes
from sphinx.addnodes import pending_xref
from sphinx.environment import BuildEnvironment

Content: TypeAlias = str | nodes.Node


def raw_html(text: str) -> nodes.raw:
    return nodes.raw("", text, format="html")


def box(*content: nodes.Node, style: str) -> nodes.container:
    # Without `is_div` it would get the class `container`, which the theme gives page margins.
    classes = [style, "mathjax_ignore"]
    return nodes.container("", *content, classes=classes, is_div=True, support_smartquotes=False)


def paragraph(*content: Content, style: str = "") -> nodes.paragraph:
    children = (nodes.Text(part) if isinstance(part, str) else part for part in content)
    return nodes.paragraph("", "", *children, classes=style.split())


def link(env: BuildEnvironment, label: str, text: str) -> pending_xref:
    """A link from the page that is being read to a label anywhere in the book."""
    target = {"refdomain": "std", "reftype": "ref", "reftarget": label.lower()}
    words = nodes.inline("", text)
    return pending_xref("", words, refdoc=env.docname, refexplicit=True, refwarn=True, **target)


def listed(items: Iterable[nodes.Node]) -> list[nodes.Node]:
    """With commas between them."""
    return [part for item in items for part in (nodes.Text(", "), item)][1:]


def number_text(text: str) -> nodes.paragraph:
    """A number with its interval, which in a narrow table moves down in one piece."""
    if found := re.search(r"\[.*?\]|± \S+", text):
        together = nodes.inline("", found[0], classes=["unbroken"])
        return paragraph(text[: found.start()], together, text[found.end() :])
    return paragraph(text)


def table(
    header: Sequence[str], rows: Sequence[Sequence[Content]], numeric: Sequence[bool]
) -> nodes.table:
    def entry(cell: Content, number: bool) -> nodes.entry:
        wordy = isinstance(cell, str) and len(cell) > 30 and not number
        if isinstance(cell, str):
            cell = number_text(cell) if number else paragraph(cell)
        return nodes.entry("", cell, classes=["number"] * number + ["prose"] * wordy)

    def row(cells: Sequence[Content]) -> nodes.row:
        return nodes.row("", *(entry(*pair) for pair in zip(cells, numeric, strict=True)))

    columns = [nodes.colspec(colwidth=1) for _ in numeric]
    head = [nodes.thead("", row(header))] if header else []
    group = nodes.tgroup("", *columns, *head, nodes.tbody("", *map(row, rows)), cols=len(columns))
    return nodes.table("", group, classes=["colwidths-auto"])


def grouped_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], numeric: Sequence[bool]
) -> nodes.table:
    """Where the first column repeats, as a subject does, its values become headings over the rows.

    The next column then names the rows, and is the one that stays in view on a narrow screen.
    """
    runs = [(name, len(list(run))) for name, run in groupby(row[0] for row in rows)]
    if len(header) < 3 or numeric[0] or not rows or 3 * len(runs) > 2 * len(rows):
        return table(header, rows, numeric)
    made = table(header[1:], [row[1:] for row in rows], numeric[1:])
    body, place = next(made.findall(nodes.tbody)), 0
    for name, count in runs:
        heading = nodes.entry("", paragraph(name), morecols=len(header) - 2)
        body.insert(place, nodes.row("", heading, classes=["group"]))
        place += 1 + count
    return made


def prose(text: str) -> nodes.paragraph:
    """Backticks mark code. Nothing else is markup."""
    parts = text.split("`")
    return paragraph(*(nodes.literal("", p) if n % 2 else p for n, p in enumerate(parts)))
