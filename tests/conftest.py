import os
import resource
import subprocess
import sys
import warnings
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from itertools import count
from multiprocessing import forkserver
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings

from spareparts import registry
from spareparts.errors import NEEDS_FAIRSEQ
from spareparts.evaluation.outcomes import Outcome, to_arrays
from spareparts.experiments.scoring import Translate
from spareparts.records.keys import Inputs, key
from spareparts.records.language import Recurrent, TrainLanguageModel
from spareparts.records.record import Provenance, Record
from spareparts.records.training import Recipe, Train, Transformer
from spareparts.report.origin import Origin
from spareparts.study import store

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

# Test models are tiny: more threads would only spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_runtest_setup(item):
    for marker in ("slurm", "big"):
        switch = f"SPAREPARTS_TEST_{marker.upper()}"
        if item.get_closest_marker(marker) and not os.environ.get(switch):
            pytest.skip(f"{switch} is not set")


NO_FAIRSEQ = "needs fairseq, which comes only with conda"


@pytest.fixture(autouse=True, scope="session")
def no_training_without_fairseq():
    """A command would turn our message into its exit code, which pytest may cut short."""
    with pytest.MonkeyPatch.context() as patch:
        if not find_spec("fairseq"):
            patch.setattr(store, "require_fairseq", lambda _: pytest.skip(NO_FAIRSEQ))
        yield


