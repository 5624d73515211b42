"""Each operation against NumPy: its value, its gradient, and its method."""

import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

import dyngrad as dg
from dyngrad._native import ops

RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.normal(size=shape).astype(np.float32).astype(float)


def unit(*shape):
    return RANDOM.uniform(0.1, 0.9, size=shape).astype(np.float32).astype(float)


X, Y, CUBE, UNIT = normal(3, 4), normal(3, 4), normal(2, 3, 4), unit(3, 4)
MASK, LABELS = X > 0, np.array([3, 0, 2])
SQUARE = normal(2, 3, 3) + 3 * np.eye(3)
erf = np.vectorize(math.erf)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def logsumexp(x, axis=-1, keepdims=True):
    return np.log(np.exp(x).sum(axis, keepdims=keepdims))


def softmax(x, axis=-1):
    return np.exp(x - logsumexp(x, axis))


def sparsemax(x):
    ranked = -np.sort(-x)
    return np.maximum(x - ((ranked.cumsum(-1) - 1) / np.arange(1, x.shape[-1] + 1)).max(-1, keepdims=True), 0)


def capped_softmax(x, bounds):
    capped = np.zeros(x.shape, bool)
    for _ in range(x.shape[-1]):
        free = np.exp(x) * ~capped
        result = np.where(capped, bounds, free / free.sum() * (1 - bounds[capped].sum()))
        capped |= result > bounds
    return result


def attention(q, k, v):
    scores = np.einsum("ihd,jhd->hij", q.reshape(3, 2, 2), k.reshape(3, 2, 2)) / np.sqrt(2)
    return np.einsum("hij,jhd->ihd", softmax(np.where(np.tri(3), scores, -np.inf)), v.reshape(3, 2, 2)).reshape(3, 4)


def circular(x, y, sign):
    return np.stack([(x * y[:, (i + sign * np.arange(4)) % 4]).sum(-1) for i in range(4)], -1)


def bce(p, t):
    return -t * np.log(p) - (1 - t) * np.log(1 - p)


def case(name, operands, expected=None, **settings):
    expected = expected or (lambda *args: getattr(np, name)(*args, **settings))
    return pytest.param(name, operands, settings, expected, id=f"{name}{settings or ''}")


