"""No gradient is cut, and no edit is lost, without an error."""

import collections
import copy
import dataclasses
import functools
import operator
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dyngrad as dg
from dyngrad import nn

FILES = Path(__file__).parent / "files"
VALUES = np.array([[0.2, 0.5, 0.3], [0.9, 0.1, 0.7]])

FORMULAS = [
    lambda x: np.tanh(x) + np.exp(x) * np.log2(x) - np.arcsin(x) / np.sqrt(x),
    lambda x: np.ones(3) - x * np.float64(2) + np.float32(3) ** x,
    lambda x: np.maximum(0.4, x) + np.abs(-x) + np.reciprocal(x),
    lambda x: np.sum(x) + np.mean(x, axis=0) + np.max(x, 1, keepdims=True) + np.std(x) * np.var(x, -1)[0],
    lambda x: np.dot(x, VALUES.T) + VALUES @ np.transpose(x) + np.dot(2, np.outer(x[:, 0], x[:, 1])),
    lambda x: np.linalg.norm(x) + np.linalg.norm(x, axis=0) + np.linalg.norm(x, 2, -1, True),
    lambda x: np.vstack([np.hstack(np.split(x, 3, 1)[::-1]), x[0]]) * np.moveaxis(x[None], 1, -1).sum(),
    lambda x: np.linalg.inv(x[:, :2]),
    lambda x: np.concatenate([x, VALUES], axis=1) + np.ravel(np.stack([x[0], x[1]], 1)),
    lambda x: np.where(VALUES > 0.4, x, 0) + np.clip(x, None, 0.6) + np.flip(x) + np.sort(x),
    lambda x: np.cumsum(np.reshape(x, (3, 2))) + np.squeeze(np.expand_dims(np.take(x, [0] * 6), 0)),
    lambda x: np.take_along_axis(x, np.array([[-1, 0], [1, 1]]), 1),
    lambda x: np.take_along_axis(x, np.array([[1, 0, -2]]), 0),
]


@pytest.mark.parametrize("formula", FORMULAS)
def test_numpys_functions_are_ours(graph, formula):
    weight = dg.Parameter(VALUES)
    result = formula(weight)
    assert_allclose(result.numpy(), formula(VALUES), rtol=1e-5)
    result.sum().backward()
    steps = 1e-6 * np.eye(6).reshape(6, 2, 3)
    slopes = [(formula(VALUES + step).sum() - formula(VALUES - step).sum()) / 2e-6 for step in steps]
    assert_allclose(weight.grad.ravel(), slopes, rtol=1e-3, atol=1e-4)


CONVERSIONS = [
    np.asarray,
    np.from_dlpack,
    np.median,
    np.cbrt,
    np.add.reduce,
    lambda x: np.mean([x, x]),
    lambda x: np.sum(x, dtype=np.float64),
    lambda x: np.nansum(x),
    lambda x: np.copyto(np.zeros(2), x),
    lambda x: operator.iadd(np.zeros(2), x),
    lambda x: dg.ones(2).leaky_relu(x[0]),
    lambda x: dg.full(2, x[0]),
    lambda x: dg.SparseMatrix([0, 1], [0, 1], x, (2, 2)),
]


@pytest.mark.parametrize("convert", CONVERSIONS)
def test_a_conversion_raises_only_where_it_would_cut_a_gradient(convert):
    weight, frozen = dg.Parameter([1.0, 2.0]), dg.Parameter([1.0, 2.0], frozen=True)
    with dg.Graph():
        for trained in (weight, weight * 2, dg.concat([weight[[1]], frozen[[0]]])):
            with pytest.raises((RuntimeError, BufferError), match="gradient"):
                convert(trained)
        for constant in (frozen, frozen * 2, dg.ones(2), weight.stop_gradient(), weight > 1):
            convert(constant)
    with dg.Graph(training=False):
        convert(weight * 2)


def test_what_has_no_gradient_comes_from_numpy(graph):
    x = dg.Parameter([1.0, 3.0]) * 1
    assert (np.argmax(x), np.shape(x), np.isnan(x).any(), np.allclose(x, [1, 3])) == (1, (2,), False, True)
    assert np.zeros_like(x).tolist() == [0, 0]
    assert (float(x[0]), x[1].item(), x.numpy().tolist()) == (1, 3, [1, 3])
    assert dg.Parameter(x).tolist() == [1, 3]


