import os

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

# Test models are tiny: more threads would only spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def home(request, tmp_path, monkeypatch):
    """An empty workspace for each test. Only `real_data` tests see the prepared corpora."""
    if not request.node.get_closest_marker("real_data"):
        monkeypatch.delenv("SPAREPARTS_DATA", raising=False)
    elif not os.environ.get("SPAREPARTS_DATA"):
        pytest.skip("SPAREPARTS_DATA is not set")
    monkeypatch.setenv("SPAREPARTS_HOME", str(tmp_path / "home"))
    return tmp_path / "home"