CASES = [
    *(case(name, [X]) for name in "abs square exp expm1 sin cos sinh cosh tanh asinh atan round floor ceil".split()),
    *(case(name, [UNIT]) for name in "sqrt log log1p tan asin acos atanh".split()),
    *(case(name, [X, Y[0]]) for name in "maximum minimum atan2 vecdot".split()),
    *(
        case(name, [CUBE], axis=axis, keepdims=keepdims)
        for name in "sum prod mean max min var std".split()
        for axis in (None, 1, -1, (0, 2), ())
        for keepdims in (False, True)
        if (name, axis) != ("std", ())
    ),
    *(
        case(name, [CUBE], axis=axis, keepdims=keepdims)
        for name in ("argmax", "argmin")
        for axis in (None, 1)
        for keepdims in (False, True)
    ),
    *(case(name, [CUBE], axis=axis) for name in "cumsum sort argsort flip expand_dims".split() for axis in (0, -1)),
    case("sign", [X]),
    case("cumsum", [X]),
    *(case(name, [x], k=k) for name in ("tril", "triu") for x in (CUBE, X[0]) for k in (-1, 0, 2, 9)),
    case("diagonal", [X]),
    *(case("diagonal", [CUBE], offset=offset, axis1=-1, axis2=0) for offset in (-5, -1, 1)),
    case("cross", [normal(2, 1, 3), normal(4, 3)]),
    case("cross", [CUBE, normal(1, 3)], axis=1),
    case("acosh", [UNIT + 1]),
    case("pow", [UNIT, Y]),
    case("erf", [X], erf),
    case("lgamma", [UNIT], np.vectorize(math.lgamma)),
    case("clip", [X, -UNIT, UNIT]),
    case("sigmoid", [X], sigmoid),
    case("log_sigmoid", [X], lambda x: np.log(sigmoid(x))),
    case("relu", [X], lambda x: np.maximum(x, 0)),
    case("leaky_relu", [X], lambda x: np.maximum(x, 0.01 * x)),
    case("elu", [X], lambda x: np.where(x > 0, x, 0.5 * np.expm1(x)), alpha=0.5),
    case("selu", [X], lambda x: 1.050701 * np.where(x > 0, x, 1.673263 * np.expm1(x))),
    case("gelu", [X], lambda x: x * (1 + erf(x / np.sqrt(2))) / 2),
    case("silu", [X], lambda x: x * sigmoid(x)),
    case("softplus", [X], lambda x: np.log1p(np.exp(x))),
    case("softsign", [X], lambda x: x / (1 + abs(x))),
    case("masked", [Y], lambda y: y * MASK, mask=MASK),
    case("binary_cross_entropy", [UNIT, unit(3, 4)], bce),
    case("binary_cross_entropy_with_logits", [X, UNIT], lambda x, t: bce(sigmoid(x), t)),
    case("huber_loss", [X, Y], lambda x, t: np.where(abs(x - t) < 1, (x - t) ** 2 / 2, abs(x - t) - 0.5)),
    case("margin_ranking_loss", [X, Y], lambda x, y: np.maximum(0, 0.5 - x + y), margin=0.5),
    case("poisson_loss", [X], lambda x: np.exp(x) - 3 * x + math.log(6), counts=3),
    case("logsumexp", [X], lambda x: logsumexp(x, 0), axis=0, keepdims=True),
    case("reshape", [CUBE], lambda x: x.reshape(4, -1), shape=(4, -1)),
    case("transpose", [CUBE]),
    case("transpose", [CUBE], axes=(1, -1, 0)),
    case("flatten", [CUBE], np.ravel),
    case("squeeze", [normal(1, 3, 1)]),
    case("squeeze", [normal(1, 3, 1)], axis=-1),
    case("swapaxes", [CUBE], lambda x: x.swapaxes(0, 2), first=0, second=-1),
    case("broadcast_to", [X], shape=(2, 3, 4)),
    case("pad", [X], lambda x: np.pad(x, [(1, 2), (0, 0)], constant_values=7), before=1, after=2, axis=0, value=7),
    case("windows", [X], lambda x: sliding_window_view(x, 2, 1)[:, ::2], size=2, axis=1, step=2),
    case("take", [X], indices=[[-1, 0], [0, 2]], axis=1),
    case("take", [X], indices=[11, -2]),
    case("take_along_axis", [X], indices=LABELS[:, None], axis=1),
    *(case("take_along_axis", [x], indices=i, axis=1) for x in (X, X[:1]) for i in (LABELS[:, None], -LABELS[None])),
    case("take_along_axis", [CUBE], indices=np.array([[[2], [0]], [[-1], [1]]]), axis=1),
    case(
        "scatter",
        [X],
        lambda x: np.stack([x[1], 1 + 0 * x[0], x[0] * x[2]]),
        indices=[2, 0, 2],
        count=3,
        reduce="product",
    ),
    case("segment_mean", [X], lambda x: np.stack([x[1], 0 * x[0], x[::2].mean(0)]), indices=[2, 0, 2], count=3),
    case("matmul", [CUBE, normal(4, 5)]),
    case("matmul", [X, normal(4)]),
    case("affine", [X, normal(4, 5), normal(5)], lambda x, w, b: x @ w + b),
    case("tensordot", [CUBE, normal(3, 4, 2)]),
    case("bilinear", [X, normal(4, 4, 2), Y], lambda x, w, y: np.einsum("ri,ijk,rj->rk", x, w, y)),
    case("inverse", [SQUARE], np.linalg.inv),
    case("log_abs_det", [SQUARE], lambda x: np.linalg.slogdet(x)[1]),
    case("attention", [X, Y, UNIT], attention, heads=2, causal=True),
    case(
        "conv1d",
        [normal(5, 2), normal(3, 2, 4)],
        lambda x, f: np.einsum("tcs,sco->to", sliding_window_view(np.pad(x, [(1, 1), (0, 0)]), 3, 0), f),
        padding="same",
    ),
    case(
        "conv2d",
        [normal(4, 5, 2), normal(2, 3, 2, 3)],
        lambda x, f: np.einsum("yxcij,ijco->yxo", sliding_window_view(x, (2, 3), (0, 1))[:, ::2], f),
        step=(1, 2),
    ),
    case("max_pool", [normal(4, 3)], lambda x: x.reshape(2, 2, 3).max(1), size=2),
    case("max_pool2d", [normal(4, 4, 3)], lambda x: x.reshape(2, 2, 2, 2, 3).max((1, 3)), size=2),
    case("k_max_pool", [X], lambda x: np.take_along_axis(x, np.sort(x.argsort(0)[1:], 0), 0), count=2),
    case("circular_convolution", [X, Y], lambda x, y: circular(x, y, -1)),
    case("circular_correlation", [X, Y], lambda x, y: circular(x, y, 1)),
    case("softmax", [X], lambda x: softmax(x, 0), axis=0),
    case("log_softmax", [X], lambda x: x - logsumexp(x)),
    case("masked_log_softmax", [X], lambda x: x - logsumexp(x), allowed=[1, 1, 1, 1]),
    case("sparsemax", [X], sparsemax),
    case("constrained_softmax", [np.array([2.0, 0.5, 0]), np.array([0.5, 0.9, 0.9])], capped_softmax),
    case("hardmax", [X], lambda x: np.eye(4)[x.argmax(-1)]),
    case("cross_entropy", [X], lambda x: (logsumexp(x) - x)[range(3), LABELS], labels=LABELS),
    case("hinge_loss", [X], lambda x: np.maximum(0, 1 - x[range(3), LABELS, None] + x).sum(-1) - 1, labels=LABELS),
    case(
        "sparsemax_loss",
        [X],
        lambda x: (((x - np.eye(4)[LABELS]) ** 2).sum(-1) - ((x - sparsemax(x)) ** 2).sum(-1)) / 2,
        targets=np.eye(4)[LABELS],
    ),
    case("pick", [X], lambda x: x[range(3), LABELS], labels=LABELS.tolist()),
    case("layer_norm", [X], lambda x: (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)),
    case("rms_norm", [X], lambda x: x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5)),
    case("l2_norm", [X], lambda x: np.linalg.norm(x, axis=-1)),
    case("l2_normalize", [X], lambda x: x / np.linalg.norm(x, axis=-1, keepdims=True)),
]

