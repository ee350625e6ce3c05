import numpy as np
import pytest
import torch

from spareparts.errors import UserError
from spareparts.groupreduce.compression import compress
from spareparts.heads.interface import paired
from spareparts.methods import Svd
from spareparts.models.export.engine import CTranslate2, obstacle, zero_heads
from spareparts.models.network.vocabulary import Vocabulary
from spareparts.products import Linear


def heads(kinds, layers, numbers):
    return ",".join(f"{k}.{layer}.{n}" for k in kinds.split() for layer in layers for n in numbers)


EVEN = heads("enc", "123", "2") + "," + heads("dec cross", "123", "14")
UNEVEN = f"enc.3.1,dec.1.2,dec.3.4,cross.2.1,cross.2.3,{heads('enc dec', '2', '1234')}"
SHAPES = {"": 0, EVEN: 0, UNEVEN: 13, heads("enc dec cross", "123", "124"): 0}
SHAPES |= {"enc.3.1,dec.3.2": 2, heads("dec cross", "123", "1234"): 6}


def same_function(model, sources, targets, quantization=None, within=1e-3):
    theirs = CTranslate2(model, quantization).nll(sources, targets)
    return np.allclose(theirs, model.nll(paired(sources, targets)), rtol=0, atol=within)


def test_greedy_translations_equal_ours(translator, toy_lines):
    engine, sources = CTranslate2(translator), translator.encode(toy_lines)
    assert engine.search(sources, 1) == translator.search(sources, 1)
    assert engine.translate(["", *toy_lines], 1) == translator.translate(["", *toy_lines], 1)


@pytest.mark.parametrize(("without", "padding"), SHAPES.items(), ids=range(len(SHAPES)))
def test_any_heads_may_be_missing(letters, t5, pairs, text, without, padding):
    ours, theirs = letters(without), t5(without)
    assert same_function(ours, *pairs)
    assert CTranslate2(ours).search(pairs[0], 1) == ours.translator.search(pairs[0], 1)
    assert same_function(theirs, theirs.encode(text), theirs.encode(text[::-1]))
    assert CTranslate2(theirs).translate(text, 1) == theirs.translate(text)
    assert zero_heads(ours) == zero_heads(theirs) == padding
    assert len(CTranslate2(ours).search(pairs[0], 3)) == len(pairs[0])


@pytest.mark.parametrize(
    "fields",
    [
        {"pre_norm": False, "tied": "none"},
        {"activation": "gelu", "scale_embedding": False, "tied": "decoder"},
    ],
)
def test_each_variant_of_the_transformer_is_converted(letters, pairs, fields):
    assert same_function(letters(UNEVEN, **fields), *pairs)


def test_units_and_decoder_layers_may_be_missing(letters, pairs):
    model = letters()
    del model.network.decoder.layers[1]
    for layer, units in zip(model.network.encoder.layers, (5, 0, 17), strict=True):
        cut = (layer.fc1.weight[:units], layer.fc1.bias[:units], layer.fc2.weight[:, :units])
        first, bias, last = map(torch.nn.Parameter, cut)
        layer.fc1, layer.fc2 = Linear.of(first, bias), Linear.of(last, layer.fc2.bias)
    assert same_function(model, *pairs)


def test_a_compressed_table_is_multiplied_out(letters, pairs):
    model, plain = letters(), CTranslate2(letters()).bytes
    compress(model.network, {"encoder.embed_tokens": None}, Svd(), rate=2)
    assert same_function(model, *pairs)
    assert CTranslate2(model).bytes == plain


def test_int8_is_close_and_leaves_the_model_alone(letters, pairs):
    model = letters(UNEVEN)
    before = {name: each.clone() for name, each in model.network.state_dict().items()}
    assert same_function(model, *pairs, "int8", within=0.5)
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


@pytest.mark.parametrize("family", ["coordinated", "lstm"])
def test_other_networks_are_refused_with_the_reason(lettered, letters, family):
    assert obstacle(letters(UNEVEN)) is None
    assert f"layers of our {family} model" in obstacle(lettered(family=family))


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
