"""A notebook by itself: in JupyterLab, and under bare papermill."""

import json
import re
import subprocess
import sys

import nbformat
import pytest

from spareparts.errors import UserError
from spareparts.report import display


def run_cells(*sources):
    """Run cells one after another, as a kernel does."""
    namespace = {"__name__": "__main__"}
    for source in sources:
        exec(source, namespace)
    return namespace


@pytest.fixture
def code(project):
    return [cell.source for cell in project.cells("first") if cell.cell_type == "code"]


def typed(cell, **values):
    for name, value in values.items():
        cell = re.sub(rf"(?m)^{name} = .*", f"{name} = {value!r}", cell)
    return cell


def test_an_edited_cell_beats_the_profile_which_fills_in_the_rest(code):
    edited = typed(code[0], profile="demo", train_seeds=[3], recipe={"updates": 9})
    p = run_cells(code[0], code[1], edited, code[1])["p"]
    assert (p.corpus, p.sample_seed, p.train_seeds, p.recipe.updates) == ("toy", 5, (3,), 9)


def test_a_published_value_typed_under_another_profile_is_used(code):
    p = run_cells(typed(code[0], profile="demo", train_seeds=[1, 2]), code[1])["p"]
    assert (p.corpus, p.train_seeds) == ("toy", (1, 2))


def test_cells_may_be_run_again_among_other_variables(code):
    edited = typed(code[0], sample_seed=4)
    assert run_cells("x = 1", edited, *code[1:3], "y = 2", code[1])["p"].sample_seed == 4
    assert run_cells(edited, *code[1:3], "y = 2", code[0], code[1])["p"].sample_seed == 1


def test_a_name_mistyped_in_the_cell_is_refused_until_it_is_mended(code):
    namespace = run_cells(*code[:3])
    for _ in range(2):
        exec(code[0].replace("sample_seed = ...", "sample_sede = 2"), namespace)
        with pytest.raises(UserError, match="Did you mean sample_seed"):
            exec(code[1], namespace)
    exec(typed(code[0], sample_seed=2) + "\n" + code[1], namespace)
    assert namespace["p"].sample_seed == 2


def test_the_parameters_cell_must_have_run(code):
    with pytest.raises(UserError, match="Run the parameters cell first"):
        run_cells(code[1])


def test_a_miss_is_computed_on_the_spot(project, code, monkeypatch):
    shown = []
    monkeypatch.setattr("spareparts.study.chapter.Store", lambda: project.store)
    monkeypatch.setattr(display, "publish_display_data", lambda data, *_: shown.append(data))
    run_cells(*code)
    assert [len(batch) for batch in project.store.batches] == [2, 2, 1]
    _, figure, table, claim = (data["text/html"] for data in shown if "text/html" in data)
    assert 'src="data:image/png;base64,' in figure
    assert "2.800 [2.771, 2.829]" in table
    assert "&lt;script&gt;" in table
    assert "seeds 1, 2 · rerun" in table
    assert "supported at this scale" in claim


def papermill(project, *arguments):
    """Run the start of the first notebook with papermill's own command."""
    project.notebook(
        "start", *project.cells("first")[1:3], project.code("print(p.model_dump_json())")
    )
    command = [sys.executable, "-m", "papermill", "notebooks/start.ipynb", "out.ipynb", *arguments]
    return subprocess.run(command, cwd=project.root, capture_output=True, text=True)


def test_papermill_values_beat_the_profile_even_if_they_equal_the_cell(project):
    given = ["-p", "profile", "demo", "-p", "train_seeds", "[1,2]", "-p", "normalise", "false"]
    ran = papermill(project, *given, "-y", "recipe: {learning_rate: 1e-4}")
    assert ran.returncode == 0, ran.stderr
    p = json.loads(nbformat.read(project.root / "out.ipynb", 4).cells[-1].outputs[0].text)
    assert (p["corpus"], p["train_seeds"], p["normalise"]) == ("toy", [1, 2], False)
    assert (p["recipe"]["learning_rate"], p["recipe"]["updates"]) == (0.0001, 20)


def test_what_papermill_made_of_a_value_is_shown(project):
    assert papermill(project, "-y", "train_seeds: [010]").returncode == 0
    shown = nbformat.read(project.root / "out.ipynb", 4).cells[-2].outputs[0].data["text/html"]
    assert " open>" in shown
    assert "<td>train_seeds</td><td>[8]</td><td>changed</td>" in shown


def test_papermill_refuses_an_unknown_name(project):
    ran = papermill(project, "-p", "sample_sede", "2")
    assert ran.returncode
    assert "Did you mean sample_seed?" in ran.stderr
