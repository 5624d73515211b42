"""The bindings of the layers. Their numbers are tested in Rust."""

import copy
import inspect
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import dyngrad as dg
from dyngrad import nn

X = np.random.default_rng(0).normal(size=(4, 4))
RING = dg.Topology([0, 1, 2, 3], [1, 2, 3, 0]).bidirected()
EDGES = np.random.default_rng(1).normal(size=(8, 2))
TYPED = dg.TypedTopology.from_plain(RING)
RELATIONS = nn.Relations(RING, [0, 1] * 4, 2)


def tree(layer):
    return layer(None, (layer(x, [layer(X[3])]) for x in X[:2])).output


def painn(layer):
    scalars, vectors = layer(RING, X / 4, None, EDGES, np.full(8, 0.5), np.eye(3)[RING.sources % 3])
    return (scalars[:, None] + vectors) / 2


# The stored pickles are of these, in this order.
LAYERS = [
    (lambda: nn.Linear(4, 2), lambda layer: layer(X), (4, 2)),
    (lambda: nn.Embedding(4, 2), lambda layer: layer([[0, 3]]), (1, 2, 2)),
    (lambda: nn.Embedding.from_vectors(X), lambda layer: layer(2), (4,)),
    (lambda: nn.LayerNorm(4), lambda layer: layer(X), (4, 4)),
    (lambda: nn.BatchNorm(4), lambda layer: layer(X), (4, 4)),
    (lambda: nn.MultiHeadAttention(4, 2, causal=True), lambda layer: layer(X), (4, 4)),
    (lambda: nn.MultiHeadAttention(4, 2), lambda layer: layer(X[0], X), (4,)),
    *(
        (lambda unit=unit: unit(4, [5, 3], dropout=0.1), lambda layer: dg.stack(layer(X)), (4, 3))
        for unit in (nn.Lstm, nn.Gru, nn.SimpleRnn, nn.CoupledLstm, nn.FastLstm)
    ),
    (lambda: nn.SimpleRnn(4, 3, auxiliary=2), lambda layer: layer.step(X[0], auxiliary=EDGES[0]).output, (3,)),
    (lambda: nn.BiRnn(nn.Lstm, 4, [2, 3], layer_norm=True), lambda layer: dg.stack(layer(X)), (4, 6)),
    (lambda: nn.BiRnn(nn.CoupledLstm, 4, 3, cell_dropout=0.1), lambda layer: layer.summarize(X), (6,)),
    (lambda: nn.TreeLstm(4, 3), tree, (3,)),
    (lambda: nn.TreeLstm(4, 3, kind="nary", arity=2), tree, (3,)),
    (lambda: nn.TreeLstm(4, 4, kind="unidirectional"), tree, (4,)),
    (lambda: nn.TreeLstm(4, 4, kind="bidirectional"), tree, (4,)),
    (lambda: nn.Crf(4), lambda layer: layer.loss(X, [0, 1, 1, 3]), ()),
    (lambda: nn.FactoredSoftmax(4, [0, 1, 0], bias=False), lambda layer: layer.loss(X, [0, 1, 2, 2]), (4,)),
    (lambda: nn.Gcn(4, 2), lambda layer: layer(RING, X), (4, 2)),
    (lambda: nn.Gcn(4, 2), lambda layer: layer.sampled(RING, RING.block([0]), X[:3]), (1, 2)),
    (lambda: nn.Gcn(4, 2), lambda layer: layer(RING, X, weights=np.exp(EDGES[:, 0])), (4, 2)),
    (lambda: nn.GraphSage(4, 2), lambda layer: layer(RING, X), (4, 2)),
    (lambda: nn.Gat(4, 2, 3, dropout=0.1), lambda layer: layer(RING, X), (4, 6)),
    (lambda: nn.Gin(4, 2), lambda layer: layer(RING, X), (4, 2)),
    (lambda: nn.Gine(4, 2, 3), lambda layer: layer(RING, X, EDGES), (4, 3)),
    (lambda: nn.DirectedMpnn(4, 2, 5, steps=2), lambda layer: layer(RING, X, EDGES), (4, 5)),
    (lambda: nn.RelationalGcn(4, 2, 2), lambda layer: layer(RELATIONS, X), (4, 2)),
    (lambda: nn.RelationalGcn(4, 2, 2, bases=1), lambda layer: layer(RELATIONS, X), (4, 2)),
    (lambda: nn.GatedGraph(4, 2, steps=2), lambda layer: layer(RELATIONS, X), (4, 4)),
]


