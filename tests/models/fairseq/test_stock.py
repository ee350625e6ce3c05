"""Checkpoints go to plain fairseq and come from it."""

import os
import shutil
import subprocess
import sys
from argparse import Namespace

import pytest
import torch
from fairseq import checkpoint_utils

import spareparts.models.plugin  # noqa: F401 (it lets fairseq load its own checkpoints)
from spareparts.errors import UserError
from spareparts.models import own
from spareparts.models.fairseq.direction import of_task, task_in
from spareparts.models.folder import open_language_model, open_translator
from spareparts.models.network.packing import Batch
from spareparts.models.stock_folder import write_stock_folder

SOURCE, TARGET = [5, 6, 7, 2], [8, 9, 2]
INDEX = "valid.xx-yy.xx.idx"


def logits(folder, **options):
    return open_translator(folder, device="cpu", **options).model(
        Batch.of([SOURCE]), Batch.of([TARGET])
    )


@pytest.fixture(scope="module")
def plain(trained, tmp_path_factory):
    """A post-norm, untied model made by `fairseq-train` with nothing of ours."""
    folder = tmp_path_factory.mktemp("plain")
    arguments = (
        "--arch transformer_tiny --encoder-layers 1 --decoder-attention-heads 4 --optimizer adam "
        "--lr 1e-3 --max-tokens 512 --max-update 2 --no-last-checkpoints --num-workers 0 --cpu"
    )
    command = [sys.executable, "-m", "fairseq_cli.train", str(trained.data), *arguments.split()]
    subprocess.run([*command, f"--save-dir={folder}"], capture_output=True, check=True)
    for name in ("dict.xx.txt", "dict.yy.txt", "sentencepiece.bpe.model", INDEX):
        shutil.copy(trained.data / name, folder)
    return folder


@pytest.fixture
def altered(plain, tmp_path):
    """A copy of that folder, after a function has changed its checkpoint."""

    def alter(change):
        path = shutil.copytree(plain, tmp_path / "altered") / "checkpoint_best.pt"
        state = torch.load(path)
        change(state)
        torch.save(state, path)
        return path.parent

    return alter


def test_reading_a_checkpoint_leaves_fairseq_able_to_resume(plain):
    logits(plain)
    assert Namespace in torch.serialization.get_safe_globals()


def test_a_plain_checkpoint_gives_fairseqs_logits(plain):
    (model,), _ = checkpoint_utils.load_model_ensemble([str(plain / "checkpoint_best.pt")])
    expected, _ = model.eval()(torch.tensor([SOURCE]), None, torch.tensor([[2, *TARGET[:-1]]]))
    torch.testing.assert_close(logits(plain), expected[0])


def test_plain_fairseq_translates_with_our_model(translator, toy_lines, tmp_path):
    write_stock_folder(translator, tmp_path / "m")
    folder = tmp_path / "m"
    command = [sys.executable, "-m", "fairseq_cli.interactive", str(folder), "--cpu"]
    command += [f"--path={folder}/model.pt", "--source-lang=xx", "--target-lang=yy"]
    command += ["--bpe=sentencepiece", f"--sentencepiece-model={folder}/sentencepiece.bpe.model"]
    done = subprocess.run(
        command, input="\n".join(toy_lines[:5]), capture_output=True, text=True, check=True
    )
    found = [line.split("\t")[2] for line in done.stdout.splitlines() if line.startswith("D-")]
    assert (
        found
        == translator.translate(toy_lines[:5])
        == open_translator(folder).translate(toy_lines[:5])
    )


