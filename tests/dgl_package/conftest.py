import importlib
import sys
from pathlib import Path

import pytest

# The checkout's own package, whatever is installed.
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "compat/dgl"))


@pytest.fixture(autouse=True)
def seeded():
    importlib.import_module("harness").reseed()


@pytest.fixture(params=["kernels", "pytorch"])
def each_path(request, monkeypatch):
    """Messages run on dyngrad's kernels or on PyTorch's operations, whatever their size."""
    monkeypatch.setattr("dgl._kernels.LEAST_ELEMENTS", 0 if request.param == "kernels" else 2**62)
