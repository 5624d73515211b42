"""The arrays that `grad` gives."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native.core import Parameter


def _in_place(operation: np.ufunc) -> Callable[["Gradient", Any], "Gradient"]:
    def method(self: "Gradient", other: Any) -> "Gradient":
        # A view refuses this, and a copy is the user's own.
        if not self.is_whole:
            operation(self, other, out=self)
            return self
        result = operation(self, other, out=np.empty(self.shape, np.float32))
        is_current = self.parameter is not None and np.array_equal(self.parameter.grad, self, equal_nan=True)
        if self.parameter is not None and is_current:
            self.parameter.grad = result
        return gradient(result, self.parameter if is_current else None)

    return method


class Gradient(np.ndarray[Any, np.dtype[np.float32]]):
    """A read-only copy of a gradient, so that no edit is lost. `*=` and its like pass on to the parameter."""

    parameter: Parameter | None = None
    is_whole = False

    __iadd__, __isub__ = _in_place(np.add), _in_place(np.subtract)
    __imul__, __itruediv__ = _in_place(np.multiply), _in_place(np.true_divide)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False, /) -> Any:
        plain = np.asarray(array)
        return plain[()] if return_scalar or not plain.ndim else plain

    def __reduce__(self) -> str | tuple[Any, ...]:
        return np.asarray(self).__reduce__()

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def gradient(values: NDArray[np.float32], parameter: Parameter | None) -> Gradient:
    """Takes over a new array."""
    values.flags.writeable = False
    made = values.view(Gradient)
    made.parameter, made.is_whole = parameter, True
    return made
