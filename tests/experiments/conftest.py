from itertools import count

import pytest
import torch

from spareparts.experiments.workbench import Workbench


@pytest.fixture
def new_bench(trained, tmp_path):
    """Makes a workbench with the trained model and an empty scratch folder."""
    numbers = count()

    def make(progress=lambda *_: None, models=None):
        folder = tmp_path / f"job-{next(numbers)}"
        folder.mkdir()
        models = {trained.spec: trained.folder} | (models or {})
        return Workbench(folder, torch.device("cpu"), models, progress)

    return make


@pytest.fixture
def bench(new_bench):
    return new_bench()
