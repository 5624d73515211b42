"""Models as ONNX, against dyngrad in ONNX Runtime: their values and gradients, also at other sizes."""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import export_models as models
import numpy as np
import onnx
import onnxruntime
import pytest
import test_layers
from export_models import floats, ids, in_python, random_graph, randomised
from numpy.testing import assert_allclose
from test_operations import CASES, FORMULAS, X, Y

import dyngrad as dg
from dyngrad import nn
from dyngrad._export import examples
from dyngrad._native import core, layers, ops, topology
from dyngrad._onnx import calls, writing
from dyngrad._onnx.inputs import feeds_of


def session_of(path):
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    return onnxruntime.InferenceSession(path, options)


def flat(result):
    if isinstance(result, dict | tuple):
        return [leaf for part in (result.values() if isinstance(result, dict) else result) for leaf in flat(part)]
    return [result]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


@pytest.fixture
def compare(path):
    """Exports with the first request, and compares on all."""

    def compare(function, *requests, tolerance=2e-4):
        dg.export_onnx(function, path, **requests[0])
        session = session_of(path)
        for request in requests:
            outputs = session.run(None, feeds_of(examples.converted(request)))
            for found, expected in zip(outputs, flat(in_python(function, request)), strict=True):
                assert found.shape == expected.shape
                assert found.dtype == (np.float32 if expected.dtype.kind == "f" else np.int64) or not found.size
                assert_allclose(found, expected, tolerance, tolerance)
        return session

    return compare


def with_gradients(result, variables, order=1):
    """The results, and the gradients of a function of them."""
    results = last = tuple(result) if isinstance(result, tuple | list) else (result,)
    for _ in range(order):
        last = tuple(dg.grad(dg.sum([(part + 0.3).sin().sum() for part in last]), list(variables)))
        results += last
    return results


@pytest.mark.parametrize("model", [models.tagger, models.gat, models.schnet, models.bert])
def test_a_model_runs_at_other_sizes(compare, path, model):
    function, request = model()
    compare(function, *map(request, (5, 1, 2, 23)))
    onnx.checker.check_model(path, full_check=True)


@pytest.mark.parametrize(("name", "operands", "settings", "_"), CASES)
def test_an_operation_and_two_derivatives(compare, name, operands, settings, _):
    if name == "squeeze" and not settings:
        # Its first axis is open, so that must not be one of length 1.
        operands = [operands[0].reshape(3, 1, 1)]

    def function(**arrays):
        return with_gradients(getattr(dg, name)(*arrays.values(), **settings), arrays.values(), 2)

    compare(function, {f"x{at}": operand for at, operand in enumerate(operands)}, tolerance=1e-3)


@pytest.mark.parametrize("name", FORMULAS)
def test_a_formula(compare, name):
    compare(lambda x, y: with_gradients(FORMULAS[name](dg, x, y), [x, y]), {"x": X, "y": Y}, tolerance=1e-3)


TABLE, FILTER = dg.Parameter(floats(5, 4), table=True), floats(3, 4, 2)


def scanned(x, reverse):
    def step(row, number, h, count):
        return (row * TABLE[number] + h * x.sum(0)).tanh(), count + number

    return dg.scan(step, (x, x.argmax(-1)), (TABLE[0], dg.array(0, "int32")), reverse=reverse)


def nested_scan(x):
    return dg.scan(lambda row, h: dg.scan(lambda other, k: (k + other * row).tanh(), x, h).sum(0) / 4, x, dg.ones(4))


