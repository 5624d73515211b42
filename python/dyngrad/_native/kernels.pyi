# Written by tools/generate.py from the extension. Do not edit.
# mypy: disable-error-code="assignment, misc, override"
# ruff: noqa: E501
from collections.abc import Sequence
from typing import SupportsFloat, SupportsIndex

from dyngrad._types import FloatArray, IdArray, Ids

from .topology import Topology

__all__ = ["edge_ends", "edge_softmax", "edges_between", "in_edges", "number_nodes", "pass_messages", "walk_edges"]

def edge_ends(topology: Topology, edges: Ids) -> tuple[IdArray, IdArray]:
    """The source and the target of each of the `edges`."""

def edge_softmax(
    topology: Topology, x: FloatArray, gradient: FloatArray | None, out: FloatArray, threads: SupportsIndex
) -> None:
    """Sets `out` to the softmax of `x` over the edges into each node. With a `gradient`, `x` is such a result, and `out` is
    set to the gradient of its scores.
    """

def edges_between(topology: Topology, sources: Ids, targets: Ids) -> tuple[IdArray, IdArray]:
    """The edges between each source and its target in turn, and how many each pair has."""

def in_edges(topology: Topology, nodes: Ids) -> tuple[IdArray, IdArray]:
    """The edges into each of the `nodes` in turn, and how many each has."""

def number_nodes(node_count: SupportsIndex, first: Ids, met: Ids) -> tuple[IdArray, IdArray]:
    """Numbers the `first` nodes by their places, and then any others as they are `met`. It gives the node that has each
    number, and the number of each that was met.
    """

def pass_messages(
    topology: Topology,
    operator: str,
    reducer: str,
    domains: str,
    a: FloatArray,
    b: FloatArray,
    out: FloatArray,
    threads: SupportsIndex,
) -> None:
    """Sets `out` to the messages that an `operator` makes of `a` and `b`, whose `domains` are two of the letters u, v and e.

    The arrays have one rank, and their rows broadcast. Products are summed along the axes where `out` has length 1. The
    reducers `argmax` and `argmin` give the bits of each winning edge's id.
    """

def walk_edges(
    hops: Sequence[tuple[Topology, FloatArray | None, float]],
    starts: Ids,
    biases: Sequence[SupportsFloat | SupportsIndex],
    seed: SupportsIndex,
) -> IdArray:
    """The edges of a walk from each of the `starts`, one after another, with -1 once it has ended.

    Each of the `hops` is a topology, any weights, and the chance that the walk ends before it. The `biases` are node2vec's
    `1 / p` and `1 / q`.
    """
