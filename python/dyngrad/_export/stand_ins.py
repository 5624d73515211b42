"""What a function gets, while it is traced, in place of the numbers and lists that follow an open size."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from .._native.core import Expr


class Recorder(Protocol):
    def record(self, name: str, args: dict[str, Any], result: Any) -> Any: ...
    def expect(self, size: "Size", expected: "Size | float") -> None: ...


def _arithmetic(name: str, apply: Callable[[Any, Any], Any]) -> tuple[Callable[["Size", Any], Any], ...]:
    def forward(own: "Size", other: Any, is_reflected: bool = False) -> Any:
        other = other.item() if isinstance(other, np.number) else other
        if not isinstance(other, Size | int | float):
            return NotImplemented
        pair = (other, own) if is_reflected else (own, other)
        result = apply(*(each.value if isinstance(each, Size) else each for each in pair))
        return own.recorder.record(f"Size.{name}", {"x": pair[0], "other": pair[1]}, result)

    return forward, lambda own, other: forward(own, other, True)


def _fixing(apply: Any) -> Callable[..., Any]:
    return lambda *args, **keywords: apply(*(a.fixed() if isinstance(a, Size) else a for a in args), **keywords)


class Size:
    """A length or a count, or a number that is computed from some.

    Arithmetic and dyngrad's operations take it as it is. For anything else it is *fixed*: the program notes that it
    expects the example's value there, and the check at a second size refuses the function if that is not so.
    """

    def __init__(self, recorder: Recorder, value: float) -> None:
        self.recorder, self.value = recorder, value

    def fixed(self) -> Any:
        self.recorder.expect(self, self.value)
        return self.value

    def __eq__(self, other: object) -> Any:
        if isinstance(other, Expr):
            return NotImplemented
        # Comparing shapes is usual in checks, and holds at any size.
        if isinstance(other, Size) and other.value == self.value:
            self.recorder.expect(self, other)
            return True
        return self.fixed() == other

    def __neg__(self) -> Any:
        return 0 - self

    def __repr__(self) -> str:
        return repr(self.value)

    def __format__(self, specification: str) -> str:
        return format(self.value, specification)

    __add__, __radd__ = _arithmetic("add", operator.add)
    __sub__, __rsub__ = _arithmetic("subtract", operator.sub)
    __mul__, __rmul__ = _arithmetic("multiply", operator.mul)
    __truediv__, __rtruediv__ = _arithmetic("divide", operator.truediv)
    __floordiv__, __rfloordiv__ = _arithmetic("floor_divide", operator.floordiv)
    __mod__, __rmod__ = _arithmetic("remainder", operator.mod)
    __pow__, __rpow__ = _arithmetic("pow", operator.pow)
    __lt__, __le__, __gt__, __ge__ = map(_fixing, (operator.lt, operator.le, operator.gt, operator.ge))
    __index__, __int__, __float__, __bool__, __hash__ = map(_fixing, (operator.index, int, float, bool, hash))
    __abs__, __round__, __floor__, __ceil__ = map(_fixing, (abs, round, math.floor, math.ceil))
    __divmod__, __array__ = _fixing(divmod), _fixing(lambda value, dtype=None, copy=None: np.array(value, dtype))


class Rows(Sequence[Any]):
    """The list of a matrix's rows, which a recurrent layer gives for a sequence of any length."""

    def __init__(self, matrix: Expr) -> None:
        self.matrix = matrix

    def __getitem__(self, key: Any) -> Any:
        return Rows(self.matrix[key]) if isinstance(key, slice) else self.matrix[key]

    def __len__(self) -> int:
        return len(self.matrix)

    def __iter__(self) -> Iterator[Expr]:
        return iter(self.matrix)

    def __add__(self, other: list[Any]) -> list[Any]:
        return [*self, *other]

    def __radd__(self, other: list[Any]) -> list[Any]:
        return [*other, *self]
