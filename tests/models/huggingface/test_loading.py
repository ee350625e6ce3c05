import json
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file, save_file, save_model
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM

from spareparts.errors import UserError
from spareparts.heads import parse_heads
from spareparts.heads.gates import masked
from spareparts.heads.inventory import all_heads
from spareparts.heads.slicing import remove
from spareparts.models.huggingface.gpt2 import Gpt2
from spareparts.models.huggingface.loading import load_bert, load_gpt2, load_t5
from spareparts.models.huggingface.tiny import tiny_bert, tiny_t5

TEXT = ["a cat sat", "the dog ran off", "a"]
EARLY = parse_heads("enc.1.1,enc.1.2,enc.1.4,enc.2.3,enc.3.1,enc.3.2,enc.3.3,enc.3.4")
LATE = parse_heads("enc.2.4")

RELOAD = """
import json, sys
from spareparts.heads import parse_heads
from spareparts.heads.gates import masked
from spareparts.models.huggingface.loading import load_t5

t5, text = load_t5(sys.argv[1]), sys.argv[2:]
for name in ("", "enc.2.4", "dec.2.1", "cross.1.2"):
    with masked(t5, parse_heads(name)):
        print(json.dumps([name, t5.losses(t5.examples(text, text)).tolist()]))
"""


def build(family):
    return tiny_t5(TEXT) if family == "t5" else tiny_bert(TEXT, family=family)


def losses(model):
    labelled = (TEXT, TEXT) if hasattr(model, "prefix") else (TEXT, TEXT, [0, 1, 2])
    return model.losses(model.examples(*labelled))


@pytest.mark.parametrize("family", ["t5", "bert", "distilbert", "roberta"])
def test_a_model_is_saved_loaded_and_sliced_again_and_again(family, tmp_path):
    original, model = build(family), build(family)
    load, gone = load_t5 if family == "t5" else load_bert, []
    for n, heads in enumerate([[], EARLY, LATE]):
        remove(model, heads)
        model.save(tmp_path / str(n))
        model = load(tmp_path / str(n), device="cpu")
        gone += heads
        with masked(original, gone):
            torch.testing.assert_close(losses(model), losses(original))
    assert [model.attentions()["enc", n].heads for n in (1, 2, 3)] == [(3,), (1, 2), ()]


@pytest.mark.parametrize("heads", [[], EARLY])
@pytest.mark.parametrize("by_0_1_0", [False, True])
@pytest.mark.parametrize("tied", [False, True])
def test_t5_keeps_its_output_table_tied_or_its_own(tied, by_0_1_0, heads, tmp_path):
    t5 = build("t5")
    if not tied:  # as in T5 v1.1 and Flan-T5
        t5.network.lm_head.weight = torch.nn.Parameter(t5.network.shared.weight.detach().flip(0))
        t5.network.config.scale_decoder_outputs = False
    remove(t5, heads)
    t5.save(folder := tmp_path / "t5")
    if by_0_1_0:
        (folder / "model.json").unlink()
        save_model(t5.network, folder / "model.safetensors", metadata={"format": "pt"})
        t5.network.config.tie_word_embeddings = True
        t5.network.config.save_pretrained(folder)
    again = load_t5(folder)
    assert (again.network.lm_head.weight is again.network.shared.weight) == tied
    torch.testing.assert_close(losses(again), losses(t5))
    if not (heads or by_0_1_0):
        again.network = AutoModelForSeq2SeqLM.from_pretrained(folder)
        torch.testing.assert_close(losses(again), losses(t5))


def test_gpt2_is_saved_as_transformers_has_it(tmp_path):
    gpt2, ids = Gpt2.tiny(TEXT), torch.tensor([[4, 5, 6]])
    gpt2.save(folder := tmp_path / "gpt2")
    for network in (load_gpt2(folder).network, AutoModelForCausalLM.from_pretrained(folder)):
        torch.testing.assert_close(network(ids).logits, gpt2.network(ids).logits)


def test_masks_work_on_a_sliced_model_in_a_new_process(tmp_path):
    t5 = build("t5")
    remove(t5, EARLY)
    t5.save(tmp_path / "t5")
    command = [sys.executable, "-c", RELOAD, tmp_path / "t5", *TEXT]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    found = dict(map(json.loads, printed.splitlines()))
    assert len({tuple(values) for values in found.values()}) == 4
    for name, values in found.items():
        with masked(t5, parse_heads(name)):
            assert values == pytest.approx(losses(t5).tolist(), rel=1e-4)


@pytest.mark.parametrize("heads", [[], EARLY])
@pytest.mark.parametrize("key", ["bert.encoder.layer.1.output.dense.bias", "bert.stray"])
def test_a_missing_or_added_key_is_named(heads, key, tmp_path):
    bert = build("bert")
    remove(bert, heads)
    bert.save(tmp_path / "bert")
    path = tmp_path / "bert" / "model.safetensors"
    weights = load_file(path)
    if weights.pop(key, None) is None:
        weights[key] = torch.zeros(1)
    save_file(weights, path)
    with pytest.raises(UserError, match=key):
        load_bert(tmp_path / "bert")


@pytest.mark.parametrize("heads", [[], EARLY])
def test_a_weight_that_is_not_finite_is_named(heads, tmp_path):
    bert = build("bert")
    remove(bert, heads)
    bert.network.classifier.bias.data[0] = torch.nan
    bert.save(tmp_path / "bert")
    with pytest.raises(UserError, match=r"classifier\.bias has NaN"):
        load_bert(tmp_path / "bert")


def test_a_model_that_was_not_fine_tuned_gets_a_seeded_classifier_on_request(tmp_path):
    bert = build("bert")
    bert.network.base_model.save_pretrained(tmp_path)
    bert.tokeniser.save_pretrained(tmp_path)
    with pytest.raises(UserError, match="Give `labels`"):
        load_bert(tmp_path)
    one, same, other = (load_bert(tmp_path, labels=5, seed=seed) for seed in (1, 1, 2))
    assert one.network.classifier.out_features == 5
    assert torch.equal(losses(one), losses(same)) and not torch.equal(losses(one), losses(other))
    assert all_heads(one) == all_heads(bert)


def test_bad_folders_are_refused(tmp_path):
    bert = build("bert")
    bert.save(tmp_path / "bert")
    with pytest.raises(UserError, match="exists already"):
        bert.save(tmp_path / "bert")
    with pytest.raises(UserError, match="a bert model, not t5"):
        load_t5(tmp_path / "bert")
    with pytest.raises(UserError, match="no folder"):
        load_bert(tmp_path / "absent")
    (tmp_path / "bert" / "model.safetensors").write_bytes(b"half")
    with pytest.raises(UserError, match="Cannot load"):
        load_bert(tmp_path / "bert")


def test_revisions_are_commits_and_need_no_torch():
    code = (
        "import sys; from spareparts.models.huggingface.revisions import REVISIONS; "
        "assert {len(commit) for commit in REVISIONS.values()} == {40}; "
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
