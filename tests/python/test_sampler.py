"""`NeighborSampler`. The Rust tests check its draws against references."""

import numpy as np
import pytest

import dyngrad as dg
from dyngrad import NeighborSampler, Topology, TypedTopology

RANDOM = np.random.default_rng(1)
COUNTS = {"user": 20, "item": 15, "tag": 4}
BUYS, VIEWS = RANDOM.integers([[20], [15]], size=(2, 2, 150))
SHOP = TypedTopology(
    {("user", "buys", "item"): BUYS, ("user", "views", "item"): VIEWS, ("tag", "marks", "item"): ([0, 1], [3, 3])},
    COUNTS,
).with_reverses({"buys": "bought_by", "views": "viewed_by"})
# Edge i runs from node i + 1 to node 0.
STAR = Topology(range(1, 5), [0] * 4)


def pairs_in(sample, name):
    """The ends of the relation's sampled edges, with the user first."""
    edges = np.concatenate([block.parent_edges[name] for block in sample.blocks])
    ends = SHOP[name].sources[edges].tolist(), SHOP[name].targets[edges].tolist()
    return set(zip(*(ends if SHOP.relation(name).source == "user" else ends[::-1]), strict=True))


def test_a_plain_graph_gives_what_sample_neighbors_does():
    ring = Topology(range(30), np.roll(range(30), 1)).bidirected()
    sample, (nodes, blocks) = (
        NeighborSampler(ring, [2, 1]).sample([7, 3], seed=5),
        ring.sample_neighbors([7, 3], [2, 1], seed=5),
    )
    assert sample.blocks == blocks and sample.input_nodes.tolist() == nodes.tolist() and sample.times is None


def test_all_neighbours_give_the_rows_of_the_whole_graph(graph):
    layers = [dg.nn.PerRelation(SHOP, lambda _: dg.nn.GraphSage(3, 3)) for _ in range(2)]
    for whole in [SHOP, TypedTopology.batch([SHOP, SHOP])]:
        x = {name: RANDOM.normal(size=(count, 3)) for name, count in whole.node_counts.items()}
        seeds = {"item": [whole.node_counts["item"] - 1, 3, 3], "user": [5]}
        sample = NeighborSampler(whole, [None, None]).sample(seeds)
        h = {name: x[name][nodes] for name, nodes in sample.input_nodes.items()}
        for layer, block in zip(layers, sample.blocks, strict=True):
            x, h = layer(whole, x), layer(block, h)
        assert h["tag"].shape == (0, 3)
        for name, nodes in seeds.items():
            assert h[name].numpy() == pytest.approx(x[name].numpy()[nodes], abs=1e-5)


def test_a_fanout_for_each_relation():
    far, near = NeighborSampler(SHOP, {"buys": [3, 0], ...: [1, None]}).sample({"item": [3]}).blocks
    assert [near.edge_counts[name] for name in ("buys", "views", "marks", "bought_by")] == [3, 1, 1, 0]
    assert (far.edge_counts["buys"], far.edge_counts["marks"]) == (0, 2)
    assert near.kind == "block" and near["buys"].kind == "bipartite" and "item 0" in near._repr_svg_()


def test_a_bipartite_graph_has_two_types():
    sampler = NeighborSampler(Topology.bipartite([0, 1, 1], [0, 0, 1]), [None] * 3, weights=[1, 1, 0])
    assert {name: ids.tolist() for name, ids in sampler.sample({"source": [0]}).input_nodes.items()} == {
        "source": [0, 1],
        "target": [0],
    }


def test_links_are_left_out_of_every_relation_unless_it_is_kept():
    links = BUYS[:, :40]
    wanted = set(zip(*links.tolist(), strict=True))
    sample = NeighborSampler(SHOP, [None, None]).sample_links(links, relation="buys")
    nodes = sample.input_nodes
    assert np.array_equal([nodes["user"][sample.pairs.sources], nodes["item"][sample.pairs.targets]], links)
    assert not any(pairs_in(sample, name) & wanted for name in ("buys", "bought_by", "views", "viewed_by"))

    kept = NeighborSampler(SHOP, [None, None], keep=["views"]).sample_links({"buys": links})
    assert kept.pairs["buys"] == sample.pairs
    assert pairs_in(kept, "views") & wanted and not pairs_in(kept, "buys") & wanted


DAYS = np.array(["1969-12-30", "2020-01-01", "2020-01-02", "2020-03-01"], "datetime64[D]")


