"""`@compose`."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from ._native.core import call_composed

P = ParamSpec("P")
R = TypeVar("R")


def compose(name: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """A decorator that makes a function or method one operation, as a call of one of our layers is.

    Errors inside it and the profiler give its `name`. If it raises, it leaves no node in the graph, unless it has read
    a value.
    """
    if not isinstance(name, str):
        raise TypeError(f'compose: expected a name, but found {type(name).__name__}; write @compose("name")')

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @functools.wraps(function)
        def composed(*args: P.args, **keywords: P.kwargs) -> R:
            result: R = call_composed(name, function, args, keywords)
            return result

        return composed

    return decorate
