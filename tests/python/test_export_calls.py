"""Every operation and layer gives in an exported model what it gives in Python."""

import numpy as np
import pytest
import test_layers
from export_models import assert_same, floats, in_python
from test_layers import RING
from test_operations import CASES, FORMULAS, LABELS, UNIT, X, Y

import dyngrad as dg
from dyngrad._native import layers, ops
from dyngrad._native.core import LoadedModel


@pytest.fixture
def check(tmp_path):
    def check(function, **request):
        dg.export(function, tmp_path / "model", **request)
        assert_same(dg.load_exported(tmp_path / "model")(**request), in_python(function, request))

    return check


@pytest.mark.parametrize(("name", "operands", "settings", "expected"), CASES)
def test_an_operation(check, name, operands, settings, expected):
    request = {f"x{at}": np.array([operand]) for at, operand in enumerate(operands)}
    check(lambda **given: getattr(dg, name)(*(x[0] for x in given.values()), **settings), **request)


@pytest.mark.parametrize("name", FORMULAS)
def test_a_formula(check, name):
    check(lambda x, y: FORMULAS[name](dg, x, y), x=X, y=Y)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, i: x.top_k(2, axis=0) + tuple(x.chunks(2)) + tuple(x.split([1, -1], 1)),
        lambda x, i: dg.one_hot(i, 4) * x.stop_gradient().scale_gradient(2).with_gradient_of(x).dropout(0.5).noise(1),
        lambda x, i: (dg.arange(2, 9, 3), dg.arange(0, 1, 0.3), dg.arange(3, dtype=float), dg.arange(2.0, dtype=int)),
        lambda x, i: (dg.array(i), dg.array(x, int), dg.array(2**24 + 1, "int32"), i.astype(np.float64) / 2),
        lambda x, i: (dg.where(i > 0, 2**24 + 1, i), dg.maximum(i, 1), dg.clip(i, 1, 2), dg.stack([i[0], 2**24 + 1])),
        lambda x, i: (
            x.take(-i),
            x.take(i - 1, 1),
            x.take_along_axis(i[:, None]),
            x.pick(i),
            x[None].squeeze(0),
            x[0][[[0], [-1]]],
        ),
        lambda x, i: x.cross_entropy(i, weight=UNIT[0], ignore_index=0, label_smoothing=0.1, reduction="mean"),
        lambda x, i: (x.cross_entropy(x.softmax()), x.cross_entropy(i, reduction="sum"), x.cross_entropy(i * 1.0)),
        lambda x, i: x.attention(x[:, :2], x[:, 2:], 2, key_heads=1, mask=i > 0, bias=x[:, :3], dropout=0.5),
        lambda x, i: x.attention(x, x, 2, causal=True, pair_bias=floats(3, 3, 2)),
    ],
)
def test_other_calls(check, function):
    check(function, x=X, i=LABELS)


@pytest.mark.parametrize(("make", "call", "shape"), test_layers.LAYERS)
def test_a_layer(check, monkeypatch, make, call, shape):
    layer = make()

    def function(x, ring):
        # The rows are fixed, since some cases loop over them.
        monkeypatch.setattr(test_layers, "X", x[0])
        monkeypatch.setattr(test_layers, "RING", ring if "block" in call.__code__.co_names else RING)
        return call(layer)

    check(function, x=test_layers.X[None], ring=RING)


def test_every_operation_and_every_method_of_a_layer_can_be_called():
    classes = [kind for kind in vars(layers).values() if isinstance(kind, type)]
    methods = {f"{kind.__name__}.{name}" for kind in classes for name in vars(kind) if not name.startswith("_")}
    lacking = {name for name in {*ops.__all__, *methods} if not LoadedModel.can_call(name)}
    assert lacking == {"track", "Relations.type_count", "Relations.types"}
