"""Lengths, and arithmetic on them by Python's rules."""

import functools
import operator
from collections.abc import Callable
from typing import Any

from .. import core as c
from ..core import DOUBLE, INT, Dim, Number, Value
from .table import lowers


@lowers()
def length(x: Value, axis: int) -> Dim:
    return x.shape[axis]


def _arithmetic(exact: Callable[[Any, Any], Any], real: Callable[[Value, Value], Value], x: Any, other: Any) -> Any:
    if not isinstance(x, Value) and not isinstance(other, Value):
        return exact(x, other)
    is_whole = all(it.dtype == INT if isinstance(it, Value) else isinstance(it, int) for it in (x, other))
    if exact in (operator.truediv, operator.floordiv, operator.mod):
        c.forbid(isinstance(other, Value) and c.equal(other, 0), "a size must not be divided by zero")
    elif is_whole and exact is not operator.pow:
        return exact(x, other)
    # Doubles hold sizes exactly, and a division of theirs by zero cannot stop the process.
    result = real(c.cast(x, DOUBLE), c.cast(other, DOUBLE))
    if is_whole and exact is operator.pow and isinstance(other, Value):
        c.forbid(other < 0, "a size's exponent must not be negative")
    is_real = exact is operator.truediv or (exact is operator.pow and _is_negative(other))
    return c.cast(c.nearest(result), INT) if is_whole and not is_real else result


def _is_negative(number: Number) -> bool:
    return not isinstance(number, Value) and number < 0


def _register(name: str, exact: Callable[[Any, Any], Any], real: Callable[[Value, Value], Value] | None = None) -> None:
    apply = functools.partial(_arithmetic, exact, real or exact)
    lowers(f"Size.{name}")(lambda x, other: apply(x, other))


_register("add", operator.add)
_register("subtract", operator.sub)
_register("multiply", operator.mul)
_register("divide", operator.truediv)
_register("floor_divide", operator.floordiv, lambda a, b: c.floor(a / b))
_register("remainder", operator.mod, lambda a, b: a - b * c.floor(a / b))
_register("pow", operator.pow, c.power)
