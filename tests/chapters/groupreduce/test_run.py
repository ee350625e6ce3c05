"""Each experiment on vocabulary matrices gives what the library gives, when used by hand."""

from collections import Counter
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pytest
import sacrebleu
import torch
from pydantic import ValidationError

import spareparts as sp
from spareparts.chapters.groupreduce import specs
from spareparts.chapters.groupreduce.parameters import GroupReduceParameters
from spareparts.chapters.groupreduce.run import (
    compress,
    inspect_compression,
    read_text,
    survey_matrices,
    time_compression,
    time_large_matrix,
)
from spareparts.chapters.groupreduce.subjects import subjects
from spareparts.data.corpus import open_corpus
from spareparts.errors import UserError
from spareparts.evaluation import scores
from spareparts.evaluation.outcomes import from_arrays
from spareparts.experiments import train_language_model
from spareparts.experiments.context import Context
from spareparts.experiments.matrices import matrices_of
from spareparts.experiments.measuring import Distillation
from spareparts.experiments.pretrained import Pretrained
from spareparts.groupreduce import compression
from spareparts.groupreduce.compressors import method_named
from spareparts.groupreduce.sources import count_words
from spareparts.groupreduce.surgery import second_moment, tables_of
from spareparts.methods import EXTENDED, GroupReduce, Quantisation, Svd
from spareparts.models.fairseq import loop
from spareparts.models.folder import open_language_model, open_translator, save_language_model
from spareparts.models.language import LanguageModel, WordLstm
from spareparts.models.tasks.translation import capped_length
from spareparts.records.sample import Sample
from spareparts.records.training import Plateau
from spareparts.study.parameters import validate

TEST = Sample(corpus="toy", split="test", size=40)
TRAIN = Sample(corpus="toy", split="train")
VALID = TEST.but(split="valid")
STATES = TRAIN.but(size=50)
ON = {"sample": TEST, "counted": [TRAIN], "states": STATES}


def texts(sample):
    return sample.draw(open_corpus("toy").texts(sample.split))


def perplexities(found):
    return scores.perplexity(from_arrays(found.arrays).loss.sum(axis=1))


@pytest.fixture(scope="module")
def folders(tiny_lstm, tmp_path_factory):
    """A trained language model's folder, and those of an untrained tied and an adaptive one."""
    folder = tmp_path_factory.mktemp("lstm")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPAREPARTS_HOME", str(folder / "home"))
        context = Context(folder, torch.device("cpu"), {}, lambda *_: None)
        model, _ = train_language_model.fit(tiny_lstm, context, folder)
    save_language_model(model, folder / "plain")
    found = {tiny_lstm: folder / "plain"}
    for name, changes in {"tied": {"tied": True}, "adaptive": {"cutoffs": (40,)}}.items():
        shape = tiny_lstm.model.but(**changes)
        network = WordLstm(shape, len(model.symbols))
        save_language_model(LanguageModel(network, model.vocabulary), folder / name)
        found[tiny_lstm.but(model=shape)] = folder / name
    return found


@pytest.fixture
def run(new_context, folders, tiny_lstm):
    def run(experiment, kind, **fields):
        return experiment.run(
            kind(**{"model": tiny_lstm, **ON, **fields}), new_context(models=folders)
        )

    return run


def by_hand(folder, method, rate, layers=("embedding", "softmax")):
    """The compressed model, and its tables."""
    model = open_language_model(folder, "cpu")
    counts = count_words(model.encode(texts(TRAIN)), len(model.symbols))
    states = model.encode(texts(STATES))
    moment = second_moment(model.network, "softmax", lambda: model.surprise(states))
    moments = {"softmax": moment} if "softmax" in layers else None
    counted = dict.fromkeys(layers, counts)
    options = {"rate": rate, "moments": moments, "centred": False}
    return model, compression.compress(model.network, counted, method, **options)


def perplexity(model):
    return model.surprise(model.encode(texts(TEST))).mean().exp().item()