FORMULAS = {
    "operators": lambda m, x, y: (2 - x) * (y + 1) / (3 + y**2) - (-x) ** 2 + 2**x + 1 / (2 + abs(+x)),
    "arrays": lambda m, x, y: UNIT * x + (Y.T @ x)[0] - np.float32(2) * y @ np.eye(4),
    "transposes": lambda m, x, y: x.T @ y + y.mT @ x + x.reshape(2, 6).transpose(1, 0).reshape((4, 3)) @ y,
    "comparisons": lambda m, x, y: x * (x < y) + (x <= 0) + (x > y) * 2.0 + (x >= x) + (x == x) * 3.0 + (x != y),
    "logic": lambda m, x, y: x * ((x > 0) & ~(y > 0)) + y * (MASK | (y > 0)) + (MASK & (y > 0) | (x > y)),
    "where": lambda m, x, y: m.where(x > 0, x, y) + m.where(MASK, 1.0, y),
    "concat": lambda m, x, y: m.concat([x, y, UNIT]) + m.concat([x, y], axis=-1).sum(),
    "split": lambda m, x, y: m.split(x, 2, 1)[1] * m.concat(m.split(y, [-1, 1, 9, 2], axis=-1), axis=1)[:, 3:5],
    "einsum": lambda m, x, y: m.einsum("ij,kj,k", x, y, UNIT[:, 0]),
    "stack": lambda m, x, y: m.stack([x, y], axis=1),
    "array": lambda m, x, y: m.array([[x[0, 0], 1.0], [y[1, 1], x[2, 2]]]),
    "lists": lambda m, x, y: m.sum([x, y], axis=0) * m.mean([x, y], axis=0) + m.sum([x, y]) + m.mean([x, y]),
    "zeros ones full": lambda m, x, y: m.zeros(4) + m.ones((3, 1)) * x + m.full((), 2.5) * y,
}


def check(function, operands, expected):
    with dg.Graph():
        inputs = [dg.array(operand) for operand in operands]
        result = function(*inputs)
        assert result.shape == np.shape(expected(*operands))
        assert_allclose(result.numpy(), expected(*operands), rtol=1e-4, atol=1e-5)
        weights = np.random.default_rng(1).normal(size=result.shape)
        (result * weights).sum().backward()
    for position, operand in enumerate(operands):
        slopes = np.zeros(operand.shape)
        for index in np.ndindex(operand.shape):
            for sign in (1, -1):
                moved = [each.copy() for each in operands]
                moved[position][index] += sign * 1e-6
                slopes[index] += sign * (expected(*moved) * weights).sum() / 2e-6
        assert_allclose(inputs[position].grad, slopes, rtol=2e-3, atol=1e-4)


@pytest.mark.parametrize(("name", "operands", "settings", "expected"), CASES)
def test_function_and_method(name, operands, settings, expected):
    check(lambda *args: getattr(dg, name)(*args, **settings), operands, expected)
    if name in ("reshape", "transpose"):
        check(lambda x: getattr(x, name)(*settings.values()), operands, expected)
    else:
        check(lambda x, *rest: getattr(x, name)(*rest, **settings), operands, expected)


