"""NumPy's functions on expressions: ours where we have them, and otherwise NumPy's own if that cuts no gradient."""

import inspect
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ._native import ops
from ._native.core import Expr, Graph, Parameter, is_trained, note_conversion


def _on_expressions(operation: Callable[..., Any]) -> Callable[..., Any]:
    """An operator, which NumPy would be asked again if its array stood on the left."""
    return lambda first, *others: operation(_as_expression(first, *others), *others)


def _as_expression(first: Any, *others: Any) -> Expr:
    if isinstance(first, Expr):
        return first
    are_integers = isinstance(first, int | np.integer | np.ndarray) and np.result_type(first).kind in "iu"
    return ops.array(first, "int32" if are_integers and others[0].dtype == np.int32 else None)


def _dot(a: Any, b: Any) -> Any:
    ranks = [each.ndim if isinstance(each, Expr) else np.ndim(each) for each in (a, b)]
    if 0 in ranks:
        return ops.array(a) * b
    return ops.matmul(a, b) if ranks[1] <= 2 else NotImplemented


def _flip(m: Expr, axis: int | Iterable[int] | None = None) -> Expr:
    for each in range(m.ndim) if axis is None else axis if isinstance(axis, Iterable) else [axis]:
        m = m.flip(each)
    return m


def _sort(a: Expr, axis: int | None = -1) -> Expr:
    if axis is None:
        a, axis = a.flatten(), 0
    if a.dtype == np.int32:
        return ops.sort(a, axis)
    # Ours puts NaN first, and NumPy's last.
    return -ops.sort(-a, axis).flip(axis)


def _norm(x: Expr, ord: object = None, axis: Any = None, keepdims: bool = False) -> Any:  # noqa: A002
    if axis is None and (ord is None or (ord == 2 and x.ndim == 1)):
        return x.flatten().l2_norm().reshape([1] * x.ndim * keepdims)
    if not isinstance(axis, int) or ord not in (None, 2):
        return NotImplemented
    norms = x.expand_dims(-1).swapaxes(axis - (axis < 0), -1).l2_norm()
    return norms if keepdims else norms.squeeze(axis)


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Expr:  # noqa: A002
    low, high = (a_min if min is None else min), (a_max if max is None else max)
    return ops.clip(a, -np.inf if low is None else low, np.inf if high is None else high)


def _reduction(ours: Callable[..., Expr]) -> Callable[..., Expr]:
    def reduce(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, ddof: int = 0) -> Any:
        return ours(a, axis, keepdims=keepdims) if dtype in (None, np.float32) and not ddof else NotImplemented

    return reduce


def _at_least(rank: int, parts: Iterable[Any]) -> list[Expr]:
    return [part.reshape([1] * (rank - part.ndim) + [*part.shape]) for part in map(ops.array, parts)]


def _moveaxis(a: Expr, source: Any, destination: Any) -> Expr:
    marked = np.broadcast_to(0, range(1, a.ndim + 1))
    return a.transpose([length - 1 for length in np.moveaxis(marked, source, destination).shape])


def _einsum(subscripts: object, /, *operands: Any, optimize: object = False) -> Any:
    return ops.einsum(subscripts, *operands) if isinstance(subscripts, str) else NotImplemented


_SAME_NAMES = [name for name in ops.__all__ if isinstance(getattr(np, name, None), np.ufunc)]
_OPERATORS: dict[np.ufunc, Callable[..., Any]] = {
    np.add: operator.add, np.subtract: operator.sub, np.multiply: operator.mul, np.true_divide: operator.truediv,
    np.floor_divide: operator.floordiv, np.remainder: operator.mod, np.divmod: divmod,
    np.power: operator.pow, np.negative: operator.neg, np.positive: operator.pos, np.invert: operator.invert,
    np.less: operator.lt, np.less_equal: operator.le, np.greater: operator.gt, np.greater_equal: operator.ge,
    np.equal: operator.eq, np.not_equal: operator.ne, np.bitwise_and: operator.and_, np.bitwise_or: operator.or_,
    np.logical_and: operator.and_, np.logical_or: operator.or_, np.logical_not: operator.invert,
}  # fmt: skip

