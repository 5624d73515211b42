"""Neighbour and layer sampling, and the blocks of a flow."""

import itertools
from collections import Counter

import pytest

from .binding import api
from .flows import Flow, by_layers, by_neighbors, unwrap
from .graphs import READONLY_KINDS, TANGLE, VEE, Graph, distinct, graphs, joined, some
from .support import fails

NO_PARENT = -1


@pytest.fixture(params=READONLY_KINDS)
def kind(request):
    return request.param


@pytest.fixture(params=["in", "out"])
def direction(request):
    return request.param


@pytest.fixture(params=[by_neighbors, by_layers])
def sample(request):
    return request.param


def inward(graph, direction):
    """Sampling along out-rows is sampling along the in-rows of the reversed graph."""
    return graph if direction == "in" else graph.reversed()


def blocks(flow, direction):
    """For each block: its earlier layer, and for each later node, its (parent source, parent edge) pairs."""
    graph, offsets = inward(flow.graph, direction), flow.layer_offsets
    assert (offsets[0], offsets[-1], len(flow.node_mapping)) == (0, graph.size, graph.size)
    assert graph.in_row(*graph.nodes) == graph.edge_ids and len(flow.edge_mapping) == len(graph.edges)
    assert flow.block_offsets == [len(graph.in_row(*range(end))) for end in offsets[1:]]
    for first, start, end in zip(offsets, offsets[1:], offsets[2:], strict=False):
        rows = []
        for node in range(start, end):
            sources, _, edges = graph.listed(graph.in_row(node))
            assert all(first <= source < start for source in sources)
            pairs = [(flow.node_mapping[u], flow.edge_mapping[edge]) for u, edge in zip(sources, edges, strict=True)]
            rows.append((flow.node_mapping[node], pairs))
        yield flow.node_mapping[first:start], rows


def check_neighbors(graph, node, pairs, fanout, loops):
    row = graph.in_row(node)
    count = min(fanout, len(row))
    drawn = [edge for _, edge in pairs[:count]]
    assert len(drawn) == count and drawn == [edge for edge in row if edge in drawn]
    expected = [(graph.edges[edge][0], edge) for edge in drawn]
    if loops and node not in dict(expected):
        expected.append((node, [*graph.between(node, node), NO_PARENT][0]))
    assert pairs == expected


@pytest.mark.parametrize("loops", [False, True])
def test_neighbor_samples(kind, direction, loops):
    for graph, rng in itertools.islice(graphs(), 1, None):
        handle = graph.build(kind)
        for fanout, hops in [(0, 1), (1, 3), (2, 2), (99, 2), (2, 0)]:
            seeds = some(rng, graph.nodes)
            [flow] = by_neighbors(handle, seeds, fanout=fanout, hops=hops, direction=direction, loops=loops)
            assert (len(flow.layers), flow.layers[-1]) == (hops + 1, distinct(seeds))
            for layer, rows in blocks(flow, direction):
                assert layer == sorted({source for _, pairs in rows for source, _ in pairs})
                for node, pairs in rows:
                    check_neighbors(inward(graph, direction), node, pairs, fanout, loops)


def test_a_neighbor_sample_worked_by_hand():
    expected = Flow(Graph(4, [(0, 3), (1, 3), (2, 3)]), [0, 1, 2, 2], [0, 1, NO_PARENT], [0, 3, 4], [0, 3])
    assert by_neighbors(VEE.build(), [2], hops=1, loops=True) == [expected]


def test_layer_samples(kind, direction):
    for graph, rng in itertools.islice(graphs(), 1, None):
        handle, parent = graph.build(kind), inward(graph, direction)
        for sizes in [[], [1, 3], [4, 1, 2], [2, 0], [500]]:
            seeds = some(rng, graph.nodes)
            [flow] = by_layers(handle, seeds, layer_sizes=sizes, direction=direction)
            assert flow.layers[-1] == seeds[::-1]
            for size, (layer, rows) in zip(sizes, blocks(flow, direction), strict=True):
                candidates = set(joined(parent.predecessors(node) for node, _ in rows))
                assert layer == distinct(layer) and set(layer) <= candidates
                assert min(1, size, len(candidates)) <= len(layer) <= size
                assert size < 500 or set(layer) == candidates
                for node, pairs in rows:
                    assert pairs == [(source, edge) for source in layer for edge in parent.between(source, node)]


def test_a_seed_without_neighbors_gives_empty_layers(sample):
    assert sample(VEE.build(), [0]) == [Flow(Graph(1, []), [0], [], [0, 0, 0, 1], [0, 0, 0])]


def test_every_set_of_edges_is_equally_likely():
    count = 3000
    stars = Graph(count + 1, [(count, node) for node in range(count) for _ in range(4)])
    [flow] = by_neighbors(stars.build(), list(range(count)), size=count, hops=1)
    places = [edge % 4 for edge in flow.edge_mapping]
    tally = Counter(zip(places[::2], places[1::2], strict=True))
    assert tally == pytest.approx(dict.fromkeys(itertools.combinations(range(4), 2), count / 6), rel=0.2)


