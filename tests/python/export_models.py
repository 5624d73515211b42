"""Models as users write them, for the tests of export. Each gives its function, and a request for a size."""

import numpy as np

import dyngrad as dg
from dyngrad import nn


def randomised(model):
    """Many weights start as zeros, which would hide them."""
    random = np.random.default_rng(0)
    for parameter in model.parameters().values():
        if not parameter.statistic:
            parameter.set(parameter.numpy() + random.normal(0, 0.1, parameter.shape))
    return model


def random_graph(size, edges_each=3):
    """It may have self-loops, parallel edges, and nodes without edges."""
    return dg.Topology(*np.random.default_rng(size).integers(size, size=(2, edges_each * size)), size)


def random_tree(size):
    parents = [np.random.default_rng(node + size).integers(node) for node in range(1, size)]
    return dg.Topology(range(1, size), parents, size)


def floats(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def ids(size, count):
    return np.random.default_rng(size).integers(count, size=size)


class Tagger(dg.Module):
    def __init__(self):
        self.embedding, self.encoder = nn.Embedding(20, 6), nn.BiRnn(nn.Lstm, 6, [5, 4], dropout=0.1)
        self.output, self.crf = nn.Linear(8, 4), nn.Crf(4)

    def __call__(self, ids):
        scores = self.output(dg.stack(self.encoder(self.embedding(ids))))
        return self.crf.decode(scores), scores


def tagger():
    return randomised(Tagger()), lambda size: {"ids": ids(size, 20)}


class TreeLstm(dg.Module):
    def __init__(self):
        self.embedding, self.output = nn.Embedding(20, 6), nn.Linear(5, 3)
        self.gates, self.forget, self.forget_input = nn.Linear(6 + 5, 3 * 5), nn.Linear(5, 5), nn.Linear(6, 5)

    @dg.cell
    def node(self, x, h, kept):
        i, o, u = self.gates(dg.concat([x, h], -1)).chunks(3)
        c = i.sigmoid() * u.tanh() + kept
        return o.sigmoid() * c.tanh(), c

    def __call__(self, tree, words):
        features = self.embedding(words)

        def level_states(level):
            x, (h, c) = level.node_rows(features), level.child_states()
            forget = (self.forget(h) + level.spread(self.forget_input(x))).sigmoid()
            return self.node(x, level.reduce(h), level.reduce(forget * c))

        return self.output(tree.fold(level_states, widths=(5, 5))[0][0]).log_softmax()


def tree_lstm():
    return randomised(TreeLstm()), lambda size: {"tree": random_tree(size), "words": ids(size, 20)}


class Gat(dg.Module):
    def __init__(self):
        self.first, self.second = nn.Gat(7, 4, heads=2, dropout=0.5), nn.Gat(8, 3)

    def __call__(self, graph, x):
        looped = graph.with_self_loops()
        return self.second(looped, self.first(looped, x.dropout(0.5)).elu())


def gat():
    return randomised(Gat()), lambda size: {"graph": random_graph(size), "x": floats(size, 7)}


class SchNet(dg.Module):
    def __init__(self):
        self.embedding, self.output = nn.Embedding(5, 8), nn.Mlp([8, 4, 1], activation="silu")
        self.layers = [nn.SchNetInteraction(8, 6) for _ in range(2)]

    def __call__(self, graph, kinds, positions):
        distances = (graph.at_sources(positions) - graph.at_targets(positions)).to_edges().l2_norm()
        h, basis, envelope = self.embedding(kinds), distances.gaussian_basis(6, 4.0), distances.cosine_cutoff(4.0)
        for layer in self.layers:
            h = h + layer(graph, h, basis, envelope)
        energy = self.output(h).sum()
        return {"energy": energy, "forces": -dg.grad(energy, positions)}


def schnet():
    def request(size):
        positions = floats(size, 3)
        return {"graph": dg.Topology.radius_graph(positions, 4.0), "kinds": ids(size, 5), "positions": positions}

    return randomised(SchNet()), request


class Bert(dg.Module):
    def __init__(self):
        self.words, self.positions, self.types = nn.Embedding(30, 8), nn.Embedding(64, 8), nn.Embedding(2, 8)
        self.norm, self.layers = nn.LayerNorm(8), [nn.TransformerEncoderLayer(8, 2, 16) for _ in range(2)]

    def __call__(self, ids):
        x = self.norm(self.words(ids) + self.positions(dg.arange(ids.shape[0])) + self.types(0))
        for layer in self.layers:
            x = layer(x)
        return x.mean(0).l2_normalize()


def bert():
    return randomised(Bert()), lambda size: {"ids": ids(size, 30)}


MODELS = [tagger, tree_lstm, gat, schnet, bert]


def as_arrays(result):
    """A function's result with arrays in place of expressions and of their lists."""
    if isinstance(result, dict):
        return {key: as_arrays(value) for key, value in result.items()}
    if isinstance(result, tuple | list):
        parts = [as_arrays(part) for part in result]
        return tuple(parts) if isinstance(result, tuple) else np.array(parts)
    return result.numpy() if isinstance(result, dg.Expr) else np.asarray(result)


def in_python(function, request):
    """What the function gives for a request, without any export."""

    def entered(value):
        if isinstance(value, dg.Topology):
            return value
        return dg.array(value, "int32" if np.asarray(value).dtype.kind in "iu" else None)

    with dg.Graph(training=False):
        return as_arrays(function(**{name: entered(value) for name, value in request.items()}))


def assert_same(found, expected, tolerance=1e-4):
    """For results of any nesting. A list may stand for a tuple, as in JSON."""
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        found, expected = tuple(found.values()), tuple(expected.values())
    if isinstance(expected, tuple):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair, tolerance)
    else:
        assert np.shape(found) == expected.shape or np.size(found) == expected.size == 0
        np.testing.assert_allclose(np.ravel(found).astype(float), expected.ravel(), tolerance, tolerance)
