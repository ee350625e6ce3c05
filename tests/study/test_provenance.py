from spareparts.study.provenance import note_commit, note_processor


def noted(*arguments):
    return [tuple(dict(work).values()) for work in note_processor(*arguments)]


def test_the_time_on_each_other_processor_is_added_up(tmp_path):
    assert noted(tmp_path, "old", False, 0) == []
    assert noted(tmp_path, "old", False, 10) == []
    assert noted(tmp_path, "new", True, 30) == [("old", False, 30)]
    assert noted(tmp_path, "old", False, 100) == [("new", True, 70)]
    assert noted(tmp_path, "new", True, 105) == [("old", False, 35)]


def test_one_name_with_and_without_bfloat16_is_two_processors(tmp_path):
    noted(tmp_path, "virtual", True, 0)
    assert noted(tmp_path, "virtual", False, 8) == [("virtual", True, 8)]


def test_time_for_which_no_processor_was_noted_is_not_put_down_to_this_one(tmp_path):
    assert noted(tmp_path, "new", True, 600) == [(None, None, 600)]
    assert noted(tmp_path, "new", True, 900) == [(None, None, 600)]


def test_each_other_commit_is_named_once(tmp_path):
    found = [note_commit(tmp_path, commit) for commit in ("a", None, "a", "b")]
    assert found == [(), ("a",), (), ("a",)]
