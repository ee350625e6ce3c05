from spareparts.chapters.groupreduce.parameters import GroupReduceParameters
from spareparts.chapters.groupreduce.subjects import subjects
from spareparts.study.parameters import validate


def studies(**changes):
    return list(validate(GroupReduceParameters, changes).studies().values())


def test_nothing_of_a_compression_is_chosen_on_the_text_that_tests_it():
    for study in studies(subjects=list(subjects()), tuned=True):
        for curve in study.curves().values():
            tested, *others = (sample.source for sample in curve.samples())
            assert tested not in others


def test_other_blocks_touch_only_the_papers_method():
    before, after = (studies(blocks=n)[0] for n in (5, 9))
    changed = {name for name, curve in before.curves().items() if curve != after.curves()[name]}
    assert changed == {name for name in before.methods if name.startswith("GroupReduce")}
    assert len(changed) == 5


def test_every_rival_may_be_centred_and_split_its_budget_as_groupreduce_may():
    for name, curve in studies(subjects=["ptb-sgd"])[0].curves().items():
        tuned = {setting.field for stage in curve.tuning.stages for setting in stage}
        assert "softmax_share" in tuned
        assert ("stores_mean" in tuned) != (name == "transform coding")  # it has its own means
        assert ("bits" in tuned) == (name in ("GroupReduce quantised", "product"))
        assert len(curve.compared()) > 5
