"""Samplers of neighbours, layers, absent edges and walks."""

import itertools
import pickle

import numpy as np
import pytest

import dyngrad
from dyngrad import Topology

GRAPH = Topology(*np.random.default_rng(1).integers(60, size=(2, 500)), 60)
RING = Topology(range(10), np.roll(range(10), -1))


def test_neighbors_are_edges_of_the_parent_within_the_fanouts():
    input_nodes, (far, near) = GRAPH.sample_neighbors([7, 3], [4, 2], seed=1)
    assert near.parent_nodes[: near.target_count].tolist() == [7, 3]
    assert far.parent_nodes[: far.target_count].tolist() == near.parent_nodes.tolist()
    assert input_nodes.tolist() == far.parent_nodes.tolist()
    for block, fanout in [(near, 4), (far, 2)]:
        nodes = block.parent_nodes
        assert block.kind == "block"
        assert (nodes[block.sources] == GRAPH.sources[block.parent_edges]).all()
        assert (nodes[block.targets] == GRAPH.targets[block.parent_edges]).all()
        assert (block.in_degrees == np.minimum(GRAPH.in_degrees[nodes[: block.target_count]], fanout)).all()


def test_none_keeps_everything():
    whole = [GRAPH.block([7, 3])]
    assert GRAPH.sample_neighbors([7, 3], [None]).blocks == GRAPH.sample_layers([7, 3], [None]).blocks == whole


def test_a_layer_shares_its_budget():
    [block] = GRAPH.sample_layers([7, 3], [5], seed=1).blocks
    chosen = set(block.parent_nodes[block.sources].tolist())
    is_wanted = np.isin(GRAPH.sources, list(chosen)) & np.isin(GRAPH.targets, [7, 3])
    assert len(chosen) == 5
    assert sorted(block.parent_edges) == np.flatnonzero(is_wanted).tolist()


def test_negative_edges_are_absent_and_distinct():
    absent = GRAPH.sample_negative_edges(100, seed=1)
    pairs = set(zip(absent.sources, absent.targets, strict=True))
    assert len(pairs) == 100
    assert not any(source == target or GRAPH.has_edge(source, target) for source, target in pairs)
    assert RING.sample_negative_edges(10**18, seed=1).edge_count == 80


def test_walks_follow_edges_and_are_padded_after_a_dead_end():
    assert RING.random_walks([8, 0], 3, walk_count=2).tolist() == [[8, 9, 0, 1]] * 2 + [[0, 1, 2, 3]] * 2
    assert Topology([0], [1]).random_walks([0], 3).tolist() == [[0, 1, -1, -1]]
    assert RING.random_walks([], 3).shape == (0, 4)


def test_restarting_walks():
    def walks(**options):
        return [[walk.tolist() for walk in own] for own in RING.restarting_walks([2, 9], 3, **options)]

    assert walks(restart_chance=1) == [[[2, 3]] * 3, [[9, 0]] * 3]
    assert walks(restart_chance=1, two_hops=True, until_frequent=(1, 2)) == [[[2, 4]] * 2, [[9, 1]] * 2]


