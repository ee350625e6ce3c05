"""The Sphinx extension by which any page quotes the verdicts and the exhibits' numbers.

{tally}`heads`                                      how many of a paper's claims held
{cell}`heads-spare; change; +.1f; subject=T5-small`   a column of the first row that fits
{interval}`…`                                       the same, with its interval or deviation
"""

import json
import math
from collections import Counter
from pathlib import Path
from typing import Any, get_args

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.docutils import SphinxRole

from spareparts.report.exhibits import OUTPUT, Output
from spareparts.report.intervals import Interval, Spread
from spareparts.report.judgements import Verdict

ABSENT = "not part of this run"
ROLES = ("tally", "cell", "interval")
_OURS = "X"
"""The letter of our own targets, which are no paper's claims."""


def quote(role: str, text: str, stage: Path) -> list[tuple[str, str]]:
    """The pieces of text that a role stands for, each with its style.

    Raises:
        LookupError: if the site has no such result.
    """
    output = Output(stage / OUTPUT)
    if role == "tally":
        return _tally(output, text)
    id, column, spec, *conditions = (part.strip() for part in text.split(";"))
    wanted = [condition.partition("=")[::2] for condition in conditions]
    for path in output.downloads.glob(f"*/{id}.json"):
        for row in json.loads(path.read_bytes())["data"]:
            if row.get(column) is not None and all(_fits(row.get(n), v) for n, v in wanted):
                value = _with_ends(row, column) if role == "interval" else row[column]
                written = format(value, spec)
                return [(written if isinstance(value, str) else written.replace("-", "−"), "")]
    raise LookupError(f"No exhibit has a cell for {text!r}.")


def _tally(output: Output, chapter: str) -> list[tuple[str, str]]:
    claims = [c for c in output.claims() if c.chapter == chapter and not c.id.startswith(_OURS)]
    if not claims:
        raise LookupError(f"The chapter {chapter!r} judges no claim of a paper.")
    counts = Counter(claim.verdict for claim in claims)
    pieces = [(f"Of {len(claims)} claims: ", "")]
    for verdict in (each for each in get_args(Verdict) if counts[each] or each == "supported"):
        pieces += [(f"{counts[verdict]} {verdict}", f"verdict {verdict.replace(' ', '-')}")]
        pieces += [(", ", "")]
    return pieces[:-1]


def _fits(cell: Any, text: str) -> bool:
    """A measured number, such as a rate of compression, fits what it is within 2% of."""
    if isinstance(cell, float):
        return math.isclose(cell, float(text), rel_tol=0.02)
    return str(cell) == text


def _with_ends(row: dict[str, Any], column: str) -> Interval | Spread:
    low, high = row.get(f"{column} low"), row.get(f"{column} high")
    if low is None or high is None:
        return Spread(row[column], row.get(f"{column} deviation"))
    return Interval(row[column], low, high)


class _Role(SphinxRole):
    def run(self) -> tuple[list[nodes.Node], list[nodes.system_message]]:
        try:
            pieces = quote(self.name, self.text, Path(self.env.srcdir))
        except LookupError as error:
            pieces = [(f"[{ABSENT}]", "")]
            if not self.config.html_theme_options.get("announcement"):  # a rerun's, or a draft's
                logging.getLogger(__name__).warning(error.args[0], location=self.get_location())
        return [nodes.inline("", text, classes=style.split()) for text, style in pieces], []


def setup(app: Sphinx) -> dict[str, bool]:
    for role in ROLES:
        app.add_role(role, _Role())
    return {"parallel_read_safe": True}
