"""Operators, functions of elements, radial bases and random numbers."""

import math
import operator
from collections.abc import Callable

import numpy as np

from .. import core as c
from ..core import DOUBLE, FLOAT, INT, Value, cast, equal, where
from .operands import Floats, Real, Shape
from .table import lowers


def _unary(name: str, function: Callable[[Value], Value]) -> None:
    @lowers(name)
    def apply(x: Value) -> Value:
        return function(x)


def _binary(name: str, function: Callable[[Value, Value], Value]) -> None:
    @lowers(name)
    def apply(x: Value, other: Value) -> Value:
        return function(x, other)


for _name in """acos acosh asin asinh atan atanh ceil cos cosh erf exp floor gelu log relu sign sin sinh
        softplus sqrt stop_gradient tan tanh""".split():
    _unary(_name, getattr(c, _name))
_unary("abs", c.absolute)
_unary("round", c.nearest)
_unary("negative", operator.neg)
_unary("positive", lambda x: x)
_unary("not", operator.invert)
_unary("square", lambda x: x * x)
_unary("log_sigmoid", lambda x: -c.softplus(-x))
_unary("softsign", lambda x: x / (c.absolute(x) + 1))

_binary("add", operator.add)
_binary("subtract", operator.sub)
_binary("multiply", operator.mul)
_binary("divide", operator.truediv)
_binary("less", operator.lt)
_binary("less_equal", operator.le)
_binary("greater", operator.gt)
_binary("greater_equal", operator.ge)
_binary("equal", equal)
_binary("not_equal", lambda x, other: ~equal(x, other))
_binary("and", operator.and_)
_binary("or", operator.or_)
_binary("maximum", c.maximum)
_binary("minimum", c.minimum)
_binary("with_gradient_of", c.with_gradient_of)


@lowers("pow")
def power(x: Floats, exponent: Floats) -> Value:
    return c.power(x, exponent)


