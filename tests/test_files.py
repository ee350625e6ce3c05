import errno

import pytest

from spareparts.files import atomic, locked, write_text


def test_a_write_that_fails_names_its_file_and_leaves_the_old_one(tmp_path):
    write_text(tmp_path / "a", "old")
    with pytest.raises(OSError, match="full") as fault, atomic(tmp_path / "a") as draft:
        draft.write_text("ne")
        raise OSError(errno.ENOSPC, "full")
    assert fault.value.filename == tmp_path / "a"
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old"}


def test_a_lock_clears_away_the_drafts_of_its_own_target_alone(tmp_path):
    (tmp_path / ".a[1].0123abcd.partial" / "half").mkdir(parents=True)
    (tmp_path / ".a1.0123abcd.partial").touch()
    with locked(tmp_path / "a[1]"):
        assert [path.name for path in tmp_path.glob("*.partial")] == [".a1.0123abcd.partial"]
