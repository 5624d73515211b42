"""Breadth-first, topological and depth-first orders."""

import itertools

import numpy as np
import pytest

from .binding import api
from .graphs import Graph, graphs, joined, some
from .support import fails

ENTER, RETURN, NON_TREE = range(3)


@pytest.fixture(params=[False, True], ids=["forward", "reverse"])
def reverse(request):
    return request.param


def flat(levels):
    return joined(levels), list(map(len, levels))


def breadth_first(graph, sources):
    """The levels of nodes, and of the edges that first reach them."""
    seen, level, node_levels, edge_levels = set(sources), sources, [], []
    while level:
        node_levels.append(level)
        reached = {}
        for edge in graph.out_row(*level):
            if (node := graph.edges[edge][1]) not in seen:
                seen.add(node)
                reached[node] = edge
        level = list(reached)
        edge_levels.append(list(reached.values()))
    return node_levels, edge_levels[:-1]


def topological(graph):
    waiting, levels = [len(graph.in_row(node)) for node in graph.nodes], []
    level = [node for node in graph.nodes if waiting[node] == 0]
    while level:
        levels.append(level)
        level = []
        for node in joined(map(graph.successors, levels[-1])):
            waiting[node] -= 1
            if waiting[node] == 0:
                level.append(node)
    return levels


def depth_first(graph, node, seen):
    seen.add(node)
    for edge in graph.out_row(node):
        if graph.edges[edge][1] in seen:
            yield edge, NON_TREE
        else:
            yield edge, ENTER
            yield from depth_first(graph, graph.edges[edge][1], seen)
            yield edge, RETURN


def interleaved_searches(graph, sources, labels):
    searches = [[event for event in depth_first(graph, node, set()) if event[1] in labels] for node in sources]
    events, sizes = flat([list(filter(None, step)) for step in itertools.zip_longest(*searches)])
    return [edge for edge, _ in events], [label for _, label in events], sizes


def searches(kind, reverse):
    """A handle, the graph as the search sees it, and sources."""
    for graph, rng in graphs():
        handle = graph.build(kind)
        for sources in [[], graph.nodes[:1], some(rng, graph.nodes, 4)]:
            yield handle, graph.reversed() if reverse else graph, sources


def test_breadth_first(kind, reverse):
    for handle, graph, sources in searches(kind, reverse):
        node_levels, edge_levels = breadth_first(graph, sources)
        assert api.BFSNodes(handle, sources, reverse) == flat(node_levels)
        assert api.BFSEdges(handle, sources, reverse) == flat(edge_levels)


def test_depth_first(kind, reverse):
    for handle, graph, sources in searches(kind, reverse):
        edges, _, sizes = interleaved_searches(graph, sources, [ENTER])
        assert api.DFSEdges(handle, sources, reverse) == (edges, sizes)


@pytest.mark.parametrize("returns, non_tree", list(itertools.product([False, True], repeat=2)))
def test_labeled_depth_first(kind, reverse, returns, non_tree):
    for handle, graph, sources in searches(kind, reverse):
        edges, labels, sizes = interleaved_searches(
            graph, sources, [ENTER] + [RETURN] * returns + [NON_TREE] * non_tree
        )
        assert api.DFSLabeledEdges(handle, sources, reverse, returns, non_tree, True) == (edges, labels, sizes)
        assert api.DFSLabeledEdges(handle, sources, reverse, returns, non_tree, False) == (edges, sizes)


def test_a_labeled_search_worked_by_hand(kind):
    handle = Graph(3, [(2, 1), (0, 2), (0, 1), (1, 2), (0, 1)]).build(kind)
    edges, labels, sizes = api.DFSLabeledEdges(handle, [0], False, True, True, True)
    assert (edges, labels, sizes) == ([1, 0, 3, 0, 1, 2, 4], [0, 0, 2, 1, 1, 2, 2], [1] * 7)


def test_a_long_path_does_not_exhaust_the_stack():
    nodes = np.arange(100_000)
    handle = api.GraphCreate(nodes[:-1], nodes[1:], 0, len(nodes), True)
    assert api.DFSEdges(handle, [0], False)[0] == nodes[:-1].tolist()


def test_topological_levels(kind, reverse):
    for graph, rng in graphs():
        rank = rng.sample(graph.nodes, graph.size)
        acyclic = Graph(graph.size, [tuple(sorted(ends, key=rank.index)) for ends in graph.edges if ends[0] != ends[1]])
        expected = topological(acyclic.reversed() if reverse else acyclic)
        assert api.TopologicalNodes(acyclic.build(kind), reverse) == flat(expected)


@pytest.mark.parametrize("edges, cycle", [([(0, 1), (1, 2), (2, 1)], [1, 2]), ([(0, 1), (6, 6), (6, 2)], [6])])
def test_a_cycle_is_an_error_that_names_its_nodes(kind, reverse, edges, cycle):
    with fails("cycle", *cycle):
        api.TopologicalNodes(Graph(9, edges).build(kind), reverse)
