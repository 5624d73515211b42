"""What holds for all graph layers: batching, bipartite graphs, edge weights, second derivatives and errors.

`tests/pytorch/test_graph_layers.py` compares their numbers with PyG's.
"""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

import dyngrad as dg
from dyngrad import nn

WIDTH = 4


def example(seed, nodes=6, edges=14):
    random = np.random.default_rng(seed)
    topology = dg.Topology(*random.integers(max(nodes, 1), size=(2, edges)), nodes)
    return topology, random.normal(size=(nodes, WIDTH)), random.uniform(0.5, 1.5, size=(edges, 3))


def plain(layer, topology, x, edges, **others):
    return layer(topology, x, **others)


def with_edges(layer, topology, x, edges, **others):
    return layer(topology, x, edges, **others)


def typed(layer, topology, x, edges, **others):
    return layer(nn.Relations(topology, (edges[:, 0] > 1).astype(int), 2), x, **others)


def weights_of(layer, topology, x, edges):
    return layer.attend(topology, x)[1]


def each_side(function, x):
    return tuple(map(function, x)) if isinstance(x, tuple) else function(x)


def painn(layer, topology, x, edges):
    vectors = each_side(lambda rows: rows[:, None] * np.array([[1], [-2], [0.5]]), x)
    return layer(topology, x, vectors, edges, edges[:, 0], edges)[1]


def gps(layer, topology, x, edges):
    return layer(topology, x, topology.aggregate(x[0] if isinstance(x, tuple) else x, "sum"))


# Each gives a row for each target, from its own row and its sources'.
LOCAL = {
    "Gcn": (lambda **more: nn.Gcn(4, 3), plain),
    "GraphSage": (lambda **more: nn.GraphSage(4, 3, **more), plain),
    "Gat": (lambda **more: nn.Gat(4, 3, 2, edge_inputs=3, **more), with_edges),
    "GatV2": (lambda **more: nn.GatV2(4, 3, 2, edge_inputs=3, **more), with_edges),
    "GraphTransformer": (lambda **more: nn.GraphTransformer(4, 3, 2, edge_inputs=3, gated=True, **more), with_edges),
    "Gin": (lambda: nn.Gin(4, 3, hidden=[5], activation="tanh", trainable_epsilon=True), plain),
    "Gine": (lambda: nn.Gine(4, 3, 3, hidden=[5], norm="layer"), with_edges),
    "EdgeConv": (lambda: nn.EdgeConv(4, 3, hidden=[5], activation="tanh"), plain),
    "Pna": (lambda **more: nn.Pna(4, 4, 1.1, towers=2, split_inputs=True, edge_inputs=3, **more), with_edges),
    "RelationalGcn": (lambda **more: nn.RelationalGcn(4, 3, 2, bases=1, **more), typed),
    "GatedGraph": (lambda: nn.GatedGraph(4, 2, steps=1, untied=True, reset_after=True), typed),
    "DirectedMpnn": (lambda **more: nn.DirectedMpnn(4, 3, 5, steps=2, **more), with_edges),
    "SchNet": (lambda: nn.SchNetInteraction(4, 3), lambda layer, t, x, edges: layer(t, x, edges, edges[:, 0])),
    "Painn": (lambda: nn.Painn(4, 3), painn),
}
LAYERS = LOCAL | {
    "GatedGraph's steps": (lambda: nn.GatedGraph(4, 2, steps=3, untied=True), typed),
    "Gps": (lambda: nn.Gps(4, 2, activation="gelu"), gps),
    "Gps with a norm over each graph": (lambda: nn.Gps(4, 2, norm="graph_layer", activation="gelu"), gps),
    "Gat's mean": (lambda: nn.Gat(4, 3, 2, concat=False, residual=True), plain),
    "RelationalGcn's blocks": (lambda: nn.RelationalGcn(4, 2, 2, blocks=2, root_weight=False), typed),
    "Gps's weights": (lambda: nn.Gps(4, 2), lambda layer, t, x, edges: layer.attend(t, x)[1]),
    "Gat's weights": (lambda: nn.Gat(4, 3, 2), weights_of),
    "AttentionPooling": (lambda: nn.AttentionPooling(4, hidden=[3], activation="tanh"), plain),
    "AttentionPooling's weights": (lambda: nn.AttentionPooling(4), weights_of),
    "TopKPooling": (lambda: nn.TopKPooling(4, 0.6), lambda layer, t, x, edges: layer(t, x)[1]),
    "DotProduct": (nn.DotProduct, plain),
    "DistMult": (lambda: nn.DistMult(4, 2), lambda layer, t, x, edges: layer(t, x, (edges[:, 0] > 1).astype(int))),
}


