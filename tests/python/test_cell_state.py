"""A cell follows all the Python state that its function reads, and has its effects once a call."""

import collections
import dataclasses
import enum
import functools
import itertools
import math
import random
import types

import numpy as np
import pytest

import dyngrad as dg
from dyngrad import nn

SCALE = 1.0
UNSCALED = types.SimpleNamespace(scale=1.0)
STAR = dg.Topology([0] * 49, range(1, 50))


def by_global(x):
    return x * SCALE


class Mode(enum.Enum):
    PLAIN = 1
    DOUBLE = 2


@dataclasses.dataclass
class Settings:
    scale: float = 1.0


@dataclasses.dataclass(slots=True)
class Slotted:
    scale: float = 1.0


Pair = collections.namedtuple("Pair", "scale offset")


class Base(dg.Module):
    shared = 1.0

    def __init__(self):
        self.scale = 1.0

    @property
    def doubled(self):
        return 2 * self.scale

    @classmethod
    def of_class(cls, x):
        return x * cls.shared

    @staticmethod
    def of_nothing(x):
        return by_global(x)

    def __call__(self, x):
        return x * self.scale


class Derived(Base):
    def __call__(self, x):
        return super().__call__(x) + 1


class Shown(Base):
    def __str__(self):
        return str(self.scale)


class Forwarding:
    def __init__(self):
        self.values = {"scale": 1.0}

    def __getattr__(self, name):
        return self.values[name]


def setter(target, name):
    return lambda value: setattr(target, name, value)


def item_setter(target, key):
    return lambda value: target.__setitem__(key, value)


def set_global(value):
    global SCALE
    SCALE = value


def through_a_variable():
    scale = 1.0

    def change(value):
        nonlocal scale
        scale = value

    return lambda x: sum(x * scale for _ in range(2)), change


def through_an_attribute(kind):
    holder = kind()
    holder.scale = 1.0
    return lambda x: x * holder.scale, setter(holder, "scale")


def through_a_helper(kind):
    holder = kind()
    return lambda x: (lambda given, y: y * math.sqrt(given.scale))(holder, x), setter(holder, "scale")


def through_a_method(call, kind=Base):
    model = kind()
    return lambda x: call(model, x), setter(model, "scale")


def through_items(items, key):
    return lambda x: x * sum(items.values() if isinstance(items, dict) else items), item_setter(items, key)


def through_a_default():
    def function(x, scales=[1.0]):  # noqa: B006
        return x * scales[0]

    return function, item_setter(function.__defaults__[0], 0)


def through_a_function_attribute():
    def helper(x):
        return x * helper.scale

    return lambda x: helper(x), setter(helper, "scale")


def through_a_longer_list():
    layers = []

    def function(x):
        for layer in layers:
            x = layer(x)
        return x + 0

    return function, lambda value: layers.append(functools.partial(dg.maximum, other=value))


def through_a_replaced(make, use):
    box = types.SimpleNamespace()
    return lambda x: use(box.part, x), lambda value: setattr(box, "part", make(value))


def through_a_layers_setting():
    norm = nn.LayerNorm(2)
    return lambda x: norm(x), setter(norm, "epsilon")


def through_a_missing_attribute():
    forwarding = Forwarding()
    return lambda x: x * forwarding.scale, item_setter(forwarding.values, "scale")


def through_a_shadowed_method():
    model = Base()
    return lambda x: model.of_class(x), lambda value: setattr(model, "of_class", lambda x: x * value)


def through_the_class():
    class Own(Base):
        pass

    model = Own()
    return lambda x: model.of_class(x), setter(Own, "shared")


def through_a_parameter(use):
    weight = dg.Parameter([1.0])

    def change(value):
        weight.set([value])
        weight.frozen = value > 2

    return lambda x: use(weight, x), change


def through_an_array():
    values = np.ones(1)
    return lambda x: x * float(values[0]), item_setter(values, 0)


