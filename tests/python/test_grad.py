"""`dg.grad`: gradients as expressions."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dyngrad as dg


class Cube(dg.Operation):
    def __init__(self, factor=1.0):
        self.factor = factor

    def forward(self, x):
        return self.factor * x**3

    def backward(self, gradient, result, x):
        return 3 * self.factor * x**2 * gradient


class SmoothCube(Cube):
    derivative = Cube.backward


def test_the_result_has_the_form_of_the_variables():
    layer = dg.nn.Linear(2, 1)
    with dg.Graph(training=False):
        x, unused = dg.array([1.0, 2.0]), dg.zeros(3)
        y = layer(x)
        assert_allclose(dg.grad(y, x).numpy(), layer.weight.numpy()[:, 0])
        assert [each.tolist() for each in dg.grad(y, [layer.bias, unused])] == [[1], [0, 0, 0]]
        assert type(dg.grad(y, (x,))) is tuple and dg.grad(y, []) == []
        named = dg.grad(y, layer.parameters())
    assert {name: each.tolist() for name, each in named.items()} == {"weight": [[1], [2]], "bias": [1]}
    assert layer.gradient_norm() == 0


def test_a_step_of_descent_can_be_trained_through():
    weight = dg.Parameter([3.0])
    with dg.Graph():
        adapted = weight - 0.1 * dg.grad((weight**3).sum(), weight)
        adapted.square().sum().backward()
    assert_allclose(weight.grad, [2 * (3 - 2.7) * (1 - 1.8)], rtol=1e-4)


def test_the_gradient_of_a_partition_function_gives_marginals():
    crf, tags = dg.nn.Crf(3), [2, 0]
    with dg.Graph():
        scores = dg.array(np.arange(6.0).reshape(2, 3) / 5)
        marginals = dg.grad(crf.loss(scores, tags), scores) + np.eye(3)[tags]
        assert_allclose(marginals.sum(1).numpy(), [1, 1], rtol=1e-5)
        marginals[0, 0].backward()
    assert crf.gradient_norm() > 0


def test_examples_that_decide_take_their_gradients_in_a_map():
    def descend(start):
        x, steps = dg.array(start), 0
        while abs((slope := dg.grad(x.cosh(), x)).item()) > 1e-3:
            x, steps = x - 0.3 * slope, steps + 1
        return steps

    with dg.Graph():
        assert dg.map(descend, [0.1, 2.0, -1.0]) == [descend(start) for start in [0.1, 2.0, -1.0]]


def test_a_cell_may_take_gradients_and_be_scanned():
    @dg.cell
    def kick(force, x):
        return x - 0.1 * dg.grad((x**2 * force).sum(), x)

    with dg.Graph():
        start = dg.array([1.0])
        path = dg.scan(kick, dg.array([[1.0], [2.0]]), start)
        assert_allclose(path.numpy(), [[0.8], [0.48]], rtol=1e-6)
        assert_allclose(dg.grad(path[-1], start).numpy(), [0.48], rtol=1e-6)


def test_an_operation_gives_its_derivative_with_the_attributes_of_its_call():
    cube = SmoothCube(2.0)
    with dg.Graph():
        x = dg.array(2.0)
        y = cube(x)
    cube.factor = 0.0
    assert (dg.grad(y, x).item(), dg.grad(dg.grad(y, x), x).item()) == (24, 24)


def test_bad_calls_name_the_cause_and_record_nothing():
    class Wrong(Cube):
        def derivative(self, gradient, result, x):
            return gradient[:1] if self.factor else 1 / 0

    with dg.Graph() as graph:
        x = dg.array([1.0, 2.0])
        plain, short, raising = (operation(x).sum() for operation in (Cube(), Wrong(), Wrong(0)))
        count = graph.node_count
        with pytest.raises(NotImplementedError, match="Cube has no method `derivative`"):
            dg.grad(plain, x)
        with pytest.raises(ValueError, match=r"grad: Wrong: gradient 0 is \[1\]; expected \[2\]"):
            dg.grad(short, x)
        with pytest.raises(ZeroDivisionError):
            dg.grad(raising, x)
        with pytest.raises(ValueError, match="expected a single element"):
            dg.grad(x, x)
        with pytest.raises(TypeError, match="ndarray is not an expression or a parameter"):
            dg.grad(plain, np.ones(2))
        assert graph.node_count == count


@pytest.mark.parametrize("convert", [np.sinc, np.asarray, np.from_dlpack, lambda x: np.interp(x, [0, 1], [0, 2])])
def test_a_value_that_went_through_numpy_is_refused_by_its_line(convert):
    with dg.Graph(training=False):
        x, other = dg.array([0.5]), dg.array([0.25])
        earlier = (x * convert(other) + (x * x).numpy()).sum()
        y = (x * convert(x * 2)).sum()
        assert dg.grad(earlier, x).tolist() == pytest.approx(convert(other).tolist())
        with pytest.raises(ValueError, match=r"left the graph at .*test_grad.py:\d+.*would be lost"):
            dg.grad(y, x)
        assert dg.grad((fresh := dg.array(3.0)) * y, fresh).item() == y.item()


def test_the_deviation_of_equal_elements_has_no_curvature():
    with dg.Graph():
        x = dg.ones((2, 3))
        for y in x.std(), x.std(1).sum():
            assert not dg.grad((dg.grad(y, x) - np.eye(2, 3)).square().sum(), x).numpy().any()


@pytest.mark.parametrize("count", [1, 2])
def test_a_slice_is_a_variable_of_its_own_whatever_it_covers(count):
    with dg.Graph():
        x = dg.array([2.0, 3.0])
        part = x[:count]
        assert dg.grad(x.sum() * part.sum(), part).tolist() == [5] * count


class Reader(dg.Module):
    def __init__(self):
        self.words, self.lstm, self.mix = dg.nn.Embedding(5, 3), dg.nn.Lstm(3, 4), dg.nn.Linear(4, 4)

    @dg.cell
    def step(self, h):
        return self.mix(h).tanh()

    def __call__(self, ids):
        outputs, _ = self.lstm.scan(self.words(ids))
        return self.step(outputs).square().sum() + self.lstm([self.words(ids[0])])[0].sum()


def test_each_example_of_a_map_adapts_any_layers_in_its_own_way():
    model, tasks = Reader(), [[1, 2, 3], [4, 0], [2, 2, 1, 0]]
    weights = model.parameters()

    def adapted(ids):
        return {name: weights[name] - 0.3 * slope for name, slope in dg.grad(model(ids), weights).items()}

    def after_a_step(ids):
        with dg.substitute(model, adapted(ids)):
            (dg.ones(1) + 1).item()
            return model(ids[::-1])

    def by_setting(ids):
        with dg.Graph():
            twin = copy.deepcopy(model)
            for name, values in adapted(ids).items():
                twin.parameters()[name].set(values.numpy())
            return twin(ids[::-1]).item()

    with dg.Graph():
        before, losses = model(tasks[0]).item(), dg.map(after_a_step, tasks)
        assert [loss.item() for loss in losses] == pytest.approx(list(map(by_setting, tasks)), rel=1e-5)
        assert model(tasks[0]).item() == before
        dg.sum(losses).backward()
    for parameter in weights.values():
        start, totals = parameter.numpy(), []
        direction = np.random.default_rng(1).normal(size=start.shape)
        for distance in 3e-3, -3e-3, 0:
            parameter.set(start + distance * direction)
            totals.append(sum(map(by_setting, tasks)))
        assert (parameter.grad * direction).sum() == pytest.approx((totals[0] - totals[1]) / 6e-3, rel=0.01, abs=2e-3)


def test_a_bad_substitute_is_named_and_changes_nothing():
    layer = dg.nn.Linear(2, 1)
    with dg.Graph():
        for weights, cause in [({"wait": 0}, "no parameter 'wait'"), ({"bias": [1], "weight": [1]}, r"\[2, 1\]")]:
            with pytest.raises(ValueError, match=cause), dg.substitute(layer, weights):
                pass
        assert layer([0, 0]).item() == 0


def test_the_grad_of_an_input_that_went_through_numpy_is_refused_and_others_are_not():
    with dg.Graph():
        x, other = dg.array([0.5]), dg.array([2.0])
        loss = (other * np.sinc(x * 1) + other * other.numpy()).sum()
        np.asarray(other)
        loss.backward()
        assert other.grad.tolist() == pytest.approx([2 / np.pi + 2])
        with pytest.raises(ValueError, match=r"left the graph at .*test_grad.py:\d+"):
            x.grad  # noqa: B018