def test_outside_a_graph_a_parameter_is_its_values():
    weight = dg.Parameter([3.0, 4.0])
    assert (np.linalg.norm(weight), np.mean(weight), np.asarray(weight).tolist()) == (5, 3.5, [3, 4])
    with pytest.raises(RuntimeError, match="no graph"):
        np.square(weight)


def test_no_copy_is_made_against_the_callers_will():
    weight = dg.Parameter([1.0])
    assert np.shares_memory(np.asarray(weight, copy=False), weight.numpy())
    with dg.Graph(training=False):
        for refused in (lambda: np.asarray(weight + 1, copy=False), lambda: np.asarray(weight, float, copy=False)):
            with pytest.raises(ValueError, match="copy"):
                refused()
        with pytest.raises(BufferError, match="copy"):
            weight.__dlpack__(copy=False)


def test_an_edit_of_a_gradient_takes_effect_or_raises(graph):
    weight, x = dg.Parameter([1.0, 2.0]), dg.ones(2)
    (weight * weight * x).sum().backward()
    weight.grad *= 2
    held = weight.grad
    held += 1
    assert weight.grad.tolist() == [5, 9]
    for gradient in (weight.grad, x.grad):
        for edit in (
            lambda g: operator.setitem(g, 0, 0),
            lambda g: np.clip(g, 0, 1, out=g),
            lambda g: g.fill(0),
            lambda g: operator.imul(g[:1], 0),
        ):
            with pytest.raises(ValueError, match="read-only"):
                edit(gradient)
    weight.grad = None
    held += 1
    assert (held.tolist(), weight.grad.tolist()) == ([6, 10], [0, 0])
    own = held.copy()
    own[0] = 0
    assert type(held * 2) is type(pickle.loads(pickle.dumps(held))) is np.ndarray
    assert type(held.sum()) is np.float32


@pytest.mark.parametrize("edit", [operator.iadd, operator.isub, operator.imul, operator.itruediv, operator.ipow])
def test_a_parameter_refuses_operators_in_place(graph, edit):
    with pytest.raises(TypeError, match="set"):
        edit(dg.Parameter([1.0]), 2)


def test_a_mask_is_never_lost(graph):
    masked = np.ma.array([0, 1], mask=[0, 1])
    x = dg.ones(2)
    for use in (dg.array, dg.Parameter, x.take, x.__mul__, lambda m: dg.array([m, m]), lambda m: dg.Topology(m, m)):
        with pytest.raises(TypeError, match="mask"):
            use(masked)


def test_large_indices_keep_their_bits():
    with dg.Graph(training=False):
        x = (dg.ones((2**12 + 1, 1)) * np.arange(2**12)).flatten()
        assert x.take_along_axis(np.array([2**24 + 1, -1])).tolist() == [1, 2**12 - 1]
        with pytest.raises(IndexError, match="out of range"):
            dg.ones((2, 2)).take_along_axis([[2], [0]])


class Plain:
    def __init__(self, layer):
        self.layer = layer

    def apply(self, x):
        return self.layer(x)


@dataclasses.dataclass(slots=True)
class Slotted(dg.Module):
    layer: nn.Linear


HOLDERS = {
    "held/layer/weight": [Plain, Slotted, lambda layer: Plain(layer).apply, lambda layer: lambda x: layer(x)],
    "held/weight": [dg.cell, lambda layer: layer.__call__, functools.partial],
    "held/0/weight": [lambda layer: collections.UserList([layer]), lambda layer: np.array([layer])],
    "held/a/weight": [lambda layer: collections.UserDict(a=layer), lambda layer: lambda x, a=layer: a(x)],
}


@pytest.mark.parametrize(("name", "hold"), [(name, hold) for name, holds in HOLDERS.items() for hold in holds])
def test_parameters_are_found_wherever_a_module_holds_them(name, hold):
    layer, model = nn.Linear(1, 1, bias=False), dg.Module()
    model.held = hold(layer)
    assert list(model.parameters()) == [name]
    model.direct = layer
    assert list(model.parameters()) == ["direct/weight"]


