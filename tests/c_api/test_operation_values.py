"""The deterministic operations of expr.h: Dims, values and gradients against NumPy."""

import numpy as np
import pytest
from binding import api, dim_text, gradient, value
from numpy.testing import assert_allclose
from operation_cases import CASES
from tensors import apply, scene
from trials import batchings, trial

NAMES = sorted({case.name for case in CASES})
INF = np.inf


def trials(name, seed):
    random = np.random.default_rng(seed)
    return [trial(case, batched, random) for case in CASES if case.name == name for batched in batchings(case)]


def describe(tried):
    return f"{tried.case.name}{tried.case.arguments} with the batches {[x.shape[-1] for x in tried.operands]}"


def check_result(tried, result):
    assert dim_text(result) == tried.result, describe(tried)
    assert_allclose(value(result), tried.value, rtol=1e-4, atol=2e-5, err_msg=describe(tried))


def check_in_one_graph(group):
    with scene() as here:
        recorded = []
        for tried in group:
            variables = [here.variable(x) for x in tried.operands]
            result = apply(tried.case.name, tried.case.arguments, [expression for expression, _ in variables])
            recorded.append((tried, variables, result))
        here.backward(*[here.weighted_sum(result, tried.weights) for tried, _, result in recorded])
        for tried, variables, result in recorded:
            check_result(tried, result)
            for (expression, reached), expected in zip(variables, tried.gradients, strict=True):
                for found in (api.EvaluateTensorAsArray(reached), gradient(expression)):
                    assert_allclose(found, expected, rtol=1e-3, atol=1e-4, err_msg=describe(tried))


@pytest.mark.parametrize("name", NAMES)
def test_an_operation_follows_its_formula(name):
    first = trials(name, 1)
    for tried in first:
        check_in_one_graph([tried])
        with scene() as here:
            check_result(tried, apply(name, tried.case.arguments, [here.constant(x) for x in tried.operands]))
    # Side by side, like calls run as one step, which calls with other shapes or settings must stay out of.
    check_in_one_graph(first + trials(name, 2))


# The name, the arguments with "x" for each operand, the operands, the value, and the gradients of its sum.
EDGES = [
    ("Abs", ["x"], [[0]], [0], [[0]]),
    ("Rectify", ["x"], [[0]], [0], [[0]]),
    ("Elu", ["x", 0.5], [[0, -200]], [0, -0.5], [[0.5, 0]]),
    ("Logistic", ["x"], [[-500, 95, 500]], [0, 1, 1], [[0, 0, 0]]),
    ("LogSigmoid", ["x"], [[-200, 200]], [-200, 0], [[1, 0]]),
    ("Acosh", ["x"], [[1]], [0], [[INF]]),
    ("Tanh", ["x"], [[-500, 500]], [-1, 1], [[0, 0]]),
    ("RoundWithZeroGradientMode", ["x"], [[0.5, 2.5, -0.5, -2.5, 0.49999997]], [1, 3, -1, -3, 0], [[0] * 5]),
    ("ArgmaxWithZeroGradientMode", ["x"], [[1, 3, 3]], [0, 1, 0], [[0, 0, 0]]),
    ("Pow", ["x", "x"], [[-2, 0, 3], [2]], [4, 0, 9], [[-4, 0, 6], None]),
    ("Bmin", ["x", "x"], [[1], [1]], [1], [[0], [1]]),
    ("Bmax", ["x", "x"], [[1], [1]], [1], [[0], [1]]),
    ("Max", [["x", "x"]], [[1], [1]], [1], [[1], [0]]),
    ("MaxDim", ["x", 0], [[1, 3, 3]], [3], [[0, 1, 0]]),
    ("MinDim", ["x", 0], [[3, 1, 1]], [1], [[0, 1, 0]]),
    ("KmaxPooling", ["x", 2, 0], [[1, 1, 1, 2]], [1, 2], [[1, 0, 0, 1]]),
    ("L1Distance", ["x", "x"], [[1, 3], [1, 2]], [1], [[0, 1], [0, -1]]),
    ("HingeOne", ["x", 0, 1.0], [[1, 0, 2]], [2], [[-1, 0, 1]]),
    ("PairwiseRankLoss", ["x", "x", 1.0], [[1], [0]], [0], [[0], [0]]),
    ("BinaryLogLoss", ["x", "x"], [[0, 1], [0, 1]], [0], [None, None]),
    ("Softmax", ["x", 0], [[1000, 999]], [0.7310586, 0.2689414], [[0, 0]]),
    ("Softmax", ["x", 0], [[0, -INF]], [1, 0], [[0, 0]]),
    ("LogSoftmax", ["x"], [[1000, -1000]], [0, -2000], [[-1, 1]]),
    ("PickneglogsoftmaxOne", ["x", 1], [[1000, -1000]], [2000], [[1, -1]]),
    ("LogsumexpDim", ["x", 0], [[-INF, -INF]], [-INF], [None]),
    ("LogsumexpDim", ["x", 0], [[1000, -INF]], [1000], [[1, 0]]),
    ("Logsumexp", [["x", "x"]], [[1000, -INF], [0, -INF]], [1000, -INF], [None, None]),
    ("Sparsemax", ["x"], [[0.5, 0.4, -2]], [0.55, 0.45, 0], [[0, 0, 0]]),
    ("StdElems", ["x"], [[10001, 10003]], [1], [[-0.5, 0.5]]),
    ("LayerNorm", ["x", "x", "x"], [[3, 3], [1, 1], [5, 6]], [5, 6], [None, [0, 0], [1, 1]]),
]


@pytest.mark.parametrize("name, arguments, operands, expected, gradients", EDGES, ids=[row[0] for row in EDGES])
def test_ties_kinks_and_extremes(name, arguments, operands, expected, gradients):
    with scene() as here:
        variables = [here.variable(np.array(x, float)[:, None]) for x in operands]
        result = apply(name, arguments, [expression for expression, _ in variables])
        here.backward(api.ApplySumElems(result))
        assert_allclose(value(result), expected, rtol=1e-5, atol=1e-6)
        for (expression, _), wanted in zip(variables, gradients, strict=True):
            if wanted is not None:
                assert_allclose(gradient(expression), wanted, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    "name, slope", [("Add", lambda x: 2), ("Subtract", lambda x: 0), ("Cmult", lambda x: 2 * x), ("Bmax", lambda x: 1)]
)
def test_one_expression_as_both_operands_gets_both_gradients(name, slope):
    x = np.array([[1.0, 4.0], [-2.0, 0.5]])
    with scene() as here:
        expression, _ = here.variable(x)
        here.backward(here.weighted_sum(apply(name, ["x", "x"], [expression] * 2), np.ones(4)))
        assert_allclose(gradient(expression), slope(x.ravel("F")))


def test_moving_to_the_cpu_passes_values_and_gradients():
    with scene() as here:
        x, _ = here.variable(np.arange(6.0).reshape(3, 1, 2, order="F"))
        moved = api.ApplyToDevice(x, api.GetGlobalDevice("CPU"))
        here.backward(here.weighted_sum(moved, [5, 4, 3, 2, 1, 0]))
        assert (dim_text(moved), value(moved), gradient(x)) == ("{3,1X2}", [0, 1, 2, 3, 4, 5], [5, 4, 3, 2, 1, 0])