def graph_layer_case(kind):
    """A case that follows from the signatures, so that a new graph layer needs none of its own."""

    def given(function, values):
        arguments = inspect.signature(function).parameters.values()
        return {each.name: values[each.name] for each in arguments if each.default is each.empty}

    sizes = {"inputs": 4, "width": 4, "edge_inputs": 2, "outputs": 4, "relations": 2, "steps": 2, "basis_count": 2}
    inputs = {"topology": RING, "relations": RELATIONS, "x": X, "edges": EDGES}
    inputs |= {"basis": EDGES, "envelope": EDGES[:, 0], "local": X}
    sizes |= {"mean_log_degree": 1.0}
    return lambda: kind(**given(kind, sizes)), lambda layer: layer(**given(layer, inputs)), (4, 4)


CLASSES = [getattr(nn, name) for name in nn.__all__]
LAYERS += [
    (lambda: nn.Painn(4, 2), painn, (4, 3, 4)),
    (lambda: nn.Mlp([4, 3, 2], norm="layer", dropout=0.1), lambda layer: layer(X), (4, 2)),
    (lambda: nn.TopKPooling(4), lambda layer: layer(RING, X)[1], (2, 4)),
    (lambda: nn.AttentionPooling(4), lambda layer: layer(RING, X), (1, 4)),
    (lambda: nn.DistMult(4, 2), lambda layer: layer(RING, X, [0, 1] * 4), (8,)),
]
LAYERS += [
    (lambda: nn.PerRelation(TYPED, lambda _: nn.Gcn(4, 2)), lambda layer: layer(TYPED, {"node": X})["node"], (4, 2))
]
LAYERS += [
    graph_layer_case(kind)
    for kind in CLASSES
    if kind not in (nn.Painn, nn.PerRelation, nn.TopKPooling, nn.AttentionPooling, nn.DistMult, nn.DotProduct)
    and inspect.isfunction(kind.__call__)
    and {"topology", "relations"} & set(inspect.signature(kind.__call__).parameters)
]

LAYERS += [
    (lambda: nn.TransformerEncoderLayer(4, 2, 6, dropout=0.1, attention_dropout=0.1), lambda layer: layer(X), (4, 4)),
    (lambda: nn.BiRnn(nn.Gru, 4, 3, reset_after=True), lambda layer: layer.scan(X), (4, 6)),
]


def value(call, layer):
    with dg.Graph(seed=1):
        return call(layer).numpy()


@pytest.mark.parametrize(("make", "call", "shape"), LAYERS)
def test_a_layer_trains_saves_and_copies(tmp_path, make, call, shape):
    layer = make()
    before = value(call, layer)
    assert before.shape == shape
    untouched = copy.deepcopy(layer)
    trainer = dg.Trainer(layer, dg.optim.Sgd(0.01))
    with dg.Graph(seed=1):
        (call(layer) - 1).square().sum().backward()
    trainer.step()
    after = value(call, layer)
    assert ((after - 1) ** 2).sum() < ((before - 1) ** 2).sum()
    assert_array_equal(value(call, untouched), before)

    layer.save(tmp_path / "weights")
    assert_array_equal(value(call, make().load(tmp_path / "weights")), after)
    stored = pickle.dumps(layer)
    assert b"dyngrad.nn._" not in stored
    assert_array_equal(value(call, pickle.loads(stored)), after)