def test_a_layer_is_drawn_with_replacement_and_parallel_edges_add_no_weight():
    handle = Graph(3, [(0, 2)] * 5 + [(1, 2)]).build()
    flows = by_layers(handle, [2] * 300, size=1, most=300, layer_sizes=[2])
    tally = Counter(tuple(sorted(flow.layers[0])) for flow in flows)
    assert tally == pytest.approx({(0,): 75, (1,): 75, (0, 1): 150}, abs=35)


@pytest.mark.parametrize(
    "first, size, most, batches",
    [
        (0, 2, 9, [[3, 0], [4, 1], [2]]),
        (0, 2, 2, [[3, 0], [4, 1]]),
        (1, 2, 1, [[4, 1]]),
        (2, 2, 2**31 - 1, [[2]]),
        (3, 2, 9, []),
        (0, 5, 9, [[3, 0, 4, 1, 2]]),
        (1, 5, 9, []),
        (0, 2**31 - 1, 9, [[3, 0, 4, 1, 2]]),
    ],
)
def test_seeds_are_cut_into_batches(sample, first, size, most, batches):
    flows = sample(TANGLE.build(), [3, 0, 4, 1, 2], first=first, size=size, most=most)
    assert [flow.layers[-1] for flow in flows] == [batch[:: -1 if sample is by_layers else 1] for batch in batches]


def test_no_seeds_give_no_flows_and_an_empty_list_may_be_freed_each_time():
    for _ in range(2):
        empty = api.UniformSampling(VEE.build(), [], 0, 1, 1, 1, 1, "in", False)
        assert api.GetVectorWrapperSize(empty) == 0
        api.FreeVectorWrapper(empty)


@pytest.mark.parametrize(
    "seeds, options, words",
    [
        ([2, 4], {}, [4, 3]),
        ([10**9], {}, [10**9, 3]),
        ([-5], {}, [-5]),
        ([2], {"size": 0}, [0]),
        ([2], {"size": -1}, [-1]),
        ([2], {"first": -1}, [-1]),
        ([2], {"first": 2}, [2]),
        ([2], {"first": 2**62}, []),
        ([2], {"most": -1}, [-1]),
        ([2], {"direction": "both"}, ["both"]),
    ],
    ids=str,
)
def test_bad_seeds_and_batches(sample, seeds, options, words):
    with fails("Sampling", *words):
        sample(VEE.build(), seeds, **options)


@pytest.mark.parametrize(
    "sample, options",
    [
        (by_neighbors, {"fanout": -1}),
        (by_neighbors, {"hops": -1}),
        (by_neighbors, {"hops": 65_537}),
        (by_layers, {"layer_sizes": [2, -1]}),
        (by_layers, {"layer_sizes": [1] * 65_537}),
    ],
)
def test_bad_depths_and_widths(sample, options):
    with fails("Sampling"):
        sample(VEE.build(), [2], **options)


def test_the_deepest_samples():
    [deep], [layered] = (
        by_neighbors(VEE.build(), [2], hops=65_536),
        by_layers(VEE.build(), [2], layer_sizes=[1] * 65_536),
    )
    assert len(deep.layers) == len(layered.layers) == 65_537


def test_freeing_one_graph_of_a_flow_leaves_the_next_intact():
    [flow] = unwrap(api.UniformSampling(VEE.build(), [2], 0, 1, 1, 2, 1, "in", False))
    api.GraphFree(api.NodeFlowGetGraph(flow))
    assert api.GraphNumEdges(api.NodeFlowGetGraph(flow)) == 2


@pytest.mark.parametrize("remap", [False, True])
def test_the_adjacency_of_a_block(kind, remap):
    for parent, rng in itertools.islice(graphs(), 1, None):
        [flow] = by_neighbors(parent.build(), some(rng, parent.nodes), fanout=3, hops=3)
        graph, handle, offsets = flow.graph, flow.graph.build(kind), flow.layer_offsets
        for first, start, end, first_edge in zip(offsets, offsets[1:], offsets[2:], flow.block_offsets, strict=False):
            listed = graph.listed(graph.in_row(*range(start, end)))
            shifts = (first, start, first_edge) if remap else (0, 0, 0)
            sources, destinations, edges = (
                [id - shift for id in ids] for ids, shift in zip(listed, shifts, strict=True)
            )
            starts = [len(graph.in_row(*range(start, node))) for node in range(start, end + 1)]
            block = (start - first, start, end, remap)
            assert api.NodeFlowGetBlockAdj(handle, "coo", *block) == (destinations + sources, edges)
            assert api.NodeFlowGetBlockAdj(handle, "csr", *block) == (starts, sources, edges)


@pytest.mark.parametrize("format", ["coo", "csr"])
@pytest.mark.parametrize(
    "previous_size, start, end", [(3, 2, 3), (2, 2, 4), (2, 3, 2), (0, -1, 2), (-1, 2, 3), (2, 7, 7)]
)
def test_a_block_must_lie_in_the_graph(format, previous_size, start, end):
    with fails("GetBlockAdj"):
        api.NodeFlowGetBlockAdj(VEE.build(), format, previous_size, start, end, False)


@pytest.mark.parametrize("format, previous_size", [("csc", 2), ("coo", 1)])
def test_a_block_needs_a_known_format_and_sources_in_the_previous_layer(format, previous_size):
    with fails("GetBlockAdj"):
        api.NodeFlowGetBlockAdj(VEE.build(), format, previous_size, 2, 3, True)
