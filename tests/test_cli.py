import errno
import io
import subprocess
import sys
import warnings
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from spareparts import cli
from spareparts.errors import UserError
from spareparts.study import running
from spareparts.study.options import Options


def spareparts(*arguments):
    """What the command gives to `sys.exit`: a status, or a message, which means status 1."""
    with pytest.raises(SystemExit) as end:
        cli.main(list(arguments))
    return end.value.code


@pytest.fixture
def asked(monkeypatch):
    """What `run` was asked to do."""
    asked = SimpleNamespace()

    def run(root, options, out, chapters, given, **how):
        vars(asked).update(options=options, out=out, chapters=chapters, given=given, **how)

    monkeypatch.setattr("spareparts.study.store.Store", lambda options, root: options)
    monkeypatch.setattr(running, "run", run)
    return asked


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-c", "from spareparts.cli import main; main()"]
    ran = subprocess.run([*command, "--help"], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "pydantic", "torch"}
    assert "translate" in ran.stdout


def test_building_a_book_imports_no_torch():
    code = "import sys, spareparts.study.running, spareparts.report.pages; print(*sys.modules)"
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert not {"torch", "fairseq", "transformers"} & set(ran.stdout.split())


def test_a_grid_is_passed_on_and_may_have_no_site(asked):
    line = "run baselines --grid width 128,256 --grid shift -1,1 --no-site"
    assert spareparts(*line.split()) == 0
    assert (asked.grid, asked.out) == ([("width", "128,256"), ("shift", "-1,1")], None)


def test_run_passes_everything_on(asked, tmp_path):
    (tmp_path / "p.yml").write_text("lr: 5e-4\nshift: 1\nprofile: paper")
    line = (
        "run heads -p shift -1 speed -p train_seeds [1,2] --profile demo --only a-b --jobs 2 "
        "--device cuda:1 --executor slurm --sbatch time=5 --sbatch mem=4G --retrain"
    )
    assert spareparts(*line.split(), "-f", str(tmp_path / "p.yml")) == 0
    assert (asked.chapters, asked.only) == (["heads", "speed"], ["a-b"])
    assert asked.given == {"lr": 0.0005, "shift": "-1", "train_seeds": "[1,2]", "profile": "demo"}
    assert asked.options == Options(
        jobs=2, device="cuda:1", executor="slurm", sbatch=("time=5", "mem=4G"), retrain=True
    )
    assert asked.out == Path("_build/rerun")


@pytest.mark.parametrize(
    ("line", "checkout"),
    [
        ("run", None),
        ("run --publish", Path()),
        ("run --publish --retrain", Path()),
        ("run --publish there", Path("there")),
    ],
)
def test_publish_may_be_bare(asked, line, checkout):
    assert spareparts(*line.split()) == 0
    assert asked.options.publish == checkout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run -p sample_seed", "-p takes a name and then a value"),
        ("run -p sample_seed=2 heads", "-p takes a name and then a value"),
        ("run -p sample_seed --dry-run", "-p takes a name and then a value"),
        ("run --grid width=1,2 heads", "--grid takes a name and then its values"),
        ("run -f nowhere.yml", "Cannot read nowhere.yml"),
        ("run --device gpu", "--device: use auto, cpu, cuda or cuda:N."),
        ("run --sbatch time=5", "--sbatch needs --executor slurm."),
    ],
)
def test_mistakes_are_one_message(asked, line, message):
    assert message in spareparts(*line.split())
    assert not vars(asked)


@pytest.mark.parametrize(
    ("fault", "ending"),
    [
        (UserError("Mend [this]."), "Error: Mend [this]."),
        (
            OSError(errno.ENOSPC, "No space left on device", "copied", None, "a"),
            "Error: No space left on device: a. "
            "Make room on that disk, and run the same command again.",
        ),
        (OSError(errno.EACCES, "Permission denied", "a"), "Error: Permission denied: a."),
        (KeyboardInterrupt(), 130),
    ],
)
def test_faults_end_without_a_traceback(monkeypatch, capsys, fault, ending):
    def fail(*_, **__):
        raise fault

    monkeypatch.setattr(running, "book", fail)
    assert spareparts("book") == ending
    assert capsys.readouterr().err.strip() == "Stopped. No finished record is lost." * (
        ending == 130
    )


def test_translate_keeps_lines_in_step_and_masks_while_it_works(monkeypatch, capsys):
    silenced = []

    @contextmanager
    def masked(model, heads):
        silenced.extend(map(str, heads))
        yield
        silenced.clear()

    def translate(lines, beam, length_penalty):
        warnings.warn("Line 3 is long.", stacklevel=1)
        return [line and f"{line.upper()} {beam} {silenced[0]}" for line in lines]

    translator = SimpleNamespace(model=None, translate=translate)
    monkeypatch.setattr("spareparts.heads.gates.masked", masked)
    monkeypatch.setattr("spareparts.models.folder.open_translator", lambda *_, **__: translator)
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BytesIO("é\r\n\r\nb\r\n\r\n".encode("utf-16")))
    )
    assert spareparts("translate", "mine", "--beam", "2", "--mask", "enc.1.8") == 0
    assert capsys.readouterr() == ("É 2 enc.1.8\n\nB 2 enc.1.8\n\n", "Warning: Line 3 is long.\n")


@pytest.mark.parametrize(
    "option", ["--beam=10000", "--length-penalty=1000", "--length-penalty=nan"]
)
def test_translate_states_its_limits_before_it_looks_for_the_model(option):
    assert " must be " in spareparts("translate", "nowhere", option)


def test_translate_without_pytorch_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr("spareparts.errors.find_spec", lambda name: name != "torch")
    said = spareparts("translate", "mine")
    assert 'needs torch: in a checkout of Spare Parts, run `pip install ".[models]"`' in said
