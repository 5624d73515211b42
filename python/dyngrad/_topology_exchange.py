"""Topologies to and from SciPy and NetworkX, and as pictures. The methods of `Topology` import this on demand."""

from collections.abc import Hashable, Iterable
from importlib import import_module
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._drawing import is_drawn, summary, svg
from ._native.topology import Topology, TypedTopology


def entries_of(matrix: Any) -> tuple[Any, Any, Any]:
    """The rows, columns and values of a SciPy matrix, without the zeros that pad blocks and diagonals."""
    entries = matrix.tocoo()
    kept = entries.data != 0 if getattr(matrix, "format", None) in ("bsr", "dia") else slice(None)
    return entries.row[kept], entries.col[kept], entries.data[kept]


def from_scipy(matrix: Any, bipartite: bool) -> Topology:
    if not hasattr(matrix, "tocoo"):
        raise TypeError(
            f"from_scipy: expected a SciPy sparse array or matrix, but found {type(matrix).__name__}; "
            "for a dense array, write Topology(*array.nonzero(), len(array))"
        )
    if len(matrix.shape) != 2:
        raise ValueError(f"from_scipy: the shape is {matrix.shape}; expected two axes")
    sources, targets, _ = entries_of(matrix)
    rows, columns = matrix.shape
    if bipartite or rows != columns:
        return Topology.bipartite(sources, targets, rows, columns)
    return Topology(sources, targets, rows)


def to_scipy(topology: Topology, weights: ArrayLike | None) -> Any:
    values = np.ones(topology.edge_count, np.float32) if weights is None else np.array(weights)
    if values.shape != (topology.edge_count,):
        raise ValueError(f"to_scipy: the weights have shape {values.shape}; expected ({topology.edge_count},)")
    shape = topology.source_count, topology.target_count
    return import_module("scipy.sparse").coo_array((values, (topology.sources, topology.targets)), shape=shape)


def from_networkx(graph: Any, nodes: Iterable[Hashable] | None) -> Topology:
    if not hasattr(graph, "is_directed"):
        raise TypeError(f"from_networkx: expected a NetworkX graph, but found {type(graph).__name__}")
    order = list(graph.nodes if nodes is None else nodes)
    ids = {node: position for position, node in enumerate(order)}
    if len(order) != len(graph) or not all(node in ids for node in graph):
        raise ValueError(f"from_networkx: `nodes` must list each of the graph's {len(graph)} nodes once")
    edges = [(ids[source], ids[target]) for source, target in graph.edges()]
    if not graph.is_directed():
        edges += [(target, source) for source, target in edges if source != target]
    return Topology.from_edges(edges, len(order))


def to_networkx(topology: Topology) -> Any:
    graph = import_module("networkx").MultiDiGraph()
    first_target = _first_target(topology)
    if topology.kind == "ordinary":
        graph.add_nodes_from(range(topology.node_count))
    else:
        graph.add_nodes_from(range(topology.source_count), bipartite=0)
        graph.add_nodes_from(range(first_target, first_target + topology.target_count), bipartite=1)
    pairs = zip(topology.sources.tolist(), (topology.targets + first_target).tolist(), strict=True)
    graph.add_edges_from((source, target, edge, {}) for edge, (source, target) in enumerate(pairs))
    return graph


def to_svg(topology: Topology) -> str:
    first_target = _first_target(topology)
    node_count = first_target + topology.target_count
    if not is_drawn(node_count, topology.edge_count):
        return summary(node_count, topology.edge_count)
    if topology.kind == "ordinary":
        return svg(node_count, topology.sources, topology.targets)
    labels = [f"s{node}" for node in range(topology.source_count)]
    labels += [f"t{node}" for node in range(topology.target_count)]
    return svg(node_count, topology.sources, topology.targets + first_target, labels)


def typed_to_svg(topology: TypedTopology) -> str:
    """Each node and edge, or else each type and relation with its count. A block's targets are drawn as its sources."""
    node_counts, edge_counts = topology.node_counts, topology.edge_counts
    numbers = {name: number for number, name in enumerate(node_counts)}
    relations = topology.relations
    if not any(node_counts.values()) or not is_drawn(sum(node_counts.values()), sum(edge_counts.values())):
        return svg(
            len(numbers),
            [numbers[relation.source] for relation in relations],
            [numbers[relation.target] for relation in relations],
            [f"{count:,} × {name}" for name, count in node_counts.items()],
            node_types=range(len(numbers)),
            edge_labels=[f"{edge_counts[relation]:,} × {relation.name}" for relation in relations],
        )
    nodes = [(name, node) for name, count in node_counts.items() for node in range(count)]
    firsts = dict(zip(node_counts, accumulate(node_counts.values(), initial=0), strict=False))
    sources, targets, names = [], [], []
    for relation in relations:
        edges, as_sources = topology[relation], topology.nodes(relation.target).targets_as_sources()
        sources += (edges.sources + firsts[relation.source]).tolist()
        targets += (as_sources[edges.targets] + firsts[relation.target]).tolist()
        names += [relation.name] * edges.edge_count
    labels, types = [f"{name} {node}" for name, node in nodes], [numbers[name] for name, _ in nodes]
    return svg(len(nodes), sources, targets, labels, node_types=types, edge_labels=names)


def _first_target(topology: Topology) -> int:
    """The number of target 0, where all nodes share one numbering."""
    return 0 if topology.kind == "ordinary" else topology.source_count
