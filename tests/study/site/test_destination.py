from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from spareparts.errors import UserError
from spareparts.report.exhibits import as_json
from spareparts.study.site.destination import MARKER, install


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def read(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != MARKER)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def build(tmp_path, out):
    numbers = count()
    return lambda files: install(write(tmp_path / str(next(numbers)), files), out)


def test_a_rebuild_removes_our_old_files_and_no_others(build, out):
    build({"index.html": "old", "figures/a.svg": "old", "own/deep/page.html": "old"})
    mine = dict.fromkeys(["CNAME", "figures/mine.txt", "figures/a.svg.bak", ".git/HEAD"], "mine")
    write(out, mine)
    build(new := {"index.html": "new", "figures/b.svg": "new"})
    assert read(out) == new | mine
    assert not (out / "own").exists()


@pytest.mark.parametrize("name", ["figures/b.svg", "figures", "figures/b.svg/notes"])
def test_a_readers_file_in_the_way_is_refused_and_nothing_changes(build, out, name):
    build({"index.html": "old"})
    before = read(write(out, {name: "mine"}))
    with pytest.raises(UserError, match="what is there is not ours"):
        build({"index.html": "new", "figures/b.svg": "new"})
    assert read(out) == before


def test_a_site_of_the_first_release_is_replaced_without_loss(build, out):
    exhibit = as_json({"id": "a", "records_hash": "0"})
    old = {"index.html": "old", "figures/a.json": exhibit, "figures/a.svg": "old"}
    mine = {"figures/mine.txt": "", "figures/copy.json": exhibit, "figures/copy.svg": ""}
    write(out, {MARKER: "figures\nindex.html\n"} | old | mine)
    build(new := {"index.html": "new", "figures/b.svg": "new"})
    assert read(out) == new | mine


def test_two_runs_with_one_folder_leave_one_whole_site(tmp_path, out):
    sites = [write(tmp_path / run, {f"pages/{n}": run for n in range(200)}) for run in "ab"]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(install, sites, [out, out]))
    assert list(read(out).values()) in (["a"] * 200, ["b"] * 200)
