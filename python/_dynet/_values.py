"""Boxes for numbers."""

from collections.abc import Iterable

import numpy as np

__all__ = ["FloatValue", "FloatVectorValue", "UnsignedValue", "UnsignedVectorValue"]


class FloatValue:
    def __init__(self, val: float = 0) -> None:
        self.set(val)

    def set(self, val: float) -> None:
        self._value = float(np.float32(val))

    def get(self) -> float:
        return self._value


class UnsignedValue:
    def __init__(self, val: int = 0) -> None:
        self.set(val)

    def set(self, val: int) -> None:
        if val < 0:
            raise OverflowError(f"the value is {val}; expected none below 0")
        self._value = int(val)

    def get(self) -> int:
        return self._value


class FloatVectorValue:
    def __init__(self, vals: Iterable[float]) -> None:
        self.set(vals)

    def set(self, newval: Iterable[float]) -> None:
        self._values = [FloatValue(value).get() for value in newval]

    def get(self) -> list[float]:
        return self._values.copy()

    def size(self) -> int:
        return len(self._values)


class UnsignedVectorValue:
    def __init__(self, vals: Iterable[int]) -> None:
        self.set(vals)

    def set(self, newval: Iterable[int]) -> None:
        self._values = [UnsignedValue(value).get() for value in newval]

    def get(self) -> list[int]:
        return self._values.copy()

    def size(self) -> int:
        return len(self._values)
