"""The language model: its streams, its folder, and its training by fairseq's trainer."""

import math
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from spareparts.data.corpus import open_corpus
from spareparts.errors import UserError
from spareparts.experiments.context import Context
from spareparts.experiments.train_language_model import fit
from spareparts.models import language
from spareparts.models.fairseq import loop
from spareparts.models.folder import open_language_model, open_translator, save_language_model
from spareparts.models.language import LanguageModel, WordLstm, vocabulary_of, windows
from spareparts.models.network.vocabulary import EOS, PAD, UNK
from spareparts.models.plugin import USER_DIR
from spareparts.records.language import Recurrent
from spareparts.records.training import Plateau, Stepwise

LINES = ["a b c a", "b <unk> a", "", "d e f g a b"] * 9
PLAIN = Recurrent(layers=2, width=16)
SHAPES = [PLAIN, PLAIN.but(tied=True), PLAIN.but(cutoffs=(6,))]


def untrained(shape):
    torch.manual_seed(1)
    vocabulary = vocabulary_of(LINES)
    return LanguageModel(WordLstm(shape, len(vocabulary)).eval(), vocabulary)


def fitted(spec, folder, progress=lambda *_: None):
    return fit(spec, Context(folder, torch.device("cpu"), {}, progress), folder)


@given(st.lists(st.integers(4, 9), min_size=1), st.integers(1, 7), st.integers(1, 5))
def test_every_word_is_predicted_once_from_the_one_before(text, streams, steps):
    sides = zip(*windows([text], streams, steps), strict=True)
    words, following = (torch.cat(side).T.flatten().tolist() for side in sides)
    padding = [PAD] * (-len(text) % streams)
    assert (words, following) == ([EOS, *text[:-1], *padding], text + padding)


def test_words_go_by_frequency_and_unk_is_the_unknown_word():
    model = untrained(PLAIN)
    assert model.symbols[4:7] == ["a", "b", "c"]
    assert model.encode(["<unk> new a"]) == [[UNK, UNK, 4, EOS]]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_carried_state_equals_one_long_pass(shape, monkeypatch):
    model = untrained(shape)
    text = model.encode(LINES)
    (whole,) = windows(text, 1, 1000)
    monkeypatch.setattr(language, "STEPS", 7)
    torch.testing.assert_close(model.surprise(text, streams=1), model.network(whole)[0][:, 0])


@pytest.mark.parametrize("shape", SHAPES)
def test_the_next_words_probabilities_sum_to_one(shape):
    model = untrained(shape)
    words = torch.arange(len(model.symbols))
    nats = model.network._nats(torch.randn(16).expand(len(words), -1), words)
    assert nats.neg().exp().sum().item() == pytest.approx(1)


@pytest.mark.parametrize("shape", SHAPES)
def test_with_no_context_it_expects_the_commonest_words_as_often_as_they_came(shape):
    network, counts = untrained(shape).network, torch.arange(11, 0, -1)
    network.expect(counts)
    chances = network._nats(torch.zeros(6, 16), torch.arange(6)).neg().exp()
    torch.testing.assert_close(chances, (counts[:6] + 1) / 77)


@pytest.mark.parametrize("shape", SHAPES)
def test_saved_equals_reloaded(shape, tmp_path):
    model = untrained(shape)
    save_language_model(model, tmp_path / "model")
    again = open_language_model(tmp_path / "model", "cpu")
    assert torch.equal(again.surprise(again.encode(LINES)), model.surprise(model.encode(LINES)))


def test_a_folder_of_the_other_kind_is_refused(tmp_path, trained):
    save_language_model(untrained(PLAIN), tmp_path / "model")
    with pytest.raises(UserError, match="is not a translator"):
        open_translator(tmp_path / "model")
    with pytest.raises(UserError, match="is not a language model"):
        open_language_model(trained.folder)


def test_shapes_and_recipes_that_cannot_work_are_refused(tiny_lstm):
    with pytest.raises(ValidationError, match="cannot be tied"):
        PLAIN.but(tied=True, cutoffs=(5,))
    with pytest.raises(ValidationError, match="multiple of the 7 steps"):
        tiny_lstm.but(steps=7)
    with pytest.raises(UserError, match="past all 11 words"):
        untrained(PLAIN.but(cutoffs=(11,)))


@pytest.mark.parametrize("changes", [{}, {"tied": True}, {"cutoffs": (30, 90)}])
def test_it_learns_and_the_trainer_scores_it_as_we_do(tiny_lstm, tmp_path, changes):
    model, history = fitted(tiny_lstm.but(model=tiny_lstm.model.but(**changes)), tmp_path)
    text = model.encode(open_corpus("toy").texts("valid"))
    ours = model.surprise(text, streams=8).mean().item()
    assert ours == pytest.approx(history.checkpoints[-1].valid_loss, abs=1e-3)
    assert ours < 0.8 * math.log(len(model.symbols))


