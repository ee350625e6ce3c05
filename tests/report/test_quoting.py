import pandas as pd
import pytest

from spareparts.report.exhibits import OUTPUT, Exhibit, Output
from spareparts.report.intervals import Interval
from spareparts.report.judgements import Judgement
from spareparts.report.quoting import quote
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
    verdicts = {"A1": "contradicted", "A2": "inconclusive", "A3": "contradicted", "X1": "supported"}
    for id, verdict in verdicts.items():
        words = dict.fromkeys(["chapter", "claim", "subject", "paper", "rule"], "a")
        output.add_judgement(Judgement(id=id, verdict=verdict, figures=(), **words))
    output.list_claims(list(verdicts))
    assert (
        said("tally", "a", tmp_path) == "Of 3 claims: 0 supported, 2 contradicted, 1 inconclusive"
    )