@pytest.mark.parametrize(
    "draw",
    [
        lambda seed: GRAPH.sample_neighbors(range(9), [2, 2], seed=seed).input_nodes,
        lambda seed: GRAPH.sample_layers(range(9), [9], seed=seed).input_nodes,
        lambda seed: GRAPH.sample_negative_edges(9, seed=seed).targets,
        lambda seed: GRAPH.random_walks([0], 20, seed=seed),
        lambda seed: np.concatenate(GRAPH.restarting_walks([0], 20, restart_chance=0.3, seed=seed)[0]),
    ],
)
def test_the_seed_decides_and_defaults_to_the_process_stream(draw):
    assert draw(1).tolist() == draw(np.uint64(1)).tolist() != draw(2).tolist()
    dyngrad.seed(5)
    first, second = draw(None).tolist(), draw(None).tolist()
    dyngrad.seed(5)
    assert draw(None).tolist() == first != second


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: RING.sample_neighbors([10], [1]), IndexError, "sample_neighbors: node 10"),
        (lambda: RING.sample_neighbors([0], [-1]), ValueError, "None for all"),
        (lambda: RING.sample_neighbors([0], itertools.repeat(1)), ValueError, "more hops than the limit"),
        (lambda: RING.sample_layers([0], [1], seed=0.5), TypeError, "integer"),
        (lambda: RING.random_walks([0], 2**62), MemoryError, "not enough memory"),
        (lambda: RING.random_walks([0], 2, walk_count=2**63), MemoryError, "not enough memory"),
        (lambda: RING.restarting_walks([0], 5, restart_chance=0), ValueError, "restart chance is 0"),
        (lambda: RING.restarting_walks([0], 5, restart_chance=1e-30), ValueError, "limit"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()


RATED = Topology.bipartite(*np.random.default_rng(2).integers([[9], [30]], size=(2, 80)), 9, 31)


@pytest.mark.parametrize("topology", [RATED, Topology.batch([RATED, RATED])], ids=["one", "batch"])
def test_hops_go_back_and_forth_in_a_bipartite_graph(topology):
    reached, fanouts = [29, 4, 30, 4, topology.target_count - 2], [2, 3, 80]
    input_nodes, blocks = topology.sample_neighbors(reached, fanouts, seed=1)
    for block, fanout, way in zip(blocks[::-1], fanouts, [topology, topology.reversed(), topology], strict=True):
        assert (block.kind, block.graph_count) == ("bipartite", topology.graph_count)
        assert (block.parent_nodes[block.sources] == way.sources[block.parent_edges]).all()
        assert (np.array(reached)[block.targets] == way.targets[block.parent_edges]).all()
        assert (block.in_degrees == np.minimum(way.in_degrees[reached], fanout)).all()
        reached = block.parent_nodes.tolist()
        assert len(set(reached)) == len(reached) == block.source_count
        assert pickle.loads(pickle.dumps(block)).parent_nodes.tolist() == reached
    assert input_nodes.tolist() == reached
    with pytest.raises(IndexError, match="sample_neighbors: target 99 is out of range"):
        topology.sample_neighbors([99], [1])


def test_a_block_of_a_bipartite_graph_gives_the_rows_of_the_whole(graph):
    users, films = np.random.default_rng(3).normal(size=(9, 3)), np.random.default_rng(4).normal(size=(31, 2))
    layer, chosen = dyngrad.nn.GraphSage(3, 4, target_inputs=2), [30, 7, 12]
    block = RATED.block(chosen)
    assert [block] == RATED.sample_neighbors(chosen, [None]).blocks
    found = layer(block, (users[block.parent_nodes], films[chosen]))
    np.testing.assert_allclose(found.numpy(), layer(RATED, (users, films)).numpy()[chosen], atol=1e-5)


def test_walks_go_back_and_forth_in_a_bipartite_graph():
    edges = set(zip(RATED.sources, RATED.targets, strict=True))
    for walk in RATED.random_walks([0, 8], 4, walk_count=5, seed=1):
        assert {(walk[0], walk[1]), (walk[2], walk[1]), (walk[2], walk[3]), (walk[4], walk[3])} <= edges
    shared = Topology.bipartite([0, 1, 2], [3, 3, 0])
    near_first, near_last = shared.restarting_walks([0, 2], 50, restart_chance=0.5, two_hops=True, seed=1)
    assert (set(np.concatenate(near_first)), set(np.concatenate(near_last))) == ({0, 1}, {2})
    with pytest.raises(ValueError, match="a step must be two hops"):
        shared.restarting_walks([0], 5, restart_chance=0.5)
    with pytest.raises(IndexError, match="3 is out of range"):
        shared.random_walks([3], 2)
