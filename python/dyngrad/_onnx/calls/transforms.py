"""Graphs that are made from others, with their edges in the library's order."""

from .. import core as c
from ..core import INT, Value
from .grouping import Groups, is_first, places_in
from .operands import Ids
from .table import lowers
from .topology import Batch, Topology


def _adding(own: Topology, sources: Value, targets: Value) -> Topology:
    parents = c.concat([c.arange(own.edge_count), c.full(sources.shape, -1, INT)])
    lists = [c.concat([own.sources, sources]), c.concat([own.targets, targets]), parents]
    if own.batch:
        order = c.argsort(own.owners[lists[1]])
        lists = [each[order] for each in lists]
    return own.with_edges(*lists)


def _keeping(own: Topology, edges: Value) -> Topology:
    return own.with_edges(own.sources[edges], own.targets[edges], edges)


def _is_loop(own: Topology) -> Value:
    return c.equal(own.sources, own.targets if own.kind == "ordinary" else own.targets_as_sources()[own.targets])


@lowers("Topology.with_self_loops")
def with_self_loops(own: Topology) -> Topology:
    lacking = c.nonzero(c.equal(c.scattered(c.cast(_is_loop(own), INT), own.targets, own.target_count), 0))
    return _adding(own, lacking if own.kind == "ordinary" else own.targets_as_sources()[lacking], lacking)


@lowers("Topology.bidirected")
def bidirected(own: Topology) -> Topology:
    unpaired = c.nonzero(own.reverse_edges() < 0)
    return _adding(own, own.targets[unpaired], own.sources[unpaired])


@lowers("Topology.without_self_loops")
def without_self_loops(own: Topology) -> Topology:
    return _keeping(own, c.nonzero(~_is_loop(own)))


@lowers("Topology.without_parallel_edges")
def without_parallel_edges(own: Topology) -> Topology:
    return _keeping(own, c.nonzero(is_first(own.pair_keys(own.sources, own.targets), own.edge_count)))


@lowers("Topology.without_edges")
def without_edges(own: Topology, edges: Ids) -> Topology:
    return _keeping(own, c.nonzero(c.equal(c.bincount(c.from_start(edges, own.edge_count), own.edge_count), 0)))


@lowers("Topology.spanning_subgraph")
def spanning_subgraph(own: Topology, edges: Ids) -> Topology:
    return _keeping(own, c.require_below(edges, own.edge_count, "a subgraph's edges must be in its parent"))


def _subgraph(own: Topology, nodes: Value, edges: Value) -> Topology:
    numbers, count = places_in(nodes, own.source_count), nodes.shape[0]
    batch = own.batch and Batch(own.batch.count, own.owners[nodes], own.owners[nodes])
    sources, targets = numbers[own.sources[edges]], numbers[own.targets[edges]]
    return Topology(sources, targets, count, count, "ordinary", batch, nodes, edges)


def _distinct_nodes(nodes: Value, count: c.Dim) -> None:
    c.forbid(c.bincount(c.from_start(nodes, count), count) > 1, "no node may be given twice")


@lowers("Topology.node_subgraph")
def node_subgraph(own: Topology, nodes: Ids) -> Topology:
    _distinct_nodes(nodes, own.source_count)
    is_kept = places_in(nodes, own.source_count) >= 0
    return _subgraph(own, nodes, c.nonzero(is_kept[own.sources] & is_kept[own.targets]))


@lowers("Topology.edge_subgraph")
def edge_subgraph(own: Topology, edges: Ids) -> Topology:
    edges = c.from_start(edges, own.edge_count)
    ends = c.flatten(c.stack([own.sources[edges], own.targets[edges]], 1))
    return _subgraph(own, ends[c.nonzero(is_first(ends, own.source_count))], edges)


@lowers("Topology.block")
def block(own: Topology, targets: Ids) -> Topology:
    _distinct_nodes(targets, own.target_count)
    places, edges = Groups(own.targets, own.target_count).join(targets)
    met = own.sources[edges]
    kind, listed = "bipartite", met
    if own.kind != "bipartite":
        kind, listed = "block", c.concat([own.targets_as_sources()[targets], met])
    nodes = listed[c.nonzero(is_first(listed, own.source_count))]
    batch = own.batch and Batch(own.batch.count, own.batch.of_sources[nodes], own.owners[targets])
    sources = places_in(nodes, own.source_count)[met]
    return Topology(sources, places, nodes.shape[0], targets.shape[0], kind, batch, nodes, edges)


@lowers("Topology.line_graph")
def line_graph(own: Topology, backtracking: bool) -> Topology:
    first, second = Groups(own.sources, own.source_count).join(own.targets)
    if not backtracking:
        kept = c.nonzero(~c.equal(own.sources[first], own.targets[second]))
        first, second = first[kept], second[kept]
    owners = own.owners[own.targets]
    batch = own.batch and Batch(own.batch.count, owners, owners)
    return Topology(first, second, own.edge_count, own.edge_count, "ordinary", batch)
