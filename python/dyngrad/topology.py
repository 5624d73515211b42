"""Graphs as data: nodes and edges, with queries, transforms, traversals and samplers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._native.topology import Derived, Neighbors, Topology, TopologyBuilder, TypedDerived, TypedTopology
from ._relations import Relation
from ._sampler import LinkSample, NeighborSample, NeighborSampler

__all__ = [
    "Adjacency", "Derived", "Flat", "LinkSample", "NeighborSample", "NeighborSampler", "Neighbors", "Relation",
    "Sample", "Topology", "TopologyBuilder", "TypedDerived", "TypedTopology",
]  # fmt: skip

# Pickles then hold the public names, and the files here can change.
Relation.__module__ = LinkSample.__module__ = NeighborSample.__module__ = NeighborSampler.__module__ = __name__


class Adjacency(NamedTuple):
    """The edges at each node, in compressed sparse rows.

    Node `i` has the entries `offsets[i]:offsets[i + 1]` of `edges`, in order of id, and `neighbors` has their
    other ends.
    """

    offsets: NDArray[np.int64]
    neighbors: NDArray[np.int64]
    edges: NDArray[np.int64]


class Flat(NamedTuple):
    """A typed graph as a plain `topology`, as `TypedTopology.to_flat` gives it and `from_flat` takes it.

    Node `i` has the type `type_names[node_types[i]]`, and edge `i` is of `relations[edge_types[i]]`.
    """

    topology: Topology
    node_types: NDArray[np.int64]
    edge_types: NDArray[np.int64]
    type_names: list[str]
    relations: list[Relation]


class Sample(NamedTuple):
    """What a stack of layers needs to compute some nodes.

    The first layer reads the features of `input_nodes`. `blocks` has a block for each layer, so the farthest hop
    is first. Each one's targets are the next one's sources, and the last one's are the nodes that were asked for.
    """

    input_nodes: NDArray[np.int64]
    blocks: list[Derived]
