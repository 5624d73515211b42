"""Making, rearranging and selecting elements."""

from collections.abc import Iterable, Sequence
from typing import Any

from .values import FLOAT, INT, Dim, Dtype, Number, Op, Value, broadcast, call, cast, constant, promoted

_END = 2**62


def product_of(dims: Iterable[Dim]) -> Dim:
    result: Dim = 1
    for dim in sorted(dims, key=lambda dim: isinstance(dim, Value)):
        result = result * dim
    return result


def vector(dims: Sequence[Dim]) -> Value:
    """Lengths or axes, as ONNX's operators take them."""
    known = [dim for dim in dims if isinstance(dim, int)]
    if len(known) == len(dims):
        return constant(known, INT)

    def part(dim: Dim) -> Value:
        if isinstance(dim, int):
            return constant([dim], INT)
        return dim.op.needs()[0] if dim.op.kind == "Squeeze" and len(dim.op.inputs) == 1 else expand_dims(dim, 0)

    return concat([part(dim) for dim in dims])


def replaced(shape: Sequence[Dim], axis: int, *dims: Any) -> list[Any]:
    """A shape with some lengths in the place of one."""
    axis %= len(shape)
    return [*shape[:axis], *dims, *shape[axis + 1 :]]


def reshape(x: Value, shape: Sequence[Dim]) -> Value:
    if tuple(shape) == x.shape:
        return x
    # 0 copies a length of the input's, so that the shape is often a constant.
    copying = [0 if isinstance(dim, Value) and x.shape[at : at + 1] == (dim,) else dim for at, dim in enumerate(shape)]
    can_copy = 0 not in shape and all(isinstance(dim, int) for dim in copying)
    target = vector(copying if can_copy else shape)
    return call(
        "Reshape", [x, target], x.dtype, shape, lambda g, y: [reshape(g, x.shape), None], allowzero=int(not can_copy)
    )


def merge(x: Value, first: int, last: int) -> Value:
    """Makes one axis of those from `first` up to but not including `last`."""
    return reshape(x, [*x.shape[:first], product_of(x.shape[first:last]), *x.shape[last:]])


def flatten(x: Value) -> Value:
    return merge(x, 0, x.ndim)


def expand_dims(x: Value, *axes: int) -> Value:
    if not axes:
        return x
    places, dims = sorted(axis % (x.ndim + len(axes)) for axis in axes), iter(x.shape)
    shape = [1 if at in places else next(dims) for at in range(x.ndim + len(axes))]
    return call("Unsqueeze", [x, vector(places)], x.dtype, shape, lambda g, y: [squeeze(g, *places), None])


def squeeze(x: Value, *axes: int) -> Value:
    if not axes:
        return x
    places = sorted(axis % x.ndim for axis in axes)
    shape = [dim for at, dim in enumerate(x.shape) if at not in places]
    return call("Squeeze", [x, vector(places)], x.dtype, shape, lambda g, y: [expand_dims(g, *places), None])


def padded_to_rank(x: Value, rank: int, at: int | None = None) -> Value:
    """Inserts axes of length 1, by default at the end."""
    first = x.ndim if at is None else at
    return expand_dims(x, *range(first, first + rank - x.ndim))


def transpose(x: Value, axes: Sequence[int]) -> Value:
    order = [axis % x.ndim for axis in axes]
    if order == sorted(order):
        return x
    back = [order.index(axis) for axis in range(x.ndim)]
    return call("Transpose", [x], x.dtype, [x.shape[at] for at in order], lambda g, y: [transpose(g, back)], perm=order)


def move_axis(x: Value, source: int, destination: int) -> Value:
    order = list(range(x.ndim))
    order.insert(destination % x.ndim, order.pop(source))
    return transpose(x, order)


def transposed(x: Value) -> Value:
    """Of each matrix."""
    return move_axis(x, -1, -2)


def broadcast_to(x: Value, shape: Sequence[Dim]) -> Value:
    return x if tuple(shape) == x.shape else call("Expand", [x, vector(shape)], x.dtype, shape, lambda g, y: [g, None])


def broadcast_with(x: Value, shape: Sequence[Dim]) -> Value:
    """Unlike in `broadcast_to`, the lengths of `x` may be the longer ones."""
    joint = broadcast(x.shape, shape)
    return x if tuple(joint) == x.shape else call("Expand", [x, vector(shape)], x.dtype, joint, lambda g, y: [g, None])


def full(shape: Sequence[Dim], value: Number, dtype: Dtype = FLOAT) -> Value:
    return broadcast_to(cast(value, dtype), shape)


def arange(count: Dim) -> Value:
    return call("Range", [constant(0, INT), cast(count, INT), constant(1, INT)], INT, [count])


def concat(parts: Sequence[Value], axis: int = 0) -> Value:
    parts = promoted(*parts)
    if len(parts) == 1:
        return parts[0]
    ends: list[Dim] = [0]
    for part in parts:
        ends.append(ends[-1] + part.shape[axis])

    def pullback(g: Value, y: Value) -> list[Value]:
        return [sliced(g, axis, start, stop) for start, stop in zip(ends, ends[1:], strict=False)]

    return call("Concat", parts, parts[0].dtype, replaced(parts[0].shape, axis, ends[-1]), pullback, axis=axis)


