from html import unescape
from math import inf, nan
from types import SimpleNamespace

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from spareparts.report.exhibits import OUTPUT, Exhibit, Output
from spareparts.report.intervals import Interval
from spareparts.report.judgements import Judgement
from spareparts.report.quoting import quote
from spareparts.report.sources import _GLUED, Plain
from spareparts.report.tables import export_table


def said(role, text, stage):
    return "".join(piece for piece, _ in quote(role, text, stage))


def test_a_cell_is_found_by_its_row_and_a_missing_one_is_refused(origin, tmp_path):
    frame = pd.DataFrame({"model": "t5-a", "rate": [2.0, 6.64], "gap": [None, Interval(-1, -2, 0)]})
    exhibit = Exhibit(id="gaps", kind="table", caption="")
    Output(tmp_path / OUTPUT).add_exhibit(*export_table(exhibit, origin, lambda: frame, {}))
    assert said("cell", "gaps; gap; +.1f; model=t5-a; rate=6.6", tmp_path) == "−1.0"
    assert said("interval", "gaps; gap; .0f; rate=6.6", tmp_path) == "−1 [−2, 0]"
    assert said("cell", "gaps; model; ", tmp_path) == "t5-a"
    with pytest.raises(LookupError, match="rate=2"):
        quote("cell", "gaps; gap; .0f; rate=2", tmp_path)


def test_a_tally_leaves_out_our_own_targets(tmp_path):
    output = Output(tmp_path / OUTPUT)
    verdicts = {
        "A1": "contradicted",
        "A2": "inconclusive",
        "XLM1": "contradicted",
        "X1": "supported",
    }
    for id, verdict in verdicts.items():
        words = dict.fromkeys(["chapter", "claim", "subject", "paper", "rule"], "a")
        output.add_judgement(Judgement(id=id, verdict=verdict, figures=(), **words))
    output.list_claims(list(verdicts))
    assert (
        said("tally", "a", tmp_path) == "Of 3 claims: 0 supported, 2 contradicted, 1 inconclusive"
    )


@pytest.fixture
def stage(origin, tmp_path):
    scores = [Interval(1, 0, 2), Interval(5, nan, nan), Interval(inf, nan, nan), 6e14]
    columns = {
        "model": ["a", "b", "c", "_d_|<e>"],
        "epoch": [99.0, 100.0, "last", 2.0],
        "score": scores,
    }
    table = export_table(
        Exhibit(id="x", kind="table", caption=""), origin, lambda: pd.DataFrame(columns), {}
    )
    Output(tmp_path / OUTPUT).add_exhibit(*table)
    return tmp_path


@pytest.mark.parametrize(
    ("role", "text", "expected"),
    [
        ("cell", "x; model; ; epoch=100", "b"),  # 99 is within 2% too, and comes first
        ("cell", "x; epoch; .0f; model = b", "100"),
        ("interval", "x; score; .1f; model=b", "5.0 [no interval]"),
        ("interval", "x; epoch; .0f; model=b", "100"),
        ("cell", "x; score; .1f; epoch=last", "inf"),
        ("cell", "x; score; .1f; epoch=2", "6.0e+14"),
    ],
)
def test_a_quoted_cell_is_the_one_that_was_meant(stage, role, text, expected):
    assert said(role, text, stage) == expected


@pytest.mark.parametrize("text", ["x; model", "x; model; .1f"])
def test_a_malformed_role_is_told_its_form(stage, text):
    with pytest.raises(LookupError, match="ID; COLUMN; FORMAT"):
        quote("cell", text, stage)


def test_quoted_and_glued_text_stays_text_in_a_downloaded_notebook(stage):
    glued = """'a' \\ "b"\n~c~"""
    output = new_output(
        "display_data", {_GLUED: repr(glued)}, metadata={"scrapbook": {"name": "g"}}
    )
    (stage / "own").mkdir()
    nbformat.write(new_notebook(cells=[new_code_cell(outputs=[output])]), stage / "own/a.ipynb")
    prose = "{cell}`x; model; ; epoch=2` {glue:text}`g`"
    plain = Plain(SimpleNamespace(srcdir=stage)).markdown(prose, "own/a")
    assert unescape(plain) == f"_d_|<e> {glued}"
    assert not set(plain) & set("_|<\\\n~")
