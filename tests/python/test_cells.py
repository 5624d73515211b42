"""Calling a cell means calling its function."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dyngrad as dg
from dyngrad import nn


class Recurrence(dg.Module):
    def __init__(self):
        self.gates = nn.Linear(8, 8)
        self.rate = 0.25

    def plain(self, x, h):
        gate, update = self.gates(dg.concat([x.dropout(self.rate), h], -1)).chunks(2)
        return gate.sigmoid() * h + update.tanh()

    @dg.cell(state="h")
    def step(self, x, h):
        return self.plain(x, h)


def run(function, shape=(4,), calls=6):
    with dg.Graph(seed=3) as graph:
        x = dg.random_normal(shape)
        h = x
        for call in range(calls):
            h = function(x + call, h)
        h.square().sum().backward()
        return np.stack([h.numpy(), x.grad]), graph.node_count


@pytest.mark.parametrize("shape", [(4,), (1, 4), (5, 4), (0, 4), (2, 3, 4)])
def test_same_values_gradients_and_draws_in_fewer_nodes(shape):
    model = Recurrence()
    expected, plain_nodes = run(model.plain, shape)
    gradient = model.gates.weight.grad
    model.clear_gradients()
    found, nodes = run(model.step, shape)
    assert_allclose(found, expected, rtol=1e-4, atol=1e-5)
    assert_allclose(model.gates.weight.grad, gradient, rtol=1e-4, atol=1e-4)
    assert nodes < plain_nodes


@pytest.mark.parametrize(
    "function",
    [
        lambda x, h: x + h if h.sum() > 0 else x - h,
        lambda x, h: x * len(h) + h / h.shape[0],
        lambda x, h: x + h.mean(0),
        lambda x, h: x + h[-1] + h[::-1] + h[[0]],
        lambda x, h: x.reshape(-1, 2).tanh().reshape(-1, 4) + h[..., -1:],
        lambda x, h: (x + h) / h.size,
        lambda x, h: x + dg.mean([h, x]),
        lambda x, h: x + h.sum(-1, keepdims=True) + h.max(keepdims=True),
        lambda x, h: x + dg.sum(list(h), axis=0),
        lambda x, h: x + h.T.T.softmax(0) + h[:, :1].squeeze().sum(),
        lambda x, h: x + dg.cell(dg.tanh)(h),
    ],
)
def test_functions_that_look_at_rows_or_values(function):
    cell = dg.cell(function)
    shapes = [(3, 4), (1, 4), (5, 4), (3, 4)]
    results = []
    for each in (function, cell):
        with dg.Graph(seed=1):
            results.append(dg.concat([each(dg.random_normal(shape), dg.random_normal(shape)) for shape in shapes]))
    assert_allclose(*(result.numpy() for result in results), rtol=1e-4, atol=1e-5)


def test_any_arguments_and_results(graph):
    @dg.cell
    def flexible(x, other=None, scale=1):
        return [x * scale] if other is None else {"sum": x + other, "note": "text"}

    x = dg.ones(2)
    for _ in range(2):
        assert flexible(x)[0].tolist() == flexible(x, None)[0].tolist() == [1, 1]
        assert flexible(x, None, 3)[0].tolist() == flexible(x, scale=3)[0].tolist() == [3, 3]
        assert flexible(x, x)["sum"].tolist() == flexible(x, np.ones(2))["sum"].tolist() == [2, 2]


def test_a_function_may_keep_expressions(graph):
    losses = []

    @dg.cell
    def noting(x):
        losses.append(x.sum())
        return x * 2

    noting(noting(noting(dg.ones(1))))
    assert [loss.item() for loss in losses] == [1, 2, 4]


def test_changes_are_followed():
    scale, offset, model = 1.0, np.zeros(1), dg.Module()
    model.factor = 1.0
    by_variable = dg.cell(lambda x: x * scale)
    by_array = dg.cell(lambda x: x + offset)
    by_attribute = dg.cell(lambda x: x * model.factor)
    for scale in (1.0, 2.0):  # noqa: B020
        with dg.Graph():
            assert by_variable(dg.ones(1)).item() == scale
            for value in (3.0, 4.0):
                offset[0] = value
                assert by_array(dg.zeros(1)).item() == value
            for model.factor in (5.0, 6.0):
                assert by_attribute(dg.ones(1)).item() == model.factor


def test_an_error_is_raised_at_the_call(graph):
    model = Recurrence()
    with pytest.raises(ValueError, match="linear/weight"):
        model.step(dg.ones(3), dg.ones(4))
    assert model.step(dg.ones(4), dg.ones(4)).numpy().shape == (4,)
    with pytest.raises(ValueError, match=r"\['c'\] is not among"):
        dg.cell(state="c")(lambda x, h: x)


@dg.cell
def doubled(x):
    """Twice as much."""
    return x * 2


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_copies_use_their_own_weights(clone):
    model = Recurrence()
    model.kept = [doubled, model.step, dg.cell(model.plain, state=["h"])]
    original, _ = run(model.step)
    twin = clone(model)
    twin.gates.weight.set(np.zeros((8, 8)))
    assert twin.kept[0] is doubled
    assert doubled.__doc__ == "Twice as much."
    for function in (twin.step, *twin.kept[1:]):
        assert_allclose(run(function)[0], run(twin.plain)[0], rtol=1e-4, atol=1e-6)
    assert_allclose(run(model.step)[0], original)


def test_a_model_is_freed_without_the_collector():
    model = Recurrence()
    run(model.step)
    gc.disable()
    try:
        reference = weakref.ref(model)
        del model
        assert reference() is None
    finally:
        gc.enable()
