"""Making, changing, converting and freeing graphs."""

import itertools
import struct

import numpy as np
import pytest

from .binding import CONTEXT, Coded, api, call, items
from .dlpack import CPU, CUDA
from .graphs import READONLY_KINDS, TANGLE, UNKNOWN, VEE, Graph, graphs, joined, read, traits
from .support import fails


def test_a_graph_keeps_the_edges_it_was_made_from(kind):
    for graph, _ in graphs():
        handle = graph.build(kind)
        assert read(handle) == graph
        assert traits(handle) == (kind != "mutable", graph.has_parallel_edges)
        assert api.GraphNumBits(handle) == (32 if kind == "narrow" else 64)


def test_graphs_are_on_the_cpu(kind):
    assert api.GraphContext(VEE.build(kind)) == Coded(CONTEXT, *struct.unpack("q", struct.pack("ii", CPU, 0)))


@pytest.mark.parametrize("flag", [0, 1])
@pytest.mark.parametrize("graph", [VEE, TANGLE])
def test_a_declared_flag_is_reported_whatever_the_edges_and_earlier_queries(kind, graph, flag):
    handle = graph.build(kind, flag)
    assert api.GraphIsMultigraph(handle) == flag
    api.GraphInDegree(handle, 0), api.GraphOutDegree(handle, 0)
    assert api.GraphIsMultigraph(handle) == flag


@pytest.mark.parametrize("readonly", [False, True])
@pytest.mark.parametrize(
    "sources, destinations, flag, size, words",
    [
        ([0, 1], [1], 0, 3, [2, 1]),
        ([0], [1, 2], 0, 3, [1, 2]),
        ([0, 7], [1, 2], 0, 3, [7, 3]),
        ([0, 1], [1, 3], 0, 3, [3]),
        ([-4], [1], 0, 3, [-4]),
        ([2**32 + 1], [0], 0, 3, [2**32 + 1]),
        ([0], [0], 0, 0, []),
        ([], [], 0, -1, [-1]),
        ([], [], 0, 2**31, [2**31]),
        ([0], [1], 2, 3, [2]),
        ([0], [1], -2, 3, [-2]),
    ],
)
def test_bad_edge_lists_are_refused(readonly, sources, destinations, flag, size, words):
    with fails("GraphCreate", *words):
        api.GraphCreate(sources, destinations, flag, size, readonly)


def test_a_mutable_graph_needs_a_known_flag():
    with fails("multigraph"):
        VEE.build("mutable", UNKNOWN)


@pytest.mark.parametrize("direction", ["in", "out"])
def test_compressed_rows_number_their_edges_by_position(direction):
    for graph, _ in graphs():
        rows = [graph.successors(node) for node in graph.nodes]
        offsets = [0, *itertools.accumulate(map(len, rows))]
        expected = Graph(graph.size, [(node, other) for node, row in enumerate(rows) for other in row])
        for flag, reported in [(UNKNOWN, graph.has_parallel_edges), (0, 0), (1, 1)]:
            handle = api.GraphCSRCreate(offsets, joined(rows), "", flag, direction)
            assert read(handle) == (expected if direction == "out" else expected.reversed())
            assert traits(handle) == (1, reported)


@pytest.mark.parametrize(
    "offsets, neighbors, flag, direction",
    [
        ([], [], 0, "in"),
        ([1, 1, 2], [0, 1], 0, "in"),
        ([-1, 1, 2], [0, 1], 0, "in"),
        ([0, 2, 1, 2], [0, 1], 0, "out"),
        ([0, 9, 2], [0, 1], 0, "out"),
        ([0, 1, 1], [0, 1], 0, "out"),
        ([0, 1, 3], [0, 1], 0, "in"),
        ([0, 1, 2**32 + 2], [0, 1], 0, "in"),
        ([0, 1, 2], [0, 2], 0, "in"),
        ([0, 1, 2], [0, -1], 0, "out"),
        ([0, 1, 2], [0, 1], 2, "in"),
        ([0, 1, 2], [0, 1], 0, "both"),
    ],
)
def test_bad_compressed_rows_are_refused(offsets, neighbors, flag, direction):
    with fails("CSRCreate"):
        api.GraphCSRCreate(offsets, neighbors, "", flag, direction)


@pytest.mark.parametrize("flag", [0, 1])
def test_queries_between_changes_see_every_change(flag):
    handle = api.GraphCreateMutable(flag)
    for graph, rng in graphs():
        grown = Graph(0, [])
        assert (read(handle), traits(handle)) == (grown, (0, flag))
        for u, v in graph.edges:
            missing = max(u + 1, v + 1, grown.size) - grown.size
            api.GraphAddVertices(handle, missing)
            assert api.GraphAddEdge(handle, u, v) is None
            grown = Graph(grown.size + missing, [*grown.edges, (u, v)])
            if rng.random() < 0.5:
                assert api.GraphInEdges_1(handle, v) == grown.listed(grown.in_row(v))
                assert api.GraphOutEdges_1(handle, u) == grown.listed(grown.out_row(u))
        api.GraphAddVertices(handle, 1)
        assert api.GraphInDegree(handle, grown.size) == 0
        assert (read(handle), traits(handle)) == (Graph(grown.size + 1, grown.edges), (0, flag))
        api.GraphClear(handle)


