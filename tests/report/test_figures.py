import json
import re

import matplotlib
import pandas as pd
import pytest
import seaborn as sns

from spareparts.report.exhibits import Exhibit
from spareparts.report.explorer import Explore
from spareparts.report.figures import export_figure
from spareparts.report.intervals import Interval
from spareparts.report.theme import COLOURS, colour, palette, subplots

FIGURE = Exhibit(id="curve", kind="figure", caption="It falls.")
FRAME = pd.DataFrame({"update": [10, 100, 1000], "loss": [5.0, 3.0, 2.5], "name": r"$\nope$ 5%"})


def draw():
    figure, axes = subplots()
    sns.lineplot(FRAME, x="update", y="loss", hue="name", ax=axes)
    axes.set(xscale="log")
    return figure, FRAME


def test_the_same_bytes_whatever_the_date_and_the_users_settings(origin, monkeypatch):
    _, first = export_figure(FIGURE, origin, draw)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    with matplotlib.rc_context({"lines.linestyle": ":", "savefig.transparent": True}):
        _, second = export_figure(FIGURE, origin, draw)
    assert list(first) == ["svg", "pdf", "png", "csv", "json", "bib"]
    assert first == second


def test_labels_are_plain_text_and_the_small_print_is_in_the_picture(origin):
    _, files = export_figure(FIGURE, origin, draw)
    labels = re.findall(r"<!-- (.*) -->", files["svg"].decode())
    assert {"10", "100", "1,000", r"$\nope$ 5%", origin.small_print()} <= set(labels)


def test_a_figure_is_explored_by_its_own_numbers(origin):
    frame = FRAME.assign(loss=[Interval(loss, loss - 1, loss + 1) for loss in FRAME["loss"]])
    explore = Explore(x="update", y=("loss",), curve="name")
    shown, files = export_figure(FIGURE, origin, lambda: (subplots()[0], frame), explore)
    assert shown.chart["rows"] == json.loads(files["json"])["data"]
    assert shown.chart["rows"][0]["loss high"] == 6
    with pytest.raises(ValueError, match="epoch"):
        explore.but(x="epoch").chart(shown.chart["rows"])


def test_a_method_keeps_its_colour_and_others_take_unused_ones():
    colours = palette(["mine", "GroupReduce", "ours", "yours", "mine"])
    assert (colours["ours"], colours["GroupReduce"]) == (colour("ours"), colour("groupreduce"))
    assert len(set(colours.values()) & set(COLOURS)) == 4


def test_an_explored_point_is_the_mean_of_its_seeds_in_the_figures_colour():
    rows = [{"x": x, "y": y, "model": "ours"} for x, y in [(1, 5.0), (2, 1.0), (2, 3.0)]]
    explore = Explore(x="x", y=("y",), curve="model", averaged=True)
    chart = explore.chart(rows, {"ours": "#123456"})
    lone, mean = chart["rows"]
    assert lone == rows[0] and chart["colours"] == {"ours": "#123456"}
    assert [mean["y low"], mean["y"], mean["y high"]] == pytest.approx([-10.706, 2, 14.706])