COMPILED = {
    "variable": through_a_variable,
    "global": lambda: (lambda x: by_global(x), set_global),
    "static method": lambda: (lambda x: Base.of_nothing(x), set_global),
    "inner cell": lambda: (lambda x, inner=dg.cell(by_global): inner(x) + 1, set_global),  # noqa: B008
    "namespace": lambda: through_an_attribute(types.SimpleNamespace),
    "slot": lambda: through_an_attribute(Slotted),
    "module": lambda: through_an_attribute(lambda: types.ModuleType("settings")),
    "dataclass in a helper": lambda: through_a_helper(Settings),
    "slot in a helper": lambda: through_a_helper(Slotted),
    "call": lambda: through_a_method(lambda model, x: model(x)),
    "property": lambda: through_a_method(lambda model, x: x * model.doubled),
    "super": lambda: through_a_method(lambda model, x: model(x), Derived),
    "choice": lambda: through_a_method(lambda model, x: x * (model if x.ndim else None).scale),
    "list": lambda: through_items([1.0, 2.0], 1),
    "deque": lambda: through_items(collections.deque([1.0, 2.0]), 1),
    "dict": lambda: through_items({"a": 1.0}, "b"),
    "default": through_a_default,
    "function attribute": through_a_function_attribute,
    "longer list": through_a_longer_list,
    "named tuple": lambda: through_a_replaced(lambda value: Pair(value, 0), lambda pair, x: x * pair.scale),
    "set": lambda: through_a_replaced(lambda value: {value}, lambda known, x: x * (2.0 in known)),
    "enum": lambda: through_a_replaced(
        lambda value: Mode.DOUBLE if value > 2 else Mode.PLAIN, lambda mode, x: x * (1 + (mode is Mode.DOUBLE))
    ),
    "numpy number": lambda: through_a_replaced(np.float32, lambda value, x: np.tanh(x) / np.sqrt(value)),
    "parameter": lambda: through_a_replaced(lambda value: dg.Parameter([value]), lambda weight, x: x * weight),
    "weights": lambda: through_a_parameter(lambda weight, x: x * weight.exp() + weight[0]),
    "layer": through_a_layers_setting,
    "__getattr__": through_a_missing_attribute,
    "shadowed method": through_a_shadowed_method,
    "class": through_the_class,
    "equality": lambda: through_a_method(
        lambda model, x: x * (model == UNSCALED), lambda: types.SimpleNamespace(scale=1.0)
    ),
    "text": lambda: through_a_method(lambda model, x: x * ("%s" % model == "2.0"), Shown),  # noqa: UP031
    "list of constants": lambda: through_a_replaced(lambda v: [v, 1], lambda pair, x: np.clip(x * pair, 0, 9)[[1, 0]]),
}
PLAIN = {
    "array": through_an_array,
    "format": lambda: through_a_method(lambda model, x: x * float("{0.scale}".format(model))),  # noqa: UP030, UP032
    "own ufunc": lambda: through_a_replaced(lambda v: np.frompyfunc(lambda a: a * v, 1, 1), lambda f, x: x * f(1)),
    "getattr": lambda: through_a_method(lambda model, x: x * getattr(model, "scale", 0)),
    "vars": lambda: through_a_method(lambda model, x: x * model.__dict__["scale"]),
    "item": lambda: through_a_parameter(lambda weight, x: x * weight.item()),
    "frozen": lambda: through_a_parameter(lambda weight, x: x * weight.frozen),
    "expression": lambda: through_a_replaced(lambda value: dg.array(value), lambda scale, x: x * scale),
    "long list": lambda: through_items([1.0] * 1000, 999),
}


@pytest.mark.parametrize("name", [*COMPILED, *PLAIN])
def test_a_change_is_followed_within_a_graph_and_between_graphs(name):
    def run(wrap):
        function, change = (COMPILED | PLAIN)[name]()
        function, results = wrap(function), []
        for values in ([1.0, 2.0, 3.0], [3.0, 1.0, 4.0]):
            with dg.Graph():
                for value in values:
                    change(value)
                    results += [function(dg.array([0.5, 1.5])) for _ in range(3)]
        return [result.tolist() for result in results]

    expected = run(lambda function: function)
    with dg.Profiler() as profiler:
        np.testing.assert_allclose(run(dg.cell), expected, rtol=1e-5)
    assert len({tuple(result) for result in expected}) > 1
    assert bool(profiler.plain_cells) == (name in PLAIN), profiler.plain_cells


