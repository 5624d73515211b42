"""Message passing and folds, against plain loops."""

import operator

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dyngrad as dg
from dyngrad import Topology, nn

RANDOM = np.random.default_rng(0)
GRAPH = Topology([0, 1, 1, 3, 2], [2, 2, 2, 1, 0], node_count=4)
X, E = RANDOM.normal(size=(4, 2, 3)), RANDOM.normal(size=(5, 2, 3))
REDUCERS = {"sum": np.sum, "mean": np.mean, "max": np.max, "min": np.min, "product": np.prod}


def reduced(messages, reduce, fill):
    groups = [messages[GRAPH.targets == node] for node in range(4)]
    return [REDUCERS[reduce](group, 0) if len(group) else np.full(group.shape[1:], fill) for group in groups]


@pytest.mark.parametrize("reduce", REDUCERS)
@pytest.mark.parametrize("combine", [operator.add, operator.sub, operator.mul, operator.truediv])
def test_messages(graph, combine, reduce):
    messages, expected = combine(GRAPH.at_sources(X), GRAPH.at_edges(E)), combine(X[GRAPH.sources], E)
    assert_allclose(messages.reduce(reduce, fill=7).numpy(), reduced(expected, reduce, 7), rtol=1e-4)
    products = messages.dot(GRAPH.at_targets(X)).to_edges()
    assert_allclose(products.numpy(), (expected * X[GRAPH.targets]).sum(-1), rtol=1e-4)


def test_a_reducer_over_degree_buckets(graph):
    e, buckets = dg.array(E), GRAPH.degree_buckets()
    rows = np.argsort(np.concatenate([nodes for nodes, _ in buckets]))
    result = dg.concat([e[edges].sum(axis=1) for _, edges in buckets])[rows]
    assert_allclose(result.numpy(), reduced(E, "sum", 0), rtol=1e-4)
    (result * X).sum().backward()
    assert_allclose(e.grad, X[GRAPH.targets], rtol=1e-6)


def test_attention(graph):
    x, scores = dg.array(X), E[..., 0]
    weights = np.exp(scores) / np.array(reduced(np.exp(scores), "sum", 0))[GRAPH.targets]
    result = GRAPH.aggregate(x, weights=GRAPH.edge_softmax(scores))
    assert_allclose(result.numpy(), reduced(X[GRAPH.sources] * weights[..., None], "sum", 0), rtol=1e-4)
    result.sum().backward()
    assert_allclose(x.grad[1, :, 0], weights[1] + weights[2], rtol=1e-4)


def test_readout(graph):
    batch = Topology.batch([Topology([], [], 1), Topology([], [], 3)])
    assert_allclose(batch.readout(X, "max").numpy(), [X[0], X[1:].max(0)], rtol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: GRAPH.at_sources(E), r"at_sources.*\[5, 2, 3\]"),
        (lambda: GRAPH.at_sources(X) + GRAPH.at_edges(E[..., :2]), "add"),
        (lambda: GRAPH.at_sources(X) + GRAPH.reversed().at_sources(X), "different topologies"),
        (lambda: GRAPH.aggregate(X, "add"), '"sum"'),
        (lambda: GRAPH.fold(lambda level: None), "cycle"),
        (lambda: TREE.fold(lambda level: dg.ones((9, 2))), r"\[9, 2\]"),
        (lambda: TREE.fold(lambda level: level.node_rows(X)), r"\[4, 2, 3\]"),
        (lambda: TREE.fold(lambda level: level.children(2)[0], widths=2), "children"),
        (lambda: GRAPH.aggregate(X, weights=[1, 1]), r"the weights are \[2\], but the graph has 5 edges"),
    ],
)
def test_errors(graph, call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_an_expression_must_be_placed_first(graph):
    with pytest.raises(TypeError, match="at_edges"):
        GRAPH.at_sources(X) * dg.array(E)


TREE = Topology([0, 1, 2, 3, 4], [3, 3, 3, 5, 5])


def test_a_fold_agrees_with_recursion(graph):
    words, edges, layer = RANDOM.normal(size=(6, 3)), RANDOM.normal(size=(5, 3)), nn.Linear(3, 3)
    edge = dg.cell(lambda x, e, h: (layer(x + h) * e).tanh())

    def state(node):
        children = zip(TREE.in_edges(node), TREE.predecessors(node), strict=True)
        return sum((edge(words[node], edges[e], state(child)) for e, child in children), dg.array(words[node]))

    def level_states(level):
        x = level.node_rows(words)
        return x + level.reduce(edge(level.spread(x), level.edge_rows(dg.array(edges)), level.child_states()))

    gradients = []
    for states in (dg.stack(map(state, range(6))), TREE.fold(level_states, widths=3)):
        layer.clear_gradients()
        states.square().sum().backward()
        gradients.append((states.numpy(), layer.weight.grad))
    for first, second in zip(*gradients, strict=True):
        assert_allclose(first, second, rtol=1e-4, atol=1e-5)


def test_ordered_children_types_and_tuples(graph):
    # (7 - 2) * (4 - 1), with each subtree's size.
    expression = Topology([0, 1, 2, 3, 4, 5], [2, 2, 6, 5, 5, 6])
    numbers = np.array([[7], [2], [0], [4], [1], [0], [0]])

    def evaluate(level):
        if not level.has_children:
            return level.node_rows(numbers), dg.ones((len(level.nodes), 1))
        (a, a_size), (b, b_size) = level.children(2)
        assert level.topology.edge_count == 2 * len(level.nodes)
        return (a - b, a * b)[level.node_type], a_size + b_size + 1

    values, sizes = expression.fold(evaluate, types=[0, 0, 0, 0, 0, 0, 1])
    assert (values[-1].item(), sizes[-1].item()) == (15, 7)


def test_down_a_long_chain(graph):
    count = 5000
    chain = Topology(range(count - 1), range(1, count))
    depths = chain.fold(lambda level: level.children(1)[0] + 1, down=True, widths=1)
    assert depths[:, 0].tolist() == list(range(count, 0, -1))
