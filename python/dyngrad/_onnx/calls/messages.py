"""Message passing, by gathering a row for each edge and scattering those."""

import operator
from collections.abc import Callable
from typing import NamedTuple

from .. import core as c
from ..core import Value
from .operands import Floats, Real
from .table import lowers
from .topology import Topology


class Messages(NamedTuple):
    topology: Topology
    rows: Value


@lowers("Topology.at_sources")
def at_sources(own: Topology, x: Floats) -> Messages:
    return Messages(own, own.at_sources(x))


@lowers("Topology.at_targets")
def at_targets(own: Topology, x: Floats) -> Messages:
    return Messages(own, own.at_targets(x))


@lowers("Topology.at_edges")
def at_edges(own: Topology, x: Floats) -> Messages:
    return Messages(own, own.edge_rows(x))


def _combination(name: str, combine: Callable[[Value, Value], Value]) -> None:
    @lowers(f"Messages.{name}")
    def apply(own: Messages, other: Messages) -> Messages:
        a, b = own.topology, other.topology
        for ends in ((a.sources, b.sources), (a.targets, b.targets)):
            c.forbid(ends[0] is not ends[1] and ~c.equal(*ends), "messages must lie on one topology")
        rank = max(own.rows.ndim, other.rows.ndim)
        return Messages(a, combine(*(c.padded_to_rank(a.edge_rows(it.rows), rank, 1) for it in (own, other))))


_combination("add", operator.add)
_combination("subtract", operator.sub)
_combination("multiply", operator.mul)
_combination("divide", operator.truediv)
_combination("dot", lambda a, b: c.total(a * b, -1))


@lowers("Messages.to_edges")
def to_edges(own: Messages) -> Value:
    return own.rows


@lowers("Messages.reduce")
def reduced(own: Messages, reduce: str, fill: Real | None) -> Value:
    return own.topology.reduce(own.rows, reduce, fill)


def weighted(own: Topology, messages: Value, weights: Value | None) -> Value:
    return messages * c.padded_to_rank(own.edge_rows(weights), messages.ndim) if weights else messages


@lowers("Topology.aggregate")
def aggregate(
    own: Topology, x: Floats, reduce: str = "sum", weights: Floats | None = None, fill: Real | None = None
) -> Value:
    return own.reduce(weighted(own, own.at_sources(x), weights), reduce, fill)


@lowers("Topology.readout")
def readout(own: Topology, x: Floats, reduce: str) -> Value:
    if own.batch or reduce not in ("sum", "mean"):
        return own.node_membership.reduce(x, reduce)
    sums = c.total(own.target_rows(x), 0, True)
    return sums if reduce == "sum" else sums / c.larger(own.target_count, 1)


@lowers("Topology.edge_softmax")
def edge_softmax(own: Topology, scores: Floats) -> Value:
    scores = own.edge_rows(scores)
    peaks = c.scattered(scores, own.targets, own.target_count, "max", -c.LARGEST)
    terms = c.exp(scores - own.at_targets(peaks))
    return terms / own.at_targets(own.reduce(terms))