def counting_in_a_variable(log):
    calls = 0

    def function(x):
        nonlocal calls
        calls += 1
        log[:] = [calls]
        return x * calls

    return function


def counting_in_an_attribute(log):
    log.append(Settings())

    def function(x):
        log[0].scale += 1
        return x * log[0].scale

    return function


def counting_in_a_dict(log):
    log.append(collections.defaultdict(int))

    def function(x):
        log[0]["calls"] += 1
        return x + 1

    return function


def raising_a_flag(log):
    def function(x):
        log[:] = ["called"]
        return x + 1

    return function


@pytest.mark.parametrize(
    "make",
    [
        counting_in_a_variable,
        counting_in_an_attribute,
        counting_in_a_dict,
        raising_a_flag,
        lambda log: lambda x: log.append(1) or x + 1,
        lambda log: lambda x, add=log.append: add(1) or x + 1,
        lambda log: lambda x, numbers=itertools.count(): x * next(numbers),  # noqa: B008
        lambda log: lambda x, numbers=iter(range(99)): x * next(numbers),  # noqa: B008
        lambda log: lambda x, draws=random.Random(1): x * draws.random(),  # noqa: B008
        lambda log: lambda x, draws=np.random.default_rng(1): x * draws.random(),  # noqa: B008
        lambda log: lambda x: x * random.random(),
        lambda log: lambda x: x * float(dg.init.normal(1)[0]),
        lambda log: lambda x: nn.Linear(1, 1)(x),
        lambda log: lambda x: x * STAR.random_walks([0], 1).item(1),
        lambda log: lambda x: print("called") or x + 1,
    ],
)
def test_effects_happen_once_a_call(make, capsys):
    def run(wrap):
        dg.seed(1)
        random.seed(1)
        log, seen = [], []
        function = wrap(make(log))
        with dg.Graph():
            for call in range(8):
                seen.append((function(dg.ones(1)).item(), repr(log), capsys.readouterr().out))
                if log == ["called"] and call % 3 == 2:
                    log.clear()
        return seen

    assert run(dg.cell) == run(lambda function: function)


def test_one_object_given_twice_is_seen_as_one(graph):
    cell = dg.cell(lambda a, b: a + 1 if a is b else a - 1)
    x, y = dg.zeros(1), dg.zeros(1)
    assert [cell(x, other).item() for other in (x, y, x, y)] == [1, -1, 1, -1]


def test_the_function_does_not_run_again_while_nothing_changes():
    class Model(dg.Module):
        def __init__(self):
            self.layers = [nn.Linear(4, 4), nn.LayerNorm(4), dg.cell(nn.Linear(4, 4))]
            self.gru, self.tree, self.words = nn.Gru(4, 4), nn.TreeLstm(4, 4), nn.Embedding(3, 4)
            self.unread = 0

        def __call__(self, x):
            self.unread += random.random()
            return self.step(x)

        @dg.cell
        def step(self, x):
            assert x.ndim == 1, f"expected a vector, not {x.ndim} axes"
            for layer in self.layers:
                x = layer(x).dropout(0.1 * dg.Graph.current().training)
            return self.gru.step(x).output + self.tree(x + self.words(1)).output

    model = Model()
    with dg.Profiler() as profiler, dg.Graph():
        dg.sum([model(dg.ones(4)) for _ in range(50)]).numpy()
    assert not profiler.plain_cells


def test_the_profiler_names_each_plain_cell_and_the_reason():
    @dg.cell
    def tossing(x):
        return x * random.random()

    @dg.cell
    def reading(x):
        return x * x.item()

    with dg.Profiler() as profiler, dg.Graph():
        for cell in (tossing, reading, tossing, dg.cell(dg.tanh)):
            cell(dg.ones(1))
        reading(x=dg.ones(1))
    names = {entry.name.split(".<locals>.")[1]: entry.count for entry in profiler.plain_cells}
    place = f"at {__file__}:{tossing.__wrapped__.__code__.co_firstlineno}"
    assert names.pop(f"tossing {place}: it uses random.random (builtin_function_or_method)") == 2
    assert sorted(name.split(": ")[1][:12] for name in names) == ["it reads val", "it was given"]
    assert "Cells that ran plainly" in str(profiler)
