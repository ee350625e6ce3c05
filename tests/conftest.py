import os
import resource
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from hypothesis import settings

from spareparts.records.language import Recurrent, TrainLanguageModel
from spareparts.records.training import Recipe, Train, Transformer

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

# Test models are tiny: more threads would only spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_runtest_setup(item):
    for marker in ("slurm", "big"):
        switch = f"SPAREPARTS_TEST_{marker.upper()}"
        if item.get_closest_marker(marker) and not os.environ.get(switch):
            pytest.skip(f"{switch} is not set")


@pytest.fixture(autouse=True)
def home(request, tmp_path, monkeypatch):
    """An empty workspace for each test. Only `real_data` tests see the prepared corpora."""
    if not request.node.get_closest_marker("real_data"):
        monkeypatch.delenv("SPAREPARTS_DATA", raising=False)
    elif not os.environ.get("SPAREPARTS_DATA"):
        pytest.skip("SPAREPARTS_DATA is not set")
    monkeypatch.setenv("SPAREPARTS_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def room_for(monkeypatch):
    """Within `room_for(size)`, the disk has room for no larger file, for new processes too."""
    # Python would cache half of a module's bytecode, and fail to import it ever after.
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setattr("sys.dont_write_bytecode", True)

    @contextmanager
    def limited(size):
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    return limited


@pytest.fixture(scope="session")
def tiny():
    """A training of a few seconds on the toy language."""
    return Train(
        corpus="toy",
        subwords=120,
        model=Transformer(layers=2, width=32, feed_forward=48, heads=4),
        recipe=Recipe(
            updates=12, tokens_per_update=512, learning_rate=5e-3, warmup=4, decay="linear"
        ),
        seed=1,
    )


@pytest.fixture(scope="session")
def tiny_lstm(tiny):
    """A language model's training, of a second."""
    recipe = tiny.recipe.but(
        updates=60,
        tokens_per_update=128,
        learning_rate=3e-2,
        label_smoothing=0,
        checkpoint_every=20,
    )
    model = Recurrent(layers=2, width=32)
    return TrainLanguageModel(corpus="toy", model=model, recipe=recipe, steps=16, seed=1)


@pytest.fixture(scope="session")
def trained(tiny, tmp_path_factory):
    """The spec, measurement, folder and binarised data of a model that has begun to translate."""
    import torch

    from spareparts.data.corpus import open_corpus
    from spareparts.experiments import train
    from spareparts.experiments.workbench import Workbench
    from spareparts.models.binarise import binarise
    from spareparts.records.folders import trained_folder

    recipe = tiny.recipe.but(updates=300, warmup=40, learning_rate=1e-2, average=2)
    spec = tiny.but(recipe=recipe.but(checkpoint_every=140))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPAREPARTS_HOME", str(tmp_path_factory.mktemp("trained")))
        bench = Workbench(tmp_path_factory.mktemp("job"), torch.device("cpu"), {}, lambda *_: None)
        measured = train.run(spec, bench)
        folder = trained_folder(measured.values["weights"])
        data = binarise(open_corpus("toy"), spec.subwords)
    return SimpleNamespace(spec=spec, measured=measured, folder=folder, data=data)