# These take any number of rows, even none.
OF_ROWS = {
    "slices": lambda x, i: (x[1:], x[:-1, ::2], x[::-1], x[-9:1:-1], x[7::-2, None, -1], x[:3], x[x.shape[0] // 2 :]),
    "indices": lambda x, i: (x[..., [3, -1]], TABLE[i - 2], x[dg.arange(x.shape[0]), i], x[:, i], dg.lookup(TABLE, i)),
    "sizes": lambda x, i: (x * (x.shape[0] + 1) ** -0.5, x + x.shape[0] ** 2 % 3 - x.size / 3, x * (-x.shape[0] // 2)),
    "ranges": lambda x, i: (
        dg.arange(x.shape[0] - 2),
        dg.arange(x.shape[0], -1, -2),
        dg.arange(0, x.shape[0] / 2, 0.3),
    ),
    "shapes": lambda x, i: (
        x.reshape(-1, 2),
        x.reshape(-1, 4, 1).squeeze(2),
        x.T,
        dg.concat(x.pad(1, 0, 0)),
        dg.stack(x[None], 1),
    ),
    "fills": lambda x, i: (dg.full((x.shape[0], 2), x.shape[0]), x.pad(1, x.shape[0], 0, 2), dg.dropout_mask(2, 0.5)),
    "integers": lambda x, i: (
        (i - 2) // (i - 1),
        (i - 2) % (1 - i),
        i * 2**30 * 3 + 1,
        (x * 1e9).astype("int32") // 1000,
    ),
    "wholes": lambda x, i: (
        i.cumsum(),
        i.sum(),
        abs(-i),
        i + (i > 1),
        i / 2,
        i.sort(),
        i.pad(1, 0, 0, 0.5),
        x // 0.7,
        x % 0.7,
    ),
    "labels": lambda x, i: (
        dg.one_hot(i, 4),
        x.pick(i),
        x.hinge_loss(i),
        x.cross_entropy(x.softmax(), label_smoothing=0.1),
    ),
    "cross_entropy": lambda x, i: tuple(
        x.cross_entropy(i, weight=weight, ignore_index=1, label_smoothing=0.2, reduction=reduction)
        for weight in (None, [1, 2, 3, 0.5])
        for reduction in ("none", "sum", "mean")
    ),
    "segments": lambda x, i: (
        tuple(x.relu().scatter(i, 5, it) for it in ("sum", "mean", "max", "min", "product"))
        + (x.segment_sum(i, 4), x.segment_max(i, 4), x.segment_min(i, 4))
    ),
    "rows": lambda x, i: (
        *x.top_k(2),
        *x.chunks(2),
        x.sum(0),
        x.relu().prod(0),
        x.softmax(0),
        x.layer_norm(),
        x.sort(0),
    ),
    "squares": lambda x, i: ((x @ x.T).tril(), (x @ x.T).diagonal(1), x.T @ x, x[:, 0] @ x, x @ x.sum(0)),
    "einsum": lambda x, i: (
        dg.einsum("ii...", (x @ x.T)[..., None]),
        dg.einsum("bi,bj,k,bi->jbk", x, x, TABLE[0], x[:, :1]),
    ),
    "windows": lambda x, i: (x.conv1d(FILTER, 2, "same"), x.max_pool(3, 0, 2, "same"), x.windows(1, 0, 2)),
    "radial": lambda x, i: (
        abs(x).bessel_basis(3, 1.5),
        abs(x).polynomial_cutoff(1.5),
        x.logaddexp(x[::-1]),
        (x * 3).lgamma(),
    ),
    "flow": lambda x, i: (x.stop_gradient() * x, x.scale_gradient(-2), x.round().with_gradient_of(x), x.noise(1), x**3),
    "attention": lambda x, i: (
        dg.attention(x[1:], x, x, 2, causal=True),
        dg.attention(x, x[:, :2], x[:, 2:], 2, key_heads=1, mask=i > 1, bias=x[:, 0]),
        dg.attention(x, x, x, 4, pair_bias=x[:, None] * x),
    ),
    "scan": lambda x, i: scanned(x, False) + scanned(x, True),
    "nested scan": lambda x, i: nested_scan(x),
    "grad in a scan": lambda x, i: dg.scan(lambda row, h: dg.grad((row * h).sin().sum(), h), x, dg.ones(4)),
}


def rows(size):
    return {"x": floats(size, 4), "i": ids(size, 4)}


@pytest.mark.parametrize("name", OF_ROWS)
def test_any_number_of_rows(compare, name):
    order = 2 if name == "scan" else 1
    compare(
        lambda x, i: with_gradients(OF_ROWS[name](x, i), [x, TABLE], order), *map(rows, (3, 0, 1, 8)), tolerance=2e-3
    )


def test_a_length_of_one_broadcasts_in_gradients(compare):
    requests = [{"x": floats(a, 2), "y": floats(b, 2) + 1} for a, b in ((3, 3), (1, 4), (4, 1))]
    compare(lambda x, y: with_gradients(x * y, [x, y], 2), *requests)


def test_extreme_values(compare):
    def function(x):
        hidden = dg.where(x > 0, x, -np.inf).pad(0, 1, 1)
        at_origin = (x * 0).l2_norm(), (x * 0).std(), (x * 0).atan2(x[::-1] * 0), x.round().with_gradient_of(x).max(0)
        return with_gradients(((x * 20).sigmoid().log(), hidden.softmax(), hidden.logsumexp(), *at_origin), [x])

    compare(function, {"x": X}, {"x": floats(7, 4)}, tolerance=2e-3)


def test_a_graph_that_the_function_keeps(compare):
    neighbors = dg.Topology.radius_graph(floats(5, 3), 1.5, cell=CELL)
    compare(lambda x: neighbors.aggregate(x, weights=neighbors.edge_vectors(x, CELL)), {"x": floats(5, 3) * 2})


def test_images(compare):
    def function(x):
        return with_gradients(x.conv2d(floats(3, 2, 2, 3), 2, "same").max_pool2d(2, 1, "same").squeeze(), [x])

    compare(function, *({"x": floats(size, 5, 4, 2)} for size in (2, 3)))


@pytest.mark.parametrize(("make", "call", "_"), test_layers.LAYERS)
def test_a_layer_and_its_gradients(compare, make, call, _):
    layer = randomised(make())

    def function(x):
        return with_gradients(call(layer) * x, [x, *layer.parameters().values()])

    compare(function, {"x": np.float32(0.9)}, tolerance=1e-3)


UNITS = [
    (nn.Lstm, {"forget_bias": 0.5}),
    (nn.Lstm, {"layer_norm": True}),
    (nn.Gru, {}),
    (nn.Gru, {"reset_after": True}),
    (nn.SimpleRnn, {}),
    (nn.CoupledLstm, {}),
    (nn.FastLstm, {}),
]


@pytest.mark.parametrize(("unit", "settings"), UNITS)
def test_recurrent_layers(compare, unit, settings):
    one, both = randomised(unit(4, [5, 3], **settings)), randomised(nn.BiRnn(unit, 4, 3, **settings))

    def function(x, i):
        start = one.step(TABLE[0], one.redraw_masks())
        outputs, last = one.scan(x, start.with_hidden([h * 2 for h in start.hidden]), reverse=True)
        side_by_side = one.scan(dg.stack([x, -x]))[0]
        return with_gradients((outputs, *last.hidden, *last.cells, side_by_side, both.scan(x), both.summarize(x)), [x])

    compare(function, *map(rows, (3, 0, 1, 7)), tolerance=2e-3)


def test_layers_over_sequences(compare):
    crf, words = randomised(nn.Crf(4)), randomised(nn.FactoredSoftmax(4, [1, 0, 1, 2, 0]))
    attention = randomised(nn.MultiHeadAttention(4, 2, causal=True))
    encoder = randomised(nn.TransformerEncoderLayer(4, 2, 6, norm_first=True, activation="gelu", causal=True))
    mlp = randomised(nn.Mlp([4, 3, 3], norm="batch", activation="elu", plain_last=False, bias=False))

    def function(x, i):
        attended = attention.attend(x[-1:], *attention.project(x)), attention.weights(x[1:], x), encoder(x)
        results = crf.loss(x, i), words.log_probabilities(x), words.loss(x, i), mlp(x), *attended
        return *with_gradients(results, [x, crf.transitions]), crf.decode(x)

    compare(function, *map(rows, (3, 0, 1, 30)), tolerance=1e-3)


@pytest.mark.parametrize("settings", [{}, {"kind": "nary", "arity": 2}, {"kind": "unidirectional"}])
def test_a_tree_of_fixed_shape(compare, settings):
    tree = randomised(nn.TreeLstm(4, [4, 4], **settings))

    def function(x, i):
        initial = nn.State([x[0], x[1]]).with_cells([x[1], x[2]])
        return with_gradients(tree(x[0], [tree(x[at], initial=initial) for at in range(3)]).output, [x])

    compare(function, rows(3), rows(5))


def on_graph(graph):
    return {"g": graph, "x": floats(graph.source_count, 4), "e": floats(graph.edge_count, 2) + 0.1}


def batch(*sizes):
    return dg.Topology.batch([random_graph(size, 2) for size in sizes])


SINGLE = [random_graph(5), random_graph(1), random_graph(9, 1), random_graph(3, 0), dg.Topology([], [], 0)]
BATCHES = [batch(3, 4), batch(1, 5, 2), dg.Topology.batch([random_graph(2, 0), SINGLE[-1], random_graph(3)])]


def typed(g, e):
    return nn.Relations(g, e.argmax(-1), 2)


def plain(layer, g, x, e):
    return layer(g, x)


def weighted(layer, g, x, e):
    return layer(g, x), layer(g, x, weights=abs(e[:, 0]))


def attending(layer, g, x, e):
    return layer(g, x, e), *layer.attend(g, x, e)


def paired(layer, g, x, e):
    return layer(dg.Topology.bipartite(g.sources, g.targets, g.node_count, g.node_count), (x, x[:, :3]))


def relational(layer, g, x, e):
    return layer(typed(g, e), x), layer(typed(g, e), x, weights=e[:, 0])


def painn(layer, g, x, e):
    return layer(g, x, x[:, None] * x[:, :3, None], e, e[:, 0], dg.concat([e, e[:, :1]], 1))


SCALERS = ["linear", "inverse_linear", "attenuation"]
GRAPH_LAYERS = [
    (lambda: nn.Gcn(4, 2), weighted),
    (lambda: nn.Gcn(4, 5, in_degrees=True, bias=False), weighted),
    (lambda: nn.GraphSage(4, 2, reduce="max", normalize=True, project=True, root_weight=False), weighted),
    (lambda: nn.GraphSage(4, 2, target_inputs=3, bias=False), paired),
    (lambda: nn.Gat(4, 3, 2, concat=False, residual=True, edge_inputs=2, slope=0.1), attending),
    (lambda: nn.Gat(4, 3, 2, target_inputs=3, residual=True, bias=False), paired),
    (lambda: nn.GatV2(4, 3, 2, share_weights=True, residual=True, edge_inputs=2), attending),
    (lambda: nn.GraphTransformer(4, 3, 2, gated=True, edge_inputs=2), attending),
    (lambda: nn.GraphTransformer(4, 3, 2, root_weight=False, concat=False, target_inputs=3), paired),
    (lambda: nn.Gin(4, 2, epsilon=0.2, trainable_epsilon=True, hidden=[3], norm="layer", activation="tanh"), weighted),
    (lambda: nn.Gine(4, 2, 3, epsilon=0.5), lambda layer, g, x, e: layer(g, x, e, weights=e[:, 0])),
    (lambda: nn.EdgeConv(4, 2, hidden=[3], norm="graph_layer", reduce="min", activation="leaky_relu"), weighted),
    (lambda: nn.RelationalGcn(4, 2, 2, bases=3, blocks=2, reduce="product", root_weight=False), relational),
    (lambda: nn.GatedGraph(4, 2, steps=2, untied=True, reset_after=True, reduce="mean"), relational),
    (lambda: nn.DirectedMpnn(4, 2, 3, steps=2), lambda layer, g, x, e: layer(g, x, e)),
    (lambda: nn.Painn(4, 2), painn),
    (lambda: nn.Pna(4, 4, 1.2, towers=2, split_inputs=True, update_layers=2), plain),
    (
        lambda: nn.Pna(4, 2, 1.2, aggregators=["sum", "var"], scalers=SCALERS, mean_degree=2, edge_inputs=2),
        lambda layer, g, x, e: layer(g, x, e),
    ),
    (lambda: nn.Gps(4, 2, norm="graph_layer"), lambda layer, g, x, e: layer.attend(g, x, x.tanh())),
    (lambda: nn.AttentionPooling(4, hidden=[3]), lambda layer, g, x, e: (layer(g, x, x[:, :2]), *layer.attend(g, x))),
    (lambda: nn.TopKPooling(4, 0.6), lambda layer, g, x, e: dg.Topology.aggregate(*layer(g, x))),
    (lambda: nn.LayerNorm(4), lambda layer, g, x, e: layer.per_graph(g, x)),
    (lambda: nn.DotProduct(), plain),
    (lambda: nn.DistMult(4, 2), lambda layer, g, x, e: (layer(g, x, e.argmax(-1)), layer.score_all(x, 1, x))),
]


@pytest.mark.parametrize(("make", "call"), GRAPH_LAYERS)
def test_a_graph_layer_with_settings(compare, make, call):
    layer = randomised(make())
    is_per_graph = isinstance(layer, nn.Gps | nn.AttentionPooling | nn.TopKPooling | nn.LayerNorm)
    for graphs in [SINGLE, BATCHES][: 1 + is_per_graph]:
        compare(lambda g, x, e: with_gradients(call(layer, g, x, e), [x, e]), *map(on_graph, graphs), tolerance=2e-3)


def described(g):
    lists = [g.sources, g.targets, g.in_degrees, g.out_degrees, g.node_membership.targets, g.edge_membership.targets]
    lists += [g.parent_nodes, g.parent_edges] if isinstance(g, dg.topology.Derived) else []
    return *lists, g.node_count, g.source_count, g.target_count, g.edge_count, g.graph_count


def every_other(count):
    return dg.arange(count)[::-2]


def messages(g, x, e):
    sent, own, along = g.at_sources(x), g.at_targets(x), g.at_edges(e[:, 0])
    results = [(sent * along).reduce(it, fill=2) for it in ("sum", "mean", "max", "min", "product")]
    results += [g.readout(x, it) for it in ("sum", "mean", "max")]
    results += [sent.dot(own).to_edges(), ((sent - own) / g.at_edges(abs(e[:, :1]) + 1) + own).to_edges()]
    results += [
        g.edge_softmax(e),
        g.aggregate(x.reshape(-1, 2, 2), "mean", weights=e),
        dg.attention(x, x, x, 2, within=g),
    ]
    pairs = GPS.attend(g, x)[1]
    return with_gradients([*results, dg.attention(x, x, x, 2, causal=True, pair_bias=pairs, within=g)], [x, e])


def sampled(g, x, e):
    block = g.block(every_other(g.node_count))
    rows = x[block.parent_nodes]
    return *described(block), *described(block.with_self_loops()), GCN.sampled(g, block, rows), SAGE(block, rows)


dg.seed(0)
GCN, SAGE, GPS = nn.Gcn(4, 2), nn.GraphSage(4, 2), nn.Gps(4, 2)
OF_GRAPHS = {
    "messages": messages,
    "blocks": sampled,
    "additions": lambda g, x, e: described(g.with_self_loops()) + described(g.bidirected()) + (g.reverse_edges(),),
    "removals": lambda g, x, e: (
        described(g.without_self_loops())
        + described(g.without_parallel_edges())
        + described(g.without_edges(every_other(g.edge_count)))
    ),
    "subgraphs": lambda g, x, e: (
        described(g.node_subgraph(every_other(g.node_count)))
        + described(g.edge_subgraph(every_other(g.edge_count)))
        + described(g.spanning_subgraph(every_other(g.edge_count)))
    ),
    "lines": lambda g, x, e: described(g.line_graph()) + described(g.line_graph(backtracking=False)),
    "others": lambda g, x, e: (
        described(dg.Topology.batch([g, g.reversed()])) + described(dg.Topology(g.targets, g.sources))
    ),
}


@pytest.mark.parametrize("graphs", [SINGLE, BATCHES], ids=["single", "batches"])
@pytest.mark.parametrize("name", OF_GRAPHS)
def test_topologies(compare, name, graphs):
    compare(OF_GRAPHS[name], *map(on_graph, graphs))


def test_blocks_and_bipartite_graphs_as_arguments(compare):
    blocks = [random_graph(size).block([1, 0]) for size in (5, 8)]
    session = compare(lambda g, x, e: SAGE(g, x), *map(on_graph, blocks))
    assert [it.name for it in session.get_inputs()] == [
        "g_sources",
        "g_targets",
        "g_node_count",
        "g_target_count",
        "x",
        "e",
    ]
    compare(lambda g, x, e: g.readout(g.aggregate(x)), *(on_graph(block.reversed()) for block in blocks))


CELL = np.array([[2, 0.3, 0], [0, 1.1, 0.2], [0.4, 0, 3]], np.float32)
SEARCHES = {
    "radius": lambda x, counts: dg.Topology.radius_graph(x, 1.5),
    "radius in a batch": lambda x, counts: dg.Topology.radius_graph(x, 1.5, node_counts=counts),
    "nearest": lambda x, counts: dg.Topology.knn_graph(x, 3),
    "nearest in a batch": lambda x, counts: dg.Topology.knn_graph(x, 2, node_counts=counts),
    "periodic": lambda x, counts: dg.Topology.radius_graph(x, 1.5, cell=CELL),
    "slab": lambda x, counts: dg.Topology.radius_graph(x, 1.5, cell=CELL, pbc=[False, True, True], node_counts=counts),
}


@pytest.mark.parametrize("name", SEARCHES)
def test_neighbors(compare, name):
    def function(x, counts):
        g = SEARCHES[name](x, counts)
        vectors = g.edge_vectors(x, CELL if name in ("periodic", "slab") else None)
        return *described(g), g.shifts, *with_gradients(vectors, [x])

    compare(function, *({"x": floats(sum(counts), 3), "counts": counts} for counts in ([3, 2], [1], [2, 0, 9])))


def test_random_numbers_are_fresh(path):
    words = nn.FactoredSoftmax(4, [0, 1, 0])

    def function(x):
        count = x.shape[0]
        steps = dg.scan(lambda row, h: dg.random_normal(()), x, dg.zeros(()))
        draws = dg.random_uniform(count) - dg.random_uniform(count), dg.random_bernoulli(count, 0.2)
        return steps, *draws, dg.random_gumbel(count), x.sample(), words.sample(x)

    dg.export_onnx(function, path, x=floats(2, 4))
    onnxruntime.set_seed(0)
    outputs = session_of(path).run(None, {"x": np.zeros((8000, 4), np.float32)})
    assert_allclose([it.mean() for it in outputs], [0, 0, 0.2, np.euler_gamma, 1.5, 1], atol=0.06)
    assert_allclose([it.std() for it in outputs], [1, 6**-0.5, 0.4, np.pi / 6**0.5, 1.25**0.5, 0.5**0.5], atol=0.06)


def test_every_call_has_a_lowering_or_a_refusal():
    classes = [each for part in (core, layers, topology) for each in vars(part).values() if inspect.isclass(each)]
    names = {f"{kind.__name__}.{name}" for kind in classes for name in vars(kind)} | {it.__name__ for it in classes}
    # The runtime's table has the operators too.
    for file in (Path(__file__).parents[2] / "crates/dyngrad-runtime/src/calls").glob("*.rs"):
        names.update(re.findall(r'"([\w.]+)" =>', file.read_text(encoding="utf-8")))
    callable_names = {name for name in names | set(ops.__all__) if core.LoadedModel.can_call(name)}
    missing = callable_names - calls.LOWERINGS.keys() - calls.REFUSED.keys() - {"expect", "item", "scan"}
    assert len(callable_names) > 250
    assert {name for name in missing if not name.startswith("Level.")} == set()


def test_the_interface(compare):
    def function(g, x, words):
        return {"x": g.readout(x), "tags": {"best": words + 1}}

    session = compare(function, {"g": BATCHES[0], "x": floats(7, 4), "words": [1, 2]})
    assert [(it.name, it.type, it.shape) for it in session.get_inputs()[2:]] == [
        ("g_node_count", "tensor(int64)", []),
        ("g_node_counts", "tensor(int64)", ["g_node_counts_length"]),
        ("x", "tensor(float)", ["x_length", 4]),
        ("words", "tensor(int64)", ["words_length"]),
    ]
    assert [it.name for it in session.get_outputs()] == ["x_output", "tags_best"]


def test_fused_operators_are_used_and_nothing_else_is_kept(path):
    function, request = models.tagger()
    dg.export_onnx(lambda ids: function(ids)[1], path, **request(3))
    graph = onnx.load(path).graph
    kinds, read = [node.op_type for node in graph.node], {name for node in graph.node for name in node.input}
    assert (kinds.count("LSTM"), kinds.count("Loop")) == (4, 0)
    assert all(set(node.output) & (read | {"output"}) for node in graph.node)
    assert len({(it.data_type, tuple(it.dims), it.raw_data) for it in graph.initializer}) == len(graph.initializer)


@pytest.mark.parametrize(("weight_type", "share", "tolerance"), [("bfloat16", 0.55, 1e-4), ("int8", 0.3, 3e-2)])
def test_quantised_weights_stay_small(compare, path, weight_type, share, tolerance):
    table, linear = dg.quantize(nn.Embedding(300, 128), weight_type), dg.quantize(nn.Linear(128, 200), weight_type)
    compare(lambda i: linear(table(i)), {"i": ids(3, 300)}, {"i": ids(9, 300)}, tolerance=tolerance)
    assert path.stat().st_size < share * 4 * 500 * 128


@pytest.mark.parametrize(
    ("function", "example", "change", "message"),
    [
        (lambda x, y: x.sum() * (x.shape == y.shape), {"x": X, "y": Y}, {"y": floats(2, 4)}, "as at export, for test_"),
        (lambda x: dg.array(X) @ x * len(x), {"x": X[0]}, {"x": floats(5)}, ""),
        (lambda i: dg.lookup(TABLE, i), {"i": [1]}, {"i": np.array([-1])}, "out of data bounds"),
        (lambda g, x, e: g.aggregate(x), on_graph(SINGLE[0]), {"x": floats(6, 4)}, "a row for each node"),
        (lambda g, x, e: g.aggregate(x), on_graph(SINGLE[0]), {"g_sources": np.full(15, -1)}, "among its nodes"),
        (lambda g, x, e: g.readout(x), on_graph(BATCHES[0]), {"g_node_counts": np.array([1, 6])}, "may join two"),
        (lambda x: x.chunks(2, 0), {"x": floats(4)}, {"x": floats(5)}, "2 equal parts"),
    ],
)
def test_a_bad_request_fails(path, function, example, change, message):
    dg.export_onnx(function, path, **example)
    with pytest.raises(Exception, match=f"ONNXRuntimeError(?s:.*){message}"):
        session_of(path).run(None, feeds_of(examples.converted(example)) | change)


def noisy(x):
    return dg.grad(dg.scan(lambda row, h: h * row * dg.random_normal(4), x, dg.ones(4)).sum(), x)


@pytest.mark.parametrize(
    ("function", "example", "message"),
    [
        (
            models.tree_lstm()[0],
            models.tree_lstm()[1](4),
            r"a fold cannot .*\n  at .*export_models.py:\d+: .*tree\.fold",
        ),
        (
            lambda x: dg.Topology.knn_graph(x, 2, cell=CELL).sources,
            {"x": floats(3, 3)},
            r"has a cell.*\n  at .*knn_graph",
        ),
        (lambda x: x.gaussian_basis(x.shape[0], 1.0), {"x": X}, "count depends on an open size"),
        (noisy, {"x": X}, "draws random numbers"),
        (lambda g, g_sources: g_sources, {"g": SINGLE[0], "g_sources": [1]}, "both have the ONNX input 'g_sources'"),
        (lambda x: x * len(x), {"x": X}, "open size"),
    ],
)
def test_a_refusal_leaves_the_old_file(path, function, example, message):
    path.write_text("old")
    with pytest.raises(dg.ExportError, match=message):
        dg.export_onnx(function, path, **example)
    assert path.read_text() == "old" and os.listdir(path.parent) == [path.name]


def test_a_wrong_lowering_is_caught(path, monkeypatch):
    monkeypatch.setitem(calls.LOWERINGS, "tanh", calls.LOWERINGS["sin"])
    with pytest.raises(dg.ExportError, match="check against Python"):
        dg.export_onnx(lambda x: x.tanh(), path, x=X)


def test_files(path, monkeypatch):
    with pytest.raises(FileNotFoundError, match="missing"):
        dg.export_onnx(lambda x: x, path.parent / "missing/model.onnx", x=X)
    with pytest.raises(OSError, match="not a regular file"):
        dg.export_onnx(lambda x: x, path.parent, x=X)
    monkeypatch.setattr(writing, "MOST_BYTES", 50)
    with pytest.raises(dg.ExportError, match="2 GB"):
        dg.export_onnx(lambda x: x + TABLE.sum(), path, x=X)


def test_onnx_is_optional(path):
    code = "import sys; sys.modules['onnx'] = None; import dyngrad as dg; dg.export_onnx(abs, 'model.onnx', x=[1.0])"
    outcome = subprocess.run([sys.executable, "-c", code], cwd=path.parent, capture_output=True, text=True)
    assert 'ImportError: export_onnx needs onnx: pip install "dyngrad[onnx]"' in outcome.stderr
