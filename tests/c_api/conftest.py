"""Fixtures."""

import pytest
from binding import api


@pytest.fixture(autouse=True)
def seeded():
    api.ResetRng(1)


@pytest.fixture
def graph():
    return api.CreateComputationGraph()


@pytest.fixture
def model():
    return api.CreateParameterCollection()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file.txt"


@pytest.fixture
def node_count(capfd):
    """Counts a graph's nodes in its Graphviz text, which evaluates nothing."""

    def count(graph):
        capfd.readouterr()
        api.PrintComputationGraphViz(graph)
        return capfd.readouterr().err.count("[label=")

    return count
