import numpy as np
import pytest
import torch

from spareparts.errors import UserError
from spareparts.groupreduce.compression import compress
from spareparts.heads.interface import paired
from spareparts.methods import Svd
from spareparts.models.export.engine import CTranslate2, obstacle, zero_heads
from spareparts.models.folder import open_translator
from spareparts.models.network.vocabulary import Vocabulary


def heads(kinds, layers, numbers):
    return ",".join(f"{k}.{layer}.{n}" for k in kinds.split() for layer in layers for n in numbers)


EVEN = heads("enc", "123", "2") + "," + heads("dec cross", "123", "14")
UNEVEN = f"enc.3.1,dec.1.2,dec.3.4,cross.2.1,cross.2.3,{heads('enc dec', '2', '1234')}"
SHAPES = {"": 0, EVEN: 0, UNEVEN: 13, heads("enc dec cross", "123", "124"): 0}
SHAPES |= {"enc.3.1,dec.3.2": 2, heads("dec cross", "123", "1234"): 6}


def same_function(model, sources, targets, quantization=None, share=0):
    theirs = CTranslate2(model, quantization).nll(sources, targets)
    return np.allclose(theirs, model.nll(paired(sources, targets)), rtol=share, atol=1e-3)


def test_a_released_models_translations_equal_ours():
    translator = open_translator("iwslt14-de-en-60k-baseline", device="cpu")
    lines = ["Was ist das?", "", "Wir haben's versucht, und es war sehr schwer.", "Danke."]
    assert CTranslate2(translator).translate(lines, 1) == translator.translate(lines, 1)


@pytest.mark.parametrize(("without", "padding"), SHAPES.items(), ids=range(len(SHAPES)))
def test_any_heads_may_be_missing(letters, t5, pairs, text, without, padding):
    ours, theirs = letters(without), t5(without)
    assert same_function(ours, *pairs)
    assert CTranslate2(ours).search(pairs[0], 1) == ours.translator.search(pairs[0], 1)
    assert same_function(theirs, theirs.encode(text), theirs.encode(text[::-1]))
    assert CTranslate2(theirs).translate(text, 1) == theirs.translate(text)
    assert zero_heads(ours) == zero_heads(theirs) == padding
    assert len(CTranslate2(ours).search(pairs[0], 3)) == len(pairs[0])


@pytest.mark.parametrize("tied", ["all", "none"])
def test_each_design_is_converted_whatever_it_has_lost(design, ragged, pairs, tied):
    model = ragged(tied=tied, **design.fields)
    assert same_function(model, *pairs)
    assert CTranslate2(model).search(pairs[0], 1) == model.translator.search(pairs[0], 1)


def test_fairseqs_post_norm_model_is_converted(ragged, pairs):
    assert same_function(ragged(side={"pre_norm": False}, tied="decoder"), *pairs)


def test_each_kind_of_t5_is_converted(any_t5, text):
    assert same_function(any_t5, any_t5.encode(text), any_t5.encode(text[::-1]))


def test_a_compressed_table_is_multiplied_out(letters, pairs):
    model, plain = letters(), CTranslate2(letters()).bytes
    compress(model.network, {"encoder.embed_tokens": None}, Svd(), rate=2)
    assert same_function(model, *pairs)
    assert CTranslate2(model).bytes == plain


def test_int8_is_close_and_leaves_the_model_alone(letters, pairs):
    model = letters(UNEVEN)
    before = {name: each.clone() for name, each in model.network.state_dict().items()}
    # Some processors' integer sums saturate, which a model this narrow feels most.
    assert same_function(model, *pairs, "int8", share=0.15)
    assert not same_function(model, *pairs, "int8")
    assert all(torch.equal(each, before[name]) for name, each in model.network.state_dict().items())


def test_even_pruning_makes_the_weights_smaller(letters):
    assert CTranslate2(letters(EVEN)).bytes < CTranslate2(letters()).bytes


def test_a_piece_that_is_listed_twice_keeps_its_later_id(letters):
    model = letters()
    words = Vocabulary([*"abcdefghijklmnopqrstuvwx", "a", "<unk>"], [1] * 26)
    model.translator.source = model.translator.target = words
    assert model.encode(["a b"]) == [[28, 5, 2]]
    assert same_function(model, [[28, 4, 29, 3, 2]], [[4, 28, 3, 29, 2]])
    assert CTranslate2(model).model.symbols[0].index("a") == 28


def test_another_network_is_refused_with_the_reason(letters):
    assert obstacle(letters(UNEVEN)) is None
    coordinated = open_translator("multi30k-de-en-coordinated", device="cpu")
    assert "layers of our coordinated model" in obstacle(coordinated)


def test_a_gpu_must_be_there_and_have_cublas_12(letters, monkeypatch):
    def absent(name):
        raise OSError(name)

    monkeypatch.setattr("torch.cuda.device_count", lambda: 0)
    with pytest.raises(UserError, match="sees 0 GPUs"):
        CTranslate2(letters(), device="cuda")
    monkeypatch.setattr("torch.cuda.device_count", lambda: 1)
    monkeypatch.setattr("ctypes.CDLL", absent)
    with pytest.raises(UserError, match="needs cuBLAS 12"):
        CTranslate2(letters(), device="cuda")
