"""Checkpoints with language tags, against fairseq's own tasks."""

from string import ascii_lowercase

import pytest
import torch
from fairseq import options, tasks
from fairseq.dataclass.configs import GenerationConfig

from spareparts.errors import UserError
from spareparts.models import own
from spareparts.models.folder import open_translator, save_translator

MANY = "--task translation_multi_simple_epoch --lang-pairs fr-en,fr-de,en-de --arch transformer"
SIZES = " ".join(
    f"--{side}-layers 1 --{side}-embed-dim 16 --{side}-ffn-embed-dim 8 --{side}-attention-heads 2"
    for side in ("encoder", "decoder")
)
LINE = "a b c d e"


def checkpointed(folder, arguments):
    """Writes an untrained model's folder, and gives fairseq's model and its task from fr to de."""
    for language in ("de", "en", "fr"):
        lines = (f"{piece} 1\n" for piece in [*ascii_lowercase, "xy@@"])
        (folder / f"dict.{language}.txt").write_text("".join(lines))
    (folder / "bpecodes").write_text("#version: 0.2\nx y\n")
    (folder / "list.txt").write_text("fr\nnl\nde\nen\n")
    words = [str(folder), *f"{arguments} {SIZES}".replace("LIST", str(folder / "list.txt")).split()]

    def parsed(*more):
        return options.parse_args_and_arch(options.get_training_parser(), [*words, *more])

    task = tasks.setup_task(arguments := parsed("-s", "fr", "-t", "de"))
    task.args = arguments  # which fairseq 0.12's mBART task reads, but forgets to keep
    torch.manual_seed(1)
    model = task.build_model(arguments).eval()
    for parameter in model.parameters():
        parameter.data += 0.5 * torch.randn_like(parameter)
    saved = parsed() if "lang_pairs" in arguments else arguments
    torch.save({"args": saved, "model": model.state_dict()}, folder / "model.pt")
    return model, task


@pytest.mark.parametrize(
    "arguments",
    [
        f"{MANY} --encoder-langtok src --decoder-langtok",
        f"{MANY} --encoder-langtok tgt --lang-dict LIST",
        f"{MANY} --encoder-langtok src --decoder-langtok --lang-tok-replacing-bos-eos "
        "--lang-tok-style mbart --langs en,fr,de",
        "--task translation_from_pretrained_bart --langs en,fr,de --arch mbart_large",
    ],
)
def test_sources_and_greedy_output_are_fairseqs(arguments, tmp_path):
    (folder := tmp_path / "m").mkdir()
    model, task = checkpointed(folder, arguments)
    name = own.adopt(str(folder), own.Reading(), ("fr", "de"))
    save_translator(open_translator(own.folder_of(name), **own.options_of(name)), tmp_path / "ours")
    ours = open_translator(tmp_path / "ours", device="cpu")
    ours.cap = lambda _: 6

    ids = task.source_dictionary.encode_line(LINE, add_if_not_exist=False).long()
    dataset = task.build_dataset_for_inference([ids], [len(ids)])
    batch = dataset.collater([dataset[0]])
    assert ours.encode([LINE]) == batch["net_input"]["src_tokens"].tolist()
    generator = task.build_generator([model], GenerationConfig(beam=1, max_len_b=6))
    ((best,),) = task.inference_step(generator, [model], batch)
    assert ours.search(ours.encode([LINE]), beam=1) == [best["tokens"][:-1].tolist()]


def test_a_multilingual_checkpoint_is_told_a_direction_that_it_learnt(tmp_path):
    checkpointed(tmp_path, f"{MANY} --encoder-langtok tgt --lang-dict LIST")
    (tmp_path / "train.fr-de.fr.idx").touch()
    with pytest.raises(UserError, match=r"many directions.*--languages"):
        open_translator(tmp_path)
    with pytest.raises(UserError, match="not learnt to translate into fr"):
        open_translator(tmp_path, languages=("en", "fr"))
    (tmp_path / "list.txt").unlink()
    with pytest.raises(UserError, match=r"Copy that file to .*list\.txt"):
        open_translator(tmp_path, languages=("fr", "de"))