# Each takes those of NumPy's arguments that it supports, under NumPy's names.
OURS: dict[object, Callable[..., Any]] = {
    **{getattr(np, name): getattr(ops, name) for name in _SAME_NAMES},
    **{getattr(np, f"arc{name}"): getattr(ops, f"a{name}") for name in "sin cos tan tan2 sinh cosh tanh".split()},
    **{ufunc: _on_expressions(operation) for ufunc, operation in _OPERATORS.items()},
    **{getattr(np, name): _reduction(getattr(ops, name)) for name in "sum prod mean max min std var".split()},
    np.amax: _reduction(ops.max),
    np.amin: _reduction(ops.min),
    np.fabs: ops.abs,
    np.rint: ops.round,
    np.round: lambda a: ops.round(a),
    np.reciprocal: lambda x: 1 / x,
    np.log2: lambda x: x.log() / np.log(2),
    np.log10: lambda x: x.log() / np.log(10),
    np.clip: _clip,
    np.where: lambda condition, x, y, /: ops.where(condition, x, y),
    np.cumsum: lambda a, axis=None: ops.cumsum(a, axis),
    np.sort: _sort,
    np.dot: _dot,
    np.outer: lambda a, b: ops.flatten(a).expand_dims(1) * ops.flatten(b),
    np.tensordot: lambda a, b, axes=2: ops.tensordot(a, b, axes) if isinstance(axes, int) else NotImplemented,
    np.linalg.inv: lambda a: ops.inverse(a),
    np.linalg.norm: _norm,
    np.concatenate: lambda arrays, /, axis=0: NotImplemented if axis is None else ops.concat(arrays, axis),
    np.vstack: lambda tup: ops.concat(_at_least(2, tup)),
    np.hstack: lambda tup: ops.concat(parts := _at_least(1, tup), min(parts[0].ndim - 1, 1)),
    np.split: lambda ary, indices_or_sections, axis=0: ops.split(ary, indices_or_sections, axis),
    np.tril: lambda m, k=0: ops.tril(m, k),
    np.triu: lambda m, k=0: ops.triu(m, k),
    np.diagonal: lambda a, offset=0, axis1=0, axis2=1: ops.diagonal(a, offset, axis1, axis2),
    np.trace: lambda a, offset=0, axis1=0, axis2=1: ops.diagonal(a, offset, axis1, axis2).sum(-1),
    np.cross: lambda a, b, *, axis=None: ops.cross(a, b, axis=-1 if axis is None else axis),
    np.einsum: _einsum,
    np.moveaxis: _moveaxis,
    np.stack: lambda arrays, axis=0: ops.stack(arrays, axis),
    np.reshape: lambda a, /, shape: ops.reshape(a, shape),
    np.ravel: lambda a: ops.flatten(a),
    np.transpose: lambda a, axes=None: ops.transpose(a, axes),
    np.swapaxes: lambda a, axis1, axis2: ops.swapaxes(a, axis1, axis2),
    np.expand_dims: lambda a, axis: ops.expand_dims(a, axis) if isinstance(axis, int) else NotImplemented,
    np.squeeze: lambda a, axis=None: NotImplemented if isinstance(axis, tuple) else ops.squeeze(a, axis),
    np.broadcast_to: lambda array, shape: ops.broadcast_to(array, shape),
    np.flip: _flip,
    np.take: lambda a, indices, axis=None: ops.take(a, indices, axis),
    np.take_along_axis: lambda arr, indices, axis=-1: (
        ops.take_along_axis(ops.flatten(arr), indices) if axis is None else ops.take_along_axis(arr, indices, axis)
    ),
}

# These look only at shapes.
_WITHOUT_VALUES = {np.shape, np.ndim, np.size, np.zeros_like, np.ones_like, np.empty_like, np.full_like}
# These put values into an array, and return nothing that would show it.
_WRITERS = {np.copyto, np.put, np.putmask, np.place, np.put_along_axis, np.fill_diagonal}


def apply(function: Any, method: str | None, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Calls a function of NumPy's, or a `method` of a ufunc, with expressions among its arguments."""
    expressions: list[Expr] = []
    _replaced((args, tuple(keywords.values())), expressions.append)
    name = f"numpy.{function.__name__}{f'.{method}' if method not in (None, '__call__') else ''}"
    writes = function in _WRITERS or method == "at" or keywords.get("out") is not None
    target = keywords.get("out", args[:1])
    if writes and any(isinstance(each, Expr) for each in (target if isinstance(target, tuple) else [target])):
        raise TypeError(f"{name}: an expression cannot be changed in place")
    ours = OURS.get(function) if method in (None, "__call__") else None
    # Outside a graph the other functions describe a parameter's values, but arithmetic on it is meant for a loss.
    if ours is not None and (method or _has_graph(expressions)) and _takes(ours, args, keywords):
        result = ours(*args, **keywords)
        if result is not NotImplemented:
            return result
    if function in _WITHOUT_VALUES and len(expressions) == 1 and args and args[0] is expressions[0]:
        return function(np.broadcast_to(np.zeros((), args[0].dtype), args[0].shape), *args[1:], **keywords)
    refusal = RuntimeError(
        f"{name} would cut the gradient of an expression; use dyngrad's operations, or give it numpy() for the value"
    )
    is_cut = any(map(is_trained, expressions))
    if is_cut and writes:
        raise refusal
    values = {key: _replaced(value, Expr.numpy) for key, value in keywords.items()}
    result = (getattr(function, method) if method else function)(*_replaced(args, Expr.numpy), **values)
    if writes or _has_floats(result):
        if is_cut:
            raise refusal
        for expression in expressions:
            note_conversion(expression)
    return result


def _has_graph(expressions: list[Expr]) -> bool:
    if not all(isinstance(each, Parameter) for each in expressions):
        return True
    try:
        Graph.current()
    except RuntimeError:
        return False
    return True


def _takes(ours: Callable[..., Any], args: tuple[Any, ...], keywords: dict[str, Any]) -> bool:
    if not inspect.isfunction(ours):
        return not keywords
    if not keywords and ours.__code__.co_flags & inspect.CO_VARARGS:
        return True
    try:
        inspect.signature(ours).bind(*args, **keywords)
    except TypeError:
        return False
    return True


def _replaced(value: Any, convert: Callable[[Expr], object]) -> Any:
    if isinstance(value, Expr):
        return convert(value)
    return type(value)(_replaced(part, convert) for part in value) if type(value) in (list, tuple) else value


def _has_floats(result: object) -> bool:
    """Truths, indices and text have no gradient."""
    if isinstance(result, list | tuple):
        return any(map(_has_floats, result))
    return isinstance(result, float) or isinstance(result, np.ndarray | np.generic) and result.dtype.kind in "fc"