@lowers()
def floor_divide(x: Value, other: Value) -> Value:
    if x.dtype == other.dtype == INT:
        return where(other, x // where(other, other, 1), 0)
    return c.floor(x / other)


@lowers()
def remainder(x: Value, other: Value) -> Value:
    return x % where(other, other, 1) if x.dtype == other.dtype == INT else x - c.floor(x / other) * other


@lowers()
def astype(x: Value, dtype: str) -> Value:
    if dtype == "float32" or x.dtype == INT:
        return x
    return cast(clip(cast(where(c.is_nan(x), 0, x), DOUBLE), cast(-(2**31), DOUBLE), cast(2**31 - 1, DOUBLE)), INT)


@lowers("where")
def choose(condition: Value, yes: Value, no: Value) -> Value:
    return where(condition, yes, no)


@lowers()
def masked(x: Value, mask: Value) -> Value:
    return where(mask, x, 0)


@lowers()
def clip(x: Value, low: Value, high: Value) -> Value:
    return c.minimum(c.maximum(x, low), high)


@lowers()
def scale_gradient(x: Floats, factor: Real) -> Value:
    return c.with_gradient_of(x, x * factor)


@lowers()
def expm1(x: Floats) -> Value:
    return where(c.absolute(x) < 1e-5, x + x * x / 2, cast(c.exp(cast(x, DOUBLE)) - 1, FLOAT))


@lowers()
def log1p(x: Floats) -> Value:
    return where(c.absolute(x) < 1e-5, x - x * x / 2, cast(c.log(cast(x, DOUBLE) + 1), FLOAT))


@lowers()
def lgamma(x: Floats) -> Value:
    """Stirling's series, eight steps further on. Below zero it reflects."""
    is_low = x < 0
    z = cast(where(is_low, 1 - x, x), DOUBLE)
    far, steps = z + 8, math.prod((z + step for step in range(1, 8)), start=z)
    inverse_square = 1 / (far * far)
    series = ((inverse_square / 1260 - 1 / 360) * inverse_square + 1 / 12) / far
    direct = (far - 0.5) * c.log(far) - far + math.log(2 * math.pi) / 2 + series - c.log(steps)
    sine = c.absolute(c.sin(where(is_low, x - c.nearest(x), 0.5) * math.pi))
    return cast(where(is_low, c.log(math.pi / sine) - direct, direct), FLOAT)


@lowers()
def atan2(x: Floats, other: Floats) -> Value:
    def is_negative(value: Value) -> Value:
        """Also -0."""
        return value + 1 / value < 0

    # The longer side divides.
    is_steep, side = c.absolute(x) > c.absolute(other), where(is_negative(x), -math.pi, math.pi)
    above, below = where(is_steep, -other, x), where(is_steep, x, other)
    slope = where(below, above / where(below, below, 1), 0)
    return c.atan(slope) + where(is_steep, side / 2, side * is_negative(other))


@lowers()
def logaddexp(x: Floats, other: Floats) -> Value:
    peak = c.finite_shift(c.maximum(x, other))
    return c.log(c.exp(x - peak) + c.exp(other - peak)) + peak


@lowers()
def sigmoid(x: Floats) -> Value:
    """ONNX Runtime's own rounds small results to 0, which would spoil their logarithms."""
    precise = 1 / (1 + c.exp(-x))
    return c.Op("Alias", [precise], [(FLOAT, x.shape)], {}, lambda g, y: [g * y * (1 - y)], sources=[x]).outputs[0]


@lowers()
def silu(x: Floats) -> Value:
    return x * c.sigmoid(x)


def _fused(kind: str, x: Value, formula: Value, alpha: Real) -> Value:
    if isinstance(alpha, Value):
        return formula
    return c.with_gradient_of(c.elementwise(kind, [x], FLOAT, alpha=float(alpha)), formula)


@lowers()
def leaky_relu(x: Floats, slope: Real = 0.01) -> Value:
    return _fused("LeakyRelu", x, c.maximum(x, 0) + c.minimum(x, 0) * slope, slope)


@lowers()
def elu(x: Floats, alpha: Real = 1.0) -> Value:
    return _fused("Elu", x, c.maximum(x, 0) + (c.exp(c.minimum(x, 0)) - 1) * alpha, alpha)


@lowers()
def selu(x: Floats) -> Value:
    return elu(x, 1.6732632) * 1.050701


@lowers()
def gaussian_basis(x: Floats, count: int, cutoff: Real) -> Value:
    offsets = x[..., None] * ((count - 1) / cutoff) - c.constant(np.arange(count), FLOAT)
    return c.exp(offsets * offsets * -0.5)


@lowers()
def bessel_basis(x: Floats, count: int, cutoff: float) -> Value:
    share, frequencies = c.minimum(x[..., None] / cutoff, 1), c.constant(np.arange(1, count + 1) * np.pi, FLOAT)
    angle = share * frequencies
    square = angle * angle
    series = ((square * (-1 / 5040) + 1 / 120) * square - 1 / 6) * square + 1
    sinc = where(square < 0.25, series, c.sin(angle) / (angle + (square < 0.25)))
    return sinc * frequencies * ((share < 1) * (math.sqrt(2 / cutoff) / cutoff))


@lowers()
def cosine_cutoff(x: Floats, cutoff: Real) -> Value:
    sine = c.sin((1 - c.minimum(x / cutoff, 1)) * (math.pi / 2))
    return sine * sine


@lowers()
def polynomial_cutoff(x: Floats, cutoff: Real, exponent: int) -> Value:
    share, series = c.minimum(x / cutoff, 1), cast(math.comb(exponent + 1, 2), FLOAT)
    for degree in reversed(range(exponent - 1)):
        series = series * share + math.comb(degree + 2, 2)
    rest = 1 - share
    return rest * rest * rest * series


@lowers()
def random_uniform(shape: Shape) -> Value:
    return c.drawn("RandomUniformLike", shape)


@lowers()
def random_normal(shape: Shape) -> Value:
    return c.drawn("RandomNormalLike", shape)


@lowers()
def random_bernoulli(shape: Shape, chance: Real) -> Value:
    return random_uniform(shape) < chance


@lowers()
def random_gumbel(shape: Shape) -> Value:
    return -c.log(-c.log(c.minimum(c.maximum(random_uniform(shape), 2.0**-25), 1 - 2.0**-24)))


@lowers()
def sample(x: Floats) -> Value:
    return c.arg_extreme(x - c.extreme(x, -1, True) + random_gumbel(list(x.shape)), -1)


@lowers()
def dropout_mask(shape: Shape, rate: Real) -> Value:
    return c.full(shape, 1)


@lowers("dropout", "noise")
def only_in_training(x: Value, rate: Real = 0, deviation: Real = 0) -> Value:
    return x
