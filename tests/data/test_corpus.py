import hashlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from spareparts.data import selection
from spareparts.data.copies import Copy
from spareparts.data.corpus import open_corpus, resolve
from spareparts.data.registry import corpus_folder, registry
from spareparts.errors import UserError

PINNED = [
    (name, split)
    for name, entry in registry().items()
    for split, about in entry.splits.items()
    if about.pin and not entry.synthetic
]


def as_files(split, pairs):
    sides = ("".join(f"{line}\n" for line in side) for side in zip(*pairs, strict=True))
    return dict(zip((f"{split}.xx", f"{split}.yy"), sides, strict=True))


def test_a_description_needs_no_data_and_no_heavy_import(home):
    script = """
import sys
from spareparts.data.corpus import open_corpus, resolve
corpus = open_corpus(resolve("multi30k-de-en"))
print(corpus.size("valid"), len(corpus.fingerprint("train")), len(corpus.downloads(["test"])))
print(*{"torch", "sentencepiece", "sacremoses", "sacrebleu", "pooch"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["1014", "64", "2"]
    assert not home.exists()


def test_fingerprints_never_change():
    """Stored records are keyed by these. A new set may be added; none may move."""
    names = ["toy", "toy-shifted", "multi30k-de-en", "iwslt14-de-en", "iwslt14-de-en-60k"]
    names += ["wmt14-en-de", "wmt14-en-de-20k", "wmt14-en-fr", "newstest-en-fr", "mtnt-en-fr"]
    names += ["mtnt-en-fr-1011", "ptb", "wikitext-2", "mnli", "mnli-sample", "sst2", "cola", "mrpc"]
    corpora = map(open_corpus, names)
    every = [corpus.fingerprint(split) for corpus in corpora for split in corpus.splits]
    assert hashlib.sha256("".join(every).encode()).hexdigest()[:16] == "f9a5c20236dd9edf"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: resolve("multi30k"), "Did you mean 'multi30k-de-en'"),
        (lambda: resolve(""), "neither a known corpus nor a folder"),
        (lambda: resolve(__file__), "is a file. Name the folder"),
        (lambda: resolve("multi30k-de-en", ("en", "de")), "is de-en, not en-de"),
        (lambda: resolve("own-de-en-0123456789ab"), "Give that folder"),
        (lambda: open_corpus("toy-shifted").pairs("train"), "no 'train' split, only valid, test"),
        (lambda: open_corpus("toy").lines("test"), "is parallel text, but this needs running"),
    ],
)
def test_mistakes_are_explained(call, message):
    with pytest.raises(UserError, match=message):
        call()


def test_prepared_data_comes_first_however_it_was_saved(folder, tmp_path, monkeypatch):
    toy = open_corpus("toy")
    pairs = list(toy.pairs("test"))
    files = as_files("test", pairs)
    files["test.xx"] = (files["test.xx"] + "\n").replace("\n", "\r\n").encode("utf-16")
    folder(files, "data/toy")
    (corpus_folder("toy") / "test.xx").write_text("never read\n")
    monkeypatch.setenv("SPAREPARTS_DATA", str(tmp_path / "data"))
    assert list(toy.pairs("test")) == pairs


def test_text_that_differs_from_its_pin_can_only_be_ones_own(folder, tmp_path, monkeypatch):
    toy = open_corpus("toy")
    changed = [("pa.", "ba."), *list(toy.pairs("test"))[1:]]
    path = folder(as_files("test", changed), "data/toy")
    monkeypatch.setenv("SPAREPARTS_DATA", str(tmp_path / "data"))
    with pytest.raises(UserError, match="bring it as your own corpus") as error:
        toy.pairs("test")
    assert path in str(error.value)
    assert list(open_corpus(resolve(path, ("xx", "yy"))).pairs("test")) == changed


def test_a_file_that_changes_after_its_check_is_checked_again():
    toy = open_corpus("toy")
    toy.fetch(["valid"])
    (corpus_folder("toy") / "valid.yy").write_text("ba.\n" * 200)
    with pytest.raises(UserError, match="not the text that was pinned"):
        toy.pairs("valid")


def test_a_mistyped_data_folder_is_not_passed_over(tmp_path, monkeypatch):
    monkeypatch.setenv("SPAREPARTS_DATA", str(tmp_path / "dtaa"))
    with pytest.raises(UserError, match="dtaa, which is no folder"):
        open_corpus("ptb").downloads(["test"])


def test_a_split_that_two_sets_share_is_found_under_either(folder, tmp_path, monkeypatch):
    folder({"test.de": "a\n", "test.en": "b\n"}, "data/iwslt14-de-en-60k")
    monkeypatch.setenv("SPAREPARTS_DATA", str(tmp_path / "data"))
    assert open_corpus("iwslt14-de-en").downloads(["test"]) == []
    assert len(open_corpus("iwslt14-de-en").downloads(["train", "valid"])) == 1


def test_runs_that_share_a_workspace_download_once_and_tidy_up(mirror):
    mirror.files["ptb.test.txt"] = b" a b \n"
    corpus_folder("ptb").mkdir(parents=True)
    (corpus_folder("ptb") / ".test.txt.0123abcd.partial").write_text("from a killed run")
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: list(open_corpus("ptb").lines("test")), range(3)))
    assert results == [["a b"]] * 3
    assert len(mirror.requests) == 1
    assert not list(corpus_folder("ptb").glob("*.partial"))


@pytest.mark.real_data
@pytest.mark.parametrize(("name", "split"), PINNED)
def test_real_text_matches_its_pin_and_its_list(name, split):
    corpus = open_corpus(name)
    if corpus.downloads([split]):
        pytest.skip("not among the prepared corpora")
    assert corpus.content_hash(split) == corpus.fingerprint(split)
    about, copy = registry()[name].splits[split], Copy(registry()[name], split)
    items = list(copy.checked().read())
    if about.letters:
        assert copy.has_pinned_letters(copy.checked())
    if about.only:
        assert list(map(selection.identify, items)) == selection.listed(about.only)
