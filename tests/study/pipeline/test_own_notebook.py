"""A reader's own notebook, in real kernels."""

import json
import shlex

import nbformat
import pytest
from nbformat.v4 import new_markdown_cell

from spareparts.errors import UserError
from spareparts.study import running
from spareparts.study.notebooks import choose
from spareparts.study.starter import write_notebook

PARAMETERS = """
    seeds = [1]
    name = "007"
    folder = None
"""

JUPYTER = """
    %matplotlib inline
    import asyncio
    import matplotlib.pyplot as plt
    from greetings import GREETING

    await asyncio.sleep(0)
    listing = !ls
    print(GREETING, sorted(listing), seeds, repr(name))
    %pwd
"""

SPECS = """
    import pandas as pd
    import spareparts as sp
    from spareparts.study.catalogue import catalogue

    chapter = sp.Chapter("mine")
    models = [catalogue()["multi30k"].training(seed) for seed in seeds]
    tests = [sp.Translate(model=m, corpus="own-de-en-0123456789ab", split="test") for m in models]
    records = chapter.records(tests)
    plt.plot([records[test].values["sentences"] for test in tests]);
"""

UNTESTED = """
    from spareparts.report.claims import Rule


    @chapter.claim("M1", "Low.", subject="", paper="", rule=Rule("x", 0), needs=[], figures=[])
    def _(records):
        return None
"""

TABLE = """
    @chapter.table("mine-samples", needs=tests, caption=f"From {folder}.")
    def _(records):
        return pd.DataFrame(records[tests[0]].values["examples"])
"""


def write(project, *cells):
    """A notebook outside the project, beside a module."""
    project.notebook("mine", *cells)
    folder = project.root.parent / "Kunde Müller"
    folder.mkdir(exist_ok=True)
    (folder / "greetings.py").write_text("GREETING = 'hello'")
    return (project.root / "notebooks/mine.ipynb").rename(folder / "my notes.ipynb")


@pytest.fixture(scope="module")
def mine(new_project):
    project = new_project()
    path = write(
        project,
        new_markdown_cell("# Seeds & beams\n\nSee [nothing](nowhere.md)."),
        project.code(PARAMETERS, "parameters"),
        *map(project.code, [JUPYTER, SPECS, TABLE]),
        project.code("1 / 0", "raises-exception"),
        project.code(UNTESTED),
        new_markdown_cell("```{verdicts} mine\n```"),
    )
    project.source = path.read_bytes()
    given = {"seeds": "4,5", "name": "010", "folder": "/clients/Müller AG"}
    running.run(project.root, project.store, project.out, [str(path)], given)
    assert path.read_bytes() == project.source
    return project


def test_it_runs_as_in_jupyter_with_values_read_like_its_own(mine):
    cells = nbformat.reads(mine.read("_sources/own/my-notes.ipynb"), 4).cells
    printed, plotted = (cell.outputs for cell in cells[3:5])
    assert printed[0].text.startswith("hello [")
    assert printed[0].text.endswith("'my notes.ipynb'] [4, 5] '010'\n")
    assert "image/png" in plotted[0].data
    assert [len(batch) for batch in mine.store.batches] == [4]


def test_it_is_a_page_with_exhibits_to_cite(mine):
    page = mine.read("own/my-notes.html")
    assert 'href="../tables/mine-samples.bib"' in page
    assert '<img alt="../_images/' in page
    assert "Translate(" in page
    assert "ZeroDivisionError" in page, "a cell that is meant to fail shows how"
    ending = nbformat.reads(mine.read("_sources/own/my-notes.ipynb"), 4).cells[-1].source
    assert r"title = {{Seeds \& beams}}" in ending
    assert shlex.split(ending.splitlines()[3])[2:] == [
        "PATH/TO/my notes.ipynb",
        *("-p", "seeds", "[4, 5]", "-p", "name", "010", "-p", "folder", "PATH/TO/FOLDER"),
    ]


def test_a_page_that_tests_no_claim_has_no_table_of_verdicts(mine):
    assert [claim["verdict"] for claim in json.loads(mine.read("claims.json"))] == ["not tested"]
    assert "No claim is judged here." in mine.read("own/my-notes.html")


def test_no_private_sentence_or_path_is_in_any_file(mine):
    assert "(private)" in mine.read("tables/mine-samples.csv")
    for path in (path for path in mine.out.rglob("*") if path.is_file()):
        for secret in ("geheim", "ller AG", "Kunde", mine.root.parent.name):
            assert secret.encode() not in path.read_bytes(), (path, secret)


def test_a_fault_shows_the_readers_cell_and_lines(project):
    path = write(project, *map(project.code, ["def f(x):\n    return 1 / x", "f(0)"]))
    with pytest.raises(UserError) as fault:
        running.run(project.root, project.store, None, [str(path)])
    assert str(fault.value).splitlines() == [
        "my notes.ipynb, cell 2: ZeroDivisionError: division by zero",
        "    f(0)",
        "    return 1 / x",
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "There is no notebook"),
        ("print(1)", "is not a notebook"),
        ("[]", "is not a notebook"),
        (
            '{"nbformat": 4, "nbformat_minor": 5, "cells": [], "metadata": {"kernelspec": '
            '{"name": "ir", "display_name": "R", "language": "R"}}}',
            "only Python notebooks",
        ),
    ],
)
def test_what_is_no_python_notebook_is_refused(project, tmp_path, content, message):
    if content:
        (tmp_path / "a.ipynb").write_text(content)
    with pytest.raises(UserError, match=message):
        running.run(project.root, project.store, None, [str(tmp_path / "a.ipynb")])


def test_the_starter_asks_for_a_spec_for_each_beam(project, monkeypatch, no_kernel):
    monkeypatch.chdir(project.root)
    (notebook,) = choose(project.root, [str(write_notebook("my_idea"))])
    (request,) = notebook.outline({"beams": "2,3"}).requests
    assert (request.id, [spec.beam for spec in request.needs]) == ("my-idea-beams", [2, 3])
    assert not notebook.outline({"beams": "1,5"}).settings.changes
    with pytest.raises(UserError, match="exists already"):
        write_notebook("my_idea.ipynb")
