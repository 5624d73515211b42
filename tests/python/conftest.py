import pytest

import dyngrad as dg


@pytest.fixture(autouse=True)
def seeded():
    dg.seed(1)


@pytest.fixture
def graph():
    with dg.Graph() as graph:
        yield graph
