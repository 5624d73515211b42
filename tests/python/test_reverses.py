"""What is said of a relation holds for its reverse."""

import numpy as np
import pytest

import dyngrad as dg

BUYS = np.array([[0, 0, 1, 2, 0], [2, 1, 0, 1, 2]])
TIMES = np.array([1, 2, 3, 9, 5])


def shop(name, order):
    return dg.TypedTopology({("user", "buys", "item"): BUYS, ("item", name, "user"): BUYS[::-1, order]})


def pairs(edges):
    return sorted(zip(edges.sources.tolist(), edges.targets.tolist(), strict=True))


@pytest.mark.parametrize("name", ["rev_buys", "bought_by"])
def test_a_reverse_in_another_order_loses_the_same_edges_and_has_the_same_times(name):
    graph = shop(name, np.lexsort(BUYS))
    for part in [graph.without_edges({"buys": [3, 0]}), graph.edge_subgraph({"buys": [1, 2]})]:
        assert pairs(part[name].reversed()) == pairs(part["buys"])
    sampler = dg.NeighborSampler(graph, [None], times={"buys": TIMES, ...: None})
    for time in range(10):
        block = sampler.sample({"user": [0, 1, 2]}, times=time).blocks[0]
        assert sorted(block[name].targets.tolist()) == sorted(BUYS[0, time >= TIMES].tolist())


def test_a_namesake_with_other_edges_must_be_named():
    graph, cause = shop("rev_buys", [0, 1, 2, 3]), "named as the reverse of .*buys.* but has other edges"
    with pytest.raises(ValueError, match=cause):
        graph.without_edges({"buys": [3]})
    with pytest.raises(ValueError, match=cause):
        dg.NeighborSampler(graph, [1], times={"buys": TIMES, ...: None})
    assert list(graph.without_edges({"buys": [3], "rev_buys": [3]}).edge_counts.values()) == [4, 3]


def test_weights_and_keep_reach_a_relations_own_reverse_only():
    graph = dg.TypedTopology({("user", "buys", "item"): BUYS, ("user", "views", "item"): BUYS}).with_reverses()
    block = dg.NeighborSampler(graph, [None], keep=["views"]).sample_links(([2], [1]), relation="buys").blocks[0]
    assert [block[name].edge_count for name in ("rev_views", "rev_buys")] == [1, 0]
    for own, count in [({}, 1), ({"rev_buys": np.ones(5)}, 3)]:
        sampler = dg.NeighborSampler(graph, [5], weights=own | {"buys": [0, 1, 0, 0, 0]})
        block = sampler.sample({"user": [0]}).blocks[0]
        assert [block[name].edge_count for name in ("rev_buys", "rev_views")] == [count, 3]