@pytest.mark.parametrize("only", [None, "embedding", "softmax"])
@pytest.mark.parametrize("method", [GroupReduce(), Quantisation()])
def test_a_curve_has_the_rates_that_its_method_reaches(run, folders, tiny_lstm, method, only):
    found = run(compress, specs.Compress, method=method, rates=(2, 2.5, 5, 500), only=only)
    points, layers = found.values["points"], (only,) if only else ("embedding", "softmax")
    assert [point["asked"] for point in points] == [2, 2.5, 5]
    whole, *others = perplexities(found)
    assert whole == pytest.approx(perplexity(open_language_model(folders[tiny_lstm], "cpu")))
    for point, measured in zip(points, others, strict=True):
        model, tables = by_hand(folders[tiny_lstm], method, point["asked"], layers)
        assert measured == pytest.approx(perplexity(model), rel=1e-4)
        assert point["bytes"] == sum(len(bytes(table)) for table in tables.values())
        assert point["bytes"] * point["asked"] <= found.values["whole_bytes"]


def test_a_compressor_of_one_size_is_measured_once_and_keeps_that_size(run, monkeypatch):
    sp.compressor("half")(lambda matrix, counts, max_bytes: (matrix.half(), 2 * matrix.numel()))
    calls, measure = [], compress._measure
    monkeypatch.setattr(compress, "_measure", lambda *a: calls.append(a) or measure(*a))
    found = run(compress, specs.Compress, method=method_named("half"), rates=(2, 3, 20))
    points, whole = found.values["points"], found.values["whole_bytes"]
    assert [(2 * point["bytes"], point.get("over")) for point in points] == [
        (whole, None),
        (whole, True),
        (whole, True),
    ]
    assert len(calls) == 1


def test_whitening_takes_its_moment_from_the_states_and_needs_them(run, folders, tiny_lstm):
    found = run(compress, specs.Compress, method=EXTENDED, rates=(10,))
    model, _ = by_hand(folders[tiny_lstm], EXTENDED, 10)
    assert perplexities(found)[1] == pytest.approx(perplexity(model), rel=1e-4)
    with pytest.raises(UserError, match="needs `states`"):
        run(compress, specs.Compress, method=EXTENDED, rates=(10,), states=None)


def test_retraining_helps_and_leaves_the_tables_as_they_were(run, folders, tiny_lstm, monkeypatch):
    fitted, fit = [], train_language_model.fit
    monkeypatch.setattr(train_language_model, "fit", lambda *a: fitted.append(fit(*a)) or fitted[0])
    recipe = tiny_lstm.recipe.but(updates=30, learning_rate=1e-2, warmup=2)
    found = run(compress, specs.Compress, method=Svd(), rates=(10,), retraining=recipe)
    model, tables = by_hand(folders[tiny_lstm], Svd(), 10)
    retrained = fitted[0][0]
    assert tables_of(retrained.network) == tables
    assert perplexities(found)[1] == pytest.approx(perplexity(retrained), rel=1e-3)
    assert perplexity(retrained) < perplexity(model)


def test_an_interrupted_retraining_ends_as_an_unbroken_one(
    new_context, folders, tiny_lstm, monkeypatch
):
    def interrupt(done, _):
        if done == 6:
            raise KeyboardInterrupt

    recipe = tiny_lstm.recipe.but(updates=12, warmup=2)
    spec = specs.Compress(model=tiny_lstm, **ON, method=EXTENDED, rates=(9,), retraining=recipe)
    straight, broken = (
        compress.run(spec, new_context(models=folders)),
        new_context(interrupt, folders),
    )
    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        compress.run(spec, broken)
    done = []
    resumed = compress.run(spec, replace(broken, progress=lambda n, _: done.append(n)))
    assert done[0] == 7
    np.testing.assert_array_equal(resumed.arrays["loss_change"], straight.arrays["loss_change"])


