"""`@cell`."""

import functools
import inspect
import weakref
from collections.abc import Callable, Iterable
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

from ._native.core import Traces

P = ParamSpec("P")
Q = ParamSpec("Q")
R = TypeVar("R")


class Cell(Generic[P, R]):
    """A function or method under `@cell`."""

    __qualname__: str

    def __init__(self, function: Callable[P, R], state: frozenset[str] | None) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._state = state
        self._flags = _state_flags(function, state)
        self._traces = Traces(self._flags)
        self._traces_by_owner: dict[int, Traces] = {}

    def __call__(self, *args: P.args, **keywords: P.kwargs) -> R:
        return self._traces.call(self._function, args, keywords)

    @overload
    def __get__(self, owner: None, owner_type: type | None = None) -> Self: ...
    @overload
    def __get__(
        self: "Cell[Concatenate[Any, Q], R]", owner: object, owner_type: type | None = None
    ) -> Callable[Q, R]: ...
    def __get__(self, owner: object, owner_type: type | None = None) -> Any:
        if owner is None:
            return self
        # Kept apart from the owner, so that a copy of it starts without the original's traces.
        traces = self._traces_by_owner.get(id(owner))
        if traces is None:
            weakref.finalize(owner, self._traces_by_owner.pop, id(owner), None)
            traces = self._traces_by_owner[id(owner)] = Traces(self._flags[1:])
        return _BoundCell(self._function.__get__(owner), traces)

    def __reduce__(self) -> str | tuple[Any, ...]:
        found: object = inspect.getmodule(self._function)
        for name in getattr(self, "__qualname__", "").split("."):
            found = getattr(found, name, None)
        return self.__qualname__ if found is self else (_restore, (self._function, self._state))


class _BoundCell:
    __slots__ = ("__wrapped__", "_traces")

    def __init__(self, method: Any, traces: Traces) -> None:
        self.__wrapped__ = method
        self._traces = traces

    def __call__(self, *args: object, **keywords: object) -> object:
        return self._traces.call(self.__wrapped__, args, keywords)

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self.__wrapped__.__self__, self.__wrapped__.__name__)


def _restore(function: Callable[P, R], state: frozenset[str] | None) -> Cell[P, R]:
    """Pickles call this by name."""
    return Cell(function, state)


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
    """Makes a function or method over expressions fast: it is optimised once a graph, to a few nodes a call.

    Use it for what a model repeats at each word or tree node. `state` names the arguments that come from earlier
    calls, and by default all do. Work on the others is done for all calls at once.

    The results are the function's own. Where optimising would change them, or cannot be done, the function is just
    called: with keywords, with arguments other than expressions and `None`, or if it reads values, mixes rows, uses
    NumPy arrays or keeps an expression.

    Within one graph, the function must depend only on its arguments, on parameters and on attributes of modules.
    """
    names = None if state is None else frozenset([state] if isinstance(state, str) else state)
    return functools.partial(Cell, state=names) if function is None else Cell(function, names)
