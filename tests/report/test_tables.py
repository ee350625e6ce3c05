import csv
import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest

from spareparts.report.escaping import latex
from spareparts.report.exhibits import Exhibit
from spareparts.report.intervals import Interval, Spread
from spareparts.report.tables import as_grid, export_table

TABLE = Exhibit(id="scores", kind="table", caption="5% of a_b")


def rows(files):
    return list(csv.reader(io.StringIO(files["csv"].decode(), newline="")))


def test_the_page_rounds_and_the_files_do_not(origin):
    frame = pd.DataFrame(
        {
            "size": [1234567, 2],
            "BLEU": [Interval(36.66, 35.01, 38.25), None],
            "seeds": [Spread(1 / 3, 0.25), Spread(-2.0, None)],
        }
    )
    shown, files = export_table(TABLE, origin, lambda: (frame, "tok:13a"), {"BLEU": ".1f"})
    assert shown.grid.rows == (
        ("1,234,567", "36.7 [35.0, 38.2]", "0.33 ± 0.25"),
        ("2", "–", "−2.00"),
    )
    assert rows(files) == [
        ["size", "BLEU", "BLEU low", "BLEU high", "seeds", "seeds deviation"],
        ["1234567", "36.66", "35.01", "38.25", "0.3333333333333333", "0.25"],
        ["2", "", "", "", "-2.0", ""],
    ]
    body = json.loads(files["json"])
    assert (body["data"][0]["seeds"], body["data"][1]["BLEU"], body["note"]) == (
        1 / 3,
        None,
        "tok:13a",
    )
    assert [entry["key"] for entry in body["records"]] == [record.key for record in origin.records]
    assert r"1,234,567 & 36.7 [35.0, 38.2] & 0.33 $\pm$ 0.25 \\" in files["tex"].decode()


def test_text_stays_text(origin):
    texts = ["=1+1", "@sum", "- Hallo", "[$x$] 5% {ref} \\input & <b>", 'a,"b"\rc']
    _, files = export_table(TABLE, origin, lambda: pd.DataFrame({"=name": texts}), {})
    assert [row[0] for row in rows(files)] == ["'=name", "'=1+1", "'@sum", "'- Hallo", *texts[3:]]
    assert [row["=name"] for row in json.loads(files["json"])["data"]] == texts
    tex = files["tex"].decode()
    assert r"{}[\$x\$] 5\% \textbraceleft{}ref\textbraceright{} \textbackslash{}input \& " in tex
    assert latex(" [<a>] --b `") == r"{} [\textless{}a\textgreater{}] -{}-b \textasciigrave{}"
    assert r"\caption{5\% of a\_b}" in tex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
@pytest.mark.parametrize(
    ("text", "engine"),
    [
        ("1/√t ≤ λ∞ → „Größe“ «é» ▁a\x07 ~^_{}`--\\ · – °µ²", "pdflatex"),
        ("tiếng Việt 中文", "lualatex"),
    ],
)
def test_a_table_compiles_with_what_it_says_it_needs(origin, compile_tables, text, engine):
    _, files = export_table(TABLE, origin, lambda: (pd.DataFrame({text: ["[a]", "*"]}), text), {})
    assert compile_tables([files["tex"].decode()]) == {engine}


def test_a_ruined_model_is_called_that_and_the_files_keep_its_number(origin):
    frame = pd.DataFrame(
        {
            "perplexity": [120.0, float("inf")],
            "change in perplexity (%)": [Interval(900, 800, 990), Interval(6.2e14, 5e14, 7e14)],
            "bytes": [10**9, 10**10],
        }
    )
    shown, files = export_table(TABLE, origin, lambda: frame, {"*": ".0f"})
    assert shown.grid.rows == (
        ("120", "900 [800, 990]", "1,000,000,000"),
        ("ruined", "ruined", "10,000,000,000"),
    )
    assert float(rows(files)[2][1]) == 6.2e14


def test_an_index_of_names_is_a_column_and_row_numbers_are_not():
    frame = pd.DataFrame({"seed": [2, 1], "held": np.array([True, False])})
    assert as_grid(frame.sort_values("seed"), {}).rows == (("1", "no"), ("2", "yes"))
    assert as_grid(frame.set_index("seed"), {}).header == ("seed", "held")


def test_a_format_for_no_column_is_refused():
    with pytest.raises(ValueError, match="BLUE"):
        as_grid(pd.DataFrame({"BLEU": [1.0]}), {"BLUE": ".1f"})


def test_the_end_of_an_interval_never_overwrites_a_column(origin):
    frame = pd.DataFrame({"BLEU low": [7], "BLEU": [Interval(2, 1, 3)]})
    with pytest.raises(ValueError, match="rename the column 'BLEU low'"):
        export_table(TABLE, origin, lambda: frame, {})


def test_a_table_of_no_rows_says_so(origin):
    shown, files = export_table(TABLE, origin, lambda: pd.DataFrame([]), {"BLEU": ".1f"})
    assert shown.grid.header == ("This table is empty.",)
    assert r"\begin{tabular}{l}" in files["tex"].decode()
    assert json.loads(files["json"])["data"] == []


def test_what_is_undefined_is_blank_and_an_infinity_stays_a_number(origin):
    frame = pd.DataFrame({"gain": [-np.inf], "r": [Interval(*[np.nan] * 3)]})
    shown, files = export_table(TABLE, origin, lambda: frame, {})
    assert shown.grid.rows == (("−inf", "–"),)
    assert rows(files)[1] == ["-inf", "", "", ""]


def test_a_count_is_never_ruined():
    assert as_grid(pd.DataFrame({"tokens for perplexity": [200_000]}), {}).rows == (("200,000",),)
