"""Sums, products and extremes, along axes and by segments."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

from .functions import exp, log, maximum, minimum
from .shapes import (
    arange,
    broadcast_to,
    expand_dims,
    full,
    pad,
    padded_to_rank,
    replaced,
    scatter_along,
    squeeze,
    take_along,
    transposed,
    vector,
)
from .values import (
    FLOAT,
    INT,
    Dim,
    Value,
    broadcast,
    call,
    constant,
    equal,
    promoted,
    stop_gradient,
    where,
    with_gradient_of,
)

Axes: TypeAlias = int | Sequence[int] | None
LARGEST = 3.4e38


def axes_of(x: Value, axes: Axes) -> list[int]:
    return sorted(at % x.ndim for at in (range(x.ndim) if axes is None else [axes] if isinstance(axes, int) else axes))


def _reduced(
    kind: str, x: Value, axes: Axes, keepdims: bool, slope: Callable[[Value, Value], Value] | None = None
) -> Value:
    if not (places := axes_of(x, axes)):
        return x
    shape = [1 if at in places else dim for at, dim in enumerate(x.shape) if keepdims or at not in places]

    def pullback(g: Value, y: Value) -> list[Value | None]:
        restored = () if keepdims else places
        return [slope(expand_dims(g, *restored), expand_dims(y, *restored)) if slope else None, None]

    return call(kind, [x, vector(places)], x.dtype, shape, pullback, keepdims=keepdims)


def total(x: Value, axes: Axes = None, keepdims: bool = False) -> Value:
    return _reduced("ReduceSum", promoted(x)[0], axes, keepdims, lambda g, y: broadcast_to(g, x.shape))


def _product(x: Value, multiply: Callable[[Value], Value], add: Callable[[Value], Value]) -> Value:
    """Up to two zeros are multiplied in as a polynomial, so that two derivatives are right."""
    if x.dtype == INT:
        return multiply(x)
    is_zero = equal(x, 0)
    zeros, count = where(is_zero, x, 0), add(promoted(is_zero)[0])
    pair = (add(zeros) * add(zeros) - add(zeros * zeros)) / 2
    of_zeros = equal(count, 0) + equal(count, 1) * add(zeros) + equal(count, 2) * pair
    return with_gradient_of(multiply(x), multiply(where(is_zero, 1, x)) * of_zeros)


def product(x: Value, axes: Axes = None, keepdims: bool = False) -> Value:
    def multiply(factors: Value) -> Value:
        return _reduced("ReduceProd", factors, axes, keepdims, lambda g, y: g * y / factors)

    return _product(x, multiply, lambda terms: total(terms, axes, keepdims))


def arg_extreme(x: Value, axis: int, keepdims: bool = False, *, largest: bool = True) -> Value:
    shape = replaced(x.shape, axis, *[1] * keepdims)
    return call("ArgMax" if largest else "ArgMin", [x], INT, shape, axis=axis % x.ndim, keepdims=keepdims)


def extreme(x: Value, axes: Axes = None, keepdims: bool = False, *, largest: bool = True) -> Value:
    """The first of equals gets the gradient."""
    chosen, places = x, axes_of(x, axes)
    for axis in reversed(places):
        chosen = take_along(chosen, arg_extreme(chosen, axis, True, largest=largest), axis)
    fused = _reduced("ReduceMax" if largest else "ReduceMin", x, axes, keepdims)
    return with_gradient_of(fused, chosen if keepdims else squeeze(chosen, *places))


def finite_shift(peak: Value) -> Value:
    """What to subtract before `exp`."""
    return stop_gradient(minimum(maximum(peak, -LARGEST), LARGEST))


def logsumexp(x: Value, axis: int = -1, keepdims: bool = False) -> Value:
    peak = finite_shift(extreme(x, axis, True))
    result = log(total(exp(x - peak), axis, True)) + peak
    return result if keepdims else squeeze(result, axis)


def softmax(x: Value, axis: int = -1) -> Value:
    return call("Softmax", [x], x.dtype, x.shape, lambda g, y: [y * (g - total(g * y, axis, True))], axis=axis)


def log_softmax(x: Value, axis: int = -1) -> Value:
    return call("LogSoftmax", [x], x.dtype, x.shape, lambda g, y: [g - exp(y) * total(g, axis, True)], axis=axis)


def cumsum(x: Value, axis: int = 0, reverse: bool = False) -> Value:
    inputs = [*promoted(x), constant(axis, INT)]
    return call(
        "CumSum", inputs, inputs[0].dtype, x.shape, lambda g, y: [cumsum(g, axis, not reverse), None], reverse=reverse
    )


def matmul(left: Value, right: Value) -> Value:
    a, b = promoted(left, right, least=FLOAT)
    if a.ndim == 1 or b.ndim == 1:
        whole = matmul(padded_to_rank(a, 2, 0), padded_to_rank(b, 2))
        formula = squeeze(whole, *[-2] * (a.ndim == 1), *[-1] * (b.ndim == 1))
        # ONNX Runtime fails on some empty products with a vector.
        is_plain = b.ndim == 2 and all(isinstance(dim, int) and dim for dim in (*a.shape, *b.shape))
        return with_gradient_of(call("MatMul", [a, b], a.dtype, formula.shape), formula) if is_plain else formula
    shape = [*broadcast(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1]]
    return call("MatMul", [a, b], a.dtype, shape, lambda g, y: [g @ transposed(b), transposed(a) @ g])


def scattered(x: Value, ids: Value, count: Dim, reduction: str = "add", start: float = 0) -> Value:
    """Reduces the rows that have the same id, with one of ONNX's reductions."""
    places = broadcast_to(padded_to_rank(ids, x.ndim), x.shape)
    return scatter_along(full([count, *x.shape[1:]], start, x.dtype), places, x, 0, reduction)


def bincount(ids: Value, count: Dim) -> Value:
    return scattered(full(ids.shape, 1, INT), ids, count)


def segment(x: Value, ids: Value, count: Dim, reduce: str = "sum", fill: float | Value | None = None) -> Value:
    """The library's reductions of rows by id. An empty segment gives `fill`, or else 0, or 1 for a product."""
    sizes = padded_to_rank(bincount(ids, count), x.ndim)
    if reduce in ("max", "min"):
        result = scattered(x, ids, count, reduce, -math.inf if reduce == "max" else math.inf)
        rows = x.shape[0]
        candidates = where(equal(x, result[ids]), padded_to_rank(arange(rows), x.ndim), rows)
        first = minimum(scattered(candidates, ids, count, "min", 2**62), rows)
        result, fill = with_gradient_of(result, take_along(pad(x, 0, 0, 1), first, 0)), fill or 0
    elif reduce == "product":
        result = _product(x, lambda it: scattered(it, ids, count, "mul", 1), lambda it: scattered(it, ids, count))
    else:
        result = scattered(x, ids, count) / maximum(sizes, 1) if reduce == "mean" else scattered(x, ids, count)
    return result if fill is None else where(sizes > 0, result, fill)
