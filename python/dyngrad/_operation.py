"""Operations written with NumPy."""

import copy
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from ._bytecode import reads_of
from ._native.core import Expr, Parameter, apply
from ._types import Operand

# By the address of their operation, for as long as a graph holds them.
_LAST_CALLS: "weakref.WeakValueDictionary[int, _Call]" = weakref.WeakValueDictionary()


class Operation:
    """The base for an operation of your own, written with NumPy. Call an instance on expressions.

    The methods get a copy of each argument as a `float32` array. They run when a value is read, with the attributes
    that the instance had at the call, and `backward` sees those that its own `forward` has assigned. What one raises
    is raised by the call that ran it.
    """

    if TYPE_CHECKING:
        # Subclasses name their own arguments.
        shape: Callable[..., Any]
        forward: Callable[..., Any]
        backward: Callable[..., Any]
        derivative: Callable[..., Any]
    else:

        def shape(self, first: tuple[int, ...], *others: tuple[int, ...]) -> tuple[int, ...]:
            """The result's shape, given those of the arguments. By default it is the first's."""
            return first

        def forward(self, *args: Any) -> Any:
            """The result. It may be asked for again, and must follow from the arguments and the attributes."""
            raise NotImplementedError(f"{type(self).__name__} has no forward")

        def backward(self, gradient: Any, result: Any, *args: Any) -> Any:
            """A tuple with each argument's gradient, or `None` where it has none. A single one needs no tuple."""
            raise NotImplementedError(f"{type(self).__name__} has no backward; use stop_gradient on its arguments")

        def derivative(self, gradient: Any, result: Any, *args: Any) -> Any:
            """What `backward` gives, from expressions and as expressions. Only `grad` calls it, and at once."""
            raise NotImplementedError(f"grad: {type(self).__name__} has no method `derivative` to give expressions")

    def __call__(self, *args: Operand) -> Expr:
        """Records the operation."""
        call, last = _Call(self), _LAST_CALLS.get(id(self))
        if last is None or last.key != call.key or last.edited():
            last = _LAST_CALLS[id(self)] = call.keeping_arrays()
        return apply(last, args)


class _Call:
    """An operation as it was when it was called."""

    def __init__(self, operation: Operation) -> None:
        self._operation = operation
        self._own: set[str] = set()
        for method in (operation.shape, operation.forward, operation.backward):
            if (code := getattr(method, "__code__", None)) is not None:
                self._own |= reads_of(code).assigned_attributes
        self._settings = {name: value for name, value in vars(operation).items() if name not in self._own}
        self._saved: dict[str, object] = {}
        self.name = type(operation).__name__
        self._arrays: dict[str, NDArray[Any]] = {}
        # Calls with equal keys are one object, and share a step.
        self.key = [id(self)] if self._own else [id(operation), *map(id, self._settings.values())]

    def keeping_arrays(self) -> Self:
        """Notes the values of arrays and parameters, which may be edited in place."""
        for name, value in self._settings.items():
            if isinstance(value, Parameter | np.ndarray):
                self._arrays[name] = value.numpy() if isinstance(value, Parameter) else value.copy()
        return self

    def edited(self) -> dict[str, object]:
        """The attributes whose values have changed since the call, as they were."""
        edited: dict[str, object] = {}
        for name, then in self._arrays.items():
            value = self._settings[name]
            if (value.numpy() if isinstance(value, Parameter) else value).tobytes() != then.tobytes():
                edited[name] = Parameter(then, frozen=True) if isinstance(value, Parameter) else then
        return edited

    def shape(self, *shapes: object) -> Any:
        return self._run("shape", shapes, self._settings)

    def forward(self, *args: object) -> Any:
        result = self._run("forward", args, self._settings)
        self._saved = {name: value for name, value in vars(self._operation).items() if name in self._own}
        return result

    def backward(self, *args: object) -> Any:
        assigned = getattr(self._operation.backward, "__code__", None)
        counters = reads_of(assigned).assigned_attributes if assigned else set()
        saved = {name: value for name, value in self._saved.items() if name not in counters}
        return self._run("backward", args, self._settings | saved)

    def derivative(self, *args: object) -> Any:
        return self._run("derivative", args, self._settings)

    def _run(self, method: str, args: tuple[object, ...], attributes: dict[str, object]) -> Any:
        current, attributes = vars(self._operation), attributes | self.edited()
        if all(name in current and current[name] is value for name, value in attributes.items()):
            return getattr(self._operation, method)(*args)
        then = copy.copy(self._operation)
        vars(then).update(attributes)
        before = dict(vars(then))
        result = getattr(then, method)(*args)
        current.update((name, value) for name, value in vars(then).items() if before.get(name) is not value)
        return result
