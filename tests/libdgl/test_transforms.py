"""Graphs made from graphs: subgraphs, unions and their parts, line graphs, simple and bidirected graphs."""

import itertools

import pytest

from .binding import Handle, api, call, pointers
from .graphs import TANGLE, VEE, Graph, distinct, graphs, read, some, traits
from .support import fails


def derived_traits(kind, flag, graph):
    """A mutable result has this flag, and a read-only one computes its own."""
    return (0, flag) if kind == "mutable" else (1, graph.has_parallel_edges)


@pytest.mark.parametrize("flag", [0, 1])
def test_node_subgraphs(kind, flag):
    for graph, rng in graphs():
        handle = graph.build(kind, flag)
        for nodes in [[], graph.nodes[::-1], rng.sample(graph.nodes, graph.size // 2), some(rng, graph.nodes, 9)]:
            last_position = {node: position for position, node in enumerate(nodes)}
            kept = [
                (edge, (position, last_position[graph.edges[edge][1]]))
                for position, node in enumerate(nodes)
                for edge in graph.out_row(node)
                if graph.edges[edge][1] in nodes
            ]
            expected = Graph(len(nodes), [ends for _, ends in kept])
            part, parent_nodes, parent_edges = api.GraphVertexSubgraph(handle, nodes)
            assert (read(part), parent_nodes, parent_edges) == (expected, nodes, [edge for edge, _ in kept])
            assert traits(part) == derived_traits(kind, flag, expected)


@pytest.mark.parametrize("flag", [0, 1])
@pytest.mark.parametrize("keep_nodes", [False, True])
def test_edge_subgraphs(kind, flag, keep_nodes):
    for graph, rng in graphs():
        handle = graph.build(kind, flag)
        for edges in [[], graph.edge_ids[::-1], some(rng, graph.edge_ids)]:
            pairs = [graph.edges[edge] for edge in edges]
            nodes = graph.nodes if keep_nodes else distinct(itertools.chain(*pairs))
            expected = Graph(len(nodes), [(nodes.index(u), nodes.index(v)) for u, v in pairs])
            part, parent_nodes, parent_edges = api.GraphEdgeSubgraph(handle, edges, keep_nodes)
            assert (read(part), parent_nodes, parent_edges) == (expected, nodes, edges)
            assert traits(part) == derived_traits(kind, flag, expected)


def test_each_read_of_a_subgraph_is_a_graph_of_its_own():
    parent = VEE.build("mutable")
    vector = call("GraphVertexSubgraph", parent, [0, 1, 2])
    api.GraphFree(parent)
    cleared, freed, kept = vector(0), vector(0), vector(0)
    vector.free()
    api.GraphClear(cleared)
    api.GraphFree(freed)
    assert read(kept) == VEE


@pytest.mark.parametrize(
    "parents, queries, positions",
    [
        ([7, 2, 5], [5, 7, 3, 5, -1], [2, 0, -1, 2, -1]),
        ([1, 4, 6], [0, 1, 5, 6, 9, 2**32 + 1], [-1, 0, -1, 2, -1, -1]),
        ([1, 4, 4, 4, 6], [4], [1]),
        ([6, 4, 4, 4, 1], [4], [3]),
        ([], [0], [-1]),
        ([3], [], []),
    ],
)
def test_positions_among_parent_nodes(parents, queries, positions):
    assert api.MapSubgraphNID(parents, queries) == positions


def union(handles):
    return api.DisjointUnion(pointers(handles), len(handles))


def side_by_side(members):
    whole = Graph(0, [])
    for member in members:
        shifted = [(u + whole.size, v + whole.size) for u, v in member.edges]
        whole = Graph(whole.size + member.size, whole.edges + shifted)
    return whole


def test_a_union_shifts_its_members_and_a_partition_undoes_it(kind):
    everything = [graph for graph, _ in graphs()]
    for members in [everything, everything[::-1], everything[:1], everything[:2], [VEE], [VEE, VEE]]:
        whole, expected = union([member.build(kind) for member in members]), side_by_side(members)
        assert (read(whole), traits(whole)) == (expected, derived_traits(kind, 0, expected))
        parts = list(map(Handle, api.DisjointPartitionBySizes(whole, [member.size for member in members])))
        api.GraphFree(whole)
        assert list(map(read, parts)) == members
        assert list(map(traits, parts)) == [derived_traits(kind, 0, member) for member in members]


def test_a_partition_into_equal_parts(kind):
    members = [TANGLE, Graph(5, []), TANGLE.reversed()]
    parts = api.DisjointPartitionByNum(side_by_side(members).build(kind), 3)
    assert [read(Handle(part)) for part in parts] == members


def test_a_union_may_repeat_a_handle_and_mix_widths():
    wide, narrow = VEE.build(), TANGLE.build("narrow")
    assert read(union([wide, narrow, wide])) == side_by_side([VEE, TANGLE, VEE])


def test_bad_unions():
    mutable, readonly, freed, sender = VEE.build("mutable"), VEE.build(), VEE.build(), api.SenderCreate()
    api.GraphFree(freed)
    for members in [[], [mutable, readonly], [readonly, mutable], *([readonly, bad] for bad in (freed, sender, 0, 8))]:
        with fails("DisjointUnion"):
            union(members)
    for members, count in [(pointers([readonly]), -1), (None, 1), (Handle(0), 1)]:
        with fails("DisjointUnion"):
            api.DisjointUnion(members, count)


@pytest.mark.parametrize(
    "edges, name, parts",
    [
        ([], "BySizes", [2, 1]),
        ([], "BySizes", [2, 3]),
        ([], "BySizes", []),
        ([], "BySizes", [5, -1]),
        ([], "BySizes", [2**32 + 2, 2]),
        ([], "BySizes", [2**63 - 1, 2**63 - 1, 6]),
        ([], "ByNum", 0),
        ([], "ByNum", -2),
        ([], "ByNum", 3),
        ([(1, 2)], "BySizes", [2, 2]),
        ([(0, 1), (3, 0)], "ByNum", 2),
        ([(2, 3), (0, 1)], "BySizes", [2, 2]),
        ([(0, 1), (2, 3), (1, 0)], "ByNum", 2),
    ],
)
def test_bad_partitions(kind, edges, name, parts):
    with fails(name):
        call(f"DisjointPartition{name}", Graph(4, edges).build(kind), parts)


@pytest.mark.parametrize("backtracking", [False, True])
def test_line_graphs(backtracking):
    for graph, _ in graphs():
        edges = [
            (first, second)
            for first, (u, v) in enumerate(graph.edges)
            for second in graph.out_row(v)
            if backtracking or graph.edges[second][1] != u
        ]
        line = api.GraphLineGraph(graph.build("mutable"), backtracking)
        assert (read(line), traits(line)) == (Graph(len(graph.edges), edges), (0, 0))


def test_simple_graphs(kind):
    for graph, _ in graphs():
        edges = [(u, v) for u in graph.nodes for v in distinct(graph.successors(u))]
        simple = api.ToSimpleGraph(graph.build(kind))
        assert (read(simple), traits(simple)) == (Graph(graph.size, edges), (1, 0))


def multiplicity(graph, u, v):
    return max(len(graph.between(u, v)), len(graph.between(v, u)))


def test_mutable_bidirected_graphs(kind):
    for graph, _ in graphs():
        pairs = itertools.combinations_with_replacement(graph.nodes, 2)
        edges = [
            edge for u, v in pairs for edge in distinct([(u, v), (v, u)]) for _ in range(multiplicity(graph, u, v))
        ]
        both_ways = api.ToBidirectedMutableGraph(graph.build(kind))
        assert (read(both_ways), traits(both_ways)) == (Graph(graph.size, edges), (0, 0))


@pytest.mark.parametrize("flag", [0, 1])
def test_read_only_bidirected_graphs(kind, flag):
    for graph, _ in graphs():
        pairs = [(u, v) for v in graph.nodes for u in distinct(graph.predecessors(v) + graph.successors(v))]
        edges = [pair for pair in pairs for _ in range(multiplicity(graph, *pair))]
        both_ways = api.ToBidirectedImmutableGraph(graph.build(kind, flag))
        assert (read(both_ways), traits(both_ways)) == (Graph(graph.size, edges), (1, flag))


def test_a_bidirected_graph_needs_no_table_of_all_pairs():
    last = 300_000
    both_ways = api.ToBidirectedMutableGraph(Graph(last + 1, [(last, 0)]).build())
    assert read(both_ways) == Graph(last + 1, [(0, last), (last, 0)])
