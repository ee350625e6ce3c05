"""The HTML around an exhibit on the site: its picture, and the bar of links beneath it."""

import json
from html import escape

from spareparts.report.display import specs
from spareparts.report.exhibits import Exhibit

_FILES = {
    "figure": {"SVG": "svg", "PDF": "pdf", "PNG": "png", "CSV": "csv"},
    "table": {"CSV": "csv", "LaTeX": "tex"},
}
_SEEDS = {
    "train_seeds": "training seed",
    "epoch_seeds": "training seed",
    "sample_seed": "sample of the text",
}


def picture(exhibit: Exhibit, top: str) -> str:
    """`top` is the path from the page to the folder that holds `figures/`."""
    source = top + exhibit.path("svg")
    image = f'<img src="{source}" alt="{escape(exhibit.alt)}">'
    return f'<a class="enlarge" href="{source}">{image}</a>'


def bar(exhibit: Exhibit, top: str) -> str:
    """Its files, its address, its specs and how to rerun it."""
    files = _FILES[exhibit.kind] | {"BibTeX": "bib", "Provenance": "json"}
    parts = [f'<a href="{top}{exhibit.path(end)}">{name}</a>' for name, end in files.items()]
    if exhibit.kind == "figure":
        parts.insert(0, f'<a class="enlarge" href="{top}{exhibit.path("svg")}">Enlarge</a>')
    if exhibit.chart:  # `explore.js` shows the button, so it is not there where scripts are off
        chart = escape(json.dumps(exhibit.chart, ensure_ascii=False, separators=(",", ":")))
        parts.insert(0, f'<button class="explore" data-chart="{chart}" hidden>Explore</button>')
    if exhibit.url:
        name = "Permalink" if exhibit.permanent else "Link"
        parts.append(f'<a href="{escape(exhibit.url)}">{name}</a>')
    return f'<div class="exhibit-links">{" ".join([*parts, specs(exhibit), _rerun(exhibit)])}</div>'


def _rerun(exhibit: Exhibit) -> str:
    stored = f"This draws it from its stored records, which took {exhibit.cost} to compute."
    ways = [(stored, exhibit.command)]
    for other in exhibit.other_seeds:
        what = _SEEDS.get(other.parameter, other.parameter)
        ways.append((f"This tries another {what}. {other.cost}", other.command))
    steps = "".join(
        f"<p>{escape(words)}</p><pre>{escape(command)}</pre>" for words, command in ways
    )
    advice = "<p>Add <code>--dry-run</code> to any command to see its cost on your machine.</p>"
    return f'<details class="rerun"><summary>Rerun</summary>{steps}{advice}</details>'
