"""Layers that users write."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dyngrad as dg
from dyngrad import nn

X = np.random.default_rng(0).normal(size=(3, 4))


class Centred(dg.Module):
    def __init__(self):
        self.linear = nn.Linear(4, 2)
        self.average = dg.Parameter(np.zeros(4), statistic=True)

    @dg.compose("centred")
    def __call__(self, x):
        dg.mean(x, 0).track(self.average, 0.5)
        return self.linear(x - dg.mean(x, 0))


def test_a_failed_call_names_the_layer_and_changes_nothing(graph):
    layer, x = Centred(), dg.array(X)
    layer.linear = nn.Linear(5, 2)
    before = graph.node_count
    with pytest.raises(ValueError, match=r"^centred: .*\[5, 2\]"):
        layer(x)
    assert graph.node_count == before
    assert_allclose(x.sum().item(), X.sum(), atol=1e-5)
    assert not layer.average.numpy().any()


def test_a_call_moves_its_average_at_once_and_the_layer_pickles(graph):
    layer = Centred()
    y = layer(X)
    assert_allclose(layer.average.numpy(), X.mean(0) / 2, atol=1e-6)
    assert pickle.loads(pickle.dumps(layer))(x=X).tolist() == y.tolist()


def test_an_exception_of_the_users_passes_and_its_expressions_are_refused(graph):
    made = []

    @dg.compose("layer")
    def layer(x):
        made.append(x * 2)
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        layer(dg.ones(2))
    dg.ones(2) * 3
    with pytest.raises(RuntimeError, match="dropped"):
        made[0].numpy()


def test_a_composed_function_may_read_values_and_needs_no_current_graph():
    largest = dg.compose("largest")(lambda x: x[int(x.argmax())])
    with dg.Graph():
        x = dg.array([1.0, 5.0, 2.0])
    assert largest(x).item() == 5
    assert dg.compose("double")(lambda number: 2 * number)(4) == 8


def test_a_cell_compiles_a_composed_function_and_follows_what_it_reads():
    scales = [2.0]
    scaled = dg.compose("scaled")(lambda x: x * scales[0])
    step = dg.cell(lambda x: scaled(x) + 1)
    with dg.Profiler() as profiler, dg.Graph():
        first = [step(dg.ones(())).item() for _ in range(3)]
        scales[0] = 5.0
        assert (first, step(dg.ones(())).item()) == ([3] * 3, 6)
    assert not profiler.plain_cells


def test_the_name_is_required():
    with pytest.raises(TypeError, match="expected a name"):
        dg.compose(lambda x: x)
