"""Values, the operators that make them, and arithmetic.

A value only points to what it is made of, so what no output reaches is never written.
"""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias, Union

import numpy as np
from numpy.typing import ArrayLike, NDArray

Dtype: TypeAlias = np.dtype[Any]
FLOAT: Dtype = np.dtype(np.float32)
DOUBLE: Dtype = np.dtype(np.float64)
INT: Dtype = np.dtype(np.int64)
BOOL: Dtype = np.dtype(np.bool_)

# A length that is open is a scalar. Two lengths compare equal only if they are known to be so.
Dim: TypeAlias = Union[int, "Value"]
Number: TypeAlias = Union[float, "Value"]
# From the gradient at an operator's output, and that output: the gradient at each input.
Pullback: TypeAlias = Callable[["Value", "Value"], Sequence[Union["Value", None]]]

_SERIALS = itertools.count()


class Unsupported(Exception):
    """A use of a call that has no lowering. The message says what to do instead."""


class Op:
    """A node of ONNX's, or else an `Input`, a `Constant` or an `Alias`."""

    def __init__(
        self,
        kind: str,
        inputs: Sequence["Value | None"],
        results: Sequence[tuple[Dtype, Sequence[Dim | None]]],
        attributes: dict[str, Any],
        pullback: Pullback | None = None,
        *,
        sources: Sequence["Value"] | None = None,
        within: frozenset["Op"] = frozenset(),
    ) -> None:
        self.kind, self.inputs, self.attributes, self._pullback = kind, inputs, attributes, pullback
        self.serial, self.is_random = next(_SERIALS), kind.startswith("Random")
        given = [value for value in inputs if value is not None]
        # Where its gradient goes.
        self.sources = (given if pullback else []) if sources is None else sources
        # The inputs, of the model and of loops, that it depends on.
        self.free: frozenset[Op] = within.union(*(value.op.free for value in (*given, *self.sources)))
        if kind == "Input":
            self.free = frozenset([self])
        self.outputs = [Value(self, *result) for result in results]

    def needs(self) -> list["Value"]:
        """What must be computed before it."""
        return [value for value in self.inputs if value is not None]

    def pull_back(self, gradients: list["Value | None"], wanted: list[bool]) -> Sequence["Value | None"]:
        assert self._pullback is not None and gradients[0] is not None
        return self._pullback(gradients[0], self.outputs[0])


class Value:
    """An array of known type and rank."""

    def __init__(self, op: Op, dtype: Dtype, shape: Sequence[Dim | None]) -> None:
        self.op, self.dtype, self.ndim = op, dtype, len(shape)
        self.shape: tuple[Dim, ...] = tuple(self._length(at) if dim is None else dim for at, dim in enumerate(shape))

    def _length(self, axis: int) -> "Value":
        return call("Squeeze", [call("Shape", [self], INT, [1], start=axis, end=axis + 1)], INT, [])

    @property
    def origin(self) -> Op:
        """The operator that computes it."""
        op = self.op
        while op.kind == "Alias":
            op = op.needs()[0].op
        return op

    @property
    def data(self) -> NDArray[Any] | None:
        """Its elements, if it is a constant."""
        return self.origin.attributes["value"] if self.origin.kind == "Constant" else None

    def __add__(self, other: Number) -> "Value":
        return self if self._is_kept_by(other, 0) else _binary("Add", self, other, lambda g, y, a, b: [g, g])

    def __sub__(self, other: Number) -> "Value":
        return self if self._is_kept_by(other, 0) else _binary("Sub", self, other, lambda g, y, a, b: [g, -g])

    def __mul__(self, other: Number) -> "Value":
        return self if self._is_kept_by(other, 1) else _binary("Mul", self, other, lambda g, y, a, b: [g * b, g * a])

    def __truediv__(self, other: Number) -> "Value":
        x, divisor = promoted(self, other, least=FLOAT)
        return _binary("Div", x, divisor, lambda g, y, a, b: [g / b, -(g / b) * y])

    def __radd__(self, other: float) -> "Value":
        return self + other

    def __rsub__(self, other: float) -> "Value":
        return promoted(other, self)[0] - self

    def __rmul__(self, other: float) -> "Value":
        return self * other

    def __rtruediv__(self, other: float) -> "Value":
        return promoted(other, self, least=FLOAT)[0] / self

    def _is_kept_by(self, other: Number, neutral: int) -> bool:
        """So that arithmetic on lengths keeps them recognisable."""
        return self.dtype == INT and isinstance(other, int) and other == neutral

    def __lt__(self, other: Number) -> "Value":
        return elementwise("Less", promoted(self, other), BOOL)

    def __le__(self, other: Number) -> "Value":
        return elementwise("LessOrEqual", promoted(self, other), BOOL)

    def __gt__(self, other: Number) -> "Value":
        return elementwise("Greater", promoted(self, other), BOOL)

    def __ge__(self, other: Number) -> "Value":
        return elementwise("GreaterOrEqual", promoted(self, other), BOOL)

    def __neg__(self) -> "Value":
        (x,) = promoted(self)
        return elementwise("Neg", [x], x.dtype, lambda g, y: [-g])

    def __mod__(self, other: Dim) -> "Value":
        """Of integers."""
        return elementwise("Mod", promoted(self, other), INT)

    def __floordiv__(self, other: Dim) -> "Value":
        """Of integers. ONNX's division rounds towards zero."""
        return self if other == 1 else elementwise("Div", promoted(self - self % other, other), INT)

    def __and__(self, other: "Value") -> "Value":
        return elementwise("And", [cast(self, BOOL), cast(other, BOOL)], BOOL)

    def __or__(self, other: "Value") -> "Value":
        return elementwise("Or", [cast(self, BOOL), cast(other, BOOL)], BOOL)

    def __invert__(self) -> "Value":
        return elementwise("Not", [cast(self, BOOL)], BOOL)

    def __matmul__(self, other: "Value") -> "Value":
        from .reductions import matmul

        return matmul(self, other)

    def __getitem__(self, key: Any) -> "Value":
        from .shapes import index

        return index(self, key if isinstance(key, tuple) else (key,))

    # Else Python would iterate by indexing, without end.
    __iter__ = None


