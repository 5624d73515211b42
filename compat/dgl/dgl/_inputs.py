"""Edges as programs give them: pairs of lists, compressed rows, and SciPy's and NetworkX's graphs."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse  # type: ignore[import-untyped]
import torch
from torch import Tensor

from ._graph.features import named_device
from ._graph.structure import CPU
from ._ids import Ids, as_ids, checked_idtype, needed_count
from .base import DGLError


class EdgeList(NamedTuple):
    sources: Ids
    targets: Ids
    # The least that they need, or those that a matrix states.
    source_count: int
    target_count: int


def edge_list(data: Any) -> EdgeList:
    if scipy.sparse.issparse(data):
        entries = data.tocoo()
        return EdgeList(entries.row.astype(np.int64), entries.col.astype(np.int64), *data.shape)
    if hasattr(data, "to_directed"):
        # Unlike `from_networkx`, this keeps the order of each node's edges.
        ids = {node: at for at, node in enumerate(sorted(data))}
        pairs = np.array([(ids[u], ids[v]) for u, v in data.to_directed().edges()], np.int64).reshape(-1, 2)
        return EdgeList(pairs[:, 0], pairs[:, 1], len(data), len(data))
    if isinstance(data, tuple) and len(data) == 2 and isinstance(data[0], str):
        return _compressed(*data)
    # A list holds pairs, where a tuple holds the sources and the destinations.
    if isinstance(data, list):
        if not all(hasattr(pair, "__len__") and len(pair) == 2 for pair in data):
            raise DGLError("a list of edges must hold pairs; give the sources and the destinations as a tuple")
        data = tuple([int(pair[end]) for pair in data] for end in (0, 1))
    if not isinstance(data, tuple) or len(data) != 2:
        raise DGLError(f"the edges are a {type(data).__name__}; expected a tuple of the sources and the destinations")
    sources, targets = as_ids(data[0], "the list of sources"), as_ids(data[1], "the list of destinations")
    if len(sources) != len(targets):
        raise DGLError(f"there are {len(sources)} sources and {len(targets)} destinations; expected as many")
    return EdgeList(sources, targets, needed_count(sources), needed_count(targets))


def _compressed(form: str, lists: Any) -> EdgeList:
    if form == "coo":
        return edge_list(tuple(lists))
    if form not in ("csr", "csc") or len(lists) != 3:
        raise DGLError(
            f"the edges are {form!r} with {len(lists)} lists; expected 'coo' with two, 'csr' or 'csc' with three"
        )
    offsets, others, ids = (as_ids(each, f"a list of {form}") for each in lists)
    if not len(offsets) or offsets[0] or offsets[-1] != len(others) or (np.diff(offsets) < 0).any():
        raise DGLError(f"the offsets of {form} must rise from 0 to the number of edges, {len(others)}")
    order = np.argsort(ids) if len(ids) else np.arange(len(others))
    if len(ids) and not np.array_equal(ids[order], np.arange(len(others))):
        raise DGLError(f"the ids of {form} must name each of the {len(others)} edges once")
    own, counts = (
        np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))[order],
        (len(offsets) - 1, needed_count(others)),
    )
    return EdgeList(own, others[order], *counts) if form == "csr" else EdgeList(others[order], own, *counts[::-1])


def numbered(graph: Any) -> tuple[Any, Ids, Ids]:
    """A directed copy of a graph of NetworkX's, whose nodes are numbered in sorted order, and the ends of its edges."""
    import networkx  # type: ignore[import-untyped]

    directed = networkx.convert_node_labels_to_integers(graph, ordering="sorted")
    directed = directed if directed.is_directed() else directed.to_directed()
    pairs = np.array(list(directed.edges()), np.int64).reshape(-1, 2)
    return directed, pairs[:, 0], pairs[:, 1]


def id_settings(all_data: Iterable[Any], idtype: Any, device: Any) -> tuple[torch.dtype, torch.device]:
    """Those that are asked for, or else those of the first tensor among the edges."""
    lists = (data[1] if isinstance(data[0], str) else data for data in all_data if isinstance(data, tuple))
    first = next((each for own in lists for each in own if isinstance(each, Tensor)), None)
    if idtype is None:
        idtype = torch.int32 if first is not None and first.dtype == torch.int32 else torch.int64
    return checked_idtype(idtype), named_device(
        device
    ) if device is not None else CPU if first is None else first.device
