import copy

import pytest
import torch

from spareparts.errors import UserError
from spareparts.models.cutting import Size, best_layers, cut, with_layers
from spareparts.models.distillation import distil, divergence, teach
from spareparts.models.export.engine import CTranslate2, zero_heads
from spareparts.models.folder import open_translator
from spareparts.models.huggingface.t5 import T5
from spareparts.models.subject import TranslatorSubject

LINES = [" ".join("abcdefghij"[n * k % 10] for k in range(1, 2 + n % 7)) for n in range(60)]
SMALL = Size(2, {"enc": 3, "dec": 2}, {"enc": 16, "dec": 8})


@pytest.fixture(params=["pre-norm", "post-norm", "t5"])
def model(request, lettered):
    if request.param == "t5":
        return T5.tiny(LINES, (3, 4, 16))
    return lettered(family="transformer", pre_norm=request.param == "pre-norm")


@pytest.fixture
def examples(model):
    return model.examples(LINES, LINES[::-1])


def distance(one, other, examples):
    with torch.no_grad():
        return (one.logits(examples) - other.logits(examples)).square().mean().item()


def reopened(model, folder):
    model.save(folder)
    return (
        T5.load(folder, "cpu")
        if isinstance(model, T5)
        else TranslatorSubject(open_translator(folder))
    )


def test_a_cut_model_has_its_size_is_even_and_reloads_and_searches_alike(model, examples, tmp_path):
    before = copy.deepcopy(model)
    small = cut(model, SMALL, examples)
    assert (Size.of(small), zero_heads(small)) == (SMALL, 0)
    assert distance(model, before, examples) == 0
    again = cut(reopened(small, tmp_path / "a"), SMALL._replace(layers=1), examples)
    for n, each in enumerate((small, again)):
        loaded = reopened(each, tmp_path / str(n))
        assert distance(each, loaded, examples) < 1e-10
        assert each.translate(LINES[:3], beam=2) == loaded.translate(LINES[:3], beam=2)
    sources, targets, _ = zip(*examples[:8], strict=True)
    wanted = small.nll(examples[:8]).tolist()
    assert CTranslate2(small).nll(sources, targets).tolist() == pytest.approx(wanted, rel=1e-3)


def test_at_its_own_size_nothing_changes(model, examples):
    assert distance(model, cut(model, Size.of(model), examples), examples) == 0


def test_the_repair_makes_up_for_a_layer(model, examples):
    plain = with_layers(model, best_layers(model, 2, examples))
    repaired = cut(model, Size.of(model)._replace(layers=2), examples)
    assert distance(model, repaired, examples) < 0.7 * distance(model, plain, examples)


@torch.no_grad()
def test_a_unit_that_another_repeats_goes_first_and_is_not_missed(model, examples):
    for block in model.feed_forwards().values():
        for weights in block.inputs[0].parameters():
            half = len(weights) // 2
            weights[half:] = weights[:half]
    size = Size.of(model)._replace(units={"enc": half, "dec": half})
    fewer = size._replace(units={"enc": half // 2, "dec": half // 2})
    exact, lossy = (distance(model, cut(model, s, examples), examples) for s in (size, fewer))
    assert exact < 0.1 * lossy


def test_something_of_everything_must_stay(model, examples):
    with pytest.raises(UserError, match="at least one layer"):
        cut(model, SMALL._replace(layers=0), examples)


@pytest.mark.parametrize("kind", ["marian", "mbart", "flan"])
def test_a_hugging_face_translator_has_students_that_reload(hub_folder, kind, tmp_path):
    if kind == "flan":
        model = T5.load(hub_folder(kind), "cpu")
    else:
        model = TranslatorSubject(open_translator(hub_folder(kind), languages=("de", "en")))
    model.translate = lambda lines: ["a dog runs"] * len(lines)  # untrained, it would ramble
    (lesson,) = teach(model, ["ein hund läuft", "zwei katzen", "die wiese"])
    assert divergence(model.logits(lesson.examples), lesson).item() == pytest.approx(0, abs=1e-4)
    small = cut(model, SMALL._replace(layers=1), lesson.examples)
    assert len(distil(small, [lesson], 2)) == 2
    loaded = reopened(small, tmp_path / "small")
    assert Size.of(loaded) == SMALL._replace(layers=1)
    assert distance(small, loaded, lesson.examples) < 1e-10