@pytest.mark.parametrize("name", FORMULAS)
def test_the_same_formula_runs_on_numpy(name):
    check(lambda x, y: FORMULAS[name](dg, x, y), [X, Y], lambda x, y: FORMULAS[name](np, x, y))


@pytest.mark.parametrize(
    "formula",
    [
        lambda x, y: np.einsum("ij,kj->ki", x, y, optimize=True),
        lambda x, y: np.tril(x, k=1) + np.triu(y) * np.trace(y, 1),
        lambda x, y: np.diagonal(x, 1) * np.prod(y, axis=1),
        lambda x, y: np.cross(x, y, axis=0),
        lambda x, y: np.split(x, [1])[1] + np.split(y, np.int64(3))[0],
        lambda x, y: np.split(np.ravel(x), np.arange(100))[7] + np.split(y, np.array([]).astype(int))[0],
    ],
)
def test_numpys_own_functions_give_expressions(formula):
    check(formula, [X, Y], formula)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda x: x.split(2), ValueError, r"split: axis 0 of \[3, 4\] does not split into 2"),
        (lambda x: x.split(0), ValueError, "into 0 equal parts"),
        (lambda x: x.split([1.5]), TypeError, "integer"),
        (lambda x: x[:0].split(2**60), MemoryError, "split"),
        (lambda x: x.split(range(2**60)), MemoryError, "cannot allocate"),
        (lambda x: x.sum().tril(), ValueError, "tril: the expression is a scalar"),
        (lambda x: dg.zeros(10**6).triu(), ValueError, "triu: .* larger than the limit"),
        (lambda x: x[0].diagonal(), IndexError, r"diagonal: axis 1 is out of range for \[4\]"),
        (lambda x: x.cross(x), ValueError, r"cross: the operands are \[3, 4\] and \[3, 4\]"),
        (lambda x: bool(x), ValueError, r"^bool: the expression is \[3, 4\]; expected a single element"),
        (lambda x: dg.arange(0, 5, 0), ValueError, "^arange: the step is 0"),
        (lambda x: dg.arange(2**40), ValueError, "^arange: .* outside the range of int32"),
        (lambda x: dg.arange(1e30), ValueError, "^arange: .* larger than the limit"),
        (lambda x: x.segment_max([0, 1, 5], 2), IndexError, "^segment_max: index 5 is out of range for 2 segments"),
        (lambda x: x.scatter([0, 1, 1], 2, "median"), ValueError, "^scatter: the reduction is"),
        (lambda x: x.scatter([0, 1, 1], 2**40), ValueError, "^scatter: .* larger than the limit"),
        (lambda x: x.cross_entropy(UNIT[:2]), TypeError, r"^cross_entropy: .* probabilities of \[3, 4\]"),
        (lambda x: x.cross_entropy([0, -1, 2], ignore_index=-100), IndexError, "^cross_entropy: -1 is negative"),
        (lambda x: x.cross_entropy([0, 1, 2**32], reduction="mean"), IndexError, "^cross_entropy: index 4294967296"),
        (lambda x: x.cross_entropy(LABELS, reduction="max"), ValueError, "^cross_entropy: the reduction is"),
        (lambda x: x.top_k(-1), ValueError, "^top_k: the count -1 is negative"),
        (lambda x: dg.conv1d(x, x, padding="full"), ValueError, "^conv1d: the padding"),
        (lambda x: x.prod((0, 0)), ValueError, "prod: the axes"),
    ],
)
def test_bad_calls_are_explained(graph, call, kind, message):
    with pytest.raises(kind, match=message):
        call(dg.array(X))


@pytest.mark.parametrize(
    "arguments", [(5,), (-1,), (2, 9), (9, 2, -3), (np.int64(3),), (3.0,), (0, 1, 0.3), (np.float32(1), -1, -0.5)]
)
@pytest.mark.parametrize("dtype", [None, "float32"])
def test_arange(graph, arguments, dtype):
    expected = np.arange(*arguments, dtype=dtype)
    result = dg.arange(*arguments, dtype=dtype)
    assert result.dtype == (np.int32 if expected.dtype.kind == "i" else np.float32)
    assert_allclose(result.numpy(), expected, rtol=1e-6)


