"""Graphs as lists of ids, how they are made, and what can be asked of them."""

import operator
from dataclasses import dataclass, replace
from typing import Any, Self

from ..._native import topology as native
from .. import core as c
from ..core import FLOAT, INT, Dim, Value
from .grouping import Groups, compact, runs
from .operands import Ids
from .table import lowers


@dataclass(frozen=True)
class Batch:
    """The number of graphs, and the graph of each source and of each target."""

    count: Dim
    of_sources: Value
    of_targets: Value

    @classmethod
    def of_sizes(cls, sizes: tuple[Value, Value], counts: tuple[Dim, Dim]) -> Self:
        return cls(sizes[0].shape[0], runs(sizes[0], counts[0])[0], runs(sizes[1], counts[1])[0])


@dataclass(frozen=True)
class Topology:
    sources: Value
    targets: Value
    source_count: Dim
    target_count: Dim
    kind: str = "ordinary"
    batch: Batch | None = None
    parent_nodes: Value | None = None
    parent_edges: Value | None = None
    # Of periodic neighbours.
    shifts: Value | None = None

    @classmethod
    def of_constant(cls, own: native.Topology) -> Self:
        sides = [c.constant(side.node_membership.targets, INT) for side in (own.reversed(), own)]
        batch = None if own.graph_count == 1 else Batch(own.graph_count, *sides)
        names = [
            name for name in ("sources", "targets", "parent_nodes", "parent_edges", "shifts") if hasattr(own, name)
        ]
        lists: dict[str, Any] = {name: c.constant(getattr(own, name), INT) for name in names}
        return cls(source_count=own.source_count, target_count=own.target_count, kind=own.kind, batch=batch, **lists)

    @property
    def edge_count(self) -> Dim:
        return self.sources.shape[0]

    @property
    def node_count(self) -> Dim:
        return self.source_count if self.kind == "ordinary" else c.larger(self.source_count, self.target_count)

    @property
    def graph_count(self) -> Dim:
        return self.batch.count if self.batch else 1

    @property
    def in_degrees(self) -> Value:
        return c.bincount(self.targets, self.target_count)

    @property
    def out_degrees(self) -> Value:
        return c.bincount(self.sources, self.source_count)

    @property
    def owners(self) -> Value:
        """The graph of each target."""
        return self.batch.of_targets if self.batch else c.full([self.target_count], 0, INT)

    @property
    def node_membership(self) -> "Topology":
        return Topology(c.arange(self.target_count), self.owners, self.target_count, self.graph_count, "bipartite")

    @property
    def edge_membership(self) -> "Topology":
        owners = self.owners[self.targets]
        return Topology(c.arange(self.edge_count), owners, self.edge_count, self.graph_count, "bipartite")

    def with_edges(self, sources: Value, targets: Value, parent_edges: Value | None = None) -> "Topology":
        """On the same nodes."""
        targets, nodes = c.alias(targets, sources.shape), c.arange(self.source_count)
        return replace(
            self, sources=sources, targets=targets, parent_nodes=nodes, parent_edges=parent_edges, shifts=None
        )

    @lowers("Topology.reversed")
    def reversed(self) -> "Topology":
        batch = self.batch and Batch(self.batch.count, self.batch.of_targets, self.batch.of_sources)
        kind = "ordinary" if self.kind == "ordinary" else "bipartite"
        return Topology(self.targets, self.sources, self.target_count, self.source_count, kind, batch)

    @lowers("Topology.targets_as_sources")
    def targets_as_sources(self) -> Value:
        if self.kind == "ordinary" or not self.batch:
            return c.arange(self.target_count)
        ranks = Groups(self.owners, self.batch.count).ranks
        return Groups(self.batch.of_sources, self.batch.count).item(self.owners, ranks)

    def pair_keys(self, sources: Value, targets: Value) -> Value:
        return compact(sources * self.target_count + targets)

    @lowers("Topology.reverse_edges")
    def reverse_edges(self) -> Value:
        both = self.pair_keys(c.concat([self.sources, self.targets]), c.concat([self.targets, self.sources]))
        own, turned = (c.alias(half, [self.edge_count]) for half in c.chunks(both, 2))
        parallel = Groups(own, both.shape[0])
        return parallel.item(turned, parallel.ranks)

    def all_pairs(self) -> "Topology":
        """An edge between any two targets of one graph: graph by graph, and then by target."""
        members = Groups(self.owners, self.graph_count)
        places, sources = members.join(self.owners[members.order])
        return Topology(sources, members.order[places], self.target_count, self.target_count)

    def source_rows(self, x: Value) -> Value:
        return c.with_rows(x, self.source_count, "features must have a row for each node of their graph")

    def target_rows(self, x: Value) -> Value:
        return c.with_rows(x, self.target_count, "features must have a row for each node of their graph")

    def edge_rows(self, x: Value) -> Value:
        return c.with_rows(x, self.edge_count, "features must have a row for each edge of their graph")

    def at_sources(self, x: Value) -> Value:
        return self.source_rows(x)[self.sources]

    def at_targets(self, x: Value) -> Value:
        return self.target_rows(x)[self.targets]

    def reduce(self, messages: Value, reduce: str = "sum", fill: float | Value | None = None) -> Value:
        return c.segment(self.edge_rows(c.cast(messages, FLOAT)), self.targets, self.target_count, reduce, fill)