def test_a_class_may_hold_parameters_and_a_callback_brings_in_no_parent():
    class Parent(dg.Module):
        shared = nn.Linear(1, 1, bias=False)

        def __init__(self):
            self.child = nn.Linear(1, 1, bias=False)
            self.child.callback = lambda: self

    parent = Parent()
    assert list(parent.parameters()) == ["child/weight", "shared/weight"]
    assert list(parent.child.parameters()) == ["weight"]


def test_an_operation_has_the_attributes_of_its_call(graph):
    class Scaled(dg.Operation):
        def __init__(self):
            self.runs = 0

        def forward(self, x):
            self.runs += 1
            self.kept = x > 0
            return x * self.kept * self.scale

        def backward(self, gradient, result, x):
            return gradient * self.kept * self.scale

    operation, inputs, results = Scaled(), [dg.array([1, -1]), dg.array([-1, 1])], []
    for operation.scale, x in zip((2, 3), inputs, strict=True):
        results.append(operation(x))
    operation.scale = 9
    dg.sum(results).sum().backward()
    assert [result.tolist() for result in results] == [x.grad.tolist() for x in inputs] == [[2, 0], [0, 3]]
    assert (operation.runs, operation.scale) == (2, 9)


def test_a_file_from_before_a_cells_parameters_were_found_still_loads(tmp_path):
    def model(with_cell):
        made = dg.Module()
        made.fast = dg.cell(nn.Linear(1, 1)) if with_cell else None
        made.output = nn.Linear(1, 1)
        return made

    loaded = model(with_cell=True).load(FILES / "beside-a-cell-weights-v1.safetensors")
    assert loaded.output.weight.item() == 7
    resumed = model(with_cell=True)
    assert dg.Trainer(resumed, dg.optim.Adam()).load(FILES / "beside-a-cell-checkpoint-v2.safetensors").steps == 1
    assert resumed.output.weight.item() == 7
    model(with_cell=False).save(tmp_path / "new")
    with pytest.raises(ValueError, match="fast/weight"):
        model(with_cell=True).load(tmp_path / "new")


def test_an_operation_has_the_arrays_and_weights_of_its_call(graph):
    class Scaled(dg.Operation):
        def forward(self, x):
            return x * self.array * self.weight.numpy()

    operation, results = Scaled(), []
    operation.array, operation.weight = np.zeros(1), dg.Parameter([0.0])
    for value in (1, 2, 2, 3):
        operation.array[:] = value
        operation.weight.set([10 * value])
        results += [operation(dg.ones(1)), +operation.weight]
    assert [result.item() for result in results] == [10, 10, 40, 20, 40, 20, 90, 30]


def test_a_copy_does_not_take_on_the_original_through_a_closure():
    model = dg.Module()
    model.layer, model.fast = nn.Linear(1, 1), dg.cell(lambda x: model.layer(x))
    assert list(copy.deepcopy(model).parameters()) == ["layer/weight", "layer/bias"]


def test_a_change_anywhere_in_a_pinned_array_is_refused(tmp_path):
    def trainer(data):
        return dg.Trainer(dg.Parameter([0.0]), dg.optim.Sgd(1), pinned={"data": data})

    trainer(np.zeros(2000)).save(tmp_path / "run")
    trainer(np.zeros(2000)).load(tmp_path / "run")
    with pytest.raises(ValueError, match="data"):
        trainer(np.eye(2000)[1000]).load(tmp_path / "run")
    with pytest.raises(AttributeError, match="clip"):
        trainer(0).clip = 5


@pytest.mark.parametrize("axis", [0, -1, None])
def test_numpys_sort_puts_nan_last(axis):
    values = np.array([[3, np.nan, -np.inf], [np.nan, 1, np.inf], [2, 2, 0]], np.float32)
    with dg.Graph():
        np.testing.assert_array_equal(np.sort(dg.array(values), axis=axis).numpy(), np.sort(values, axis=axis))
