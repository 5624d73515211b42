"""Functions of elements."""

import math
from collections.abc import Callable

from .values import BOOL, FLOAT, Dim, Number, Value, elementwise, equal, promoted, where

_Unary = Callable[[Value], Value]


def _unary(kind: str, slope: Callable[[Value, Value], Number] | None, is_real: bool = True) -> _Unary:
    """`slope` takes the operand and the result."""

    def apply(operand: Value) -> Value:
        (x,) = promoted(operand, least=FLOAT) if is_real else promoted(operand)
        return elementwise(kind, [x], x.dtype, (lambda g, y: [g * slope(x, y)]) if slope else None)

    return apply


def _rounding(kind: str) -> _Unary:
    return lambda x: elementwise(kind, [x], x.dtype) if x.dtype.kind == "f" else x


floor, ceil, nearest = map(_rounding, ("Floor", "Ceil", "Round"))
sign = _unary("Sign", None, is_real=False)
absolute = _unary("Abs", lambda x, y: sign(x), is_real=False)
sqrt = _unary("Sqrt", lambda x, y: 0.5 / y)
exp = _unary("Exp", lambda x, y: y)
log = _unary("Log", lambda x, y: 1 / x)
sin: _Unary = _unary("Sin", lambda x, y: cos(x))
cos: _Unary = _unary("Cos", lambda x, y: -sin(x))
tan = _unary("Tan", lambda x, y: 1 + y * y)
asin = _unary("Asin", lambda x, y: 1 / sqrt((1 - x) * (1 + x)))
acos = _unary("Acos", lambda x, y: -1 / sqrt((1 - x) * (1 + x)))
atan = _unary("Atan", lambda x, y: 1 / (1 + x * x))
sinh: _Unary = _unary("Sinh", lambda x, y: cosh(x))
cosh: _Unary = _unary("Cosh", lambda x, y: sinh(x))
tanh = _unary("Tanh", lambda x, y: 1 - y * y)
asinh = _unary("Asinh", lambda x, y: 1 / cosh(y))
acosh = _unary("Acosh", lambda x, y: 1 / sinh(y))
atanh = _unary("Atanh", lambda x, y: 1 / ((1 - x) * (1 + x)))
erf = _unary("Erf", lambda x, y: exp(-(x * x)) * (2 / math.sqrt(math.pi)))
sigmoid = _unary("Sigmoid", lambda x, y: y * (1 - y))
relu = _unary("Relu", lambda x, y: x > 0)
softplus = _unary("Softplus", lambda x, y: sigmoid(x))
gelu = _unary("Gelu", lambda x, y: (1 + erf(x / math.sqrt(2))) / 2 + x * exp(x * x / -2) / math.sqrt(2 * math.pi))


def is_nan(x: Value) -> Value:
    return elementwise("IsNaN", [x], BOOL)


def power(base: Number, exponent: Number) -> Value:
    a, b = promoted(base, exponent, least=FLOAT)

    def pullback(g: Value, y: Value) -> list[Value]:
        return [g * b * power(a, b - ~equal(b, 0)), g * y * log(where(a > 0, a, 1))]

    return elementwise("Pow", [a, b], a.dtype, pullback)


def _extreme(kind: str, first: Number, second: Number) -> Value:
    a, b = promoted(first, second)

    def pullback(g: Value, y: Value) -> list[Value]:
        # A tie shares the gradient.
        share = where(equal(a, b), 0.5, equal(a, y))
        return [g * share, g * (1 - share)]

    return elementwise(kind, [a, b], a.dtype, pullback)


def maximum(x: Number, other: Number) -> Value:
    return _extreme("Max", x, other)


def minimum(x: Number, other: Number) -> Value:
    return _extreme("Min", x, other)


def larger(a: Dim, b: Dim) -> Dim:
    return max(a, b) if isinstance(a, int) and isinstance(b, int) else maximum(a, b)


def smaller(a: Dim, b: Dim) -> Dim:
    return min(a, b) if isinstance(a, int) and isinstance(b, int) else minimum(a, b)
