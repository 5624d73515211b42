"""Orders in which to visit a graph of one type."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from torch import Tensor

from dyngrad import Topology

from ._ids import Ids, as_dgl_errors, as_ids
from .base import DGLError
from .heterograph import DGLGraph

__all__ = [
    "bfs_edges_generator", "bfs_nodes_generator", "dfs_edges_generator", "dfs_labeled_edges_generator",
    "topological_nodes_generator",
]  # fmt: skip

_LABELS = ("enter", "return", "non_tree")


def _topology(g: DGLGraph, reverse: bool) -> Topology:
    if not g.is_homogeneous:
        raise DGLError(f"a traversal needs one type of nodes and of edges, but the graph has {g.canonical_etypes}")
    return (g._edges[0].reversed() if reverse else g._edges[0]).topology


def _starts(g: DGLGraph, source: Any) -> Ids:
    return as_ids(source, "source", g.num_nodes())


def _tensors(g: DGLGraph, lists: Iterable[Any]) -> tuple[Tensor, ...]:
    return tuple(g._tensor(np.asarray(each)) for each in lists if len(each))


def bfs_nodes_generator(graph: DGLGraph, source: Any, reverse: bool = False) -> tuple[Tensor, ...]:
    """The nodes at each distance from the sources."""
    return _tensors(graph, _topology(graph, reverse).breadth_first_nodes(_starts(graph, source)))


def bfs_edges_generator(graph: DGLGraph, source: Any, reverse: bool = False) -> tuple[Tensor, ...]:
    """The edges that find those."""
    return _tensors(graph, _topology(graph, reverse).breadth_first_edges(_starts(graph, source)))


def topological_nodes_generator(graph: DGLGraph, reverse: bool = False) -> tuple[Tensor, ...]:
    """Levels, in which each node follows all its predecessors. The error for a cycle names its nodes."""
    with as_dgl_errors():
        return _tensors(graph, _topology(graph, reverse).topological_levels())


def dfs_edges_generator(graph: DGLGraph, source: Any, reverse: bool = False) -> tuple[Tensor, ...]:
    """Tensor `i` has edge `i` of each source's depth-first search."""
    return _tensors(graph, _topology(graph, reverse).depth_first_edges(_starts(graph, source)))


def dfs_labeled_edges_generator(
    graph: DGLGraph,
    source: Any,
    reverse: bool = False,
    has_reverse_edge: bool = False,
    has_nontree_edge: bool = False,
    return_labels: bool = True,
) -> Any:
    """Likewise, with labels: 0 for an edge to a new node, 1 for the way back over it, and 2 for one passed by."""
    topology, is_wanted = _topology(graph, reverse), (True, has_reverse_edge, has_nontree_edge)
    steps: list[list[tuple[int, int]]] = []
    for start in _starts(graph, source):
        events = ((edge, _LABELS.index(word)) for ((word, edge),) in topology.depth_first_events([start]))
        for at, event in enumerate(each for each in events if is_wanted[each[1]]):
            if at == len(steps):
                steps.append([])
            steps[at].append(event)
    edges, labels = (_tensors(graph, ([event[at] for event in step] for step in steps)) for at in (0, 1))
    return (edges, tuple(each.long() for each in labels)) if return_labels else edges
