"""Products, convolutions, and functions of square matrices."""

import math
from collections import Counter

from .. import core as c
from ..core import DOUBLE, FLOAT, Dim, Value
from .arrays import diagonal, windows
from .operands import Counts, Floats, Parts, Shape, fixed
from .table import lowers


@lowers()
def matmul(x: Floats, other: Floats) -> Value:
    return x @ other


@lowers()
def affine(x: Floats, weight: Floats, bias: Floats) -> Value:
    return x @ weight + bias


@lowers()
def vecdot(x: Value, other: Value) -> Value:
    return c.total(x * other, -1)


@lowers()
def tensordot(x: Floats, other: Floats, axes: int) -> Value:
    matrix = c.merge(c.merge(other, axes, other.ndim), 0, axes)
    return c.reshape(c.merge(x, x.ndim - axes, x.ndim) @ matrix, [*x.shape[: x.ndim - axes], *other.shape[axes:]])


@lowers()
def bilinear(x: Floats, weight: Floats, other: Floats) -> Value:
    return c.total(tensordot(x, weight, 1) * other[..., None], -2)


@lowers()
def cross(x: Value, other: Value, axis: int) -> Value:
    def rotated(vectors: Value) -> Value:
        return c.concat([vectors[..., 1:], vectors[..., :1]], -1)

    a, b = c.move_axis(x, axis, -1), c.move_axis(other, axis, -1)
    return c.move_axis(rotated(a * rotated(b) - rotated(a) * b), -1, axis)


def _circular(x: Value, other: Value, direction: int) -> Value:
    places = c.arange(x.shape[-1])
    shifted = c.take(other, (places + places[:, None] * direction) % x.shape[-1], -1)
    return c.squeeze(x[..., None, :] @ shifted, -2)


@lowers()
def circular_convolution(x: Floats, other: Floats) -> Value:
    return _circular(x, other, -1)


@lowers()
def circular_correlation(x: Floats, other: Floats) -> Value:
    return _circular(x, other, 1)


class _Term:
    """An operand of `einsum`, with a distinct label for each axis."""

    def __init__(self, value: Value, labels: list[str]) -> None:
        for label, count in Counter(labels).items():
            for _ in range(count - 1):
                first, second, *_ = (at for at, own in enumerate(labels) if own == label)
                value = diagonal(value, 0, first, second)
                labels = [own for at, own in enumerate(labels) if at not in (first, second)] + [label]
        self.value, self.labels = value, labels

    def arranged(self, labels: list[str]) -> Value:
        """With those axes in that order, and the others summed."""
        kept = [label for label in self.labels if label in labels]
        summed = c.total(self.value, [at for at, label in enumerate(self.labels) if label not in labels])
        return c.transpose(summed, [kept.index(label) for label in labels])

    def times(self, other: "_Term", needed: set[str]) -> "_Term":
        shared = [label for label in self.labels if label in other.labels]
        stack, inner = [it for it in shared if it in needed], [it for it in shared if it not in needed]
        rows, columns = ([it for it in term.labels if it in needed and it not in shared] for term in (self, other))
        a, b = self.arranged(stack + rows + inner), other.arranged(stack + columns + inner)
        first, depth = len(stack), len(inner)
        a, b = c.broadcast_with(a, b.shape[b.ndim - depth :]), c.broadcast_with(b, a.shape[a.ndim - depth :])
        left, right = (c.merge(c.merge(it, it.ndim - depth, it.ndim), first, it.ndim - depth) for it in (a, b))
        product = left @ c.transposed(right)
        shape = [*product.shape[:first], *a.shape[first : a.ndim - depth], *b.shape[first : b.ndim - depth]]
        return _Term(c.reshape(product, shape), stack + rows + columns)


def _labels(text: str, rank: int) -> list[str]:
    """The axes of `...` are numbered from the last."""
    before, _, after = text.partition("...")
    return [*before, *map(str, range(rank - len(before) - len(after), 0, -1)), *after]