def by_sgd(spec, decay, **changes):
    settings = {"optimiser": "sgd", "learning_rate": 5, "clip_norm": 0.25, "checkpoint_every": 10}
    return spec.but(
        uniform=0.1, recipe=spec.recipe.but(decay=decay, warmup=0, **settings | changes)
    )


def test_sgd_is_zarembas_update_of_a_loss_summed_over_steps(tiny_lstm, tmp_path):
    spec = by_sgd(
        tiny_lstm, Stepwise(steady=2, factor=0.5), updates=8, checkpoint_every=2, dropout=0
    )
    model, _ = fitted(spec, tmp_path)
    torch.manual_seed(spec.seed)
    network, state = WordLstm(spec.model, len(model.symbols)), None
    network.start_uniform(0.1)
    learnt = [parameter for parameter in network.parameters() if parameter.requires_grad]
    streams = spec.recipe.tokens_per_update // spec.steps
    text = windows(model.encode(open_corpus("toy").texts("train")), streams, spec.steps)
    for window, share in zip(text, [1, 1, 1, 1, 0.5, 0.5, 0.25, 0.25], strict=False):
        nats, state = network(window, state)
        network.zero_grad()
        nats.mean(dim=1).sum().backward()
        torch.nn.utils.clip_grad_norm_(learnt, 0.25 * spec.steps)
        torch.optim.SGD(learnt, lr=share * 5 / spec.steps).step()
    torch.testing.assert_close(model.network.state_dict(), network.state_dict(), atol=1e-3, rtol=0)
    assert not model.network.lstm.bias_hh_l0.any()


def test_a_plateau_ends_at_its_last_stall_and_keeps_the_best_checkpoint(tiny_lstm, tmp_path):
    spec = by_sgd(tiny_lstm, Plateau(stalls=2, least_gain=9), checkpoint_every=3)
    assert list(fitted(spec, tmp_path)[1].valid_losses) == [3, 6, 9]
    recipe, losses = spec.recipe.but(decay=Plateau(stalls=2)), {1: 5, 2: 4, 3: 4.5, 4: 4.2}
    assert (recipe.cuts(losses), recipe.final(losses)) == (2, [2])


@pytest.mark.parametrize(
    "decay", [None, Stepwise(steady=1, factor=0.5), Plateau(stalls=3, least_gain=9)]
)
def test_an_interrupted_training_ends_with_the_same_weights(
    tiny_lstm, decay, tmp_path, monkeypatch
):
    tiny_lstm = by_sgd(tiny_lstm, decay) if decay else tiny_lstm

    def interrupt(done, _):
        if done == 25:
            raise KeyboardInterrupt

    _, straight = fitted(tiny_lstm, tmp_path / "straight")
    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        fitted(tiny_lstm, tmp_path / "broken", interrupt)
    monkeypatch.undo()
    done = []
    _, resumed = fitted(tiny_lstm, tmp_path / "broken", lambda n, _: done.append(n))
    assert done[0] == 26
    assert resumed.checkpoints[-1].weights == straight.checkpoints[-1].weights


def test_plain_fairseq_trains_it_and_its_checkpoint_opens(tmp_path):
    for split in ("train", "valid"):
        (tmp_path / f"{split}.txt").write_text("\n".join(LINES))
    options = (
        "--task spareparts_running_text --streams 2 --steps 5 --arch spareparts_word_lstm "
        "--layers 1 --width 8 --criterion spareparts_surprise --optimizer adam --lr 0.01 "
        "--batch-size 1 --max-epoch 2 --cpu"
    )
    command = [Path(sys.executable).with_name("fairseq-train"), tmp_path, "--user-dir", USER_DIR]
    subprocess.run([*command, *options.split(), "--save-dir", tmp_path], check=True)
    state = torch.load(last := tmp_path / "checkpoint2.pt")
    (tmp_path / "train.txt").rename(tmp_path / "moved.txt")
    with pytest.warns(UserWarning, match="checkpoint_best.pt is taken"):
        assert open_language_model(tmp_path).symbols == vocabulary_of(LINES).symbols
    model = open_language_model(last, device="cpu")
    bits = model.surprise(model.encode(LINES), streams=2).mean() / math.log(2)
    assert bits == pytest.approx(state["extra_state"]["val_loss"], abs=1e-3)

    torch.save(state | {"task_state": {}}, last)
    with pytest.raises(UserError, match="holds no vocabulary"):
        open_language_model(last)
    (tmp_path / "moved.txt").rename(tmp_path / "train.txt")
    assert open_language_model(last).symbols == model.symbols
