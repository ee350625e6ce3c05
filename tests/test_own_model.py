"""A reader's model, made by fairseq's own commands and laid out as its IWSLT recipe leaves it."""

import io
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import sacrebleu
from subword_nmt.apply_bpe import BPE
from subword_nmt.learn_bpe import learn_bpe

from spareparts import cli
from spareparts.data.corpus import open_corpus
from spareparts.errors import UserError
from spareparts.files import project_root
from spareparts.models import own
from spareparts.models.folder import open_translator
from spareparts.models.plugin import USER_DIR

TEXT, BINARY = "iwslt14.tokenized.de-en", "data-bin/iwslt14.tokenized.de-en"
QUICK = {
    "beam": 1,
    "levels": "{heads: [20], vocabulary: [6], bits: [8, 4]}",
    "calibration_sentences": 50,
    "timed_sentences": 20,
    "repeats": 2,
    "distil_updates": 0,
}


def fairseq(command, arguments, folder):
    words = [Path(sys.executable).with_name(f"fairseq-{command}"), *map(str, arguments)]
    return subprocess.run(words, cwd=folder, capture_output=True, text=True, check=True).stdout


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    """Post-norm, with two dictionaries, a tied decoder, and text that is already segmented."""
    folder = tmp_path_factory.mktemp("reader") / "my-model"
    (text := folder / TEXT).mkdir(parents=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPAREPARTS_HOME", str(folder.parent / "home"))
        splits = {name: list(open_corpus("toy").pairs(name)) for name in ("train", "valid", "test")}
    with (text / "code").open("w") as codes:
        lines = (side.replace(".", " .") for pair in splits["train"] for side in pair)
        learn_bpe(io.StringIO("\n".join(lines)), codes, 250)
    bpe = BPE(io.StringIO((text / "code").read_text()))
    for split, pairs in splits.items():
        for language, lines in zip(("de", "en"), zip(*pairs, strict=True), strict=True):
            segmented = (bpe.segment(line.replace(".", " .")) for line in lines)
            (text / f"{split}.{language}").write_text("".join(f"{line}\n" for line in segmented))
    prefixes = " ".join(f"--{split}pref {TEXT}/{split}" for split in splits)
    fairseq("preprocess", f"-s de -t en {prefixes} --destdir {BINARY}".split(), folder)
    training = (
        f"{BINARY} --arch transformer_tiny --share-decoder-input-output-embed --encoder-layers 1 "
        "--decoder-layers 1 --encoder-attention-heads 4 --decoder-attention-heads 4 --dropout 0 "
        "--optimizer adam --lr 5e-3 --max-tokens 512 --max-update 300 --num-workers 0 --cpu "
        "-s de -t en --eval-bleu --eval-bleu-remove-bpe --validate-interval 9 --save-interval 9"
    )
    fairseq("train", training.split(), folder)
    (folder.parent / "my-corpus-de-en").symlink_to(text)
    return folder


@pytest.fixture
def spareparts(recipe, tmp_path, monkeypatch, capsys, no_kernel):
    """Runs a chapter on that model, beside links to it, with no site. Returns its output."""
    for name in ("my-model", "my-corpus-de-en"):
        (tmp_path / name).symlink_to(recipe.parent / name)
    monkeypatch.chdir(tmp_path)

    def run(chapter, *options, **values):
        values = {"model": "my-model", "corpus": "my-corpus-de-en", **values}
        pairs = [word for name, value in values.items() for word in ("-p", name, str(value))]
        with pytest.raises(SystemExit) as end:
            cli.main(["run", chapter, "--no-site", *pairs, *options])
        return end.value.code or capsys.readouterr().out

    return run


def test_it_is_checked_shrunk_and_written_so_that_fairseq_agrees(spareparts, recipe, home):
    said = spareparts("together", max_bleu_drop=10, output="small", finetune_updates=2, **QUICK)
    first, cost, last, place, export = said.splitlines()
    assert "Unknown subwords: 0.0% of the source, 0.0% of the references" in first
    assert "and the limit is 15 minutes" in cost
    assert place.startswith("It is in small. In CTranslate2 int8 it is ")
    assert export.startswith("spareparts export ./small --to ctranslate2 --quantization int8 --out")
    size = Path("small/model.safetensors").stat().st_size
    assert f"take {size / 1e6:.2f} MB" in last
    assert "bits" in last
    assert Path("small/model.pt").stat().st_size < 1.3 * size

    def generated(path, split):
        options = f"{BINARY} --beam 1 --gen-subset {split} --cpu --num-workers 0 --remove-bpe"
        said = fairseq(
            "generate", [*options.split(), "--user-dir", USER_DIR, "--path", path], recipe
        )
        found = sorted((int(n), line) for n, line in re.findall(r"^D-(\d+)\t.*\t(.*)", said, re.M))
        return [line for _, line in found]

    def lines(name):
        return (recipe / TEXT / name).read_text().replace("@@ ", "").splitlines()

    whole = generated("checkpoints/checkpoint_best.pt", "valid")
    bleu = sacrebleu.corpus_bleu(whole, [lines("valid.en")], tokenize="none", force=True).score
    assert bleu > 10
    assert float(first.split()[3]) == pytest.approx(bleu, abs=0.3)
    ours = open_translator("small").translate(lines("test.de"), beam=1, tokenised=True)
    assert ours == generated(Path("small/model.pt").resolve(), "test")
    assert not any(str(recipe) in path.read_text() for path in home.glob("results/*/*.json"))

    again = spareparts("together", max_bleu_drop=10, output="my-model", finetune_updates=2, **QUICK)
    assert "my-model exists already" in again


def test_the_guides_example_runs(spareparts, capsys):
    page = (project_root() / "book/guide/own-model.md").read_text()
    (code,) = re.findall(r"```python\n(.*?)```", page, re.S)
    assert len(code.splitlines()) <= 10
    quick = ", ".join(f"{name}={value!r}" for name, value in QUICK.items())
    with pytest.warns(UserWarning, match="joined into words"):
        exec(code.replace('output="small"', f'output="small", {quick}'), names := {})
    assert names["small"].rate > 1.9
    assert json.loads(Path("small/model.json").read_text())["conventions"]["segmenter"] == "bpe"


def test_the_wrong_direction_shows_at_once(spareparts):
    said = spareparts("together", "--only", "together-subjects", languages="en,de", **QUICK)
    assert "was trained from de to en" in said


def test_a_lower_case_model_is_scored_in_lower_case_and_foreign_text_shows(spareparts, recipe):
    def first_look(name, change):
        Path(name).mkdir()
        for path in (recipe / TEXT).glob("*.[de][en]"):
            (Path(name) / path.name).write_text(change(path.read_text()))
        said = spareparts("together", "--only", "together-subjects", corpus=name, **QUICK)
        return said.partition("This takes")[0]

    plain = first_look("plain-de-en", str)
    assert first_look("loud-de-en", str.upper) == plain
    assert "Check the direction" not in plain
    assert first_look("foreign-de-en", lambda text: text.replace("a", "å")).startswith("Error")


@pytest.mark.parametrize(
    ("chapter", "exhibit", "kind"),
    [("heads", "heads-subjects", "prune_heads"), ("groupreduce", "G1", "survey_matrices")],
)
def test_other_chapters_take_it_too(spareparts, home, chapter, exhibit, kind):
    assert spareparts(chapter, "--only", exhibit).startswith("The model scores ")
    (record,) = home.glob(f"results/{kind}/own-model-*.json")
    assert json.loads(record.read_text())["values"]["items"] == 200


@pytest.mark.parametrize("chapter", ["heads", "groupreduce", "together"])
def test_a_model_that_scores_near_zero_stops_every_chapter(spareparts, recipe, home, chapter):
    (swapped := Path("swapped-de-en")).mkdir()
    for path in (recipe / TEXT).glob("*.[de][en]"):
        other = {".de": ".en", ".en": ".de"}[path.suffix]
        (swapped / path.name).with_suffix(other).write_text(path.read_text())
    assert "so the run stops here. Check the direction" in spareparts(chapter, corpus=swapped)
    assert [path.parent.name for path in home.glob("results/*/*.json")] == ["shrink"]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"corpus": "null"}, "need `corpus`"),
        ({"model": "my-modle"}, "neither a folder nor a released model"),
        ({"model": "my-corpus-de-en"}, "has none. Name the one to use with --checkpoint"),
        ({"corpus": "toy"}, "The corpus is xx-yy, but there is no"),
        ({"reading.tokenizer": "moses"}, "Did you mean reading.tokeniser"),
        ({"max_bleu_drop": 0}, "max_bleu_drop cannot be 0"),
    ],
)
def test_what_cannot_work_is_refused_before_any_work(spareparts, home, values, message):
    assert message in spareparts("together", **values)
    assert not (home / "results").exists()


def test_a_models_name_follows_its_files_and_how_they_are_read(recipe):
    def name(**reading):
        return own.adopt(str(recipe), own.Reading(**reading), ("de", "en"))

    assert name() == name(checkpoint=str(recipe / "checkpoints/checkpoint_best.pt"))
    assert name() != name(subwords=str(recipe / TEXT / "test.de"))
    assert name() != name(tokeniser="none")
    with pytest.raises(UserError, match="Give that folder as the model"):
        own.folder_of("own-model-0123456789ab")
