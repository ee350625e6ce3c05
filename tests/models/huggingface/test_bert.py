import pytest
import torch
from safetensors.torch import load_file, save_file

from spareparts.errors import UserError
from spareparts.models.huggingface.bert import Bert
from spareparts.models.huggingface.tiny import tiny_bert
from spareparts.records.sample import Sample

TEXT = ["the dog ran off", "a", "a cat sat"]


@pytest.mark.parametrize("pairs", [None, TEXT[::-1]])
def test_logits_are_those_of_the_tokeniser_and_the_model_used_directly(pairs):
    bert = tiny_bert(TEXT)
    expected = bert.network(**bert.tokeniser(TEXT, pairs, padding=True, return_tensors="pt")).logits
    torch.testing.assert_close(bert.classify(bert.examples(TEXT, pairs), 12), expected)


def test_a_pair_has_two_segments_and_a_long_text_is_cut_on_request():
    bert = tiny_bert(TEXT)
    bert.cut = 40
    short, long = bert.examples(["a cat", "a " * 500], ["sat", "cat"], [2, 0])
    assert (short.segments, short.target) == ([0, 0, 0, 0, 1, 1], [2])
    assert len(long.source) == len(long.segments) == 40


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta"])
def test_a_text_is_read_up_to_the_models_own_limit_and_refused_past_it(family, monkeypatch):
    monkeypatch.setattr("spareparts.models.huggingface.bert._TINY_POSITIONS", 200)
    bert = tiny_bert(TEXT, family=family)
    start = "a " * (bert.positions - 3)
    one, other = bert.classify(bert.examples([start + "cat", start + "dog"]))
    assert not torch.equal(one, other)
    with pytest.raises(UserError, match=rf"Text 2 has {bert.positions + 1} tokens.*`cut="):
        bert.examples(["a", start + "cat sat"])
    bert.cut = 1000
    assert bert.classify(bert.examples(["a " * 500])).shape == (1, 3)


def test_a_tiny_model_depends_on_its_seed_alone():
    state = torch.get_rng_state()
    one, same, other = (tiny_bert(TEXT, seed=s).network.classifier.weight for s in (1, 1, 2))
    assert torch.equal(one, same) and not torch.equal(one, other)
    assert torch.equal(torch.get_rng_state(), state)


def test_bad_input_is_refused():
    bert = tiny_bert(TEXT)
    with pytest.raises(UserError, match="3 first texts but 1 second"):
        bert.examples(TEXT, ["a"])
    with pytest.raises(UserError, match="3 inputs but 1 targets"):
        bert.examples(TEXT, labels=[0])
    with pytest.raises(UserError, match=r"'neutral' is no label .* 0 to 2"):
        bert.examples(["a"], labels=["neutral"])
    with pytest.raises(UserError, match="need examples with labels"):
        bert.losses(bert.examples(TEXT))
    with pytest.raises(UserError, match="5 heads and a width of 32"):
        tiny_bert(TEXT, heads=5)
    with pytest.raises(UserError, match="not in the BERT family"):
        tiny_bert(TEXT, family="gpt2")


def test_labels_are_matched_by_name_where_the_model_has_the_corpuss_names():
    bert, sample = tiny_bert(TEXT, labels=2), Sample(corpus="toy-labelled", split="valid", size=8)
    by_place = [example.target[0] for example in bert.task(sample).examples]
    for names, flipped in [("PLURAL SINGULAR", 1), ("singular plural", 0), ("plural other", 0)]:
        bert.network.config.id2label = dict(enumerate(names.split()))
        assert [example.target[0] ^ flipped for example in bert.task(sample).examples] == by_place


def test_a_roberta_that_was_published_with_its_unused_pooler_opens(tmp_path):
    bert, path = tiny_bert(TEXT, family="roberta"), tmp_path / "saved/model.safetensors"
    bert.save(path.parent)
    save_file(load_file(path) | {"roberta.pooler.dense.bias": torch.zeros(32)}, path)
    opened, examples = Bert.load_classifier(path.parent), bert.examples(TEXT)
    torch.testing.assert_close(opened.classify(examples), bert.classify(examples))
