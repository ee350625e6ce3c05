from dataclasses import replace

from pybtex.database import parse_string

from spareparts import __version__
from spareparts.report.citing import bibtex, with_url


def entry(origin, url=""):
    text = bibtex(origin, "figure", "a-b", "My 5% idea")
    (found,) = parse_string(with_url(text, url) if url else text, "bibtex").entries.values()
    return found


def test_a_citation_names_the_exhibit_the_version_and_the_records(origin):
    cited = entry(origin, "https://example.org/#a-b")
    assert (cited.key, cited.fields["year"]) == ("spareparts-a-b", "2026")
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
