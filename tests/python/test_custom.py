"""Operations written in Python."""

import weakref

import numpy as np
import pytest

import dyngrad as dg


class Outer(dg.Operation):
    def shape(self, a, b):
        return a + b

    def forward(self, a, b):
        return np.multiply.outer(a, b)

    def backward(self, gradient, result, a, b):
        return gradient @ b, None


class Exp(dg.Operation):
    def forward(self, x):
        return np.exp(x)

    def backward(self, gradient, result, x):
        return gradient * result


def test_values_and_gradients(graph):
    a, b = dg.array([0, 0]), dg.array([1, 2, 3])
    result = dg.cell(lambda a, b: Outer()(Exp()(a), b))(a, b)
    result.sum().backward()
    assert (result.tolist(), a.grad.tolist(), b.grad.tolist()) == ([[1, 2, 3]] * 2, [6, 6], [0, 0, 0])


@pytest.mark.parametrize("wrap", [lambda function: function, dg.cell])
def test_a_graph_that_is_gone_holds_no_operation(wrap):
    operation = Exp()
    reference = weakref.ref(operation)
    with dg.Graph():
        wrap(operation)(dg.ones(2)).sum().backward()
    del operation
    assert reference() is None


def fail(*args):
    raise KeyError("mine")


@pytest.mark.parametrize(
    ("method", "body", "error", "message"),
    [
        ("shape", fail, KeyError, "mine"),
        ("forward", fail, KeyError, "mine"),
        ("backward", fail, KeyError, "mine"),
        ("forward", lambda x: np.ones(3), ValueError, r"Exp: the result is \[3\]; expected \[2\]"),
        ("forward", lambda x: dg.ones(2), RuntimeError, "cannot use the graph"),
        ("backward", lambda *args: (1, 2), ValueError, "2 gradients"),
        ("backward", lambda *args: "text", TypeError, "str"),
    ],
)
def test_a_fault_is_raised_and_changes_no_gradient(graph, method, body, error, message):
    operation, weight = Exp(), dg.Parameter([1.0, 2.0])
    setattr(operation, method, body)
    with pytest.raises(error, match=message):
        (operation(weight) * weight).sum().backward()
    assert weight.grad.tolist() == [0, 0]
    graph.clear()
    with pytest.raises(ValueError, match="add"):
        weight + dg.ones(3)
