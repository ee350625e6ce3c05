from dataclasses import replace

from spareparts.chapters.heads.specs import SweepHeads
from spareparts.records.sample import Sample
from spareparts.report.origin import is_synthetic


def test_the_small_print_gives_model_data_sample_size_and_seeds(origin):
    line = "transformer 3x128 · multi30k-de-en/test · n = 1,000 · seeds 1, 2"
    assert origin.small_print() == line
    assert (
        replace(origin, rerun=True, synthetic=True).small_print() == f"{line} · rerun · synthetic"
    )


def test_the_cost_is_processor_time(origin):
    assert origin.cost() == "4.0 core-hours of training and 40.0 core-seconds of measuring"


def test_time_on_a_gpu_is_counted_apart_from_a_cores(origin):
    first, *others = origin.records
    made = first.provenance.but(processor="A CPU (family 1, model 2) with A GPU", seconds=90)
    cost = replace(origin, records=(replace(first, provenance=made), *others)).cost()
    assert cost.startswith("2.0 core-hours of training, ")
    assert cost.endswith("and 2 min of jobs on a GPU")


def test_the_small_print_has_the_samples_seed_and_all_that_a_rerun_changed(origin):
    sample = Sample(corpus="multi30k-de-en", split="test", size=50, seed=7)
    sweep = replace(origin.records[1], spec=SweepHeads(model=origin.records[0].spec, sample=sample))
    rerun = replace(origin, records=(sweep,), rerun=True, changes=("sample_seed 7", "beam 1"))
    assert rerun.small_print().endswith("sample seed 7 · rerun with sample_seed 7; beam 1")


def test_the_registry_says_what_is_synthetic(origin):
    training = origin.records[0].spec
    corpora = ["multi30k-de-en", "toy", "./my-own"]
    assert [is_synthetic(training.but(corpus=name)) for name in corpora] == [False, True, False]


def test_the_small_print_counts_the_test_items_that_are_in_train(origin):
    test = replace(origin.records[1], values={"sentences": 988, "seen_in_train": 12})
    said = replace(origin, records=(origin.records[0], test)).small_print()
    assert "n = 988 · left out as also in train: 12 of test" in said