def test_a_retraining_to_a_plateau_is_measured_at_its_best_checkpoint(run, tiny_lstm):
    recipe = tiny_lstm.recipe.but(decay=Plateau(stalls=2, least_gain=9), checkpoint_every=2)
    fields = {"method": Svd(bits=16), "rates": [1.9], "sample": VALID.but(size=None)}
    found = run(compress, specs.Compress, **fields, retraining=recipe.but(learning_rate=0.3))
    (point,) = found.values["points"]
    assert point["stalled"] and len(point["valid_losses"]) == 4
    before, after = np.log(perplexities(found))
    assert point["valid_losses"][0] == pytest.approx(before, abs=0.01)
    assert after == pytest.approx(min(point["valid_losses"]), abs=0.01)
    assert after < min(point["valid_losses"][1:]) - 0.05  # so high a rate only does harm


def test_tuning_tests_the_configuration_whose_held_out_loss_is_least(run):
    grids = [{"stores_mean": (False, True), "blocks": (2, 5)}, {"softmax_share": (0.3, 0.7)}]
    stages = [[specs.Setting(field=f, values=v) for f, v in grid.items()] for grid in grids]
    tuning = specs.Tuning(rule="least loss, stage by stage", held_out=VALID, stages=stages)
    start = GroupReduce(refinements=0)
    found = run(compress, specs.Compress, method=start, rates=(5, 900), tuning=tuning)
    (point,) = found.values["points"]

    def alone(sample, blocks, **settings):
        method = start.but(blocks=blocks)
        return run(compress, specs.Compress, sample=sample, method=method, rates=(5,), **settings)

    losses = [np.log(perplexities(alone(VALID, **t["settings"]))[1]) for t in point["trials"]]
    assert [trial["loss"] for trial in point["trials"]] == pytest.approx(losses, abs=1e-3)
    best, *others = (point["trials"][n]["settings"] for n in (np.argmin(losses[:4]), 4, 5))
    assert others == [best | {"softmax_share": share} for share in (0.3, 0.7)]
    chosen = alone(TEST, **point["trials"][np.argmin(losses)]["settings"])
    np.testing.assert_array_equal(found.arrays["loss_change"], chosen.arrays["loss_change"])
    assert point["bytes"] * 5 <= found.values["whole_bytes"]
    with pytest.raises(ValidationError, match="cannot be chosen on toy/valid"):
        run(compress, specs.Compress, sample=VALID, method=start, rates=(5,), tuning=tuning)


def test_a_readers_language_model_is_put_to_their_running_text(
    folders, tiny_lstm, new_context, tmp_path
):
    lines = [f"{line} {'unheard ' * len(line.split())}" for line in texts(TEST)]
    for split, part in {"valid": lines[:20], "test": lines[20:]}.items():
        (tmp_path / f"{split}.txt").write_text("\n".join(part))
    given = {"model": str(folders[tiny_lstm]), "corpus": str(tmp_path), "rates": [4]}
    (study,) = validate(GroupReduceParameters, given).studies().values()
    found = compress.run(study.curves()["transform coding"].but(rates=[4]), new_context())
    model = open_language_model(folders[tiny_lstm], "cpu")
    wanted = model.surprise(model.encode(lines[20:])).mean().exp().item()
    assert perplexities(found).tolist() == pytest.approx([wanted] * 2, rel=0.02)
    check = specs.ReadText(model=study.model, sample=study.subject.held_out)
    words = sum(len(line.split()) for line in lines[:20])
    assert read_text.run(check, new_context()).values["unknown"] == words / 2 / (words + 20)
    with pytest.raises(UserError, match="is running text, so `model` must be a language model"):
        validate(GroupReduceParameters, given | {"model": None}).studies()


def test_the_control_of_retraining_loses_nothing(run):
    found = run(compress, specs.Compress, method=Svd(bits=16), rates=[1.9])
    assert np.abs(found.arrays["loss_change"]).max() < 1e-4
    assert found.values["points"][0]["plans"]["softmax"]["ranks"] == (None,)