@dataclass(frozen=True)
class Relations:
    topology: Topology
    types: Value
    type_count: Dim


def checked(own: Topology, name: str = "a topology") -> Topology:
    c.require_below(own.sources, own.source_count, f"the sources of {name} must be among its nodes")
    c.require_below(own.targets, own.target_count, f"the targets of {name} must be among its nodes")
    if own.kind == "block":
        c.forbid(c.cast(own.target_count, INT) > own.source_count, f"the targets of {name} must be among its sources")
    if own.batch:
        joins = ~c.equal(own.batch.of_sources[own.sources], own.batch.of_targets[own.targets])
        c.forbid(joins, f"no edge of {name} may join two of its graphs")
    return replace(own, targets=c.with_rows(own.targets, own.edge_count, f"{name} must have a target for each source"))


def _count(given: Dim | None, *lists: Value) -> Dim:
    return c.extreme(c.pad(c.concat(lists), 0, 0, 1, -1)) + 1 if given is None else given


@lowers("Topology")
def ordinary(sources: Ids, targets: Ids, node_count: Dim | None) -> Topology:
    count = _count(node_count, sources, targets)
    return checked(Topology(sources, targets, count, count))


@lowers("Topology.bipartite")
def bipartite(sources: Ids, targets: Ids, source_count: Dim | None, target_count: Dim | None) -> Topology:
    counts = _count(source_count, sources), _count(target_count, targets)
    return checked(Topology(sources, targets, *counts, "bipartite"))


@lowers("Topology.as_block")
def as_block(own: Topology) -> Topology:
    return own if own.kind == "ordinary" else checked(replace(own, kind="block"))


@lowers("Topology.batch")
def batch(members: list[Topology]) -> Topology:
    sides = []
    for side in (members, [member.reversed() for member in members]):
        count: Dim = 0
        ends, owners = [], []
        for number, member in enumerate(side):
            ends.append(member.sources + count)
            owners.append(c.full([member.source_count], number, INT))
            count += member.source_count
        sides.append((c.concat(ends), count, c.alias(c.concat(owners), [count])))
    kind = max((member.kind for member in members), key=["ordinary", "block", "bipartite"].index)
    (sources, source_count, of_sources), (targets, target_count, of_targets) = sides
    if kind == "ordinary":
        target_count, of_targets = source_count, of_sources
    parts = Batch(len(members), of_sources, of_targets)
    return Topology(sources, c.alias(targets, sources.shape), source_count, target_count, kind, parts)


@lowers("Relations")
def relations(topology: Topology, types: Ids, type_count: Dim) -> Relations:
    types = c.require_below(topology.edge_rows(types), type_count, "the edges' types must be below their count")
    return Relations(topology, types, type_count)


def attribute(call: str) -> None:
    """Lowers a call to the attribute of its name."""
    getter = operator.attrgetter(call.partition(".")[2])
    lowers(call)(lambda own: getter(own))


for _name in """edge_count edge_membership graph_count in_degrees node_count node_membership out_degrees source_count
        sources target_count targets""".split():
    attribute(f"Topology.{_name}")
for _name in ("Derived.parent_edges", "Derived.parent_nodes", "Neighbors.shifts", "Relations.topology"):
    attribute(_name)
