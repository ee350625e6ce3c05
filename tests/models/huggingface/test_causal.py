"""The heads library on GPT-2 and on models with grouped queries."""

import copy
import subprocess
import sys

import pytest
import torch
from torch.nn import functional
from transformers import AutoModelForCausalLM

from spareparts.errors import UserError
from spareparts.heads import Head, parse_heads
from spareparts.heads.gates import intercepted, masked
from spareparts.heads.importance import importance, weight_norms
from spareparts.heads.inventory import all_heads
from spareparts.heads.magnitude import skip_zeros, zero_smallest
from spareparts.heads.passage import Passage
from spareparts.heads.refitting import Refitter
from spareparts.heads.repair import repair
from spareparts.heads.sensitivity import by_error_left
from spareparts.heads.slicing import remove
from spareparts.models.huggingface.llama import Llama
from spareparts.models.huggingface.loading import load_gpt2, load_llama
from spareparts.models.huggingface.tiny import tiny_gpt2, tiny_llama

TEXT = ["a b c d e f g", "b", "", "c a a b", "g f", "h i j k l a", "l k e", "d d h j i"]
LATE = parse_heads("dec.2.4")

RELOAD = """
import sys, torch
from spareparts.heads import parse_heads
from spareparts.heads.slicing import remove
from spareparts.models.huggingface import loading

folder, *text = sys.argv[1:]
for name in ("gpt2", "llama"):
    model = getattr(loading, f"load_{name}")(f"{folder}/{name}", "cpu")
    remove(model, parse_heads("dec.2.4"))
    torch.save((model.nll(model.examples(text)), model.generate(text, 5)), f"{folder}/{name}.pt")
"""


def build(name):
    """With biases and norms that are not at their neutral first values."""
    model = tiny_gpt2(TEXT) if name == "gpt2" else tiny_llama(TEXT, family=name)
    draw = torch.Generator().manual_seed(1)
    for weight in model.network.parameters():
        if weight.dim() == 1:
            weight.data += 0.1 * torch.randn(weight.shape, generator=draw)
    if name == "mistral":
        model.network.config.sliding_window = 4
    return model


@pytest.fixture(params=["gpt2", *Llama.model_types])
def model(request):
    return build(request.param)


def uneven(model, kept=([3], [1, 2, 4], [])):
    return [head for head in all_heads(model) if head.number not in kept[head.layer - 1]]


def sliced(model, heads):
    model = copy.deepcopy(model)
    remove(model, heads)
    return model


def nll(model, text=TEXT):
    return model.nll(model.examples(text))


def test_it_is_saved_as_transformers_has_it_and_scores_as_that_does(model, tmp_path):
    model.save(tmp_path / "model")
    stock = AutoModelForCausalLM.from_pretrained(tmp_path / "model")
    for ids, found in zip(model.encode(TEXT), nll(model), strict=True):
        ids = torch.tensor([*model.start, *ids])
        wanted = functional.cross_entropy(stock(ids[None]).logits[0, :-1], ids[1:], reduction="sum")
        torch.testing.assert_close(found, wanted)


def test_sliced_equals_masked(model):
    for heads in (uneven(model), all_heads(model)):
        with masked(model, heads):
            expected = nll(model)
        assert (expected - nll(model)).abs().max() > 0.01
        torch.testing.assert_close(nll(sliced(model, heads)), expected)


@pytest.mark.parametrize("kept", [([3], [1, 2, 4], []), ([], [2, 3, 4], [1])])
@pytest.mark.parametrize("beam", [1, 3])
def test_a_padded_batch_with_a_cache_continues_as_each_prompt_does_without(model, kept, beam):
    heads, expected = uneven(model, kept), []
    with masked(model, heads):
        for ids in model.encode(TEXT[:4]):
            ids = torch.tensor([[*model.start, *ids]])
            options = {"max_new_tokens": 5, "num_beams": beam, "use_cache": False}
            options["eos_token_id"] = sorted({model.tokeniser.eos_token_id, *model.start})
            row = model.network.generate(ids, attention_mask=torch.ones_like(ids), **options)[0]
            expected.append(model.tokeniser.decode(row[ids.size(1) :], skip_special_tokens=True))
    found = sliced(model, heads).generate(TEXT[:4], 5, beam)
    assert [line.strip() for line in found] == expected
    assert any(found) and found != model.generate(TEXT[:4], 5, beam)


def test_importance_is_the_slope_at_a_gate_whatever_the_batches(model):
    model = sliced(model, uneven(model))
    model.network.double()
    examples = model.examples(TEXT)

    def gated(gate):
        with intercepted(model, {("dec", 2): lambda c: c * c.new_tensor([1, gate, 1])[:, None]}):
            return model.nll(examples)

    slopes = (gated(1.01) - gated(0.99)) / 0.02
    scores = importance(model, examples, normalise=False)
    assert scores[Head("dec", 2, 2)] == pytest.approx(float(slopes.abs().mean()), rel=0.01)
    for per in ("example", "token"):
        alone = importance(model, examples, per, tokens=1)
        assert alone == pytest.approx(importance(model, examples, per), rel=1e-3)


def test_a_twin_takes_over_the_work_of_a_removed_head(model):
    attention = model.attentions()["dec", 1]
    for linear in (attention.q_proj, attention.k_proj, attention.v_proj):
        for parameter in linear.parameters():
            parameter.data[:8] = parameter.data[8:16]
    cut = sliced(model, parse_heads("dec.1.1"))
    assert (nll(cut) - nll(model)).abs().max() > 0.01
    repair(cut, model, model.examples(TEXT), damping=1e-9)
    torch.testing.assert_close(nll(cut), nll(model), rtol=0, atol=2e-3)