def test_a_survey_counts_a_tied_matrix_once_and_all_of_an_adaptive_softmax(run, folders):
    plain, tied, adaptive = (run(survey_matrices, specs.SurveyMatrices, model=m) for m in folders)
    words, width = plain.values["matrices"]["softmax"]
    assert plain.values["vocabulary_parameters"] == 2 * words * width
    assert tied.values["vocabulary_parameters"] == words * width
    assert list(tied.values["matrices"]) == ["shared"]
    tail = width // 4 * (width + words - 40)
    assert adaptive.values["vocabulary_parameters"] == words * width + 41 * width + tail
    assert tied.arrays["shared counts"].sum() == sum(len(t.split()) + 1 for t in texts(TRAIN))
    matrix = open_language_model(next(iter(folders.values())), "cpu").network.softmax.weight
    squares = torch.linalg.svdvals(matrix.detach()).square() / words
    np.testing.assert_allclose(plain.arrays["softmax plain spectrum"], squares, rtol=1e-2)


def test_what_a_model_lacks_is_refused(run, folders, trained):
    with pytest.raises(UserError, match="has no softmax matrix of its own"):
        run(compress, specs.Compress, model=[*folders][1], method=Svd(), rates=(2,), only="softmax")
    with pytest.raises(ValidationError, match="only a language model"):
        specs.Compress(
            model=trained.spec, **ON, method=Svd(), rates=(2,), retraining=trained.spec.recipe
        )


def test_a_translators_table_has_both_sides_counts_and_its_bleu_is_sacrebleus(trained, context):
    spec = specs.Compress(model=trained.spec, **ON, method=GroupReduce(), rates=(2,))
    found = compress.run(spec, context)
    translator = open_translator(trained.folder, device="cpu")
    translator.cap = capped_length
    sides = zip(*open_corpus("toy").pairs("train"), strict=True)
    text = [ids for side, lines in enumerate(sides) for ids in translator.encode(lines, side)]
    counts = count_words(text, len(translator.target))
    assert matrices_of(spec.open(context), spec)["shared"].source.counts.equal(counts.double())

    compression.compress(
        translator.model, {"encoder.embed_tokens": counts}, GroupReduce(), rate=2, centred=False
    )
    sources, references = zip(*TEST.draw(open_corpus("toy").pairs("test")), strict=True)
    wanted = sacrebleu.corpus_bleu(translator.translate(sources, beam=1), [references]).score
    assert scores.bleu(from_arrays(found.arrays).score[1].sum(axis=0)) == pytest.approx(wanted)
    assert found.arrays["rare"].shape == (2, 40, 2)

    again = compress.run(spec, context)  # as after an interruption at the very end
    assert again.values == found.values


def test_distilling_helps_a_translator_and_leaves_its_table_and_its_teacher(
    trained, new_context, monkeypatch
):
    plain = specs.Compress(model=trained.spec, **ON, method=Svd(), rates=(3, 5))
    spec = plain.but(distillation=Distillation(on=TRAIN.but(size=200), updates=20))
    distil, kept = compress.distil, []

    def watched(student, *arguments, **options):
        before = tables_of(student.network)
        distil(student, *arguments, **options)
        kept.append(bool(before) and tables_of(student.network) == before)

    monkeypatch.setattr(compress, "distil", watched)
    before, after, alone = (
        perplexities(compress.run(each, new_context())) for each in (plain, spec, spec.at([5]))
    )
    assert kept == [True] * 3
    assert after[0] == before[0]
    assert (after[1:] < before[1:]).all()
    assert alone[1] == pytest.approx(after[2], rel=1e-4)
    with pytest.raises(ValidationError, match="cannot be distilled on"):
        plain.but(distillation=Distillation(on=TEST, updates=1))