def call(
    kind: str,
    inputs: Sequence[Value | None],
    dtype: Dtype,
    shape: Sequence[Dim | None],
    pullback: Pullback | None = None,
    **attributes: Any,
) -> Value:
    """An operator with one output. A length of `None` is read from that when it is needed."""
    return Op(kind, inputs, [(dtype, shape)], attributes, pullback).outputs[0]


def placeholder(dtype: Dtype, shape: Sequence[Dim | None]) -> Value:
    return call("Input", [], dtype, shape)


def constant(values: ArrayLike, dtype: Dtype | None = None, name: str = "constant") -> Value:
    with np.errstate(over="ignore"):
        array = np.asarray(values, dtype)
    return call("Constant", [], array.dtype, array.shape, value=array, name=name)


def alias(x: Value, shape: Sequence[Dim] | None = None) -> Value:
    """The same elements as another value, whose lengths may be better known."""
    return call("Alias", [x], x.dtype, x.shape if shape is None else shape, lambda g, y: [g])


def with_gradient_of(x: Value, other: Value) -> Value:
    """`x`, whose gradient goes to `other`. So a fused operator gets the gradient of its formula."""
    return Op("Alias", [x], [(x.dtype, x.shape)], {}, lambda g, y: [g], sources=[other]).outputs[0]


def stop_gradient(x: Value) -> Value:
    return call("Alias", [x], x.dtype, x.shape)


def _truth_behind(x: Value) -> Value | None:
    """The comparison that a value is, or was cast from."""
    source = x.origin.needs()[0] if x.origin.kind == "Cast" else x
    return source if source.dtype == BOOL else None


def cast(x: Number, dtype: Dtype) -> Value:
    if not isinstance(x, Value):
        return constant(x, dtype)
    if x.dtype != dtype and (x := _truth_behind(x) or x).dtype != dtype:
        if x.data is not None and x.dtype == INT:
            return constant(x.data.astype(dtype))
        own = x.dtype
        return call("Cast", [x], dtype, x.shape, lambda g, y: [cast(g, own)], to=dtype)
    return x


def promoted(*operands: Number, least: Dtype = INT) -> list[Value]:
    """In their common type. Numbers and comparisons follow the others."""
    types = {it.dtype for it in operands if isinstance(it, Value)}
    own = {it.dtype for it in operands if isinstance(it, Value) and not _truth_behind(it)}
    is_real = least == FLOAT or FLOAT in own or any(isinstance(it, float) for it in operands)
    dtype = DOUBLE if DOUBLE in own else FLOAT if is_real or (types and INT not in types) else INT
    return [cast(it, dtype) for it in operands]


def broadcast(*shapes: Sequence[Dim]) -> list[Dim | None]:
    def joint(dims: tuple[Dim, ...]) -> Dim | None:
        longer = set(dims) - {1} or {1}
        return longer.pop() if len(longer) == 1 else next((dim for dim in longer if isinstance(dim, int)), None)

    return [joint(dims) for dims in itertools.zip_longest(*map(reversed, shapes), fillvalue=1)][::-1]


def elementwise(
    kind: str, inputs: Sequence[Value], dtype: Dtype, pullback: Pullback | None = None, **attributes: Any
) -> Value:
    return call(kind, inputs, dtype, broadcast(*(x.shape for x in inputs)), pullback, **attributes)


def _binary(kind: str, a: Number, b: Number, pullback: Callable[..., list[Value]]) -> Value:
    operands = promoted(a, b)
    return elementwise(kind, operands, operands[0].dtype, lambda g, y: pullback(g, y, *operands))


def equal(a: Number, b: Number) -> Value:
    return elementwise("Equal", promoted(a, b), BOOL)


def where(condition: Value, yes: Number, no: Number) -> Value:
    truth, parts = cast(condition, BOOL), promoted(yes, no)
    return elementwise(
        "Where", [truth, *parts], parts[0].dtype, lambda g, y: [None, where(truth, g, 0), where(truth, 0, g)]
    )


def ordered(
    values: Iterable[Value], edges: Callable[[Op], Iterable[Value]], is_known: Callable[[Value], bool]
) -> list[Op]:
    """The operators behind some values, each after those that it reads. The search stops at known values."""
    found: set[Op] = set()
    waiting = list(values)
    while waiting:
        if not is_known(value := waiting.pop()) and value.op not in found:
            found.add(value.op)
            waiting.extend(edges(value.op))
    return sorted(found, key=lambda op: op.serial)
