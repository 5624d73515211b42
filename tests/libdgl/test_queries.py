"""Questions about nodes and edges, against a plain list of edges."""

import itertools

import numpy as np
import pytest

from .binding import api, call, plain
from .graphs import READONLY_KINDS, TANGLE, Graph, graphs, joined, some
from .support import fails

MISSING_IDS = [7, -1, 10**9, 2**32 + 1, -(2**63)]


def test_questions_about_one_node(kind):
    for graph, _ in graphs():
        handle = graph.build(kind)
        # Only a mutable graph merges the ends of parallel edges.
        merge = set if kind == "mutable" else list
        for node in graph.nodes:
            assert api.GraphHasVertex(handle, node) == 1
            assert api.GraphInEdges_1(handle, node) == graph.listed(graph.in_row(node))
            assert api.GraphOutEdges_1(handle, node) == graph.listed(graph.out_row(node))
            assert api.GraphInDegree(handle, node) == len(graph.in_row(node))
            assert api.GraphOutDegree(handle, node) == len(graph.out_row(node))
            assert api.GraphPredecessors(handle, node, 1) == sorted(merge(graph.predecessors(node)))
            assert api.GraphSuccessors(handle, node, 1) == sorted(merge(graph.successors(node)))


def test_questions_about_lists_keep_order_and_repeats(kind):
    for graph, rng in graphs():
        handle = graph.build(kind)
        for nodes, edges in [([], []), (some(rng, graph.nodes), some(rng, graph.edge_ids))]:
            assert api.GraphInEdges_2(handle, nodes) == graph.listed(graph.in_row(*nodes))
            assert api.GraphOutEdges_2(handle, nodes) == graph.listed(graph.out_row(*nodes))
            assert api.GraphInDegrees(handle, nodes) == [len(graph.in_row(node)) for node in nodes]
            assert api.GraphOutDegrees(handle, nodes) == [len(graph.out_row(node)) for node in nodes]
            assert api.GraphFindEdges(handle, edges) == graph.listed(edges)


def test_questions_about_one_pair(kind):
    for graph, _ in graphs():
        handle = graph.build(kind)
        for u, v in itertools.product(graph.nodes, repeat=2):
            assert api.GraphEdgeId(handle, u, v) == graph.between(u, v)
            assert api.GraphHasEdgeBetween(handle, u, v) == ((u, v) in graph.edges)


@pytest.mark.parametrize("lengths", [(9, 9), (1, 9), (9, 1), (1, 1), (1, 0), (0, 1), (0, 0)])
def test_lists_pair_up_or_repeat_a_single_end(kind, lengths):
    for graph, rng in itertools.islice(graphs(), 1, None):
        handle = graph.build(kind)
        sources, destinations = (rng.choices(graph.nodes, k=length) for length in lengths)
        pairs = list(np.broadcast(sources, destinations))
        found = [graph.between(*pair) for pair in pairs]
        assert api.GraphEdgeIds(handle, sources, destinations) == graph.listed(joined(found))
        assert api.GraphHasEdgesBetween(handle, sources, destinations) == list(map(bool, found))


@pytest.mark.parametrize("name", ["GraphEdgeIds", "GraphHasEdgesBetween"])
def test_other_lengths_do_not_pair_up(kind, name):
    for sources, destinations in [([0, 1], [0, 1, 2]), ([], [0, 1])]:
        with fails(len(sources), len(destinations)):
            call(name, TANGLE.build(kind), sources, destinations)


def test_orders_of_all_edges(kind):
    for graph, _ in graphs():
        handle = graph.build(kind)
        assert api.GraphEdges(handle, "srcdst") == graph.listed(sorted(graph.edge_ids, key=graph.edges.__getitem__))
        assert api.GraphEdges(handle, "") == api.GraphEdges(handle, "eid") == graph.listed(graph.edge_ids)


def test_an_unknown_order_means_by_id_on_a_mutable_graph_only():
    assert api.GraphEdges(TANGLE.build("mutable"), "dstsrc") == TANGLE.listed(TANGLE.edge_ids)
    with fails("dstsrc"):
        api.GraphEdges(TANGLE.build(), "dstsrc")


@pytest.mark.parametrize("transpose", [False, True])
def test_adjacency_has_destinations_as_rows_unless_transposed(kind, transpose):
    for graph, _ in graphs():
        handle, matrix = graph.build(kind), graph if transpose else graph.reversed()
        offsets = [0, *itertools.accumulate(len(matrix.out_row(node)) for node in matrix.nodes)]
        _, columns, edges = matrix.listed(matrix.out_row(*matrix.nodes))
        assert api.GraphGetAdj(handle, transpose, "csr") == (offsets, columns, edges)
        rows, columns, edges = matrix.listed(matrix.edge_ids)
        assert api.GraphGetAdj(handle, transpose, "coo") == (rows + columns, edges)


