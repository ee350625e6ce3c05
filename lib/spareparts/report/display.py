"""What a notebook's cells put out.

Each output has two forms. Jupyter shows its HTML, which stands alone. The site prefers its
Markdown, a directive that `report.pages` or `report.verdicts` turns into a part of the page.
"""

from base64 import b64encode
from html import escape

from IPython.display import publish_display_data

from spareparts.report.exhibits import Exhibit, Grid
from spareparts.report.judgements import Judgement


def exhibit(exhibit: Exhibit, files: dict[str, bytes]) -> None:
    """Show a figure or a table."""
    if exhibit.pending:
        body = _paragraph(f"Pending: {exhibit.command}")
    elif exhibit.grid:
        notes = [*exhibit.note.splitlines(), exhibit.small_print]
        body = _table(exhibit.grid) + "".join(map(_paragraph, notes))
    else:
        source = f"data:image/png;base64,{b64encode(files['png']).decode()}"
        body = f'<img src="{source}" alt="{escape(exhibit.alt)}" width="660">'
    body += _paragraph(f"{exhibit.kind.capitalize()} {exhibit.id}. {exhibit.caption}")
    body += specs(exhibit)
    _show(body, f"```{{exhibit}} {exhibit.id}\n:home:\n```")


def specs(exhibit: Exhibit) -> str:
    """The HTML that unfolds what an exhibit asks the store for."""
    listing = f"<details><summary>Specs</summary><pre>{escape(exhibit.specs)}</pre></details>"
    return listing if exhibit.specs else ""


def values(rows: list[tuple[str, str, str]]) -> None:
    """Show the parameters' values as they were read. The list is open if any is the user's."""
    grid = Grid(header=("Parameter", "Value", ""), rows=tuple(rows), numeric=(False,) * 3)
    opening = f'<details class="values mathjax_ignore"{" open" * any(row[2] for row in rows)}>'
    html = f"{opening}<summary>The values that are used</summary>{_table(grid)}</details>"
    publish_display_data({"text/html": html})


def judgement(judgement: Judgement) -> None:
    """Show a claim's verdict."""
    found = f"Rule: {judgement.rule}. Ours: {judgement.summary or '–'}."
    text = f"{judgement.id}. {judgement.claim} {found} Verdict: {judgement.outcome}."
    text += f" {judgement.why_not}" if judgement.why_not else ""
    _show(_paragraph(text), f"```{{claim}} {judgement.id}\n```")


def glue(name: str, text: str) -> None:
    """Keep some text for MyST-NB's `{glue:text}` role. Its own `glue` takes seconds to import."""
    hidden = "application/papermill.record/"
    scrapbook = {"name": name, "mime_prefix": hidden}
    publish_display_data({f"{hidden}text/plain": repr(text)}, {"scrapbook": scrapbook})


def _show(html: str, directive: str) -> None:
    html = f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'
    publish_display_data({"text/html": html, "text/markdown": directive})


def _paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def _table(grid: Grid) -> str:
    def row(cells: tuple[str, ...], tag: str) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    return f"<table>{row(grid.header, 'th')}{''.join(row(r, 'td') for r in grid.rows)}</table>"