@pytest.mark.parametrize(
    "sources, destinations, added",
    [
        ([0, 2], [1, 0], [(0, 1), (2, 0)]),
        ([1], [0, 2, 2], [(1, 0), (1, 2), (1, 2)]),
        ([2, 0], [1], [(2, 1), (0, 1)]),
        ([1], [], []),
        ([], [1], []),
        ([], [], []),
    ],
)
def test_added_edges_pair_up_or_repeat_a_single_end(sources, destinations, added):
    handle = VEE.build("mutable")
    api.GraphAddEdges(handle, sources, destinations)
    assert read(handle) == Graph(3, VEE.edges + added)


@pytest.mark.parametrize(
    "name, arguments, words",
    [
        ("GraphAddVertices", [-1], [-1]),
        ("GraphAddVertices", [2**31 - 3], []),
        ("GraphAddVertices", [2**63 - 1], []),
        ("GraphAddEdge", [0, 3], [3]),
        ("GraphAddEdge", [-1, 0], [-1]),
        ("GraphAddEdge", [2**32, 0], [2**32]),
        ("GraphAddEdges", [[0, 9], [1, 1]], [9, 3]),
        ("GraphAddEdges", [[0], [1, 9]], [9, 3]),
        ("GraphAddEdges", [[0, 1], [0, 1, 2]], [2, 3]),
        ("GraphAddEdges", [[0, 1], []], [2, 0]),
    ],
)
def test_a_failed_change_leaves_the_graph_as_it_was(name, arguments, words):
    handle = VEE.build("mutable")
    with fails(name, *words):
        call(name, handle, *arguments)
    assert read(handle) == VEE


def test_a_million_isolated_nodes():
    handle = VEE.build("mutable")
    api.GraphAddVertices(handle, 10**6)
    api.GraphAddEdge(handle, 10**6 + 2, 2)
    assert api.GraphPredecessors(handle, 2, 1) == [0, 1, 10**6 + 2]
    api.GraphFree(handle)


def test_a_read_only_copy_is_a_snapshot_that_computes_its_flag():
    for graph, _ in graphs():
        original = graph.build("mutable", int(not graph.has_parallel_edges))
        copy = api.ToImmutable(original)
        api.GraphClear(original)
        assert (read(copy), traits(copy)) == (graph, (1, graph.has_parallel_edges))


@pytest.mark.parametrize("kind", READONLY_KINDS)
@pytest.mark.parametrize(
    "name, arguments, bits",
    [
        ("ToImmutable", [], None),
        ("ImmutableGraphCopyTo", [CPU, 0], None),
        ("ImmutableGraphAsNumBits", [32], 32),
        ("ImmutableGraphAsNumBits", [64], 64),
    ],
)
def test_a_conversion_keeps_ids_and_rows_and_outlives_the_original(kind, name, arguments, bits):
    original = TANGLE.build(kind)
    rows = [api.GraphGetAdj(original, transpose, "csr") for transpose in (0, 1)]
    original_bits = api.GraphNumBits(original)
    converted = call(name, original, *arguments)
    assert converted != original and api.GraphNumBits(original) == original_bits
    api.GraphFree(original)
    assert (read(converted), traits(converted)) == (TANGLE, (1, 1))
    assert [api.GraphGetAdj(converted, transpose, "csr") for transpose in (0, 1)] == rows
    assert api.GraphNumBits(converted) == (bits or original_bits)


@pytest.mark.parametrize("bits", [0, 16, -32, 2**32 + 32])
def test_ids_have_32_or_64_bits(bits):
    with fails(bits):
        api.ImmutableGraphAsNumBits(VEE.build(), bits)


@pytest.mark.parametrize("device", [CUDA, 0, 99, 2**32 + CPU])
def test_a_graph_cannot_move_to_another_device(device):
    with fails(device):
        api.ImmutableGraphCopyTo(VEE.build(), device, 0)


def test_edges_keep_their_ids_through_pickling_after_a_query():
    graph = Graph(3, [(0, 2), (1, 0)])
    handle = graph.build()
    api.GraphInDegree(handle, 0)
    # The front end pickles this answer without the ids.
    sources, destinations, _ = api.GraphEdges(handle, "")
    assert read(api.GraphCreate(sources, destinations, 0, 3, True)) == graph


@pytest.mark.parametrize("readonly", [False, True])
def test_a_graph_shares_no_memory_with_its_inputs_or_answers(readonly):
    sources, destinations = np.array([0, 1]), np.array([2, 2])
    handle = api.GraphCreate(sources, destinations, 0, 3, readonly)
    sources[:] = destinations[:] = 10**9
    for answer in [call("GraphEdges", handle, "eid"), call("GraphGetAdj", handle, 0, "csr")]:
        for array in items(answer):
            array.tensor.view()[:] = 10**9
    assert read(handle) == VEE
    assert api.GraphGetAdj(handle, 0, "csr") == ([0, 0, 0, 2], [0, 1], [0, 1])
