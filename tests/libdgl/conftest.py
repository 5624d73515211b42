"""Fixtures, and the place of the test that looks back on a whole run."""

from pathlib import Path

import pytest

from .binding import api
from .graphs import KINDS
from .network import Network

FOLDER = Path(__file__).parent


@pytest.fixture(autouse=True)
def seeded():
    api.set_seed(1)


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture
def network(monkeypatch):
    with Network(monkeypatch) as network:
        yield network


def pytest_collection_modifyitems(config, items):
    is_filtered = any(config.getoption(name, None) for name in ("keyword", "markexpr", "deselect", "lf", "stepwise"))
    has_every_file = {item.path for item in items} >= set(FOLDER.glob("test_*.py"))
    is_whole = has_every_file and not is_filtered and not any("::" in argument for argument in config.args)
    for item in [item for item in items if item.path == FOLDER / "test_whole_run.py"]:
        items.remove(item)
        items.append(item)
        if not is_whole:
            item.add_marker(pytest.mark.skip(reason="only some tests were selected"))
