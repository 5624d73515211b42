"""Making, rearranging and indexing arrays."""

import math
from typing import Any

from .. import core as c
from ..core import DOUBLE, FLOAT, INT, Dim, Value
from .elements import astype
from .operands import Counts, Floats, Ids, Real, Shape, dims, fixed, ids, listed
from .table import lowers


@lowers()
def array(values: Value, dtype: str | None) -> Value:
    return astype(values, dtype or "float32")


@lowers()
def full(shape: Shape, value: Real) -> Value:
    return c.full(shape, value)


@lowers()
def zeros(shape: Shape) -> Value:
    return c.full(shape, 0)


@lowers()
def ones(shape: Shape) -> Value:
    return c.full(shape, 1)


@lowers()
def arange(start: Any, stop: Any, step: Any, dtype: str | None) -> Value:
    start, stop = (0, start) if stop is None else (start, stop)
    step = 1 if step is None else step
    if not any(isinstance(it, Value) for it in (start, stop, step)):
        count: Dim = max(math.ceil((stop - start) / step), 0)
    elif (start, step) == (0, 1) and stop.dtype == INT:
        count = c.maximum(stop, 0)
    else:
        c.forbid(isinstance(step, Value) and c.equal(step, 0), "the step of arange must not be 0")
        count = c.maximum(c.cast(c.ceil((c.cast(stop, DOUBLE) - start) / step), INT), 0)
    is_whole = all(it.dtype == INT if isinstance(it, Value) else isinstance(it, int) for it in (start, step))
    numbers: Value = c.cast(c.arange(count), INT if is_whole else DOUBLE) * step + start
    return numbers


@lowers()
def one_hot(labels: Ids, classes: Dim) -> Value:
    return c.equal(c.require_below(labels, classes, "labels must be below the classes")[..., None], c.arange(classes))


@lowers()
def grad(y: Floats, x: list[Any]) -> list[Value]:
    return c.gradients([(y, c.full(y.shape, 1))], listed(x))