def assert_same(found, expected):
    assert found.shape == expected.shape
    assert_allclose(found.numpy(), expected.numpy(), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", LAYERS)
def test_graphs_of_any_sizes_give_what_their_batch_does(graph, name):
    make, call = LAYERS[name]
    examples = [example(1), example(2, 0, 0), example(3, 1, 0), example(4, 9, 30), example(5, 3, 2)]
    layer, (topologies, x, edges) = make(), zip(*examples, strict=True)
    together = call(layer, dg.Topology.batch(topologies), np.concatenate(x), np.concatenate(edges))
    assert_same(dg.concat([call(layer, *each) for each in examples]), together)
    assert_same(call(pickle.loads(pickle.dumps(layer)), *examples[0]), call(layer, *examples[0]))


@pytest.mark.parametrize("name", LAYERS)
def test_more_graphs_take_no_more_steps(name):
    make, call = LAYERS[name]
    layer, examples = make(), [example(seed, 5 + seed, 20 + 3 * seed) for seed in range(16)]

    def steps(examples):
        def loss(topology, x, edges):
            result = call(layer, topology, dg.array(x) * scale, edges)
            return (result[:, None] if result.ndim == 1 else result).square().sum()

        with dg.Profiler() as profiler, dg.Graph():
            dg.sum(dg.map(loss, *zip(*examples, strict=True))).backward()
        return sum(entry.count for entry in profiler.operations)

    scale = dg.Parameter(np.ones(WIDTH))
    assert steps(examples) <= 1.2 * steps(examples[:4])


@pytest.mark.parametrize("name", LAYERS)
def test_second_derivatives_agree_with_finite_differences(name):
    make, call = LAYERS[name]
    layer, (topology, start, edges) = make(), example(1)
    direction = np.random.default_rng(2).normal(size=start.shape)

    def derivatives(step):
        with dg.Graph():
            x = dg.array(start + step * direction)
            slope = (dg.grad(call(layer, topology, x, edges).sin().sum(), x) * direction).sum()
            return slope.item(), (dg.grad(slope, x) * direction).sum().item()

    expected = (derivatives(1e-3)[0] - derivatives(-1e-3)[0]) / 2e-3
    assert derivatives(0)[1] == pytest.approx(expected, rel=0.02, abs=0.01)


def bipartite_example(target_width=WIDTH):
    ordinary, sources, edges = example(1)
    topology = dg.Topology.bipartite(ordinary.sources, ordinary.targets % 3, 6, 4)
    return topology, (sources, np.random.default_rng(2).normal(size=(4, target_width))), edges


@pytest.mark.parametrize("name", [*LOCAL, "Gat's weights", "DotProduct", "DistMult"])
def test_a_bipartite_graph_is_like_one_graph_with_both_sides(graph, name):
    (make, call), (topology, x, edges) = LAYERS[name], bipartite_example()
    layer, joined = make(), dg.Topology(topology.sources, topology.targets + 6, 10)
    expected = call(layer, joined, np.concatenate(x), edges)
    assert_same(call(layer, topology, x, edges), expected[6:] if name in LOCAL else expected)
    with pytest.raises(ValueError, match=r"3 rows, but the graph has 4 target|\[3, 4\]; expected \[4, 4\]"):
        call(layer, topology, (x[0], x[1][:3]), edges)


@pytest.mark.parametrize("name", ["Gps", "AttentionPooling"])
def test_attention_within_a_bipartite_graph_is_among_its_targets(graph, name):
    layer, (topology, x, _) = LAYERS[name][0](), bipartite_example()
    assert_same(layer(topology, x, None), layer(dg.Topology([], [], 4), x[1], None))


@pytest.mark.parametrize(
    "name", ["GraphSage", "Gat", "GatV2", "GraphTransformer", "Pna", "RelationalGcn", "DirectedMpnn"]
)
def test_targets_may_have_another_width(graph, name):
    (make, call), (topology, x, edges) = LAYERS[name], bipartite_example(2)
    assert call(make(target_inputs=2), topology, x, edges).shape == call(make(), *bipartite_example()).shape
    with pytest.raises(ValueError, match=r"\[4, 2\]"):
        call(make(), topology, x, edges)


@pytest.mark.parametrize("name", ["Gin", "Gine", "EdgeConv", "GatedGraph", "Gps", "DotProduct", "DistMult"])
def test_narrow_targets_do_not_broadcast(graph, name):
    make, call = LAYERS[name]
    with pytest.raises(ValueError, match=r"the targets' input is \[4, 1\]; expected a last axis of 4"):
        call(make(), *bipartite_example(1))


@pytest.mark.parametrize("name", ["Gcn", "Gin", "Gine", "GatedGraph", "GraphSage", "EdgeConv"])
def test_in_a_sum_a_weight_is_a_number_of_edges(graph, name):
    (make, call), (topology, x, edges) = LAYERS[name], example(1)
    layer, counts = make(), np.arange(14) % 3
    if name in ("GraphSage", "EdgeConv"):
        layer.reduce = "sum"
    ids = np.repeat(np.arange(14), counts)
    repeated = dg.Topology(topology.sources[ids], topology.targets[ids], 6)
    assert_same(call(layer, topology, x, edges, weights=counts), call(layer, repeated, x, edges[ids]))


def test_in_a_relational_mean_a_weight_scales_its_message(graph):
    (make, call), (topology, x, edges) = LAYERS["RelationalGcn"], example(1)
    layer, factors = make(), np.arange(6.0)
    found = call(layer, topology, x, edges, weights=factors[topology.sources])
    assert_same(found, call(layer, topology, (x * factors[:, None], x), edges))


@pytest.mark.parametrize("kind", [nn.Gat, nn.GatV2, nn.GraphTransformer])
def test_attention_weights_follow_the_edges_of_a_large_batch_of_blocks(graph, kind):
    # From this size on, the layers that return no weights renumber the edges.
    block = example(1, 50, 80_000)[0].block(range(10, 35))
    topology = dg.Topology.batch([block, block])
    layer, x = kind(4, 2, 2), np.random.default_rng(1).normal(size=(topology.source_count, 4))
    result, weights = layer.attend(topology, x)
    assert_same(result, layer(topology, x))
    assert_same(result[25:], layer(block, x[block.source_count :]))
    assert_allclose(topology.at_edges(weights).reduce("sum").numpy(), 1, rtol=1e-4)


def test_the_weights_of_gps_are_those_of_its_attention(graph):
    layer, attention, (topology, x, _) = nn.Gps(4, 2), nn.MultiHeadAttention(4, 2), example(1)
    for name, parameter in attention.parameters().items():
        parameter.set(layer.parameters()[f"attention/{name}"].numpy())
    assert_same(layer.attend(topology, x, None)[1], attention.weights(x).reshape(2, 36).T)


def test_a_sampled_gcn_can_use_in_degrees(graph):
    layer, (topology, x, _) = nn.Gcn(4, 3, in_degrees=True), example(1, 9, 12)
    block = topology.block([1, 4, 7])
    assert_same(layer.sampled(topology, block, x[block.parent_nodes]), layer(topology, x)[[1, 4, 7]])


def test_a_sampled_gcn_has_the_degrees_of_a_bipartite_graph(graph):
    rng, layer = np.random.default_rng(0), nn.Gcn(4, 3, bias=False)
    topology = dg.Topology.bipartite(rng.integers(5, size=20), rng.integers(8, size=20), 5, 9)
    x, targets = rng.normal(size=(5, 4)), [7, 8, 0, 3]
    block = topology.block(targets)
    assert_same(layer.sampled(topology, block, x[block.parent_nodes]), layer(topology, x)[targets])
    assert list(layer.parameters()) == ["weight"]


def test_top_k_pooling_keeps_the_lowest_ids_of_equal_scores(graph):
    kept, _ = nn.TopKPooling(4)(example(1, 5)[0], np.zeros((5, 4)))
    assert kept.parent_nodes.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "make",
    [
        lambda: (nn.Mlp([4, 8, 4], dropout=0.5), lambda layer, t, x, edges: layer(x)),
        lambda: (nn.GraphTransformer(4, 3, dropout=0.5), plain),
        lambda: (nn.Gps(4, dropout=0.5), gps),
        lambda: (nn.Gps(4, attention_dropout=0.5), gps),
    ],
)
def test_dropout_acts_only_in_training(make):
    layer, call = make()
    for training in True, False:
        with dg.Graph(training=training):
            first, second = (call(layer, *example(1)).numpy() for _ in range(2))
        assert np.allclose(first, second, atol=1e-5) != training


