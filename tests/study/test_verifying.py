"""`spareparts verify`, on a small project of its own and on the book."""

import shutil
from dataclasses import replace

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from spareparts.chapters.groupreduce.parameters import GroupReduceParameters
from spareparts.errors import UserError
from spareparts.experiments.scoring import Likelihood, Translate
from spareparts.files import project_root
from spareparts.records.folders import trained_folder
from spareparts.records.record import Record
from spareparts.study.options import Options
from spareparts.study.store import Store
from spareparts.study.verifying import _obstacle, verify

NOTEBOOK = """
from pathlib import Path
from spareparts.records.record import parse_spec
from spareparts.study.chapter import Chapter
from spareparts.study.parameters import Parameters

class One(Parameters):
    profiles = Path({root!r})
    size: int

Chapter("one", One, globals()).glue(list(map(parse_spec, {specs!r})))
"""
ALONE = Options(jobs=1)


@pytest.fixture(scope="module")
def original(tiny, tmp_path_factory):
    """A project that has released one of its two models."""
    root, home = tmp_path_factory.mktemp("project"), tmp_path_factory.mktemp("home")
    on = {"corpus": "toy", "split": "test"}
    specs = [Likelihood(model=tiny, **on), Translate(model=tiny, **on, beam=1)]
    specs.append(Likelihood(model=tiny.but(seed=2), **on))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPAREPARTS_HOME", str(home))
        (store := Store(ALONE)).compute(specs)
        shutil.copytree(trained_folder(store.find(tiny).values["weights"]), root / "book/models/m")
    shutil.copytree(home / "results", root / "book/results")
    (root / "book/_toc.yml").write_text("- file: notebooks/one")
    (root / "cpu.yml").write_text("one: {size: 1}")
    code = NOTEBOOK.format(root=str(root), specs=[spec.model_dump() for spec in specs])
    (root / "notebooks").mkdir()
    cells = [new_code_cell('profile = "cpu"'), new_code_cell(code)]
    nbformat.write(new_notebook(cells=cells), root / "notebooks/one.ipynb")
    return root


@pytest.fixture
def root(original, tmp_path, no_kernel):
    return shutil.copytree(original, tmp_path / "project")


def test_sound_records_agree_and_the_others_are_counted(root, home, capsys):
    verify(root, minutes=5, options=ALONE)
    said = capsys.readouterr().out
    assert said.count("Agrees") == 2
    assert "5 records match their checksums, and 2 were redone." in said
    assert "Not covered: 2 (trainings" in said
    assert "Not covered: 1 (of weights that are not released)." in said
    assert not (home / "results").exists()


def test_a_record_that_was_altered_fails_even_with_a_new_checksum(root):
    (path,) = root.glob("book/results/likelihood/*seed-1*.json")
    record = Record.load(path)
    better = replace(record, arrays={"loss": record.arrays["loss"] * [0.98, 1]})
    better.save(root / "book/results")
    with pytest.raises(UserError, match=rf"{record.key} .*: loss is [\d.]+ as published"):
        verify(root, minutes=0, keys=[record.key], options=ALONE)
    path.write_text(path.read_text().replace('"sentences": 200', '"sentences": 201'))
    with pytest.raises(UserError, match="is damaged"):
        verify(root, minutes=0)


def test_a_distilled_model_counts_as_a_training():
    study = GroupReduceParameters().studies()["IWSLT14 sample v2"]
    record = Store().find(plain := study.curves()["SVD"])
    released = set(record.inputs.weights)
    assert _obstacle(plain, record, released) is None
    assert _obstacle(study.retrained()["SVD"], record, released).startswith("trainings")


def test_checking_nothing_is_no_success(root):
    with pytest.raises(UserError, match="No record was computed again"):
        verify(root, minutes=-1)
    with pytest.raises(UserError, match="Did you mean one"):
        verify(root, ["onne"], minutes=1)


@pytest.mark.real_data
@pytest.mark.parametrize("chapter", ["baselines", "groupreduce"])
def test_a_sample_of_the_book_agrees(chapter, capsys):
    verify(project_root(), [chapter], minutes=0.5, options=ALONE)
    assert "Agrees" in capsys.readouterr().out
