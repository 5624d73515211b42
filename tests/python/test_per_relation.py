"""`nn.PerRelation`, and layers on a pair of features."""

import pickle

import numpy as np
import pytest

import dyngrad as dg
from dyngrad import nn

RANDOM = np.random.default_rng(1)
COUNTS, WIDTHS = {"user": 5, "movie": 7, "tag": 3}, {"user": 4, "movie": 5, "tag": 2}
X = {name: RANDOM.normal(size=(count, WIDTHS[name])).astype("float32") for name, count in COUNTS.items()}


def typed(sizes):
    edges = {names: RANDOM.integers([[COUNTS[names[0]]], [COUNTS[names[2]]]], size=(2, size)) for names, size in sizes}
    return dg.TypedTopology(edges, COUNTS)


# One relation is empty, and none leads to the tags.
MOVIES = typed([(("user", "rates", "movie"), 12), (("user", "knows", "user"), 6), (("tag", "marks", "movie"), 0)])
MOVIES = MOVIES.with_reverses({"rates": "rated_by"})


def sage(relation):
    return nn.GraphSage(WIDTHS[relation.source], 3, target_inputs=WIDTHS[relation.target])


def by_formula(layer, source, name, target):
    weights = {key: own.numpy() for key, own in layer.layers[source][name][target].parameters().items()}
    edges = MOVIES.nodes(source) if name == "self" else MOVIES[name]
    shares = edges.to_scipy().toarray().T / np.maximum(edges.in_degrees, 1)[:, None]
    return X[target] @ weights["own/weight"] + weights["own/bias"] + shares @ X[source] @ weights["neighbors/weight"]


@pytest.mark.parametrize(
    ("combine", "reduce"), [("sum", np.sum), ("mean", np.mean), ("max", np.max), ("min", np.min), ("product", np.prod)]
)
def test_the_formula(graph, combine, reduce):
    layer = nn.PerRelation(MOVIES, sage, combine=combine)
    y = layer(MOVIES, X)
    assert list(y) == list(X)
    for name, rows in y.items():
        terms = [by_formula(layer, *own) for own in [*MOVIES.relations, ("tag", "self", "tag")] if own[2] == name]
        assert rows.numpy() == pytest.approx(reduce(terms, axis=0), abs=1e-5)


def test_parameters_are_named_as_in_rust_and_pickle(graph):
    layer = nn.PerRelation(MOVIES, sage)
    assert "layers/user/rates/movie/own/weight" in layer.parameters()
    assert (pickle.loads(pickle.dumps(layer))(MOVIES, X)["user"].numpy() == layer(MOVIES, X)["user"].numpy()).all()


def test_a_dict_of_layers_with_arguments_for_their_edges(graph):
    gcn, weights = nn.Gcn(4, 3), RANDOM.random(6)
    layer = nn.PerRelation(MOVIES, {"knows": gcn, "rates": lambda edges, x, scale: edges.aggregate(x[0]) * scale})
    y = layer(MOVIES, X, {"rates": 2.0}, weights={"knows": weights})
    assert y["user"].numpy() == pytest.approx(gcn(MOVIES["knows"], X["user"], weights=weights).numpy())
    assert y["movie"].numpy() == pytest.approx(2 * MOVIES["rates"].aggregate(X["user"]).numpy())
    assert (y["tag"].numpy() == X["tag"]).all()
    assert list(layer(MOVIES.relation_subgraph(["knows"]), {"user": X["user"]})) == ["user"]


def test_a_type_that_no_edge_reaches_needs_no_edge_features(graph):
    topology = dg.TypedTopology({("user", "rates", "movie"): ([0, 1], [0, 0])})
    layer = nn.PerRelation(topology, lambda _: nn.Gine(2, 3, 4, hidden=[]))
    y = layer(topology, {"user": np.ones((2, 2)), "movie": np.ones((1, 2))}, {"rates": np.ones((2, 3))})
    assert (y["user"].numpy().shape, y["movie"].shape) == ((2, 4), (1, 4))
    with pytest.raises(KeyError, match="no node type 'film'; the types are .'user', 'movie'"):
        topology.node_counts["film"]


def test_sparse_features_give_the_same(graph):
    from scipy.sparse import csr_array

    layer = nn.PerRelation(MOVIES, sage)
    sparse = layer(MOVIES, X | {"movie": dg.SparseMatrix.from_scipy(csr_array(X["movie"]))})
    for name, rows in layer(MOVIES, X).items():
        assert sparse[name].numpy() == pytest.approx(rows.numpy(), abs=1e-5)


@pytest.mark.parametrize("combine", ["sum", "mean", "max"])
def test_the_steps_do_not_grow_with_the_relations(combine):
    def steps(count):
        pairs = [("user", "movie"), ("movie", "user"), ("user", "user"), ("movie", "tag")] * count
        topology = typed([((source, str(number), target), 9) for number, (source, target) in enumerate(pairs)])
        layer = nn.PerRelation(topology, sage, combine=combine)
        with dg.Graph() as graph:
            layer(topology, X)["user"].numpy()
            return len(graph.last_plan())

    assert steps(2) == steps(5) == steps(20)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda layer: layer(MOVIES, X | {"film": X["tag"]}), ValueError, 'no node type "film"; the types are'),
        (lambda layer: layer(MOVIES, {"user": X["user"]}), ValueError, "'rates'.* needs features for 'movie'"),
        (lambda layer: layer(MOVIES, X | {"user": X["tag"]}), ValueError, r"of 'user' are \(3, 2\); expected 5 rows"),
        (lambda layer: layer(MOVIES, X | {"tag": X["user"][:3]}), ValueError, r"in the layer for \('tag', 'marks'"),
        (lambda layer: layer(MOVIES, X["user"]), TypeError, "expected a dict by node type"),
        (lambda layer: layer(MOVIES, X, {"likes": 1}), ValueError, 'no relation "likes"'),
        (lambda layer: layer(MOVIES.with_reverses(), X), ValueError, "'rev_marks'.* is new"),
        (lambda layer: layer(MOVIES["knows"], X), TypeError, "expected a TypedTopology first"),
        (lambda layer: nn.PerRelation(MOVIES, {"likes": layer}), ValueError, 'no relation "likes"'),
        (lambda layer: nn.PerRelation(MOVIES, nn.Gcn(2, 2)), TypeError, "lambda relation"),
        (lambda layer: nn.PerRelation(MOVIES, sage, combine="cat"), ValueError, "expected one of"),
    ],
)
def test_bad_input_is_named_and_records_nothing(graph, call, error, message):
    with pytest.raises(error, match=message):
        call(nn.PerRelation(MOVIES, sage))
    assert graph.node_count == 0


def test_a_tuple_of_two_rows_is_still_one_matrix(graph):
    layer, topology, rows = nn.GraphSage(2, 3), dg.Topology([0], [1]), [[1.0, 2.0], [3.0, 4.0]]
    expected = layer(topology, rows).numpy()
    for given in [tuple(rows), tuple(np.array(rows)), tuple(dg.array(rows)), (rows, rows)]:
        assert layer(topology, given).numpy() == pytest.approx(expected)
