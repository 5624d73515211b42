"""Reductions, orders, norms and distributions."""

import math
from typing import Any

from .. import core as c
from ..core import FLOAT, Axes, Dim, Value
from .operands import Counts, Floats, Ids, Real, listed, operand
from .table import lowers


def _terms(x: Any, axis: Axes, keepdims: bool) -> Value:
    if not isinstance(x, list) or not x:
        return operand(x)
    # All their elements are added up, whatever their shapes.
    return c.concat([c.flatten(term) for term in listed(x)]) if axis is None and not keepdims else operand(x)


@lowers("sum")
def total(x: Any, axis: Counts | None, keepdims: bool) -> Value:
    if isinstance(x, list) and x and axis == [0] and not keepdims:
        first, *rest = listed(x)
        return sum(rest, first)
    return c.total(_terms(x, axis, keepdims), axis, keepdims)


@lowers("mean")
def mean_of_terms(x: Any, axis: Counts | None, keepdims: bool) -> Value:
    return mean(c.cast(_terms(x, axis, keepdims), FLOAT), axis, keepdims)


def mean(x: Value, axis: Axes = None, keepdims: bool = False) -> Value:
    return c.total(x, axis, keepdims) / c.product_of(x.shape[at] for at in c.axes_of(x, axis))


@lowers()
def var(x: Floats, axis: Counts | None, keepdims: bool) -> Value:
    centred = x - mean(x, axis, True)
    return mean(centred * centred, axis, keepdims)


def _root(x: Value) -> Value:
    """Its gradient at zero is zero."""
    return c.with_gradient_of(c.sqrt(x), c.where(x, c.sqrt(x + c.equal(x, 0)), 0))


@lowers()
def std(x: Floats, axis: Counts | None, keepdims: bool) -> Value:
    return _root(var(x, axis, keepdims))


@lowers()
def prod(x: Value, axis: Counts | None, keepdims: bool) -> Value:
    return c.product(x, axis, keepdims)


@lowers("max")
def largest(x: Value, axis: Counts | None, keepdims: bool) -> Value:
    _require_elements(x, axis)
    return c.extreme(x, axis, keepdims)


@lowers("min")
def smallest(x: Value, axis: Counts | None, keepdims: bool) -> Value:
    _require_elements(x, axis)
    return c.extreme(x, axis, keepdims, largest=False)


def _require_elements(x: Value, axis: Axes) -> None:
    for dim in (x.shape[at] for at in c.axes_of(x, axis)):
        c.forbid(isinstance(dim, Value) and c.equal(dim, 0), "an extreme needs at least one element")


def _place(x: Value, axis: int | None, keepdims: bool, is_largest: bool) -> Value:
    _require_elements(x, axis)
    if axis is not None:
        return c.arg_extreme(x, axis, keepdims, largest=is_largest)
    return c.padded_to_rank(c.arg_extreme(c.flatten(x), 0, largest=is_largest), x.ndim * keepdims)


@lowers()
def argmax(x: Value, axis: int | None, keepdims: bool) -> Value:
    return _place(x, axis, keepdims, True)


@lowers()
def argmin(x: Value, axis: int | None, keepdims: bool) -> Value:
    return _place(x, axis, keepdims, False)


@lowers()
def hardmax(x: Value) -> Value:
    return c.equal(c.arg_extreme(x, -1, True), c.arange(x.shape[-1]))


@lowers()
def cumsum(x: Value, axis: int | None) -> Value:
    return c.cumsum(c.flatten(x)) if axis is None else c.cumsum(x, axis)


@lowers()
def argsort(x: Value, axis: int) -> Value:
    return c.argsort(x, axis)


@lowers()
def sort(x: Value, axis: int) -> Value:
    return c.take_along(x, c.argsort(x, axis), axis)


@lowers()
def top_k(x: Value, count: Dim, axis: int) -> list[Value]:
    places = c.top_places(x, count, axis)
    return [c.take_along(x, places, axis), places]


@lowers()
def k_max_pool(x: Value, count: Dim, axis: int) -> Value:
    return c.take_along(x, sort(c.top_places(x, count, axis), axis), axis)


@lowers()
def scatter(x: Floats, indices: Ids, count: Dim, reduce: str) -> Value:
    indices = c.flatten(c.from_start(indices, count))
    return c.segment(c.with_rows(x, indices.shape[0], "there must be an index for each row"), indices, count, reduce)


def _segments(reduce: str) -> None:
    @lowers(f"segment_{reduce}")
    def apply(x: Floats, indices: Ids, count: Dim) -> Value:
        return scatter(x, indices, count, reduce)


for _reduce in ("sum", "mean", "max", "min"):
    _segments(_reduce)


@lowers()
def layer_norm(x: Floats, epsilon: float, gain: Value | None = None, bias: Value | None = None) -> Value:
    gain, bias = gain or c.full(x.shape[-1:], 1), bias or c.full(x.shape[-1:], 0)
    formula = rms_norm(x - mean(x, -1, True), epsilon) * gain + bias
    return c.with_gradient_of(
        c.call("LayerNormalization", [x, gain, bias], FLOAT, x.shape, epsilon=float(epsilon)), formula
    )


@lowers()
def rms_norm(x: Floats, epsilon: Real) -> Value:
    return x / c.sqrt(mean(x * x, -1, True) + epsilon)


@lowers()
def l2_norm(x: Floats) -> Value:
    return _root(c.total(x * x, -1))


@lowers()
def l2_normalize(x: Floats, epsilon: Real = 1e-12) -> Value:
    return x / c.sqrt(c.total(x * x, -1, True) + epsilon)


@lowers()
def softmax(x: Floats, axis: int) -> Value:
    return c.softmax(x, axis)


@lowers()
def log_softmax(x: Floats, axis: int) -> Value:
    return c.log_softmax(x, axis)


@lowers()
def logsumexp(x: Floats, axis: int, keepdims: bool) -> Value:
    return c.logsumexp(x, axis, keepdims)


@lowers()
def masked_log_softmax(x: Floats, allowed: Value) -> Value:
    return c.where(allowed, c.log_softmax(c.where(allowed, x, -math.inf)), -math.inf)


@lowers()
def sparsemax(x: Floats) -> Value:
    shifted = x - c.finite_shift(c.extreme(x, -1, True))
    thresholds = (c.cumsum(c.flip(sort(shifted, -1), -1), -1) - 1) / (c.arange(x.shape[-1]) + 1)
    support = shifted > c.extreme(thresholds, -1, True)
    threshold = (c.total(c.where(support, shifted, 0), -1, True) - 1) / c.total(support, -1, True)
    return c.where(support, shifted - threshold, 0)


@lowers()
def constrained_softmax(x: Floats, bounds: Floats) -> Value:
    x = c.broadcast_with(x, bounds.shape)

    def shares(capped: Value) -> Value:
        left_over = 1 - c.total(c.where(capped, bounds, 0), -1, True)
        return c.where(capped, bounds, c.softmax(c.where(capped, -c.LARGEST, x)) * left_over)

    def step(_: list[Value], state: list[Value]) -> tuple[list[Value], list[Value]]:
        return [state[0] | (shares(state[0]) > bounds)], []

    # Each round caps another class, or changes nothing.
    (capped,), _ = c.scan(step, [c.arange(x.shape[-1])], [c.full(x.shape, False, c.BOOL)])
    return shares(capped)