def skipped_if_for_want_of_fairseq(report):
    """Where pip made the environment, what stops at fairseq's import or at our message is skipped.

    So no test has to be marked, and with fairseq installed none is ever skipped in this way.
    """
    signs = ("No module named 'fairseq'", NEEDS_FAIRSEQ)
    if report.failed and not find_spec("fairseq"):
        told = report.longreprtext + report.capstderr
        if any(sign in told for sign in signs):
            report.outcome = "skipped"
            report.longrepr = (__file__, 0, f"Skipped: {NO_FAIRSEQ}")
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return skipped_if_for_want_of_fairseq((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return skipped_if_for_want_of_fairseq((yield))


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
        forkserver._forkserver._stop()  # a worker has the limits with which its server started
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
            forkserver._forkserver._stop()

    return limited


@pytest.fixture
def no_kernel(monkeypatch):
    """Notebooks of plain Python run in this process, as a kernel takes seconds to start."""
    from spareparts.study import kernels, outline

    def run(execution, folder, kernels):
        namespace = {"__name__": "__main__"}
        with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings():
            patch.setenv(outline.FOLDER, str(folder))
            patch.setattr(outline, "running", None)
            patch.setattr("spareparts.report.display.publish_display_data", lambda *_: None)
            outline.begin()
            for cell in (cell for cell in execution.source.cells if cell.cell_type == "code"):
                try:
                    exec(cell.source, namespace)
                except Exception as error:
                    outline.finish(error)
                    error.source = cell.source
                    return error
                if "parameters" in cell.metadata.get("tags", []):
                    namespace |= execution.parameters
            outline.finish()
        return execution.source

    monkeypatch.setattr(kernels, "_papermill", run)
    monkeypatch.setattr(kernels, "cores", lambda: 1)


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
    from spareparts.experiments.context import Context
    from spareparts.models.fairseq.binarise import binarise
    from spareparts.records.folders import trained_folder

    recipe = tiny.recipe.but(updates=300, warmup=40, learning_rate=1e-2, average=2)
    spec = tiny.but(recipe=recipe.but(checkpoint_every=140))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPAREPARTS_HOME", str(tmp_path_factory.mktemp("trained")))
        context = Context(tmp_path_factory.mktemp("job"), torch.device("cpu"), {}, lambda *_: None)
        measured = train.run(spec, context)
        folder = trained_folder(measured.values["weights"])
        data = binarise(open_corpus("toy"), spec.subwords)
    return SimpleNamespace(spec=spec, measured=measured, folder=folder, data=data)


@pytest.fixture
def new_context(trained, tmp_path):
    """Makes an experiment's context, with the trained model and an empty scratch folder."""
    import torch

    from spareparts.experiments.context import Context

    numbers = count()

    def make(progress=lambda *_: None, models=None):
        folder = tmp_path / f"job-{next(numbers)}"
        folder.mkdir()
        models = {trained.spec: trained.folder} | (models or {})
        return Context(folder, torch.device("cpu"), models, progress)

    return make


@pytest.fixture
def context(new_context):
    return new_context()


@pytest.fixture
def own_corpus(tmp_path):
    """Makes a reader's corpus from each split's rows: a source, and one or more references."""
    from spareparts.data.corpus import resolve

    numbers = count()

    def make(languages=("de", "en"), **splits):
        (folder := tmp_path / f"corpus{next(numbers)}").mkdir()
        for split, rows in splits.items():
            header = [languages[0], *[languages[1]] * (len(rows[0]) - 1)]
            lines = ["\t".join(row) + "\n" for row in (header, *rows)]
            (folder / f"{split}.tsv").write_text("".join(lines), encoding="utf-8")
        return resolve(str(folder), languages)

    return make


def record(spec, seconds, **values):
    made = Provenance(
        commit="abc",
        dirty=False,
        data={},
        libraries={},
        processor="abacus",
        threads=2,
        seconds=seconds,
        cpu_seconds=2 * seconds,
        peak_bytes=0,
        date="2026-01-02",
    )
    return Record(key(spec, Inputs(splits={})), spec, Inputs(splits={}), values, {}, made)


@pytest.fixture
def origin():
    """Two trainings of an hour on two cores, each scored on 1,000 sentences."""
    model = Transformer(layers=3, width=128, feed_forward=512, heads=8)
    recipe = Recipe(updates=9, tokens_per_update=64, learning_rate=0.1, warmup=2, decay="linear")
    records = []
    for seed in (1, 2):
        training = Train(
            corpus="multi30k-de-en", subwords=99, model=model, recipe=recipe, seed=seed
        )
        test = Translate(model=training, corpus=training.corpus, split="test")
        records += [record(training, 3600), record(test, 10, sentences=1000)]
    return Origin(tuple(records), rerun=False, synthetic=False)


@pytest.fixture
def compile_tables(tmp_path):
    """Compiles `.tex` tables with the engine that each one's first line asks for. Gives those."""

    def compile_all(tables):
        engines = {}
        for table in tables:
            engine = "lualatex" if "LuaLaTeX" in table.splitlines()[0] else "pdflatex"
            engines.setdefault(engine, []).append(table + r"\clearpage")
        for engine, body in engines.items():
            start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
            (tmp_path / "all.tex").write_text("\n".join([start, *body, r"\end{document}"]), "utf-8")
            command = [engine, "-draftmode", "-halt-on-error", "-interaction=nonstopmode", "all"]
            done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
            assert done.returncode == 0, done.stdout.decode(errors="replace")[-1500:]
        return set(engines)

    return compile_all


@pytest.fixture(autouse=True)
def no_readers_code(monkeypatch):
    """What a test includes or registers is gone before the next one."""
    monkeypatch.setenv(registry.INCLUDE, "")
    monkeypatch.setattr(sys, "path", list(sys.path))
    before = {what: dict(each._entries) for what, each in registry.REGISTRIES.items()}
    yield
    registry.INCLUDED.clear()
    for what, each in registry.REGISTRIES.items():
        ours = {name: entry for name, entry in each._entries.items() if entry.ours}
        each._entries = before.get(what, {}) | ours


@pytest.fixture
def shrunk(origin):
    """Makes a record from each configuration's bytes, sentences that it ruins, and rise in loss.

    The uncompressed model ruins the last `bad` of the `items`. A configuration ruins the first
    so many as well, or those with the given numbers.
    """

    def make(configurations, items=200, bad=0):
        def outcome(ruined, rise):
            counts = np.full((items, 10), 10)
            counts[np.arange(ruined) if isinstance(ruined, int) else ruined, 2:6] = 0
            counts[items - bad :, 2:6] = 0
            return Outcome(counts, np.tile([10 + 10 * rise, 10.0], (items, 1)))

        points = [{"form": c.model_dump(), "bytes": each[0]} for c, each in configurations.items()]
        outcomes = [outcome(0, 0), *(outcome(*each[1:]) for each in configurations.values())]
        values = {"whole_bytes": 1200, "points": points, "items": items}
        return replace(origin.records[1], values=values, arrays=to_arrays(outcomes))

    return make
