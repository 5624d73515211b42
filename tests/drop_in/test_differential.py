"""Every case gives the same here as on dynet38, and the cases leave out no name."""

import pickle
import sys

import numpy as np
import pytest

import dynet as dy

from .differential import registry
from .differential.cases import CASES
from .support import NAMES, run


@pytest.fixture(scope="module")
def expected(dynet38_python, tmp_path_factory):
    results = tmp_path_factory.mktemp("dynet38") / "results"
    run(dynet38_python, "-m", "drop_in.differential", results)
    return pickle.loads(results.read_bytes())


def assert_same(ours, theirs, tolerance, place):
    assert type(ours) is type(theirs), place
    if isinstance(ours, dict):
        assert list(ours) == list(theirs), place
        for key in ours:
            assert_same(ours[key], theirs[key], tolerance, f"{place}[{key!r}]")
    elif isinstance(ours, list | tuple):
        assert len(ours) == len(theirs), place
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_same(*pair, tolerance, f"{place}[{index}]")
    elif isinstance(ours, float | np.ndarray):
        np.testing.assert_allclose(ours, theirs, tolerance, tolerance, equal_nan=False, err_msg=place, strict=True)
    else:
        assert ours == theirs, place


@pytest.mark.parametrize("name", CASES)
def test_same_as_dynet38(name, expected):
    if isinstance(expected[name], Exception):
        pytest.fail(f"on dynet38: {expected[name]}")
    assert_same(CASES[name].run(dy), expected[name], CASES[name].tolerance, "result")


class Spy:
    """Stands for the module, and notes which of its names and methods are used."""

    def __init__(self):
        self.used = set()

    def __getattr__(self, name):
        self.used.add(name)
        return getattr(dy, name)

    def note(self, target, method):
        for kind in (target if isinstance(target, type) else type(target)).__mro__:
            self.used |= {kind.__name__, f"{kind.__name__}.{method}"}

    def profile(self, frame, event, function):
        code = frame.f_code
        if event == "c_call":
            self.note(function.__self__, function.__name__)
        elif event == "call" and code is registry.apply.__code__:
            self.note(frame.f_locals["target"], frame.f_locals["operator"])
        elif event == "call" and code.co_varnames[:1] in [("self",), ("cls",)]:
            self.note(frame.f_locals[code.co_varnames[0]], code.co_name)


# These give no numbers to compare. Each has a test in the file that is named.
TESTED_ELSEWHERE = {
    "test_options.py": ["DynetParams", "init", "init_from_params", "print_graphviz"],
    "test_graph.py": ["print_text_graphviz", "ComputationGraph.print_graphviz"],
    "test_exchange.py": ["save", "load", "load_generator"],
    "test_faults.py": ["Trainer.update_subset"],
}


def test_the_cases_use_every_name():
    spy = Spy()
    sys.setprofile(spy.profile)
    try:
        for own in CASES.values():
            dy.renew_cg()
            own.run(spy)
    finally:
        sys.setprofile(None)
    excused = {name for names in TESTED_ELSEWHERE.values() for name in names}
    rows = [row for row in NAMES if row["kind"] not in ["module", "constant", "flag"]]
    listed = {row["name"].split(".", 1)[1] for row in rows if not row["name"].startswith("dynet_config")}
    assert {name for name in listed - spy.used if not {name, name.split(".")[0]} & excused} == set()