def test_the_layout_of_early_releases_is_read(plain, altered):
    def age(state):
        old = {}
        for name, tensor in state["model"].items():
            if ".q_proj." in name:
                parts = [state["model"][name.replace("q_proj", f"{x}_proj")] for x in "qkv"]
                old[name.replace("q_proj.", "in_proj_")] = torch.cat(parts)
            elif name.startswith("encoder.layers") and "layer_norm" in name:
                name = name.replace("self_attn_layer_norm", "layer_norms.0")
                old[name.replace("final_layer_norm", "layer_norms.1")] = tensor
            elif ".k_proj." not in name and ".v_proj." not in name:
                old[name.replace("output_projection.weight", "embed_out")] = tensor
        state.update(model=old, args=state.pop("cfg")["model"])
        state["args"].source_lang, state["args"].target_lang = "xx", "yy"

    assert torch.equal(logits(altered(age)), logits(plain))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: s["model"].pop("decoder.layers.1.fc2.bias"), "lacks decoder.layers.1.fc2.bias"),
        (lambda s: s["model"].update({"encoder.extra": torch.ones(1)}), "unexpected encoder.extra"),
        (
            lambda s: s["model"].update({"encoder.embed_tokens.weight": torch.ones(9, 64)}),
            r"\(9, 64\)",
        ),
        (lambda s: setattr(s["cfg"]["model"], "arch", "lstm"), "unsupported architecture 'lstm'"),
        (
            lambda s: setattr(s["cfg"]["model"], "encoder_learned_pos", True),
            "lacks encoder.embed_positions.weight",
        ),
        (lambda s: setattr(s["cfg"]["model"], "activation_fn", "mish"), "activation 'mish'"),
        (lambda s: setattr(s["cfg"]["model"], "quant_noise_pq", 0.1), "--quant-noise-pq"),
        (lambda s: s["model"]["encoder.layers.0.fc1.bias"].fill_(torch.nan), "fc1.bias has NaN"),
        (
            lambda s: s["cfg"]["task"].update(_name="multilingual_translation", lang_pairs="a-b"),
            "multilingual task multilingual_translation",
        ),
        (lambda s: s["cfg"]["task"].update(_name="translation_moe"), "task translation_moe"),
        (lambda s: s.pop("model"), "not a fairseq checkpoint"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused_by_name(altered, change, message):
    with pytest.raises(UserError, match=message):
        open_translator(altered(change))


def test_what_acts_only_in_training_is_no_obstacle(plain, altered):
    def train_otherwise(state):
        vars(state["cfg"]["model"]).update(
            arch="transformer_align",
            encoder_layerdrop=0.3,
            decoder_layerdrop=0.3,
            checkpoint_activations=True,
            quant_noise_scalar=0.5,
            encoder_layers=6,
            encoder_layers_to_keep="4",
        )

    assert torch.equal(logits(altered(train_otherwise)), logits(plain))


def test_the_spare_tensors_of_fairseq_0_12_2_are_ignored(plain, altered):
    parts = ("in_proj", "out_proj", "fc1", "fc2")
    names = [f"encoder.layers.0.{part}_{kind}" for part in parts for kind in ("weight", "bias")]
    spare = dict.fromkeys(names, torch.full((6,), torch.nan))
    assert torch.equal(logits(altered(lambda state: state["model"].update(spare))), logits(plain))


def test_hydras_nested_options_overrule_their_flat_twins(plain, altered):
    def nest(state):
        options = vars(state["cfg"]["model"])
        for side in ("encoder", "decoder"):
            names = ("embed_dim", "ffn_embed_dim", "layers", "attention_heads", "normalize_before")
            options[side] = {name: options[f"{side}_{name}"] for name in names}
            options |= {f"{side}_attention_heads": 1, f"{side}_learned_pos": True}
        state["cfg"]["model"] = options

    assert torch.equal(logits(altered(nest)), logits(plain))


def test_a_corpus_may_spell_the_languages_otherwise(altered):
    folder = altered(lambda s: s["cfg"]["task"].update(source_lang="de", target_lang="pt-BR"))
    for old, new in (("xx", "de"), ("yy", "pt-BR")):
        (folder / f"dict.{old}.txt").rename(folder / f"dict.{new}.txt")
    name = own.adopt(str(folder), own.Reading(), ("deu_latn", "pt_br"))
    assert torch.equal(logits(own.folder_of(name), **own.options_of(name)), logits(folder))
    with pytest.raises(UserError, match="trained from de to pt-BR"):
        own.adopt(str(folder), own.Reading(), ("pt", "deu_latn"))


def test_a_translator_is_no_language_model(plain):
    with pytest.raises(UserError, match="'transformer_tiny' model, not a language model"):
        open_language_model(plain)


def test_the_checkpoint_that_is_taken_is_announced(plain, tmp_path):
    folder = shutil.copytree(plain, tmp_path / "m")
    (folder / "checkpoint.avg5.pt").touch()
    with pytest.warns(UserWarning, match="2 checkpoints, checkpoint_best.pt is taken"):
        open_translator(folder)


def test_a_pickled_call_is_not_run(altered, tmp_path):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(UserError, match=r"not loaded: it would call \w+\.mkdir"):
        open_translator(folder := altered(lambda state: state.update(extra=Call())))
    assert of_task(task_in(folder / "checkpoint_best.pt")) is None
    assert not (tmp_path / "ran").exists()


def test_code_in_an_option_is_not_evaluated(altered, tmp_path):
    code = f"__import__('os').mkdir({str(tmp_path / 'ran')!r})"
    folder = altered(lambda state: setattr(state["cfg"]["model"], "adaptive_softmax_cutoff", code))
    with pytest.raises(UserError, match="--adaptive-softmax-cutoff"):
        open_translator(folder)
    assert not (tmp_path / "ran").exists()


def test_pieces_that_lie_apart_are_asked_for_and_can_be_named(plain, tmp_path):
    folder = shutil.copytree(plain, tmp_path / "m")
    shutil.copy(folder / "checkpoint_best.pt", folder / "other.pt")
    with pytest.raises(UserError, match=r"checkpoint_best.pt, other.pt.*--checkpoint"):
        open_translator(folder)
    (folder / "dict.yy.txt").unlink()
    (folder / INDEX).unlink()
    with pytest.raises(UserError, match=r"\(xx\) do not settle.*--dictionaries"):
        open_translator(folder, checkpoint=folder / "other.pt")
    assert torch.equal(
        logits(folder, checkpoint=folder / "other.pt", dictionaries=plain), logits(plain)
    )


def test_other_subwords_are_refused_and_conventions_can_be_given(plain, tmp_path):
    (tmp_path / "code").write_text("#version: 0.2\nk i</w>\n")
    with pytest.raises(UserError, match=r"\d+% of the source's subwords are unknown"):
        open_translator(plain, subwords=tmp_path / "code")
    assert open_translator(plain).conventions.tokeniser == "none"
    told = open_translator(plain, tokeniser="moses", lowercase=False).conventions
    assert (told.tokeniser, told.lowercase) == ("moses", False)


def test_a_direction_that_nothing_states_is_asked_for(plain, tmp_path):
    assert open_translator(plain).conventions.languages == ("xx", "yy")
    with pytest.raises(UserError, match="trained from xx to yy"):
        own.adopt(str(plain), own.Reading(), ("yy", "xx"))
    folder = shutil.copytree(plain, tmp_path / "m")
    (folder / INDEX).rename(folder / "test.xx-yy.xx")  # text, which says nothing of the model
    assert own.direction_of(str(folder), own.Reading()) is None
    with pytest.raises(UserError, match=r"\(xx, yy\) do not settle them. Give --languages"):
        open_translator(folder)
    assert open_translator(folder, languages=("yy", "xx")).conventions.languages == ("yy", "xx")


@pytest.mark.parametrize("zipped", [True, False])
def test_a_checkpoints_own_direction_comes_first(altered, zipped):
    folder = altered(lambda state: state["cfg"]["task"].update(source_lang="yy", target_lang="xx"))
    path = folder / "checkpoint_best.pt"
    torch.save(torch.load(path), path, _use_new_zipfile_serialization=zipped)
    assert own.direction_of(str(folder), own.Reading()) == ("yy", "xx")
    assert open_translator(folder).conventions.languages == ("yy", "xx")
    with pytest.raises(UserError, match="trained from yy to xx"):
        open_translator(folder, languages=("xx", "yy"))


def test_separate_dictionaries_give_the_direction_by_their_sizes(altered):
    def grow(state):
        table = state["model"]["encoder.embed_tokens.weight"]
        state["model"]["encoder.embed_tokens.weight"] = torch.cat([table, table[:1]])

    folder = altered(grow)
    with (folder / "dict.yy.txt").open("a") as file:
        file.write("extra 1\n")
    assert open_translator(folder).conventions.languages == ("yy", "xx")
    with pytest.raises(UserError, match="trained from yy to xx"):
        open_translator(folder, languages=("xx", "yy"))