def test_gpt2_is_one_tied_matrix_and_its_start_is_counted(run, context):
    tiny = Pretrained(family="gpt2", name=None)
    found = run(compress, specs.Compress, model=tiny, method=EXTENDED, rates=(2, 20))
    assert list(found.values["points"][0]["plans"]) == ["shared"]
    near, far = np.abs(found.arrays["loss_change"][1:]).mean(axis=1)
    assert near < far / 10
    spec = specs.SurveyMatrices(model=tiny, **ON)
    counts = matrices_of(model := spec.open(context), spec)["shared"].source.counts
    assert counts[model.tokeniser.eos_token_id] == len(texts(TRAIN))


def test_a_centred_gpt2_gives_its_centred_matrix_and_no_other_model_is_taken(context, trained):
    spec = specs.SurveyMatrices(model=Pretrained(family="gpt2", name=None), **ON)
    plain, centred = (
        matrices_of(each.open(context), each)["shared"].source.matrix
        for each in (spec, spec.but(centred=True))
    )
    torch.testing.assert_close(centred, plain - plain.mean(dim=0))
    with pytest.raises(UserError, match="TranslatorSubject has no `centre`"):
        spec.but(model=trained.spec, centred=True).open(context)


def test_an_inspection_divides_the_loss_among_bands_and_words(run, folders, tiny_lstm):
    fields = {"method": GroupReduce(), "rate": 5, "bands": (1, 20)}
    found = run(inspect_compression, specs.InspectCompression, **fields)
    whole = open_language_model(folders[tiny_lstm], "cpu")
    model, tables = by_hand(folders[tiny_lstm], GroupReduce(), 5)
    text = model.encode(texts(TEST))
    change, words = model.surprise(text) - whole.surprise(text), torch.tensor([*chain(*text)])
    counts = Counter(word for ids in model.encode(texts(TRAIN)) for word in ids)
    ((commonest, _),) = counts.most_common(1)
    totals = found.arrays["loss_change"].sum(axis=0, dtype=float)
    assert totals.sum() == pytest.approx(change.sum(), abs=0.05)
    assert totals[0] == pytest.approx(change[words == commonest].sum(), abs=0.05)
    assert found.arrays["tokens"].sum(axis=1).tolist() == list(map(len, text))
    worst = found.values["worst"][0]
    own = change[words == model.symbols.index(worst["word"])]
    assert (worst["times"], worst["rise"]) == (len(own), pytest.approx(own.mean(), abs=1e-4))
    before, after = zip(*(b["sizes"] for b in found.values["blocks"]["softmax"]), strict=True)
    assert list(after) == [len(part.words) for part in tables["softmax"].parts()]
    assert np.ptp(before) <= 1


def test_timings_have_a_round_for_each_method_that_reaches_the_rate(run, context):
    fields = {"methods": (Quantisation(), GroupReduce(bits=8)), "rate": 16, "repeats": 2}
    found = run(time_compression, specs.TimeCompression, **fields)
    assert {name: len(each) for name, each in found.arrays.items()} == dict.fromkeys(
        ["whole", "run 1", "compress 1"], 2
    )
    large = specs.TimeLargeMatrix(words=900, width=32, method=GroupReduce(), rate=4, repeats=1)
    values = time_large_matrix.run(large, context).values
    assert 4 <= values["rate"] < 4.5
    assert values["peak_bytes"] > values["matrix_bytes"] == 900 * 32 * 4


@pytest.mark.real_data
def test_the_large_lstm_trains_at_its_real_size(tmp_path, monkeypatch):
    paper = subjects()["ptb-large"].model
    spec = paper.but(recipe=paper.recipe.but(updates=2, tokens_per_update=70, checkpoint_every=1))
    whole = type(corpus := open_corpus("ptb")).texts

    def some(self, split):
        return islice(whole(self, split), None if split == "train" else 10)

    monkeypatch.setattr(type(corpus), "texts", some)
    context = Context(tmp_path, torch.device("cpu"), {}, lambda *_: None)
    values = train_language_model.run(spec, context).values
    assert (values["words"], round(values["parameters"] / 1e6)) == (10_002, 66)
    assert all(6 < kept["valid_loss"] < 7.5 for kept in values["checkpoints"])
