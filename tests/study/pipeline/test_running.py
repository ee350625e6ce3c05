"""What `run` and `book` compute and refuse. No site is built here."""

import shlex

import pytest

from spareparts.errors import UserError
from spareparts.files import checkout, project_root
from spareparts.study import running
from spareparts.study.results import results
from spareparts.study.site.building import Site


@pytest.fixture(autouse=True)
def built(monkeypatch, no_kernel):
    """The outlines from which a site would have been built, by notebook."""
    outlines = {}

    def draw_planned(site, planned, given, computes):
        outlines.clear()
        outlines.update({notebook.name: result.outline for notebook, result in planned.items()})

    monkeypatch.setattr(Site, "draw_planned", draw_planned)
    monkeypatch.setattr(Site, "build", lambda site, out, only=(): None)
    return outlines


def run(project, *chapters, only=(), dry_run=False, **given):
    running.run(
        project.root, project.store, project.out, chapters, given, only=only, dry_run=dry_run
    )
    return [[spec.label() for spec in batch] for batch in project.store.batches]


def test_each_stage_is_one_batch_and_a_second_run_computes_nothing(project):
    first, second = run(project)
    assert len(first) == 4
    assert second == ["multi30k-de-en transformer 1x8 seed 2 on test"]
    assert run(project) == [first, second]


def test_a_new_parameter_computes_only_what_it_touches(project):
    run(project)
    assert run(project, only=["first-curves"], train_seeds="1,2,3")[2:] == [
        ["multi30k-de-en transformer 1x8 seed 3"]
    ]


def test_only_leaves_out_other_notebooks(project, built):
    assert run(project, only=["second-sizes"]) == []
    assert list(built) == ["notebooks/second.ipynb"]


def test_a_dry_run_prints_the_plan_and_does_nothing(project, built, capsys):
    assert run(project, dry_run=True) == []
    assert capsys.readouterr().out.startswith("4 of 4 missing\nMore work may follow")
    assert not built


def test_each_chapter_takes_the_parameters_that_it_has(project, built):
    run(project, sentences="7", sample_seed="1", profile="demo")
    first, second = (outline.settings.parameters for outline in built.values())
    assert (first.sample_seed, first.train_seeds, second.sentences) == (1, (7,), 7)


def test_a_chapter_may_be_several_notebooks(project, built):
    project.notebook("second-more", *project.cells("second"))
    project.edit("second-more", "second-sizes", "second-more")
    project.write("book/_toc.yml", "- file: notebooks/second\n- file: notebooks/second-more")
    run(project, "second")
    assert list(built) == ["notebooks/second.ipynb", "notebooks/second-more.ipynb"]


def test_the_rerun_command_spells_out_what_differs(project, built):
    run(project, "first", corpus="my corpus's", recipe="{updates: 9}", sample_seed="1")
    command = built["notebooks/first.ipynb"].settings.command(only="first-curves")
    assert shlex.split(command)[2:] == [
        "first",
        *("-p", "corpus", "my corpus's"),
        *("-p", "recipe.updates", "9"),
        *("--only", "first-curves"),
    ]


@pytest.mark.parametrize(
    ("given", "released"),
    [
        ({}, True),
        ({"sample_seed": "1"}, True),
        ({"sample_seed": "2"}, False),
        ({"profile": "demo"}, False),
    ],
)
def test_weights_are_released_only_with_the_published_parameters(project, given, released):
    run(project, "first", **given)
    assert list(project.store.released) == ["first-baseline"] * released


@pytest.mark.parametrize(
    ("chapter", "given", "message"),
    [
        ("first", {"sample_sede": "2"}, "Did you mean sample_seed"),
        ("first", {"sentences": "2"}, "no parameter named 'sentences'"),
        ("first", {"profile": "dmeo"}, "Did you mean demo"),
        ("first", {"attention_heads": "3"}, "3 heads do not divide a width of 8"),
        ("first", {"only": ["first-curve"]}, "Did you mean first-curves"),
        ("heads", {}, "Choose from: first, second"),
    ],
)
def test_mistakes_are_refused_before_any_work(project, chapter, given, message):
    with pytest.raises(UserError, match=message):
        run(project, chapter, **given)
    assert not project.store.batches


def test_a_store_that_keeps_nothing_is_an_error_and_not_a_loop(project):
    project.store.compute = lambda specs: None
    with pytest.raises(UserError, match="No record was stored"):
        run(project)


def test_a_checkout_is_found_from_any_of_its_folders(project, monkeypatch):
    monkeypatch.chdir(project.root / "notebooks")
    assert checkout() == project_root()
    (project.root / "lib/spareparts").mkdir(parents=True)
    assert checkout() == project.root
    assert results().empty, "this checkout has published nothing"


def test_a_duplicate_exhibit_is_refused(project):
    project.edit("second", "second-sizes", "first-curves")
    with pytest.raises(UserError, match="Two exhibits have the id first-curves"):
        running.book(project.root, project.store, project.out, draft=True)


def test_book_never_computes_and_gives_the_command(project):
    with pytest.raises(UserError, match=r"and 3 more\. .*: spareparts run first --publish"):
        running.book(project.root, project.store, project.out)
    assert not project.store.batches


def test_book_refuses_an_edited_notebook(project):
    project.edit("second", "sentences = ...", "sentences = 50")
    with pytest.raises(UserError, match="sets sentences to 50, but the published value is 40"):
        running.book(project.root, project.store, project.out, draft=True)


@pytest.mark.parametrize(
    ("out", "message"), [("book", "not a site"), ("_config.yml/site", "is a file")]
)
def test_a_folder_of_other_things_is_refused_before_any_work(project, out, message):
    project.out = project.root / out
    with pytest.raises(UserError, match=message):
        run(project)
    assert not project.store.batches