def test_an_unknown_adjacency_format(kind):
    with fails("csc"):
        api.GraphGetAdj(TANGLE.build(kind), False, "csc")


def test_no_earlier_query_changes_the_order_of_a_row(kind):
    graph = Graph(4, [(2, 3), (0, 3), (1, 3), (2, 1), (2, 0)])
    for first in [api.GraphOutDegree, api.GraphInDegree]:
        handle = graph.build(kind)
        first(handle, 0)
        assert api.GraphInEdges_1(handle, 3) == ([2, 0, 1], [3, 3, 3], [0, 1, 2])
        assert api.GraphOutEdges_1(handle, 2) == ([2, 2, 2], [3, 1, 0], [0, 3, 4])
        assert api.GraphEdges(handle, "") == graph.listed(graph.edge_ids)


def test_asking_whether_a_node_exists_never_fails(kind):
    handle, nodes = TANGLE.build(kind), [4, 5, 0, *MISSING_IDS]
    expected = [node in TANGLE.nodes for node in nodes]
    assert api.GraphHasVertices(handle, nodes) == [api.GraphHasVertex(handle, node) for node in nodes] == expected


def test_a_mutable_graph_has_no_edge_at_a_missing_node():
    handle = TANGLE.build("mutable")
    for node in MISSING_IDS:
        assert api.GraphHasEdgeBetween(handle, node, 1) == api.GraphHasEdgeBetween(handle, 1, node) == 0
        assert api.GraphHasEdgesBetween(handle, [node, 0, 1], [1, 3, node]) == [0, 1, 0]


@pytest.mark.parametrize("kind", READONLY_KINDS)
def test_a_read_only_graph_refuses_to_look_for_an_edge_at_a_missing_node(kind):
    handle = TANGLE.build(kind)
    for name, u, v in [("Edge", 7, 0), ("Edge", 0, 7), ("Edges", [0, 7], [3]), ("Edges", [0], [3, 7])]:
        with fails(7, 5):
            call(f"GraphHas{name}Between", handle, u, v)


# For each function, its arguments after the graph, given a node.
AT_A_NODE = {
    "GraphInEdges_1 GraphOutEdges_1 GraphInDegree GraphOutDegree": lambda node: [node],
    "GraphPredecessors GraphSuccessors GraphEdgeId": lambda node: [node, 1],
    "GraphEdgeId": lambda node: [1, node],
    "GraphInEdges_2 GraphOutEdges_2 GraphInDegrees GraphOutDegrees GraphVertexSubgraph": lambda node: [[0, node]],
    "GraphEdgeIds": lambda node: [[0, 1], [3, node]],
    "BFSNodes BFSEdges DFSEdges": lambda node: [[0, node], False],
    "DFSLabeledEdges": lambda node: [[0, node], True, True, True, True],
    "RandomWalk": lambda node: [[0, node], 1, 1],
    "RandomWalkWithRestart BipartiteSingleSidedRandomWalkWithRestart": lambda node: [[0, node], 0.5, 1, 0, 0],
}


@pytest.mark.parametrize("name, arguments", [(name, row) for names, row in AT_A_NODE.items() for name in names.split()])
def test_a_missing_node_is_named_with_the_node_count(kind, name, arguments):
    handle = TANGLE.build(kind)
    call(name, handle, *arguments(4))
    for node in [5, *MISSING_IDS]:
        with fails(name, "node", node, *[5] * (0 <= node < 2**31)):
            call(name, handle, *arguments(node))


@pytest.mark.parametrize("name, rest", [("FindEdges", []), ("EdgeSubgraph", [False]), ("EdgeSubgraph", [True])])
def test_a_missing_edge_is_named(kind, name, rest):
    for edge in MISSING_IDS:
        with fails(name, "edge", edge):
            call(f"Graph{name}", TANGLE.build(kind), [0, edge], *rest)


@pytest.mark.parametrize("name", ["GraphPredecessors", "GraphSuccessors"])
def test_only_a_mutable_graph_takes_a_larger_radius_and_treats_it_as_one(name):
    mutable, readonly = TANGLE.build("mutable"), TANGLE.build()
    assert plain(call(name, mutable, 3, 4)) == plain(call(name, mutable, 3, 1))
    for handle, radius in [(mutable, 0), (mutable, -1), (readonly, 0), (readonly, 2)]:
        with fails(name, radius):
            call(name, handle, 3, radius)
