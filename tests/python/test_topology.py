"""Building, asking, transforming, batching and traversing topologies."""

import numpy as np
import pytest

from dyngrad import Topology
from dyngrad.topology import Derived, TopologyBuilder

EDGES = [(1, 2), (0, 2), (1, 2), (2, 0), (3, 3)]
GRAPH = Topology.from_edges(EDGES, 5)
TREE = Topology([0, 0, 1], [1, 2, 3])


def pairs(topology):
    return list(zip(topology.sources.tolist(), topology.targets.tolist(), strict=True))


def lists(arrays):
    return [each.tolist() for each in arrays]


def grown():
    builder = TopologyBuilder()
    assert builder.add_nodes(5) == range(5)
    assert builder.add_edge(1, 2) == 0
    assert builder.in_degree(2) == 1
    assert builder.add_edges([0, 1, 2, 3], np.array([2, 2, 0, 3])) == range(1, 5)
    return builder


def test_every_constructor_gives_the_same_graph():
    array = np.array(EDGES)
    forms = [Topology(*array.T, 5), Topology.from_edges(array, 5), Topology.from_edges(iter(EDGES), 5)]
    assert {GRAPH, grown().freeze(), *forms} == {GRAPH}
    assert pairs(GRAPH) == EDGES
    assert GRAPH != Topology.from_edges(EDGES) == Topology.from_edges(EDGES, 4)
    assert GRAPH != EDGES
    assert pairs(Topology.from_csr([0, 2, 2, 3], [2, 1, 0])) == [(0, 2), (0, 1), (2, 0)]
    assert Topology([], []) == Topology.from_edges([]) == Topology.from_edges(np.empty((0, 2)))


def test_counts_and_kinds():
    two_sided = Topology.bipartite([0, 2], [1, 0])
    assert (two_sided.source_count, two_sided.target_count, two_sided.node_count) == (3, 2, 3)
    assert [each.kind for each in (GRAPH, two_sided, two_sided.as_block())] == ["ordinary", "bipartite", "block"]
    assert two_sided.as_block().targets_as_sources().tolist() == [0, 1]
    assert repr(GRAPH) == "Topology(node_count=5, edge_count=5)"
    assert repr(two_sided) == "Topology(kind='bipartite', source_count=3, target_count=2, edge_count=2)"


@pytest.mark.parametrize("make", [lambda: GRAPH, grown])
def test_queries(make):
    graph = make()
    assert (graph.node_count, graph.edge_count, graph.in_degree(2), graph.out_degree(np.int8(1))) == (5, 5, 3, 2)
    assert lists([graph.in_edges(2), graph.predecessors(2)]) == [[0, 1, 2], [1, 0, 1]]
    assert lists([graph.out_edges(2), graph.successors(2), graph.successors(4)]) == [[3], [0], []]
    assert graph.edges_between(1, 2).tolist() == [0, 2]
    assert (graph.has_edge(2, 0), graph.has_edge(2, 1), graph.edge_ends(3)) == (True, False, (2, 0))


def test_the_whole_graph():
    assert lists([GRAPH.in_degrees, GRAPH.out_degrees]) == [[1, 0, 3, 1, 0], [1, 2, 1, 1, 0]]
    assert lists(GRAPH.incoming) == [[0, 1, 1, 4, 5, 5], [2, 1, 0, 1, 3], [3, 0, 1, 2, 4]]
    assert GRAPH.outgoing.edges.tolist() == [1, 0, 2, 3, 4]
    assert GRAPH.reverse_edges().tolist() == [-1, 3, -1, 1, 4]
    assert (GRAPH.is_multigraph, TREE.is_multigraph) == (True, False)


def test_a_builder_goes_on_after_freezing_and_failing():
    builder = TopologyBuilder(GRAPH)
    with pytest.raises(IndexError, match="add_edges: node 5 is out of range"):
        builder.add_edges([0, 5], [1, 1])
    frozen = builder.freeze()
    builder.add_edge(4, 4)
    assert (frozen, pairs(builder.freeze())) == (GRAPH, [*EDGES, (4, 4)])
    builder.clear()
    assert builder.freeze() == Topology([], [])


