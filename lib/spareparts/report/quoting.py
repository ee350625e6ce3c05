"""The Sphinx extension by which any page quotes the verdicts and the exhibits' numbers.

{tally}`heads`                                      how many of a paper's claims held
{cell}`heads-spare; change; +.1f; subject=T5-small`   a column of the row that fits best
{interval}`…`                                       the same, with its interval or deviation
"""

import json
import math
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.docutils import SphinxRole

from spareparts.report.exhibits import OUTPUT, Output
from spareparts.report.intervals import Interval, Spread, written
from spareparts.report.judgements import Verdict

ABSENT = "not part of this run"
ROLES = ("tally", "cell", "interval")
_OURS = re.compile(r"X\d+")
"""The ids of our own targets, which are no paper's claims."""
_INFINITE = ("inf", "-inf")
"""As an exhibit's JSON file writes them."""


def quote(role: str, text: str, stage: Path) -> list[tuple[str, str]]:
    """The pieces of text that a role stands for, each with its style.

    Raises:
        LookupError: if the site has no such result, or the role's text is malformed.
    """
    output = Output(stage / OUTPUT)
    if role == "tally":
        return _tally(output, text)
    try:
        return [(_cell(output, text, with_ends=role == "interval"), "")]
    except (ValueError, TypeError) as error:
        form = "ID; COLUMN; FORMAT; COLUMN=VALUE"
        raise LookupError(f"{text!r} does not fit the form {form!r}: {error}.") from error


def _cell(output: Output, text: str, with_ends: bool) -> str:
    id, column, spec, *conditions = (part.strip() for part in text.split(";"))
    wanted = [[side.strip() for side in each.partition("=")[::2]] for each in conditions]

    def distance(row: dict[str, Any]) -> float:
        return sum(_distance(row.get(name), value) for name, value in wanted)

    tables = (json.loads(path.read_bytes()) for path in output.downloads.glob(f"*/{id}.json"))
    rows = (row for table in tables for row in table["data"] if row.get(column) is not None)
    if not (fitting := [row for row in rows if math.isfinite(distance(row))]):
        raise LookupError(f"No exhibit has a cell for {text!r}.")
    row = {n: float(x) if x in _INFINITE else x for n, x in min(fitting, key=distance).items()}
    if isinstance(value := row[column], str):
        return format(value, spec)
    if with_ends:
        return format(_with_ends(row, column), spec).replace("-", "−")
    write: Any = written if spec and isinstance(value, float) else format
    return write(value, spec).replace("-", "−")


def _tally(output: Output, chapter: str) -> list[tuple[str, str]]:
    claims = [c for c in output.claims() if c.chapter == chapter and not _OURS.fullmatch(c.id)]
    if not claims:
        raise LookupError(f"The chapter {chapter!r} judges no claim of a paper.")
    counts = Counter(claim.verdict for claim in claims)
    pieces = [(f"Of {len(claims)} claims: ", "")]
    for verdict in (each for each in get_args(Verdict) if counts[each] or each == "supported"):
        pieces += [(f"{counts[verdict]} {verdict}", f"verdict {verdict.replace(' ', '-')}")]
        pieces += [(", ", "")]
    return pieces[:-1]


def _distance(cell: object, text: str) -> float:
    """Infinite unless the cell fits. A measured number, such as a rate, fits if it is within 2%."""
    if not isinstance(cell, float):
        return 0 if str(cell) == text else math.inf
    with suppress(ValueError):  # a column may have words among its numbers
        if math.isclose(cell, float(text), rel_tol=0.02):
            return abs(cell - float(text)) / (abs(cell) or 1)
    return math.inf


def _with_ends(row: dict[str, Any], column: str) -> Interval | Spread:
    deviation = row.get(f"{column} deviation")
    if deviation is not None or f"{column} low" not in row:
        return Spread(row[column], deviation)
    low, high = (row[f"{column} {end}"] for end in ("low", "high"))
    return Interval(row[column], *(math.nan if end is None else end for end in (low, high)))


class _Role(SphinxRole):
    def run(self) -> tuple[list[nodes.Node], list[nodes.system_message]]:
        try:
            pieces = quote(self.name, self.text, Path(self.env.srcdir))
        except LookupError as error:
            pieces = [(f"[{ABSENT}]", "")]
            partial = self.config.html_theme_options.get("announcement")  # a rerun, or a draft
            if not partial or self.env.docname.startswith("own/"):
                logging.getLogger(__name__).warning(error.args[0], location=self.get_location())
        return [nodes.inline("", text, classes=style.split()) for text, style in pieces], []


def setup(app: Sphinx) -> dict[str, bool]:
    for role in ROLES:
        app.add_role(role, _Role())
    return {"parallel_read_safe": True}
