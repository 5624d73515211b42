"""Operations written with NumPy."""

import copy
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ._bytecode import reads_of
from ._native.core import Expr, apply
from ._types import Operand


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

    def __call__(self, *args: Operand) -> Expr:
        """Records the operation."""
        return apply(_Call(self), args)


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
        # Calls with equal keys share a step.
        self.key = [id(self)] if self._own else [id(operation), *map(id, self._settings.values())]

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

    def _run(self, method: str, args: tuple[object, ...], attributes: dict[str, object]) -> Any:
        current = vars(self._operation)
        if all(name in current and current[name] is value for name, value in attributes.items()):
            return getattr(self._operation, method)(*args)
        then = copy.copy(self._operation)
        vars(then).update(attributes)
        before = dict(vars(then))
        result = getattr(then, method)(*args)
        current.update((name, value) for name, value in vars(then).items() if before.get(name) is not value)
        return result
