from spareparts.chapters.layerwise.specs import TimeDesigns
from spareparts.data.registry import download_sizes, registry
from spareparts.experiments.scoring import Translate
from spareparts.models import published
from spareparts.models.huggingface.revisions import REVISIONS
from spareparts.study.planning.plan import Plan, names_of


def test_every_line_is_shown_and_differs_from_the_others(tiny):
    rates = [tiny.recipe.but(learning_rate=rate / 1000) for rate in range(1, 11)]
    specs = [tiny.but(recipe=r, subwords=size) for r in rates for size in (100, 200)]
    specs.append(tiny.but(seed=2))
    lines = str(Plan([], specs, [], [], dict.fromkeys(specs, 300))).splitlines()
    assert lines[0] == "0 stored, 21 to compute, which takes about 105 minutes on one core:"
    assert len(set(lines[1:-2])) == 21
    assert lines[1].startswith(f"  {tiny.title()} [recipe.learning_rate=0.001, subwords=100] (5 m")
    assert names_of(specs)[specs[-1]] == specs[-1].title()


def test_a_job_is_told_from_what_is_stored_by_as_little_as_will_do(tiny):
    stored = Translate(model=tiny, corpus="toy", split="test")
    greedy, short = stored.but(beam=1), stored.but(length_penalty=0.5)

    def marks(*missing):
        names = Plan([stored], list(missing), [], [], {}).names
        return [names[spec].removeprefix(stored.title()) for spec in (stored, *missing)]

    assert marks(greedy) == [" [beam=5]", " [beam=1]"]
    assert marks(greedy, short) == ["", " [beam=1]", " [length_penalty=0.5]"]


def test_jobs_on_lists_of_models_are_told_apart_by_one_field(tiny):
    timing = TimeDesigns(models=[tiny, tiny], updates=1, beam=1, sentences=1, repeats=2)
    other = timing.but(models=[tiny, tiny.but(subwords=77)])
    assert names_of([timing, other])[other] == f"{other.title()} [models.2.subwords=77]"


def test_each_job_has_its_peak_beside_the_limit(tiny):
    specs = [tiny.but(seed=seed) for seed in (1, 2, 3)]
    peaks = {specs[0]: 6.8e9, specs[1]: 8.1e9}
    _, *jobs, limit, _ = str(Plan([], specs, [], [], dict.fromkeys(specs, 9), peaks)).splitlines()
    assert [line.partition("9 seconds, ")[2] for line in jobs] == [
        "6.8 GB)",
        "8.1 GB, more than we plan for)",
        "memory unknown)",
    ]
    assert limit.endswith("We plan for up to 8 GB.")


def test_a_long_plan_is_in_gpu_hours_and_says_what_it_assumes(tiny):
    costs = {tiny: 2400 * 3600, tiny.but(seed=2): 60}
    text = str(Plan([], list(costs), [], [], costs))
    assert text.startswith("0 stored, 2 to compute, which takes about 24 GPU-hours:")
    assert "(under 0.1 GPU-hours, " in text
    assert "takes 100 days. A GPU is assumed to do the work of 100 cores" in text


def test_a_download_has_its_size_or_says_that_it_is_unknown(tiny, monkeypatch):
    monkeypatch.setattr(published.hub, "cached", lambda _: None)
    downloads = [*published.downloads("google-t5/t5-small"), "one.tgz"]
    assert str(Plan([], [tiny], [], downloads, {tiny: 1})).splitlines()[-2:] == [
        "To download: google-t5/t5-small from Hugging Face (242 MB)",
        "To download: one.tgz (size unknown)",
    ]
    splits = (split for entry in registry().values() for split in entry.splits.values())
    named = {file.url for split in splits for file in split.downloads}
    assert set(download_sizes()) <= named.union(*map(published.downloads, REVISIONS))
