"""Sampled flows as plain data."""

import ctypes
from dataclasses import dataclass

from .binding import Handle, api
from .graphs import Graph, read


@dataclass
class Flow:
    graph: Graph
    node_mapping: list
    edge_mapping: list
    layer_offsets: list
    block_offsets: list

    @property
    def lists(self):
        return [self.node_mapping, self.edge_mapping, self.layer_offsets, self.block_offsets]

    @property
    def layers(self):
        """The parent nodes of each layer."""
        return [
            self.node_mapping[start:end] for start, end in zip(self.layer_offsets, self.layer_offsets[1:], strict=False)
        ]


def unwrap(wrapper):
    """The handles in a list of flows. Like the front end, this does not free an empty list."""
    size = api.GetVectorWrapperSize(wrapper)
    if size == 0:
        return []
    handles = list(map(Handle, (ctypes.c_void_p * size).from_address(api.GetVectorWrapperData(wrapper))))
    api.FreeVectorWrapper(wrapper)
    return handles


def take(handle):
    """Reads a flow and frees it."""
    graph = api.NodeFlowGetGraph(handle)
    getters = [api.NodeFlowGetNodeMapping, api.NodeFlowGetEdgeMapping]
    getters += [api.NodeFlowGetLayerOffsets, api.NodeFlowGetBlockOffsets]
    lists = [getter(handle) for getter in getters]
    api.NodeFlowFree(handle)
    flow = Flow(read(graph), *lists)
    assert (api.GraphIsReadonly(graph), api.GraphIsMultigraph(graph)) == (1, flow.graph.has_parallel_edges)
    api.GraphFree(graph)
    return flow


def take_all(wrapper):
    return list(map(take, unwrap(wrapper)))


def by_neighbors(graph, seeds, *, first=0, size=100, most=100, fanout=2, hops=2, direction="in", loops=False):
    return take_all(api.UniformSampling(graph, seeds, first, size, most, fanout, hops, direction, loops))


def by_layers(graph, seeds, *, first=0, size=100, most=100, layer_sizes=(2, 2), direction="in"):
    return take_all(api.LayerSampling(graph, seeds, first, size, most, list(layer_sizes), direction))
