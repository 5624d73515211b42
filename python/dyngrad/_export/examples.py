"""The example's arguments, and others like them at other sizes."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._native import ops
from .._native.topology import Topology

Argument: TypeAlias = NDArray[Any] | Topology
Example: TypeAlias = dict[str, Argument]
T = TypeVar("T")

# Of the sets of arguments that could change together, this many are tried.
_MOST_TRIALS = 64


def converted(example: Mapping[str, object]) -> Example:
    return {name: _converted(name, value) for name, value in example.items()}


def _converted(name: str, value: Any) -> Argument:
    if isinstance(value, Topology):
        return value
    expected = "expected an array of floats or integers, or a Topology"
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"export: the argument {name!r} is no array ({error}); {expected}") from None
    if array.dtype.kind not in "biuf":
        raise TypeError(f"export: the argument {name!r} is a {type(value).__name__} of {array.dtype}; {expected}")
    if array.dtype.kind in "iu" and not np.array_equal(array, array.astype(np.int32)):
        raise ValueError(f"export: the argument {name!r} has a value outside the range of int32")
    return array.astype(np.int32 if array.dtype.kind in "iu" else np.float32)


def entered(argument: Argument) -> Any:
    """What the function gets: a new object, in the current graph."""
    if not isinstance(argument, Topology):
        return ops.array(argument, argument.dtype)
    copy = argument.reversed().reversed()
    return copy.as_block() if argument.kind == "block" else copy


def port(name: str, argument: Argument) -> dict[str, Any]:
    if isinstance(argument, Topology):
        return {"name": name, "type": "topology" if argument.kind == "ordinary" else argument.kind}
    return {"name": name, "type": argument.dtype.name, "shape": [None, *argument.shape[1:]][: argument.ndim]}


def other_sizes(example: Example, run: Callable[[Example], T]) -> Iterator[tuple[Example, T]]:
    """Examples that `run` accepts, with its results. Among them, each argument has another size if it can.

    Two copies side by side keep all that ties sizes together, and keep ids in range. Where a size is fixed, as that of
    a vector of features is, or has reached a limit, fewer arguments change, or they shrink.
    """
    unchanged = [name for name, value in example.items() if isinstance(value, Topology) or value.ndim]
    for change in (_doubled, _shortened):
        choices = (
            names for count in range(len(unchanged), 0, -1) for names in itertools.combinations(unchanged, count)
        )
        for names in itertools.islice(choices, _MOST_TRIALS):
            other = example | {name: change(example[name]) for name in names}
            try:
                result = run(other)
            except Exception:  # The function itself does not take these sizes.
                continue
            yield other, result
            unchanged = [name for name in unchanged if name not in names]
            break


def _doubled(argument: Argument) -> Argument:
    if not isinstance(argument, Topology):
        # Whole numbers may be ids or masks. Any others change, so that no value is taken for a constant.
        is_whole = np.array_equal(argument, np.round(argument))
        return np.concatenate([argument, argument if is_whole else argument * np.float32(0.875)])
    both = Topology.batch([argument, argument])
    if argument.graph_count > 1 or argument.kind == "block":
        return both
    if argument.kind == "ordinary":
        return Topology(both.sources, both.targets, both.node_count)
    return Topology.bipartite(both.sources, both.targets, both.source_count, both.target_count)


def _shortened(argument: Argument) -> Argument:
    if not isinstance(argument, Topology):
        return argument[:-1]
    return argument.without_edges(range(argument.edge_count)[-1:])
