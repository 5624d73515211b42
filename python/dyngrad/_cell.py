"""`@cell`."""

import functools
import inspect
from collections.abc import Callable, Iterable
from types import MethodType
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

from ._native.core import CellBase

P = ParamSpec("P")
Q = ParamSpec("Q")
R = TypeVar("R")


class Cell(CellBase, Generic[P, R]):
    """A function or method under `@cell`."""

    __qualname__: str
    __wrapped__: Callable[P, R]

    def __new__(cls, function: Callable[P, R], state: frozenset[str] | None) -> Self:
        binds = hasattr(type(function), "__get__") and not isinstance(function, staticmethod | MethodType)
        return super().__new__(cls, function, _state_flags(function, state), binds)

    def __init__(self, function: Callable[P, R], state: frozenset[str] | None) -> None:
        functools.update_wrapper(self, function, updated=())
        self._state = state

    if TYPE_CHECKING:

        def __call__(self, *args: P.args, **keywords: P.kwargs) -> R: ...

        @overload  # type: ignore[no-overload-impl]
        def __get__(self, owner: None, owner_type: type | None = None, /) -> Self: ...
        @overload
        def __get__(
            self: "Cell[Concatenate[Any, Q], R]", owner: object, owner_type: type | None = None, /
        ) -> Callable[Q, R]: ...

    def __reduce__(self) -> str | tuple[Any, ...]:
        found: object = inspect.getmodule(self.__wrapped__)
        for name in getattr(self, "__qualname__", "").split("."):
            found = getattr(found, name, None)
        return self.__qualname__ if found is self else (_restore, (self.__wrapped__, self._state))


def _restore(function: Callable[P, R], state: frozenset[str] | None) -> Cell[P, R]:
    """Pickles call this by name."""
    return Cell(function, state)


def describe(function: object) -> str:
    """What the profiler calls a cell."""
    name, code = getattr(function, "__qualname__", type(function).__name__), getattr(function, "__code__", None)
    return f"{name} at {code.co_filename}:{code.co_firstlineno}" if code else name


def _state_flags(function: Callable[..., object], state: frozenset[str] | None) -> list[bool]:
    if not callable(function):
        raise TypeError(f"cell: expected a function, but found {type(function).__name__}")
    if state is None:
        return []
    parameters = inspect.signature(function).parameters.values()
    names = [each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    if unknown := sorted(state.difference(names)):
        raise ValueError(f"cell: the state {unknown} is not among the function's arguments, {names}")
    return [name in state for name in names]


@overload
def cell(function: Callable[P, R], /, *, state: str | Iterable[str] | None = None) -> Cell[P, R]: ...
@overload
def cell(*, state: str | Iterable[str] | None = None) -> Callable[[Callable[P, R]], Cell[P, R]]: ...
def cell(function: Callable[..., Any] | None = None, /, *, state: str | Iterable[str] | None = None) -> Any:
    """Makes a function or method over expressions fast: it is optimised once, to a few nodes a call.

    Use it for what a model repeats at each word or tree node. `state` names the arguments that come from earlier
    calls, and by default all do. Work on the others is done for all calls at once.

    The results and effects are the function's own. Each call checks the variables and attributes that it and its
    helpers read, and it is optimised again if they have changed. Where that cannot be checked, or optimising cannot be
    done, the function is just called, and the `Profiler` says why.
    """
    names = None if state is None else frozenset([state] if isinstance(state, str) else state)
    return functools.partial(Cell, state=names) if function is None else Cell(function, names)
