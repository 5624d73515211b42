"""Questions about a graph's structure."""

import numpy as np
import torch

from .registry import either, on_graphs
from .samples import EDGELESS, GRAPHS, some_edges, some_nodes

WITH_EDGELESS = [*GRAPHS, EDGELESS]
SIDES = [{"side": "in"}, {"side": "out"}]


@on_graphs(samples=WITH_EDGELESS)
def counts(graph, rng):
    return len(graph), graph.number_of_nodes(), graph.number_of_edges(), graph.is_multigraph, graph.nodes()


@on_graphs(samples=WITH_EDGELESS)
def has_nodes(graph, rng):
    nodes = list(range(-2, len(graph) + 2))
    return graph.has_nodes(nodes), [(graph.has_node(node), node in graph) for node in nodes]


@on_graphs(samples=WITH_EDGELESS)
def has_edges(graph, rng):
    u, v = some_nodes(graph, rng, repeats=True), some_nodes(graph, rng, repeats=True)
    singly = [graph.has_edge_between(int(a), int(b)) for a in u[:8] for b in v[:8]]
    return singly, [graph.has_edges_between(a, b) for a, b in [(u, v), (u[:1], v), (u, v[:1]), graph.edges()]]


@on_graphs(SIDES, samples=WITH_EDGELESS)
def degrees(graph, rng, side):
    one, many = getattr(graph, f"{side}_degree"), getattr(graph, f"{side}_degrees")
    return [one(node) for node in range(len(graph))], many(), many(some_nodes(graph, rng, repeats=True)), many([])


@on_graphs(SIDES, samples=WITH_EDGELESS, stock_form="read-only")
def incident_edges(graph, rng, side):
    edges, nodes = getattr(graph, f"{side}_edges"), some_nodes(graph, rng, repeats=True)
    singly = [edges(node, "all") for node in range(len(graph))]
    return singly, [edges(nodes, form) for form in ("uv", "eid", "all")], edges([], "all")


def ascending_neighbours(graph, rng):
    return [[nodes.sort()[0] for nodes in pair] for pair in neighbours(graph, rng)]


@on_graphs(samples=WITH_EDGELESS, detour=ascending_neighbours)
def neighbours(graph, rng):
    return [(graph.predecessors(node), graph.successors(node)) for node in range(len(graph))]


@on_graphs(samples=WITH_EDGELESS, stock_form="read-only")
def all_edges(graph, rng):
    return graph.edges(), [graph.all_edges(form, order) for form in ("uv", "eid", "all") for order in (None, "eid")]


def fully_sorted_edges(graph, rng):
    u, v, ids = edges_by_ends(graph, rng)
    order = torch.tensor(np.lexsort((ids, v, u)))
    return u[order], v[order], ids[order]


@on_graphs(samples=WITH_EDGELESS, detour=fully_sorted_edges)
def edges_by_ends(graph, rng):
    return graph.all_edges("all", "srcdst")


@on_graphs()
def find_edges(graph, rng):
    return graph.find_edges(some_edges(graph, rng, repeats=True)), graph.find_edges(0), graph.find_edges([])


@on_graphs(stock_form="read-only")
def edge_ids(graph, rng):
    u, v = graph.find_edges(some_edges(graph, rng, repeats=True))
    anywhere = some_nodes(graph, rng, repeats=True), some_nodes(graph, rng, repeats=True)
    return (
        [graph.edge_id(int(a), int(b)) for a, b in zip(u[:20], v[:20])],
        graph.edge_id(len(graph) - 1, len(graph) - 1, force_multi=True),
        graph.edge_ids(u, v),
        [graph.edge_ids(a, b, force_multi=True) for a, b in [anywhere, (u[:1], v), (u, v[:1])]],
    )


@on_graphs(either("transpose"), stock_form="read-only")
def adjacency(graph, rng, transpose):
    return graph.adjacency_matrix(transpose), [graph.adjacency_matrix_scipy(transpose, fmt) for fmt in ("csr", "coo")]


@on_graphs(stock_form="read-only")
def incidence(graph, rng):
    return [graph.incidence_matrix(kind) for kind in ("in", "out", "both")]