T, X, EDGES = example(1)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nn.Mlp([4]), ValueError, r"the sizes \[4\]; expected at least"),
        (lambda: nn.Mlp([4, -1]), ValueError, "sizes: the count -1"),
        (lambda: nn.Mlp(4), TypeError, "sizes: "),
        (lambda: nn.Mlp([4, 4], activation="swish"), ValueError, 'activation: "swish" is not one of ."relu"'),
        (lambda: nn.Mlp([4, 4], norm="batch_norm"), ValueError, 'norm: "batch_norm" is not one of'),
        (lambda: nn.Mlp([3, 4])(X), ValueError, r"the input is \[6, 4\]; expected a last axis of 3"),
        (lambda: nn.Gin(4, 4, norm="layer"), ValueError, "has a norm already"),
        (lambda: nn.Gin(4, 4)(T, dg.SparseMatrix.from_scipy(csr_array(X))), ValueError, "the features are sparse"),
        (lambda: nn.Gin(4, 4)(T, X, weights=EDGES), ValueError, r"the weights are \[14, 3\]; expected \[14\]"),
        (lambda: nn.Gat(4, 4)(T, X, EDGES), ValueError, "made without `edge_inputs`"),
        (lambda: nn.Gat(4, 4, edge_inputs=3)(T, X), ValueError, r"needs edge features of \[14, 3\]"),
        (lambda: nn.GatV2(4, 4, edge_inputs=3)(T, X, EDGES[:1]), ValueError, r"are \[1, 3\]; expected \[14, 3\]"),
        (lambda: nn.GraphTransformer(4, 4, 0), ValueError, "no heads"),
        (lambda: nn.Gps(4, 3), ValueError, "does not split into 3 heads"),
        (lambda: nn.Gps(4)(T, X, X[:1]), ValueError, r"the local result is \[1, 4\]; expected \[6, 4\]"),
        (lambda: nn.Pna(4, 4, 0), ValueError, "mean_log_degree is 0"),
        (lambda: nn.Pna(4, 4, 1, towers=0), ValueError, "4 outputs do not split into 0 towers"),
        (lambda: nn.Pna(3, 4, 1, towers=2, split_inputs=True), ValueError, "3 inputs do not split into 2 towers"),
        (lambda: nn.Pna(4, 4, 1, scalers=[]), ValueError, "at least one aggregator, scaler"),
        (lambda: nn.Pna(4, 4, 1, aggregators=["median"]), ValueError, 'aggregators: "median" is not one of'),
        (lambda: nn.Gcn(4, 4, in_degrees=True)(*bipartite_example()[:2]), ValueError, "expected an ordinary graph"),
        (lambda: nn.TopKPooling(4, 0), ValueError, "the ratio is 0"),
        (lambda: nn.TopKPooling(4)(T, X[:5]), ValueError, "with 5 rows, but the graph has 6 nodes"),
        (lambda: nn.TopKPooling(4)(T, X * np.nan), FloatingPointError, "the score of node 0 is NaN"),
        (lambda: nn.AttentionPooling(4)(T, X, X[:1]), ValueError, r"values is \[1, 4\]; expected \[6, 4\]"),
        (lambda: nn.DistMult(4, 2)(T, X, [2] * 14), IndexError, "index 2 is out of range"),
        (lambda: nn.DistMult(4, 2)(T, X, [0]), ValueError, r"\[1, 4\]; expected \[14, 4\]"),
    ],
)
def test_misuse_is_named(graph, call, error, message):
    with pytest.raises(error, match=message):
        call()
