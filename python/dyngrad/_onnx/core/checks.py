"""Conditions that a request must meet. ONNX has no assertion, so a broken one reads outside an array."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar

from .reductions import total
from .shapes import vector
from .values import INT, Dim, Number, Value, alias, call, cast, constant, equal, where

# Each is a zero, once it has been computed.
_CHECKS: ContextVar[list[Value]] = ContextVar("dyngrad.onnx.checks")


@contextlib.contextmanager
def checking() -> Iterator[Callable[[Sequence[Value]], list[Value]]]:
    """Collects conditions, and gives a function that makes values wait for them, so that no runtime drops them."""
    zeros: list[Value] = []

    def after_checks(values: Sequence[Value]) -> list[Value]:
        if not zeros:
            return list(values)
        zero = sum(zeros[1:], zeros[0])
        return [_after(value, zero) for value in values]

    token = _CHECKS.set(zeros)
    try:
        yield after_checks
    finally:
        _CHECKS.reset(token)


def _after(x: Value, zero: Value) -> Value:
    if x.ndim == 0:
        return x + zero
    return call("Reshape", [x, vector(x.shape) + zero], x.dtype, x.shape, lambda g, y: [g, None], allowzero=1)


def forbid(is_broken: Value | bool, message: str) -> None:
    """Fails if any element is true. The message names the node, which a runtime's error shows."""
    if is_broken is not False:
        count = total(cast(is_broken, INT))
        _CHECKS.get().append(call("Gather", [constant([0], INT), count], INT, [], name=f"check: {message}"))


def require_equal(size: Number, expected: Number, message: str) -> None:
    if size != expected:
        forbid(~equal(size, expected), message)


def with_rows(x: Value, count: Dim, message: str) -> Value:
    """`x`, known to have so many rows."""
    require_equal(x.shape[0], count, message)
    return alias(x, [count, *x.shape[1:]])


def require_below(ids: Value, count: Dim, message: str) -> Value:
    if ids.data is None or isinstance(count, Value):
        forbid((ids < 0) | (ids >= count), message)
    return ids


def from_start(ids: Value, count: Dim) -> Value:
    """Puts negative ids out of range, where ONNX would count them from the end."""
    return ids if ids.data is not None else where(ids < 0, count, ids)
