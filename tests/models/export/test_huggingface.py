import pytest
import torch

from spareparts.errors import UserError
from spareparts.groupreduce.compression import compress
from spareparts.methods import Svd
from spareparts.models.export.huggingface import Transformers
from spareparts.models.export.portable import portable


def written(model, folder):
    Transformers.write(model := portable(model), folder, None)
    return Transformers.open(model, folder, None, torch.device("cpu"))


def assert_agrees(theirs, sources, targets):
    ours = theirs.model
    assert theirs.nll(sources, targets) == pytest.approx(ours.nll(sources, targets), abs=1e-3)
    assert theirs.greedy(sources[:2]) == ours.greedy(sources[:2])


@pytest.mark.parametrize("tied", ["all", "decoder"])
def test_each_design_gets_its_class_whatever_it_has_lost(design, ragged, pairs, tmp_path, tied):
    theirs = written(ragged(tied=tied, **design.fields), tmp_path)
    assert theirs.network.config.model_type == design.name
    assert_agrees(theirs, *pairs)
    assert Transformers.zero_heads(theirs.model) == 9


@pytest.mark.parametrize("words", [20, 40])
def test_marian_may_have_two_sizes_of_dictionary(letters, tmp_path, words, monkeypatch):
    monkeypatch.setattr("spareparts.models.export.portable.LONGEST", 16)
    side = {"pre_norm": False, "position_kind": "marian"}
    theirs = written(letters("", side, {"vocabulary": words}, tied="decoder"), tmp_path)
    assert_agrees(theirs, [[25, 5, 2]], [[19, 6, 2]])
    assert max(theirs.search_as_example([25, 5, 2])) < words


def test_a_compressed_table_is_multiplied_out(letters, pairs, tmp_path):
    model = letters()
    compress(model.network, {"encoder.embed_tokens": None}, Svd(), rate=2)
    theirs = written(model, tmp_path)
    assert_agrees(theirs, *pairs)
    assert theirs.network.lm_head.weight is theirs.network.model.shared.weight


def test_t5_keeps_each_head_beside_its_position_bias(any_t5, text, tmp_path):
    assert_agrees(written(any_t5, tmp_path), any_t5.encode(text), any_t5.encode(text[::-1]))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"side": {"position_kind": "learned"}}, "pre-norm with 1,024 learned positions"),
        ({"tied": "none", "decoder": {"vocabulary": 40}}, "two dictionaries differ in size"),
        ({"side": {"pre_norm": False}}, "FSMT, whose `generate` gives wrong"),
        ({"decoder": {"pre_norm": False}}, "its decoder is post-norm"),
    ],
)
def test_a_design_that_transformers_lacks_is_sent_to_ctranslate2(letters, tmp_path, fields, cause):
    with pytest.raises(UserError, match=f"{cause}.*--to ctranslate2"):
        written(letters(**fields), tmp_path)
