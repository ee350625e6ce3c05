import json
from dataclasses import replace

import nbformat
import pytest
from pybtex.database import parse_string

from spareparts import __version__
from spareparts.report.citing import RELEASED, bibtex, first_sentence, with_url
from spareparts.study.notebooks import Notebook


def entry(origin, url=""):
    text = bibtex(origin, "figure", "a-b", "My 5% idea")
    (found,) = parse_string(with_url(text, url) if url else text, "bibtex").entries.values()
    return found


def test_a_citation_names_the_exhibit_the_version_and_the_records(origin):
    cited = entry(origin, "https://example.org/#a-b")
    assert (cited.key, cited.fields["year"]) == ("spareparts-a-b", RELEASED[:4])
    assert cited.fields["note"] == f"Figure a-b, version {__version__}, records {origin.hash}"
    assert cited.fields["url"] == "https://example.org/#a-b"
    assert replace(origin, records=origin.records[::-1]).hash == origin.hash


def test_each_rerun_has_a_key_of_its_own_and_says_what_changed(origin):
    rerun = replace(origin, rerun=True)
    changed = replace(rerun, changes=("sample_seed 2", "beam 1"))
    runs = [origin, rerun, changed, replace(rerun, records=origin.records[:2])]
    assert len({entry(each).key for each in runs}) == 4
    assert entry(changed).fields["note"].endswith(r"rerun with sample\_seed 2; beam 1")
    assert not entry(changed).persons


def test_a_readers_exhibit_is_theirs(origin):
    named, unnamed = (entry(replace(origin, rerun=True, authors=a)) for a in [("A Reader",), ()])
    assert list(map(str, named.persons["author"])) == ["Reader, A"]
    assert named.fields["title"] == r"{My 5\% idea}"
    assert not unnamed.persons and "spareparts" not in unnamed.key


@pytest.mark.parametrize(
    ("text", "escaped"), [("{", r"\textbraceleft{}"), ("}", r"\textbraceright{}")]
)
def test_a_lone_brace_leaves_an_entry_whole(origin, text, escaped):
    own = replace(origin, rerun=True, changes=(f"prefix {text}",), authors=(text, "A, B, C, D"))
    (found,) = parse_string(bibtex(own, "table", "a", text), "bibtex").entries.values()
    assert found.fields["title"] == f"{{{escaped}}}"
    assert found.fields["note"].endswith(f"prefix {escaped}")
    assert list(map(str, found.persons["author"])) == [escaped, "{A, B, C, D}"]


@pytest.mark.parametrize(
    "title", ["BLEU vs. beam", "As in Michel et al. (2019), e.g. T5", "At 0.5"]
)
def test_a_title_is_a_captions_whole_first_sentence(title):
    assert first_sentence(f"{title}. Bars are intervals.") == first_sentence(f"{title}.") == title


@pytest.mark.parametrize("authors", [[{"name": "A Reader"}, {}], ["A Reader"], "A Reader"])
def test_an_author_is_found_however_the_metadata_lists_them(tmp_path, authors):
    notebook = nbformat.v4.new_notebook()
    notebook.metadata["authors"] = authors
    (tmp_path / "a.ipynb").write_text(json.dumps(notebook))
    assert Notebook(tmp_path / "a.ipynb", "own/a.ipynb").authors() == ("A Reader",)
