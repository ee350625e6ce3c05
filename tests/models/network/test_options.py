"""The options of a Transformer beyond the baseline's, and layers of different widths."""

import json

import pytest
import torch
from fairseq import checkpoint_utils
from pydantic import ValidationError

from spareparts.errors import UserError
from spareparts.heads.gates import masked
from spareparts.heads.inventory import all_heads
from spareparts.models.fairseq.checkpoint import read_checkpoint
from spareparts.models.fairseq.stock import network_of
from spareparts.models.folder import Description, open_translator, save_translator
from spareparts.models.network.families import build
from spareparts.models.network.packing import Batch
from spareparts.models.network.shape import Tokens
from spareparts.models.stock_folder import write_stock_folder
from spareparts.products import Linear
from spareparts.records.folders import released

LINES = ["a b c", "", "h e l l o t h e r e", "z"]
BATCH = Batch.of([[5, 6, 7, 2], [8, 2]])
TAGGED = Tokens(
    start=29, source_prefix=(28,), target_prefix=(27,), forced=(27,), suppressed=(4, 5, 6, 7, 8)
)


@pytest.fixture
def optioned(lettered, untrained):
    """Makes a subject that translates letters, with these fields of its shape and of both sides."""

    def make(side, **fields):
        subject, shape = lettered(), untrained(tied="decoder", **fields).shape
        side = shape.encoder.but(positions=16, **side)
        subject.translator.model = build(shape.but(encoder=side, decoder=side)).eval()
        return subject

    return make


def test_a_released_models_description_is_written_as_it_was_read():
    paths = [folder / "model.json" for folder in released().values()]
    texts = [text for path in paths if "shape" in json.loads(text := path.read_text())]
    assert texts
    for text in texts:
        assert Description.model_validate_json(text).model_dump_json(indent=1) + "\n" == text


def test_a_model_that_lost_units_and_a_layer_reloads(optioned, tmp_path):
    options = {"output_bias": True, "embedding_norm": True, "tokens": TAGGED}
    translator = optioned({"position_kind": "learned"}, **options).translator
    model = translator.model
    del model.decoder.layers[1]
    layer = model.decoder.layers[0]
    layer.fc1, layer.fc2 = Linear(16, 5), Linear(5, 16)
    model.update_shape()
    assert (model.shape.encoder.feed_forward, model.shape.decoder.feed_forward) == (24, (5, 24))
    save_translator(translator, tmp_path / "m")
    again = open_translator(tmp_path / "m", device="cpu")
    assert again.model.shape == model.shape
    assert torch.equal(again.model(BATCH, BATCH), model(BATCH, BATCH))
    assert again.translate(LINES) == translator.translate(LINES)
    with pytest.raises(UserError, match="cannot load a model with layers of different widths"):
        write_stock_folder(translator, tmp_path / "stock")


def test_parts_that_do_not_fit_are_refused(untrained):
    shape = untrained().shape
    with pytest.raises(ValidationError, match="2 feed-forward widths for 3 layers"):
        shape.but(decoder=shape.decoder.but(feed_forward=(4, 4)))
    with pytest.raises(ValidationError, match="token 30 is beyond a table of 30"):
        shape.but(tokens=Tokens(forced=(30,)))


@pytest.mark.parametrize("beam", [1, 3])
def test_a_search_writes_the_forced_tokens_and_none_that_is_suppressed(optioned, beam):
    translator = optioned({}, tokens=TAGGED).translator
    sources = translator.encode(LINES)
    assert sources[1] == [28, 2]
    for first, *rest in translator.search(sources, beam):
        assert first == 27
        assert rest
        assert not {*rest} & {*TAGGED.suppressed}
    assert translator.translate(LINES, beam)[1] == ""


def test_fast_sweeps_know_of_a_bias_and_of_tags(optioned):
    subject = optioned({"position_kind": "marian"}, output_bias=True, tokens=TAGGED)
    subject.network.output.bias.data.normal_()
    heads, examples = all_heads(subject)[::5], subject.examples(LINES, LINES)
    swept = zip(subject.sweep(LINES, heads), subject.sweep_losses(examples, heads), strict=True)
    for (head, texts), (_, losses) in swept:
        with masked(subject, [head]):
            assert texts == subject.translate(LINES)
            torch.testing.assert_close(losses, subject.losses(examples))


@pytest.mark.parametrize("activation", ["gelu_tanh", "tanh"])
def test_fairseq_computes_the_same_with_barts_options(optioned, activation, tmp_path):
    side = {"position_kind": "learned"}
    translator = optioned(side, embedding_norm=True, activation=activation).translator
    write_stock_folder(translator, folder := tmp_path / "stock")
    paths, overrides = [str(folder / "model.pt")], {"data": str(folder)}
    (model,), _ = checkpoint_utils.load_model_ensemble(paths, overrides)
    expected, _ = model.eval()(torch.tensor([[5, 6, 2]]), None, torch.tensor([[2, 8, 9]]))
    ours = network_of(read_checkpoint(folder / "model.pt"), 30, 30).eval()
    torch.testing.assert_close(ours(Batch.of([[5, 6, 2]]), Batch.of([[8, 9, 2]])), expected[0])
