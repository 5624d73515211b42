"""`map`: a function for one example, run on many with its reads batched."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from ._native.core import Graph, map_together

Result = TypeVar("Result")


def map(function: Callable[..., Result], /, *iterables: Iterable[Any]) -> list[Result]:
    """A list of the function's results, as the built-in `map` gives them. The calls advance together, so that their
    reads of the current graph are batched.

    The function is plain code, which may read values and branch on them at any depth. A call that reads waits until all
    others have read or ended, and then one plan serves them all. It all happens on this thread, in a fixed order.

    An exception cancels the other calls, whose `finally` blocks run, and comes out here. Maps may nest. Inside one,
    `checkpoint` and `revert` drop nothing, and `BatchNorm` takes its statistics over all the examples. A call must not
    hold a lock that another needs while it reads.
    """
    if not iterables:
        raise TypeError("map: expected at least one iterable of examples")
    if not callable(function):
        raise TypeError(f"map: expected a function first, but found {type(function).__name__}")
    calls = list(zip(*iterables, strict=False))
    try:
        graph = Graph.current()
    except RuntimeError:
        graph = None
    # Without a graph to share, each call makes its own and there is nothing to batch.
    return [function(*args) for args in calls] if graph is None else map_together(graph, function, calls)
