"""The model's inputs, and how an example fills them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._export.examples import Argument, Example
from .._export.refusals import ExportError
from .._native import topology as native
from .calls.topology import Batch, Topology, checked
from .core import Value, placeholder, require_equal, total


def _arrays(name: str, argument: Argument) -> dict[str, NDArray[Any]]:
    if not isinstance(argument, native.Topology):
        return {name: argument.astype(np.int64 if argument.dtype.kind == "i" else np.float32)}
    parts = {"sources": argument.sources, "targets": argument.targets, "node_count": argument.source_count}
    sides = {"node_counts": argument.reversed()}
    if argument.kind != "ordinary":
        parts["target_count"], sides["target_counts"] = argument.target_count, argument
    for part, side in sides.items() if argument.graph_count != 1 else ():
        if (np.diff(side.node_membership.targets) < 0).any():
            raise ExportError(f"export: the graphs of {name!r} are interleaved. Give a batch from Topology.batch")
        parts[part] = side.node_membership.in_degrees
    return {f"{name}_{part}": np.asarray(values, np.int64) for part, values in parts.items()}


def feeds_of(example: Example) -> dict[str, NDArray[Any]]:
    feeds: dict[str, NDArray[Any]] = {}
    for name, argument in example.items():
        arrays = _arrays(name, argument)
        for clash in feeds.keys() & arrays.keys():
            raise ExportError(f"export: two arguments would both have the ONNX input {clash!r}. Rename one")
        feeds |= arrays
    return feeds


def declared(example: Example) -> tuple[dict[str, Value], list[Value | Topology]]:
    """The inputs by name, and the function's arguments."""
    feeds = feeds_of(example).items()
    inputs = {name: placeholder(array.dtype, [None, *array.shape[1:]][: array.ndim]) for name, array in feeds}
    return inputs, [
        _topology(name, argument, {own.removeprefix(f"{name}_"): inputs[own] for own in _arrays(name, argument)})
        if isinstance(argument, native.Topology)
        else inputs[name]
        for name, argument in example.items()
    ]


def _topology(name: str, example: native.Topology, parts: dict[str, Value]) -> Topology:
    counts = parts["node_count"], parts.get("target_count", parts["node_count"])
    batch = None
    if "node_counts" in parts:
        sizes = parts["node_counts"], parts.get("target_counts", parts["node_counts"])
        require_equal(sizes[0].shape[0], sizes[1].shape[0], f"{name} must have as many counts for both sides")
        for own, count in zip(sizes, counts, strict=True):
            require_equal(total(own), count, f"the counts of {name}'s graphs must add up to its own")
        batch = Batch.of_sizes(sizes, counts)
    return checked(Topology(parts["sources"], parts["targets"], *counts, example.kind, batch), name)