def test_every_layer_has_a_case():
    without_parameters = {"DotProduct", "Relations", "Rnn", "State"}
    assert {type(make()).__name__ for make, _, _ in LAYERS} == set(nn.__all__) - without_parameters


@pytest.mark.parametrize("make", [make for make, _, _ in LAYERS])
def test_a_layer_has_the_parameters_that_its_class_declares(make):
    layer = make()
    declared = {name for name, hint in inspect.get_annotations(type(layer)).items() if hint is dg.Parameter}
    found = {name for name in layer.parameters() if "/" not in name}
    assert declared <= found and found - declared <= {"bias", "coefficients"}


def test_stored_pickles_of_every_layer_open():
    stored = pickle.loads((Path(__file__).parent / "files/layers-v1.pickle").read_bytes())
    assert len(stored) == 32
    for (layer, expected), (make, call, _) in zip(stored, LAYERS, strict=False):
        assert set(vars(layer)) == set(vars(make()))
        assert_allclose(value(call, layer), expected, rtol=1e-4, atol=1e-5)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def test_an_lstm_steps_from_any_state(graph):
    lstm = nn.Lstm(4, 4, forget_bias=0.5)
    w, u, b = (parameter.numpy() for parameter in lstm.parameters().values())
    i, f, o, g = np.split(X[0] @ w + X[1] @ u + b, 4)
    c = sigmoid(f + 0.5) * X[2] + sigmoid(i) * np.tanh(g)
    for start in (nn.State([X[1]], [X[2]]), lstm.step(X[3]).with_hidden([X[1]]).with_cells([X[2]])):
        state = lstm.step(X[0], start)
        assert_allclose(state.cells[0].numpy(), c, atol=1e-5)
        assert_allclose(state.hidden[0].numpy(), sigmoid(o) * np.tanh(c), atol=1e-5)
        assert lstm(X[:1], start)[0].tolist() == pytest.approx(state.output.tolist())
    assert lstm([]) == []


@pytest.mark.parametrize("unit", [nn.Lstm, nn.Gru, nn.SimpleRnn, nn.CoupledLstm, nn.FastLstm])
def test_the_layers_of_a_birnn_make_it_up(graph, unit):
    encoder, x = nn.BiRnn(unit, 4, [3, 2], **({"forget_bias": 3} if unit is nn.Lstm else {})), dg.array(X)
    for forward, backward in encoder.layers:
        assert type(forward) is type(backward) is unit
        x = dg.concat([dg.stack(forward(x)), dg.stack(backward(x[::-1]))[::-1]], -1)
    assert_allclose(x.numpy(), dg.stack(encoder(X)).numpy(), atol=1e-6)
    shared = [each for pair in encoder.layers for network in pair for each in network.parameters().values()]
    assert list(map(id, shared)) == list(map(id, encoder.parameters().values()))


def test_an_edge_of_weight_two_counts_twice(graph):
    layer, twice = nn.Gcn(4, 2), dg.Topology([*RING.sources, 0], [*RING.targets, 1])
    for x in (X, dg.SparseMatrix.from_scipy(csr_array(X))):
        assert_allclose(layer(RING, x, weights=[2] + [1] * 7).numpy(), layer(twice, X).numpy(), atol=1e-6)


def test_relations_pickle():
    again = pickle.loads(pickle.dumps(nn.Relations(RING, [0, 1] * 4, type_count=3)))
    assert (again.topology, again.types.tolist(), again.type_count) == (RING, [0, 1] * 4, 3)


def test_sequences_can_share_masks(graph):
    gru = nn.Gru(40, 4, dropout=0.5)
    shared, x = gru.redraw_masks(), np.ones(40)
    assert gru.step(x, shared).output.tolist() == gru.step(x, shared).output.tolist() != gru.step(x).output.tolist()


