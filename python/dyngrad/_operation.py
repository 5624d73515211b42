"""Operations written with NumPy."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ._native.core import Expr, apply
from ._types import Operand


class Operation:
    """The base for an operation of your own, written with NumPy. Call an instance on expressions.

    The methods get a copy of each argument as a `float32` array. What one raises is raised by the call that ran it.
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
            """The result. It must depend only on the arguments, as it runs when a value is read, and may run again."""
            raise NotImplementedError(f"{type(self).__name__} has no forward")

        def backward(self, gradient: Any, result: Any, *args: Any) -> Any:
            """A tuple with each argument's gradient, or `None` where it has none. A single one needs no tuple."""
            raise NotImplementedError(f"{type(self).__name__} has no backward; use stop_gradient on its arguments")

    def __call__(self, *args: Operand) -> Expr:
        """Records the operation."""
        return apply(self, args)
