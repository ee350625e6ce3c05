import shutil
import socket

import pytest

from spareparts.errors import UserError
from spareparts.models import own
from spareparts.models.folder import open_translator
from spareparts.models.huggingface import hub
from spareparts.models.huggingface.loading import load_bert
from spareparts.models.huggingface.tiny import tiny_bert

NAME = "google-bert/bert-base-uncased"


@pytest.fixture
def snapshot(tmp_path, monkeypatch):
    """A tiny model, in Hugging Face's cache under a pinned name."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    folder = tmp_path / f"models--{NAME.replace('/', '--')}" / "snapshots" / hub.revision(NAME)
    tiny_bert(["a cat sat"]).save(folder)
    return folder


def test_a_cached_model_opens_without_a_word_to_the_hub(snapshot, tmp_path, monkeypatch):
    def refuse(*address, **_):
        pytest.fail(f"it looked for {address}")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    hub.download(NAME)
    bert = load_bert(NAME)
    assert bert.tokeniser.tokenize("a cat") == ["a", "cat"]
    bert.save(tmp_path / "saved")
    assert not any(str(tmp_path) in path.read_text() for path in tmp_path.glob("saved/*.json"))


@pytest.mark.parametrize("file", ["config.json", "model.safetensors", "tokenizer.json"])
def test_half_a_download_is_not_at_hand(snapshot, file):
    assert hub.cached(NAME) == snapshot
    (snapshot / file).unlink()
    assert not hub.cached(NAME)


@pytest.fixture
def served(hub_folder, tmp_path, monkeypatch):
    """Stands in for the download: `someone/KIND` is a tiny model. Lists the files it hands over."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    tiny_bert(["a cat sat"]).save(tmp_path / "bert")
    folders, handed = (
        {"someone/marian": hub_folder("marian"), "someone/bert": tmp_path / "bert"},
        [],
    )

    def download(name, allow_patterns, **_):
        if name not in folders:
            raise OSError("404 Not Found")
        home = tmp_path / "cache" / f"models--{name.replace('/', '--')}"
        for part in ("refs", "snapshots/abc"):
            (home / part).mkdir(parents=True, exist_ok=True)
        (home / "refs/main").write_text("abc")
        for path in (path for pattern in allow_patterns for path in folders[name].glob(pattern)):
            shutil.copy(path, home / "snapshots/abc")
            handed.append(path.name)
        return home / "snapshots/abc"

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    return handed


def test_a_translator_is_downloaded_once_and_is_the_same_model_as_its_folder(served, hub_folder):
    lines, folder = ["zwei katzen"], hub_folder("marian")
    found = open_translator("someone/marian").translate(lines, beam=1)
    assert found == open_translator(folder).translate(lines, beam=1)
    names = {
        own.adopt(model, own.Reading(), ("de", "en")) for model in ("someone/marian", str(folder))
    }
    assert len(names) == 1
    assert len(served) == len(set(served))


def test_nothing_large_is_downloaded_in_vain(served, tmp_path):
    with pytest.raises(UserError, match="someone/bert is a bert model"):
        open_translator("someone/bert")
    with pytest.raises(UserError, match=r"no folder here, and cannot be downloaded.*404"):
        open_translator("someone/else")
    (tmp_path / "someone").mkdir()
    with pytest.raises(UserError, match="neither a folder nor a released model"):
        open_translator("someone/marian")
    assert "model.safetensors" not in served