def test_a_repair_helps_an_uneven_model_whatever_the_batches(model):
    cut, alone, together = (sliced(model, uneven(model)) for _ in range(3))
    repair(alone, model, model.examples(TEXT), tokens=1)
    repair(together, model, model.examples(TEXT))
    torch.testing.assert_close(nll(alone), nll(together), rtol=0, atol=1e-3)
    ids = torch.tensor([[*model.start, *model.encode(TEXT)[0]]])
    wanted, before, after = (each.network(ids).logits for each in (model, cut, together))
    assert (after - wanted).norm() < 0.9 * (before - wanted).norm()


def test_a_head_keeps_its_weight_norm_and_sparse_products_change_nothing(model):
    cut, norms = sliced(model, uneven(model)), weight_norms(model)
    assert weight_norms(cut) == pytest.approx({head: norms[head] for head in all_heads(cut)})
    zero_smallest(cut, 0.25)
    dense = nll(cut)
    skip_zeros(cut)
    torch.testing.assert_close(nll(cut), dense)


def test_it_is_saved_loaded_and_sliced_again_and_again(model, tmp_path):
    original, gone = copy.deepcopy(model), []
    examples = original.examples(TEXT)
    for n, heads in enumerate([[], uneven(model), LATE]):
        remove(model, heads)
        model.save(tmp_path / str(n))
        model = type(model).load(tmp_path / str(n), "cpu")
        gone += heads
        with masked(original, gone):
            torch.testing.assert_close(model.nll(model.examples(TEXT)), original.nll(examples))
    assert [attention.heads for attention in model.attentions().values()] == [(3,), (1, 2), ()]


def test_it_is_pruned_again_in_a_new_process(tmp_path):
    models = {name: build(name) for name in ("gpt2", "llama")}
    for name, model in models.items():
        sliced(model, uneven(model)).save(tmp_path / name)
    subprocess.run([sys.executable, "-c", RELOAD, tmp_path, *TEXT], check=True)
    for name, model in models.items():
        losses, continuations = torch.load(tmp_path / f"{name}.pt")
        with masked(model, uneven(model) + LATE):
            torch.testing.assert_close(losses, nll(model))
            assert continuations == model.generate(TEXT, 5)


def test_bad_prompts_are_refused():
    gpt2 = build("gpt2")
    assert gpt2.generate([]) == []
    with pytest.raises(TypeError, match="not one string"):
        gpt2.generate("a b")
    with pytest.raises(UserError, match="whole number from 1, not 0"):
        gpt2.generate(TEXT, 0)
    with pytest.raises(UserError, match="Line 2 has 1,000 word pieces and is to get 32 more"):
        gpt2.generate(["a", "b " * 1000])


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("load", "name", "count"),
    [
        (load_gpt2, "distilbert/distilgpt2", 72),
        (load_llama, "HuggingFaceTB/SmolLM2-135M-Instruct", 270),
    ],
)
def test_a_published_model_is_masked_sliced_saved_and_reloaded(load, name, count, tmp_path):
    text = ["The capital of France is", "It rained all day, so we stayed at home."]
    model = load(name, "cpu")
    assert len(all_heads(model)) == count
    assert model.tokeniser.convert_ids_to_tokens(model.start) == ["<|endoftext|>"]
    kept = {3: [5], 4: [1, 2, 9], 5: []}
    heads = [h for h in all_heads(model) if h.number not in kept.get(h.layer, [h.number])]
    before = nll(model, text)
    assert before[1] < 5 * len(model.encode(text)[1])
    with masked(model, heads):
        losses, continuations = nll(model, text), model.generate(text, 4)
    assert (losses - before).abs().min() > 0.01
    remove(model, heads)
    model.save(tmp_path / "sliced")
    for each in (model, load(tmp_path / "sliced", "cpu")):
        torch.testing.assert_close(nll(each, text), losses, rtol=1e-4, atol=0)
        assert each.generate(text, 4) == continuations


@torch.no_grad()
def test_its_blocks_compute_what_it_does(model):
    cut, ids = sliced(model, uneven(model)), model.examples(TEXT[:1])[0].target
    passage = Passage(cut.blocks(), cut.examples(TEXT))
    for _ in cut.attentions():
        passage.advance()
    body = cut.network.base_model
    states = body(torch.tensor([[*cut.start, *ids]])).last_hidden_state[0]
    last_norm = body.norm if isinstance(cut, Llama) else body.ln_f
    torch.testing.assert_close(last_norm(passage.stream)[: len(states)], states, rtol=0, atol=1e-4)


@pytest.mark.parametrize("name", ["gpt2", "qwen2"])
def test_a_refit_comes_nearer_and_is_saved(name, tmp_path):
    model = build(name)
    examples = model.examples(TEXT * 4)
    cut = sliced(model, by_error_left(model, [examples])[: len(all_heads(model)) // 2])
    gap = (nll(cut) - nll(model)).abs().mean()
    Refitter(model, examples)(cut)
    assert (nll(cut) - nll(model)).abs().mean() < 0.5 * gap
    cut.save(tmp_path / name)
    loaded = (load_gpt2 if name == "gpt2" else load_llama)(tmp_path / name, "cpu")
    assert torch.equal(nll(loaded), nll(cut))
