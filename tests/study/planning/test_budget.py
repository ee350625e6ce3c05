import pandas as pd
import pytest

from spareparts.study.planning.budget import budget
from spareparts.study.planning.footprint import checkpoint_bytes
from spareparts.study.planning.plan import Plan

KNOWN = "https://statmt.org/wmt13/training-parallel-un.tgz"


def test_what_chapters_share_counts_for_the_first(tiny, tmp_path):
    other = tiny.but(seed=2)
    costs, peaks = {tiny: 360_000, other: 720_000}, {tiny: 2e9}
    whole = Plan([], [tiny, other], [], ["one.tgz", KNOWN], costs, peaks)
    chapters = {"first": Plan([], [tiny], [], ["one.tgz"], costs, peaks), "second": whole}
    lines = budget(whole, chapters, tmp_path / "plan.csv").splitlines()
    first, second, total = (line.split() for line in lines[3:6])
    assert first == ["first", "1", "1.0", "2.0", "0.0", "1", "0.0", "1"]
    assert (second[:3], second[-3:]) == (["second", "1", "2.0"], ["1", "2.4", "0"])
    assert total == ["all", "2", "3.0", "2.0", "0.0", "2", "2.4", "1"]
    frame = pd.read_csv(tmp_path / "plan.csv")
    assert frame[["chapter", "name"]].to_numpy().tolist() == [
        ["first", tiny.title()],
        ["first", "toy/train"],
        ["first", "toy/valid"],
        ["first", "one.tgz"],
        ["second", other.title()],
        ["second", KNOWN],
    ]


def test_the_disk_of_a_training_is_that_of_its_weights(trained):
    written = sum(path.stat().st_size for path in trained.folder.rglob("*.safetensors"))
    assert checkpoint_bytes(trained.spec) == pytest.approx(written, rel=0.15)