def stack(parts: Sequence[Value], axis: int = 0) -> Value:
    return concat([expand_dims(part, axis) for part in promoted(*parts)], axis)


def flip(x: Value, axis: int) -> Value:
    bounds = [vector([it]) for it in (-1, -_END, axis, -1)]
    return call("Slice", [x, *bounds], x.dtype, x.shape, lambda g, y: [flip(g, axis), *[None] * 4])


def sliced(x: Value, axis: int, start: Dim | None = None, stop: Dim | None = None, step: Dim = 1) -> Value:
    """By Python's rules, which for negative steps are not ONNX's."""
    if isinstance(step, int) and step < 0:
        mirrored = [None if bound is None else -1 - bound for bound in (start, stop)]
        return sliced(flip(x, axis), axis, mirrored[0], mirrored[1], -step)
    if start in (None, 0) and stop in (None, x.shape[axis]) and step == 1:
        return x
    given: list[Any] = [start, stop, step]
    length, bounds = x.shape[axis], (start or 0, _END if stop is None else stop, axis, step)
    kept = None
    if isinstance(length, int) and not any(isinstance(it, Value) for it in bounds):
        kept = range(length)[slice(*given)]

    def pullback(g: Value, y: Value) -> list[Value | None]:
        if kept and kept.step == 1:
            return [pad(g, axis, kept.start, length - kept.stop), *[None] * 4]
        return [_spread(g, x, sliced(arange(length), 0, start, stop, step), axis), *[None] * 4]

    shape = replaced(x.shape, axis, None if kept is None else len(kept))
    clamped = [max(-_END, min(it, _END)) if isinstance(it, int) else it for it in bounds]
    return call("Slice", [x, *(vector([it]) for it in clamped)], x.dtype, shape, pullback)


def chunks(x: Value, count: int, axis: int = -1) -> list[Value]:
    size = x.shape[axis] // count
    return [sliced(x, axis, size * at, size * (at + 1)) for at in range(count)]


def pad(x: Value, axis: int, before: Dim, after: Dim, value: Number = 0) -> Value:
    first, last = ([full(replaced(x.shape, axis, dim), value, x.dtype)] * (dim != 0) for dim in (before, after))
    return concat([*first, x, *last], axis)


def take(x: Value, ids: Value, axis: int = 0) -> Value:
    """Negative ids count from the end."""
    shape = replaced(x.shape, axis, *ids.shape)
    return call("Gather", [x, ids], x.dtype, shape, lambda g, y: [_spread(g, x, ids, axis), None], axis=axis)


def _spread(g: Value, x: Value, ids: Value, axis: int) -> Value:
    """The gradient of `take`."""
    axis, ids = axis % x.ndim, flatten(ids)
    g = reshape(g, replaced(x.shape, axis, ids.shape[0]))
    places = broadcast_to(padded_to_rank(ids, x.ndim - axis), g.shape)
    return scatter_along(full(x.shape, 0, g.dtype), places, g, axis)


def take_along(x: Value, ids: Value, axis: int) -> Value:
    """The other axes of `ids` are those of `x`."""

    def pullback(g: Value, y: Value) -> list[Value | None]:
        return [scatter_along(full(x.shape, 0, g.dtype), ids, g, axis), None]

    return call("GatherElements", [x, ids], x.dtype, ids.shape, pullback, axis=axis)


def scatter_along(x: Value, ids: Value, updates: Value, axis: int, reduction: str = "add") -> Value:
    """A product has a gradient only without zeros, and an extreme has none."""

    def pullback(g: Value, y: Value) -> list[Value | None]:
        if reduction == "mul":
            return [None, None, take_along(g * y, ids, axis) / updates]
        return [g, None, take_along(g, ids, axis)]

    own = pullback if reduction in ("add", "mul") else None
    # ScatterND would need fewer ids, but ONNX Runtime's threads race where those repeat.
    return call("ScatterElements", [x, ids, updates], x.dtype, x.shape, own, axis=axis, reduction=reduction)


def nonzero(mask: Value) -> Value:
    """The places in a vector."""
    return squeeze(call("NonZero", [mask], INT, [1, None]), 0)


def top_places(x: Value, count: Dim, axis: int = -1, *, largest: bool = True) -> Value:
    """The indices of the most extreme elements, in order. Of equals the first comes first."""
    shape = replaced(x.shape, axis, count)
    return Op(
        "TopK", [x, vector([count])], [(x.dtype, shape), (INT, shape)], {"axis": axis, "largest": largest}
    ).outputs[1]


def argsort(x: Value, axis: int = -1) -> Value:
    return top_places(x, x.shape[axis], axis, largest=False)


def index(x: Value, key: Sequence[Any]) -> Value:
    """`x[key]`, in which each array indexes its own axis."""
    axis = 0
    for at, part in enumerate(key):
        if part is None:
            x, axis = expand_dims(x, axis), axis + 1
        elif part is ...:
            axis = x.ndim - sum(later is not None for later in key[at + 1 :])
        elif isinstance(part, slice):
            x, axis = sliced(x, axis, part.start, part.stop, 1 if part.step is None else part.step), axis + 1
        else:
            ids = cast(part, INT)
            x, axis = take(x, ids, axis), axis + ids.ndim
    return x