@lowers()
def reshape(x: Value, shape: Shape) -> Value:
    if -1 not in shape:
        # A computed length of -1 would be taken for the missing one.
        for dim in shape:
            c.forbid(isinstance(dim, Value) and dim.op.kind != "Squeeze" and dim < 0, "a length must not be negative")
        return c.reshape(x, shape)
    own, given = list(x.shape), [dim for dim in shape if dim != -1]
    for shared in [dim for dim in given if isinstance(dim, Value)]:
        if shared in own:
            own.remove(shared)
            given.remove(shared)
    size, rest = c.product_of(own), c.larger(c.product_of(given), 1)
    known = c.product_of(dim for dim in own if isinstance(dim, int))
    if isinstance(known, int) and isinstance(rest, int) and known % rest == 0:
        missing = c.product_of(dim for dim in own if isinstance(dim, Value)) * (known // rest)
    else:
        missing = c.cast(size, INT) // rest
    return c.reshape(x, [missing if dim == -1 else dim for dim in shape])


@lowers()
def flatten(x: Value) -> Value:
    return c.flatten(x)


@lowers()
def expand_dims(x: Value, axis: int) -> Value:
    return c.expand_dims(x, axis)


@lowers()
def squeeze(x: Value, axis: int | None) -> Value:
    return c.squeeze(x, *([at for at, dim in enumerate(x.shape) if dim == 1] if axis is None else [axis]))


@lowers()
def transpose(x: Value, axes: Counts | None) -> Value:
    return c.transpose(x, range(x.ndim)[::-1] if axes is None else axes)


@lowers()
def swapaxes(x: Value, first: int, second: int) -> Value:
    order = list(range(x.ndim))
    order[first], order[second] = order[second], order[first]
    return c.transpose(x, order)


@lowers()
def broadcast_to(x: Value, shape: Shape) -> Value:
    for own, dim in zip(x.shape[::-1], shape[::-1], strict=False):
        # ONNX would keep the longer one.
        c.forbid(own not in (1, dim) and ~(c.equal(own, dim) | c.equal(own, 1)), "the shapes must broadcast")
    return c.broadcast_to(x, shape)


@lowers()
def flip(x: Value, axis: int) -> Value:
    return c.flip(x, axis)


@lowers()
def pad(x: Value, before: Dim, after: Dim, axis: int, value: Real) -> Value:
    is_whole = not isinstance(value, Value) and abs(value) < 2**31 and value == int(value)
    return c.pad(x if is_whole else c.cast(x, FLOAT), axis, before, after, value)


@lowers()
def windows(x: Value, size: Dim, axis: int, step: Dim = 1) -> Value:
    length = x.shape[axis]
    if isinstance(step, Value):
        c.forbid(step < 1, "the step between windows must be positive")
    if isinstance(length, int) and isinstance(size, int) and isinstance(step, int):
        count: Dim = max((length - size) // step + 1, 0)
    else:
        length = c.cast(length, INT)
        c.forbid((length > 0) & (length < size), "a window must fit in its axis")
        count = c.maximum((length - size) // c.larger(step, 1) + 1, 0)
    return c.take(x, c.arange(count)[:, None] * step + c.arange(size), axis)


@lowers()
def concat(parts: Any, axis: int) -> Value:
    if isinstance(parts, list):
        return c.concat(listed(parts), axis)
    axis %= parts.ndim - 1
    return c.merge(c.move_axis(parts, 0, axis), axis, axis + 2)


@lowers()
def stack(parts: Any, axis: int) -> Value:
    return c.stack(listed(parts), axis) if isinstance(parts, list) else c.move_axis(parts, 0, axis)


@lowers()
def chunks(x: Value, count: Dim, axis: int) -> list[Value]:
    count = int(fixed("number of parts", count))
    c.require_equal(x.shape[axis] % count, 0, f"an axis must split into {count} equal parts")
    return c.chunks(x, count, axis)


@lowers()
def split(x: Value, indices_or_sections: Any, axis: int) -> list[Value]:
    if not isinstance(indices_or_sections, list) and not getattr(indices_or_sections, "ndim", 0):
        return chunks(x, indices_or_sections, axis)
    bounds = [None, *dims(indices_or_sections), None]
    return [c.sliced(x, axis, start, stop) for start, stop in zip(bounds, bounds[1:], strict=False)]


@lowers()
def index(x: Value, key: list[Any]) -> Value:
    for step in (part.step for part in key if isinstance(part, slice) and isinstance(part.step, Value)):
        c.forbid(step < 1, "a step that follows a size must be positive")
    return c.index(x, [ids(part) if isinstance(part, list) else part for part in key])


@lowers()
def lookup(table: Value, ids: Ids) -> Value:
    return table[c.from_start(ids, table.shape[0])]


@lowers()
def take(x: Value, indices: Ids, axis: int | None) -> Value:
    return c.flatten(x)[indices] if axis is None else c.take(x, indices, axis)


@lowers()
def take_along_axis(x: Value, indices: Ids, axis: int) -> Value:
    x = c.broadcast_with(x, c.replaced(indices.shape, axis, 1))
    return c.take_along(x, c.broadcast_to(indices, c.replaced(x.shape, axis, indices.shape[axis])), axis)


def for_each_row(labels: Value, x: Value) -> Value:
    """Labels in the shape of the leading axes."""
    c.require_equal(c.product_of(labels.shape), c.product_of(x.shape[:-1]), "there must be a label for each row")
    return c.reshape(labels, x.shape[:-1])


@lowers()
def pick(x: Value, labels: Ids) -> Value:
    return c.squeeze(c.take_along(x, for_each_row(c.from_start(labels, x.shape[-1]), x)[..., None], -1), -1)


@lowers()
def diagonal(x: Value, offset: Dim, axis1: int, axis2: int) -> Value:
    pair = [axis1 % x.ndim, axis2 % x.ndim]
    x = c.transpose(x, [axis for axis in range(x.ndim) if axis not in pair] + pair)
    (height, width), row, column = x.shape[-2:], c.larger(-offset, 0), c.larger(offset, 0)
    count = c.larger(c.smaller(height - row, width - column), 0)
    return c.take(c.merge(x, x.ndim - 2, x.ndim), c.arange(count) * (width + 1) + (row * width + column), -1)


def _right_of_diagonal(x: Value) -> Value:
    return c.arange(x.shape[-1]) - c.arange(x.shape[-min(x.ndim, 2)])[:, None]


@lowers()
def tril(x: Value, k: Dim) -> Value:
    return c.where(_right_of_diagonal(x) <= k, x, 0)


@lowers()
def triu(x: Value, k: Dim) -> Value:
    return c.where(_right_of_diagonal(x) >= k, x, 0)
