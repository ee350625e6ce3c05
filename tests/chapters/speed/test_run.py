"""The benchmarks compare like with like."""

from spareparts.chapters.speed.specs import TimeDecoding, TimeSweep, TimeToQuality


def test_a_sweep_agrees_with_fairseq_on_the_heads_that_both_did(trained, context):
    spec = TimeSweep(model=trained.spec, corpus="toy", sentences=3, peer_heads=1, repeats=2)
    found = spec.run(context)
    assert (found.values["compared"], found.values["same"]) == (6, {"fairseq, tuned": 6})
    assert [each.shape for each in found.arrays.values()] == [(2,), (2,)]


def test_every_decoder_gives_our_greedy_translations(trained, context):
    found = TimeDecoding(model=trained.spec, beam=1, sentences=4, repeats=2).run(context)
    assert found.values["same"] == dict.fromkeys(found.arrays, 4)
    assert [each.shape for each in found.arrays.values()] == [(2,)] * 4


def test_the_time_to_quality_is_that_of_our_first_training_that_is_as_good(tiny, context):
    def lasting(updates):
        return tiny.but(recipe=tiny.recipe.but(updates=updates, warmup=1))

    found = TimeToQuality(stock=lasting(4), ours=[*map(lasting, (2, 8, 9))], repeats=1).run(context)
    stock, short, enough = found.values["trainings"]
    assert short["perplexity"] > stock["perplexity"] > enough["perplexity"] > 1
    assert found.arrays == {"ours": [enough["seconds"]], "fairseq-train": [stock["seconds"]]}