@pytest.mark.parametrize(
    ("derived", "edges", "parent_nodes", "parent_edges"),
    [
        (GRAPH.with_self_loops(), [*EDGES, (0, 0), (1, 1), (2, 2), (4, 4)], range(5), [*range(5), -1, -1, -1, -1]),
        (GRAPH.bidirected(), [*EDGES, (2, 1), (2, 1)], range(5), [*range(5), -1, -1]),
        (GRAPH.without_edges([4, 0]), EDGES[1:4], range(5), [1, 2, 3]),
        (GRAPH.without_self_loops(), EDGES[:4], range(5), range(4)),
        (GRAPH.without_parallel_edges(), [(1, 2), (0, 2), (2, 0), (3, 3)], range(5), [0, 1, 3, 4]),
        (GRAPH.node_subgraph([2, 0]), [(1, 0), (0, 1)], [2, 0], [1, 3]),
        (GRAPH.edge_subgraph([4, 0]), [(0, 0), (1, 2)], [3, 1, 2], [4, 0]),
        (GRAPH.spanning_subgraph([4, 0]), [(3, 3), (1, 2)], range(5), [4, 0]),
        (GRAPH.block([2]), [(1, 0), (2, 0), (1, 0)], [2, 1, 0], [0, 1, 2]),
    ],
)
def test_transforms_and_their_maps(derived, edges, parent_nodes, parent_edges):
    assert isinstance(derived, Topology)
    assert pairs(derived) == edges
    assert lists([derived.parent_nodes, derived.parent_edges]) == [list(parent_nodes), list(parent_edges)]


def test_transforms_without_maps():
    assert pairs(GRAPH.reversed()) == [edge[::-1] for edge in EDGES]
    path = Topology([0, 1, 1], [1, 0, 2])
    assert pairs(path.line_graph()) == [(0, 1), (0, 2), (1, 0)]
    assert pairs(path.line_graph(backtracking=False)) == [(0, 2)]
    assert GRAPH.node_subgraph([2, 0]).find_nodes([0, 1, 2]).tolist() == [1, -1, 0]


def test_batches():
    members = [TREE, Topology([], []), Topology([0], [0])]
    batch = Topology.batch(iter(members))
    assert (batch.graph_count, pairs(batch)) == (3, [(0, 1), (0, 2), (1, 3), (4, 4)])
    assert lists([batch.node_membership.targets, batch.edge_membership.targets]) == [[0, 0, 0, 0, 2], [0, 0, 0, 2]]
    assert batch.unbatch() == batch.split([4, 0, 1]) == members
    assert batch.split([4, 1])[1].parent_edges.tolist() == [3]
    assert Topology.batch([]).graph_count == 0


def test_degree_buckets():
    buckets = GRAPH.degree_buckets()
    assert [lists(bucket) for bucket in buckets] == [[[1, 4], [[], []]], [[0, 3], [[3], [4]]], [[2], [[0, 1, 2]]]]
    assert Topology([], []).degree_buckets() == []


def test_traversals():
    assert lists(TREE.topological_levels()) == lists(TREE.breadth_first_nodes([0])) == [[0], [1, 2], [3]]
    assert lists(TREE.breadth_first_edges([0])) == [[0, 1], [2]]
    assert lists(TREE.depth_first_edges([0, 1])) == [[0, 2], [2], [1]]
    events = Topology([0, 1], [1, 0]).depth_first_events([0])
    assert events == [[("enter", 0)], [("non_tree", 1)], [("return", 0)]]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Topology([0], [1, 2]), ValueError, "1 sources but 2 targets"),
        (lambda: Topology([0], [3], 3), IndexError, "node 3 is out of range; the node count is 3"),
        (lambda: Topology([], [], -1), ValueError, "-1 is negative"),
        (lambda: Topology([], [], 2.0), TypeError, "float"),
        (lambda: Topology([], [], 2**31), ValueError, "limit"),
        (lambda: Topology([], [], 10**30), ValueError, "too large"),
        (lambda: Topology.from_edges(np.zeros((2, 3), int)), ValueError, r"Topology\(\*array\)"),
        (lambda: Topology.from_edges([(0, 1, 2)]), ValueError, "edge 0 has 3 entries"),
        (lambda: Topology.from_edges([0, 1]), TypeError, "edge 0 is of type int"),
        (lambda: Topology.from_csr([0, 2], [0]), ValueError, "offset 1 is 2"),
        (lambda: Topology.batch([TREE, None]), TypeError, "Topology"),
        (lambda: GRAPH.in_degree(5), IndexError, "in_degree: node 5"),
        (lambda: GRAPH.edge_ends(-1), IndexError, "id -1"),
        (lambda: GRAPH.topological_levels(), ValueError, "cycle"),
        (lambda: GRAPH.split([2, 3]), ValueError, "edge 0 runs from node 1 in piece 0"),
        (lambda: Topology.bipartite([0], [0]).bidirected(), ValueError, "bipartite"),
        (lambda: Topology([0] * 50_000, [0] * 50_000).line_graph(), ValueError, "2500000000 edges"),
        (lambda: TopologyBuilder().add_nodes(2**40), ValueError, "limit"),
        (lambda: Derived([0], [0]), TypeError, "Derived"),
        (lambda: type("Mine", (Topology,), {}), TypeError, "cannot be subclassed"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()