def test_choices(graph):
    crf = nn.Crf(2)
    crf.transitions.set([[0, -9], [0, 0]])
    assert crf.decode([[1, 0], [0, 2]]) == [1, 1]
    words = nn.FactoredSoftmax(4, [0, 1, 0])
    likeliest = words.log_probabilities(X * 1000).argmax(-1).to_indices()
    assert words.sample(X * 1000) == likeliest.tolist()


def test_settings_and_parameters_can_be_set_later(graph):
    first, second = nn.Gat(4, 2), nn.Gat(4, 2)
    for name, parameter in first.parameters().items():
        setattr(second, name, parameter)
    assert first(RING, X).tolist() == second(RING, X).tolist()
    second.dropout = 0.5
    assert first(RING, X).tolist() != second(RING, X).tolist()
    with pytest.raises(ValueError, match="dropout is 2"):
        second.dropout = 2
    with pytest.raises(ValueError, match=r"weight.*\[1\]"):
        second.weight = dg.Parameter([1.0])
    assert (second.dropout, second.weight is first.weight) == (0.5, True)


def test_batch_norm_keeps_statistics_that_no_trainer_touches():
    norm = nn.BatchNorm(4, momentum=1)
    with dg.Graph():
        norm(X).sum().backward()
    dg.Trainer(norm.freeze(False), dg.optim.AdamW(0.5, 1)).step()
    assert_allclose(copy.deepcopy(norm).running_mean.numpy(), X.mean(0), atol=1e-6)


def test_sparse_features(graph):
    dense = X * (X > 0)
    sparse, layer = pickle.loads(pickle.dumps(dg.SparseMatrix.from_scipy(csr_array(dense)))), nn.Gcn(4, 2)
    assert_allclose(layer(RING, sparse).numpy(), layer(RING, dense).numpy(), atol=1e-6)
    assert_allclose((sparse.select_rows([2, 2]) @ X).numpy(), dense[[2, 2]] @ X, atol=1e-6)
    dropped = (sparse.dropout(0.5) @ np.eye(4)).numpy()
    assert set(np.round(dropped[dense > 0] / dense[dense > 0], 3)) == {0, 2}


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nn.Linear(-1, 2), ValueError, "-1"),
        (lambda: nn.Lstm(2.5, 2), TypeError, "inputs"),
        (lambda: nn.Lstm(2, []), ValueError, "size"),
        (lambda: nn.Lstm(2, 2, weight_noise=-1), ValueError, "-1"),
        (lambda: nn.LayerNorm(2, epsilon=-1), ValueError, "-1"),
        (lambda: nn.BatchNorm(2, momentum=2), ValueError, "2"),
        (lambda: nn.Rnn(2, 2), ValueError, "only a base"),
        (lambda: nn.BiRnn(nn.Lstm(1, 1), 2, 2), TypeError, "a class such as"),
        (lambda: nn.BiRnn(nn.Gru, 2, 2, layer_norm=True), TypeError, "layer_norm"),
        (lambda: nn.TreeLstm(2, 2, kind="nary"), ValueError, "arity"),
        (lambda: nn.TreeLstm(2, 2, kind="binary"), ValueError, "child_sum"),
        (lambda: nn.MultiHeadAttention(4, 3), ValueError, "3"),
        (lambda: nn.Lstm(3, 2)(X), ValueError, r"^Rnn: .*\[4\]"),
        (lambda: nn.BiRnn(nn.Gru, 3, 2)(X), ValueError, r"^BiRnn: .*\[4\]"),
        (lambda: nn.Gcn(4, 2)(RING, X, weights=EDGES), ValueError, r"weights are \[8, 2\]; expected \[8\]"),
        (lambda: nn.Gcn(4, 2)(RING, X[:3]), ValueError, r"\[3, "),
    ],
)
def test_errors(graph, call, error, message):
    with pytest.raises(error, match=message):
        call()