@lowers()
def einsum(subscripts: str, operands: Parts) -> Value:
    left, arrow, right = subscripts.replace(" ", "").partition("->")
    terms = [_Term(c.cast(x, FLOAT), _labels(own, x.ndim)) for own, x in zip(left.split(","), operands, strict=True)]
    right = right if arrow else "..." + "".join(sorted(it for it in left if it.isalpha() and left.count(it) == 1))
    unnamed = max(sum(label.isdigit() for label in term.labels) for term in terms)
    output, result = _labels(right, len(right.replace("...", "")) + unnamed), terms.pop(0)
    while terms:
        # Outer products are large, so they come last.
        shared = [len(set(term.labels) & set(result.labels)) for term in terms]
        other = terms.pop(shared.index(max(shared)))
        result = result.times(other, set(output).union(*(term.labels for term in terms)))
    return result.arranged(output)


def _padded(x: Value, axis: int, size: Dim, step: int, padding: str, value: float = 0) -> Value:
    if padding == "valid":
        return x
    length = x.shape[axis]
    extra = c.larger(size - ((length - 1) % step + 1 if step > 1 else 1), 0)
    # An empty axis stays so.
    extra = extra * c.smaller(length, 1)
    return c.pad(x, axis, extra // 2, extra - extra // 2, value)


@lowers()
def conv1d(x: Floats, filter: Floats, step: int, padding: str) -> Value:
    size = filter.shape[0]
    return tensordot(windows(_padded(x, -2, size, step, padding), size, -2, step), filter, 2)


@lowers()
def conv2d(x: Floats, filter: Floats, step: Counts, padding: str) -> Value:
    (height, width, _, _), steps = filter.shape, (step * 2)[:2]
    x = _padded(_padded(x, -3, height, steps[0], padding), -2, width, steps[1], padding)
    patches = windows(windows(x, height, -3, steps[0]), width, -2, steps[1])
    formula = tensordot(c.move_axis(patches, -4, -3), filter, 3)
    images = c.move_axis(c.merge(x, 0, x.ndim - 3), -1, 1)
    inputs = [images, c.transpose(filter, [3, 2, 0, 1])]
    shape = [images.shape[0], filter.shape[3], *patches.shape[-5:-2:2]]
    fused = c.move_axis(c.call("Conv", inputs, FLOAT, shape, strides=steps), 1, -1)
    return c.with_gradient_of(c.reshape(fused, [*x.shape[:-3], *fused.shape[1:]]), formula)


@lowers()
def max_pool(x: Value, size: Dim, axis: int, step: Dim | None, padding: str) -> Value:
    axis, step = axis % x.ndim, step or size
    if padding == "same":
        x = _padded(c.cast(x, FLOAT), axis, size, fixed("step", step), padding, -math.inf)
    return c.extreme(windows(x, size, axis, step), axis + 1)


@lowers()
def max_pool2d(x: Value, size: Shape, step: Shape | None, padding: str) -> Value:
    sizes, steps = size * 2, (step or size) * 2
    return max_pool(max_pool(x, sizes[1], -2, steps[1], padding), sizes[0], -3, steps[0], padding)


def eliminated(x: Value) -> tuple[Value, Value]:
    """The inverses and the pivots, in doubles, by Gauss-Jordan elimination. ONNX has no inverse."""
    size = x.shape[-1]
    places = c.arange(size)

    def step(rows: list[Value], state: list[Value]) -> tuple[list[Value], list[Value]]:
        (at,), (both,) = rows, state
        best = c.arg_extreme(c.where(places >= at, c.absolute(both[..., at]), -1), -1, True)
        order = c.where(c.equal(places, at), best, c.where(c.equal(places, best), at, places))
        both = c.take_along(both, c.broadcast_to(order[..., None], both.shape), -2)
        pivot = both[..., at, at]
        row = both[..., at, None, :] / pivot[..., None, None]
        return [c.where(c.equal(places, at)[:, None], row, both - both[..., at, None] * row)], [pivot]

    identity = c.broadcast_to(c.cast(c.equal(places[:, None], places), DOUBLE), x.shape)
    (both,), (pivots,) = c.scan(step, [places], [c.concat([c.cast(x, DOUBLE), identity], -1)])
    return c.alias(both[..., size:], x.shape), pivots


@lowers()
def inverse(x: Floats) -> Value:
    inverses, pivots = eliminated(x)
    return c.where(c.total(c.equal(pivots, 0), 0)[..., None, None], math.nan, inverses)


@lowers()
def log_abs_det(x: Floats) -> Value:
    pivots = eliminated(x)[1]
    return c.where(c.total(c.equal(pivots, 0), 0), -math.inf, c.total(c.log(c.absolute(pivots)), 0))
