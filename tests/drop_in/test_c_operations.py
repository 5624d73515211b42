"""Three operations of the C API against dynet38's library. It needs `cargo build -p dynet-c`."""

import json
import runpy
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from .support import HERE, ROOT, run

CASES = [
    ("AverageCols", [2, 3], [1, -2, 3, 5, 0.5, 7], None),
    ("AverageCols", [3, 1], [1, -2, 3], None),
    ("SparsemaxLoss", [5], [0.5, 0.4, -2, 0.1, 0.3], [1]),
    ("SparsemaxLoss", [5], [0.5, 0.4, -2, 0.1, 0.3], [2, 0]),
    ("SparsemaxLoss", [3], [3, 0, 0.5], [1]),
    ("Logdet", [3, 3], [4, 1, 0, -1, 3, 1, 0.5, 2, 5], None),
    ("Logdet", [2, 2], [0, -2, 3, 1], None),
    ("Logdet", [2, 2], [-2, 0, 0, -3], None),
    ("Logdet", [2, 2], [0, 2, 3, 1], None),
]


@pytest.fixture(scope="module")
def expected(dynet38_python):
    return json.loads(run(dynet38_python, HERE / "cpp_operations.py", json.dumps(CASES)).stdout)


@pytest.fixture(scope="module")
def c():
    return SimpleNamespace(**runpy.run_path(ROOT / "tests/c_api/binding.py"))


@pytest.mark.parametrize("number", range(len(CASES)))
def test_same_as_dynet38(number, expected, c):
    (name, extents, values, indices), (value, gradient) = CASES[number], expected[number]
    graph, model = c.api.CreateComputationGraph(), c.api.CreateParameterCollection()
    weight = c.api.ApplyParameter(graph, c.parameter(model, values, *extents))
    output = getattr(c.api, f"Apply{name}")(weight, *([indices] if indices else []))
    assert_allclose(c.value(output), value, rtol=1e-5)
    if not np.isnan(value).any():
        c.api.BackwardExprOnComputationGraph(graph, c.api.ApplySquaredNorm(output))
        assert_allclose(c.gradient(weight), gradient, rtol=1e-5, atol=1e-6)