def test_integers_stay_so_where_numpy_keeps_them(graph):
    values = np.arange(9).reshape(3, 3) + 2**24
    x = dg.array(values, "int32")
    for formula in (np.tril, np.diagonal, lambda x: np.prod(x % 7 + 1, axis=0), lambda x: np.cross(x % 5, x % 3)):
        assert_array_equal(formula(x).numpy(), formula(values).astype(np.int32), strict=True)
    assert dg.arange(x[0, 2] % 4).tolist() == [0, 1]


def test_every_operation_has_a_case():
    below = """arange top_k chunks one_hot lookup grad stop_gradient scale_gradient with_gradient_of dropout
        dropout_mask noise sample random_uniform random_normal random_bernoulli random_gumbel"""
    here = {each.values[0] for each in CASES} | set(" ".join([*FORMULAS, below]).split())
    # A binding that is generated needs no case of its own, beside that of its definition.
    crates = Path(__file__).parents[2] / "crates"
    generated = (crates / "dyngrad-python/src/ops/generated.rs").read_text(encoding="utf-8")
    in_rust = "".join(path.read_text(encoding="utf-8") for path in crates.glob("dyngrad/tests/**/*.rs"))
    assert not [name for name in set(ops.__all__) - here if f" {name}(" not in generated or f".{name}(" not in in_rust]


@pytest.mark.parametrize("name", [name for name in ops.__all__ if isinstance(getattr(np, name, None), np.ufunc)])
def test_a_namesake_of_numpys_gives_its_values_and_stands_in_for_it(name):
    ufunc = getattr(np, name)
    operands = [unit(3, 3) + (name == "acosh") for _ in range(ufunc.nin)]
    check(getattr(dg, name), operands, ufunc)
    check(ufunc, operands, ufunc)


def test_a_function_pickles_by_its_name():
    assert pickle.loads(b"cdyngrad._native.ops\ntanh\n.") is pickle.loads(pickle.dumps(dg.tanh)) is dg.tanh


def test_several_results(graph):
    values, indices = dg.top_k(X, 2)
    assert_allclose(values.numpy(), -np.sort(-X)[:, :2])
    assert_array_equal(indices.to_indices(), np.argsort(-X)[:, :2])
    assert_allclose([part.numpy() for part in dg.array(X).chunks(2)], np.split(X, 2, -1))


def test_sums_take_generators_of_any_shapes(graph):
    assert dg.sum(dg.ones(length) for length in range(4)).item() == 6
    assert dg.mean([dg.full(3, 2), dg.full((), 6)]).item() == 3
    assert dg.sum([]).item() == 0


@pytest.mark.parametrize("name", ["sum", "mean", "std", "var", "max", "min", "argmax", "logsumexp", "attention"])
def test_flags_go_by_keyword(graph, name):
    x = dg.array(X)
    arguments = (x, x, 1) if name == "attention" else (0,)
    for call in (getattr(x, name), lambda *rest: getattr(dg, name)(x, *rest)):
        call(*arguments)
        with pytest.raises(TypeError, match="positional"):
            call(*arguments, True)


def test_ids(graph):
    assert_array_equal(dg.one_hot([2, 0], 3).numpy(), np.eye(3)[[2, 0]])
    assert_allclose(dg.lookup(dg.Parameter(X, table=True), [[2], [0]]).numpy(), X[[[2], [0]]])
    assert_allclose(dg.array(X).pick(dg.array(X).argmax(-1)).numpy(), X.max(-1))


def test_gradient_flow(graph):
    x, y, z = dg.ones(()), dg.ones(()), dg.ones(())
    loss = x.stop_gradient() + y.scale_gradient(-2) + (5 * x).with_gradient_of(z)
    loss.backward()
    assert (loss.item(), x.grad, y.grad, z.grad) == (7, 0, -2, 1)


@pytest.mark.parametrize(
    ("draw", "mean", "deviation"),
    [
        (dg.random_uniform, 0.5, 12**-0.5),
        (dg.random_normal, 0, 1),
        (dg.random_gumbel, np.euler_gamma, np.pi / 6**0.5),
        (lambda count: dg.random_bernoulli(count, 0.2), 0.2, 0.4),
        (lambda count: dg.dropout_mask(count, 0.2), 1, 0.5),
        (lambda count: dg.ones(count).dropout(0.2), 1, 0.5),
        (lambda count: dg.ones(count).noise(0.3), 1, 0.3),
        (lambda count: dg.array(np.log([0.8, 0.2])).broadcast_to((count, 2)).sample(), 0.2, 0.4),
    ],
)
def test_draws(graph, draw, mean, deviation):
    values = draw(20_000).numpy()
    assert_allclose([values.mean(), values.std()], [mean, deviation], atol=0.03)