@pytest.mark.parametrize(
    ("times", "now"),
    [
        (np.int32([-5, 0, 3, 9]), 3),
        ([-5, 0, 3, 9], 8.9),
        (np.uint64([1, 2, 2**62, 2**62 + 1]), 2**62),
        ([-2.5, -1.5, 0.0, 1e-300], -0.0),
        (np.float32([-np.inf, 0.1, 0.7, 0.8]), 0.7),
        (np.float32([0, 0.05, 0.1, 0.8]), 0.1),
        (DAYS, np.datetime64("2020-01-02T23:59")),
        (DAYS.astype("datetime64[ns]"), DAYS[2]),
    ],
)
def test_times_of_every_kind(times, now):
    sampler = NeighborSampler(STAR, [None], times=times)
    sample = sampler.sample([0], times=now)
    assert sample.blocks[0].parent_edges.tolist() == [0, 1, 2]
    assert np.all((np.asarray(times)[2] <= sample.times) & (sample.times < np.asarray(times)[3]))
    assert sampler.sample_links(([3], [0]), times=np.asarray(times)[2:3]).blocks[0].parent_edges.tolist() == [0, 1]
    assert NeighborSampler(STAR, [2], times=times, latest=True).sample([0], times=now).input_nodes.tolist() == [0, 2, 3]


def test_each_seed_sees_only_its_own_past_in_both_directions():
    times = np.arange(150)
    sampler = NeighborSampler(SHOP, [None, None], times={"buys": times, ...: None})
    sample = sampler.sample({"user": [1, 1, 2]}, times={"user": [30, 100, 60]})
    for block in sample.blocks:
        for name, node_type in [("buys", "item"), ("bought_by", "user")]:
            assert np.all(times[block.parent_edges[name]] <= sample.times[node_type][block[name].targets])
    degrees = sample.blocks[-1]["bought_by"].in_degrees
    assert degrees.tolist() == [np.sum(BUYS[0, : now + 1] == user) for user, now in [(1, 30), (1, 100), (2, 60)]]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: NeighborSampler(BUYS, [1]), TypeError, "expected a Topology or a TypedTopology"),
        (lambda: NeighborSampler(STAR.block([0]), [1]), ValueError, "the graph is a block"),
        (lambda: NeighborSampler(SHOP, [-1]), ValueError, "None for all"),
        (lambda: NeighborSampler(SHOP, {"buys": [1]}), ValueError, "'views'.* has no fan-outs"),
        (lambda: NeighborSampler(SHOP, {"buys": [1], ...: [1, 1]}), ValueError, "2 fan-outs, but 1 hops"),
        (lambda: NeighborSampler(SHOP, {"likes": [1]}), ValueError, 'no relation "likes"; the relations are'),
        (lambda: NeighborSampler(SHOP, [1], keep="likes"), ValueError, 'no relation "likes"'),
        (lambda: NeighborSampler(SHOP, [1], weights=[1.0]), TypeError, "give the weights as a dict by relation"),
        (lambda: NeighborSampler(STAR, [1], weights=[1, 1, -1, 1]), ValueError, "edge 2 has the weight -1"),
        (lambda: NeighborSampler(STAR, [1], weights=[1, 1, 1e99, 1]), ValueError, "edge 2 has the weight inf"),
        (lambda: NeighborSampler(STAR, [1], weights=list("abcd")), TypeError, "expected a number for each edge"),
        (lambda: NeighborSampler(SHOP, [1], times={"buys": range(150)}), ValueError, '"views".* have no times'),
        (lambda: NeighborSampler(SHOP, [1], times={"buys": [1], "views": [1.0]}), TypeError, "give all the same"),
        (lambda: NeighborSampler(STAR, [1], times=[0, 1, np.nan, 2]), ValueError, "position 2 is nan"),
        (lambda: NeighborSampler(STAR, [1], times=list("abcd")), TypeError, "expected integers, floats or"),
        (lambda: NeighborSampler(STAR, [1], times=[1]), ValueError, "4 edges but 1 times"),
        (lambda: NeighborSampler(STAR, [1], latest=True), ValueError, "none are the latest"),
        (lambda: NeighborSampler(STAR, [1], times=DAYS).sample([0]), ValueError, "the nodes need them too"),
        (lambda: NeighborSampler(STAR, [1], times=DAYS).sample([0], times=1), TypeError, "give all the same"),
        (lambda: NeighborSampler(STAR, [1], times=range(4)).sample([0], times=np.float32(1)), TypeError, "float32"),
        (lambda: NeighborSampler(STAR, [1]).sample([0], times=1), ValueError, "the sampler's edges have none"),
        (lambda: NeighborSampler(STAR, [1]).sample([True]), TypeError, "ids must be integers"),
        (lambda: NeighborSampler(SHOP, [1]).sample([0]), ValueError, "node types .*'tag'.*a dict by type"),
        (lambda: NeighborSampler(SHOP, [1]).sample({"shop": [0]}), ValueError, 'no node type "shop"; the types are'),
        (
            lambda: NeighborSampler(SHOP, [1]).sample({"tag": [4]}),
            IndexError,
            "tag 4 is out of range; the tag count is 4",
        ),
        (lambda: NeighborSampler(SHOP, [1]).sample_links(BUYS), ValueError, "say which the links are of"),
        (lambda: NeighborSampler(SHOP, [1]).sample_links({"buys": ([0], [15])}), IndexError, "item 15 is out of"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
