"""Export: whole models at other sizes, what it refuses, and its file."""

import inspect
import pickle
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from export_models import MODELS, assert_same, bert, floats, gat, ids, in_python, random_graph, random_tree, tagger

import dyngrad as dg
from dyngrad import nn


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.dyngrad"


def check(path, function, request, sizes=(1, 2, 11), example=4):
    dg.export(function, path, **request(example))
    model, requests = dg.load_exported(path), [request(size) for size in sizes]
    for each, together in zip(requests, model.run_batch(requests), strict=True):
        expected = in_python(function, each)
        assert_same(model(**each), expected)
        assert_same(together, expected)
    return model


@pytest.mark.parametrize("make", MODELS)
def test_a_model_gives_pythons_outputs_at_other_sizes(path, make):
    check(path, *make(), sizes=(1, 3, 30))


@pytest.mark.parametrize("weight_type", ["int8", "bfloat16"])
def test_small_weights_stay_small(path, weight_type):
    model = nn.Mlp([64, 256, 64])
    dg.export(model, path, x=floats(3, 64))
    whole = path.stat().st_size
    check(path, dg.quantize(model, weight_type), lambda size: {"x": floats(size, 64)})
    assert path.stat().st_size < whole * (0.3 if weight_type == "int8" else 0.55)


TABLE, WEIGHT, POSITIONS = dg.Parameter(floats(9, 4), table=True), dg.Parameter(floats(4, 4)), floats(40, 4)
LSTM, GRU = nn.Lstm(4, [3, 4]), nn.BiRnn(nn.Gru, 4, 2)


@dg.cell(state="h")
def smooth(x, h):
    return h + WEIGHT[0].sigmoid() * (x @ WEIGHT - h)


def attending(x):
    memory = x.tanh()
    return dg.scan(lambda row, h: (memory @ (row + h)).softmax() @ memory, x, x.mean(0))


def decoding(x):
    outputs, state = LSTM.scan(x)
    state, words = nn.State([h * 2 for h in state.hidden], state.cells), [dg.array(0, "int32")]
    for _ in range(3):
        state = LSTM.step(TABLE[words[-1]] + outputs[-1], state)
        words.append((state.output @ TABLE.T).argmax())
    return dg.stack(words)


def checked_shapes(x):
    assert x.shape == (x + 1).shape and x.shape[1] == 4 and x.ndim == 2
    return x / np.sqrt(x.shape[-1]) + np.ones(x.shape[1]) * len(x[0])


OVER_ROWS = {
    "a mean by hand": lambda x: x.sum(0) / x.shape[0],
    "arithmetic on sizes": lambda x: x * (-x.shape[0] // 2 + (7 - x.shape[0]) % 3 + x.shape[0] ** -0.5 + x.size),
    "a size as a result": lambda x: (x.shape[0], x.shape[0] / 2, 3),
    "sizes in shapes": lambda x: dg.ones((x.shape[0], 1)) * x.reshape(x.shape[0], 2, x.shape[1] // 2).sum(1),
    "positions": lambda x: x + dg.array(POSITIONS)[: x.shape[0]] + dg.array(POSITIONS)[dg.arange(x.shape[0])],
    "a causal mask": lambda x: dg.where(dg.ones((x.shape[0],) * 2).tril(), x @ x.T, -np.inf).softmax(),
    "slices": lambda x: dg.concat([x[1:], x[:-1], x[::-2], x[-3:], x[x.shape[0] // 2 :], x[5:1:-1], x[-1][None]]),
    "brackets": lambda x: x[..., None, 1:][:, 0] + x[-1, ::-1][:3] + x[:, [0, -1, 2]] + x[..., 0, None],
    "several arrays": lambda x: x[dg.arange(x.shape[0]), x.argmax(1)] + x[[0, -1], [1, -2]].sum() + x[[0], 2],
    "arrays after other axes": lambda x: x.reshape(-1, 2, 2)[..., [0, 1], [1, 0]] + x.reshape(-1, 2, 2)[:, [1], [1, 0]],
    "a constant mask": lambda x: x[:, np.array([True, False, True, True])] + x[..., [False, True, True, True]],
    "integers": lambda x: (7 - x.argmax(1) * np.int64(3)) // 2 + [5] % (1 + x.argmin(1)) + np.array([2**24 + 1]),
    "divmod": lambda x: divmod(x.argmax(1), 3) + divmod(9, x.argmax(1) + 1),
    "numpy's functions": lambda x: np.concatenate([np.tanh(x), np.ones(4) - np.mean(x, axis=0, keepdims=True)]),
    "generators": lambda x: dg.sum(part.sum() for part in x.chunks(2)) + sum(x[0]),
    "fixed sizes in Python": checked_shapes,
    "values of constants": lambda x: x * WEIGHT.sum().item() + WEIGHT.numpy()[0] + TABLE[-1] + TABLE[2:4, ::-1][0],
    "a scan of a cell": lambda x: dg.scan(smooth, x, dg.zeros(4), reverse=True),
    "a scan that reads from around it": attending,
    "a scan of tuples": lambda x: dg.scan(lambda a, b, h, c: (h + a * c, c * b), (x, -x), (x[0], np.ones(4))),
    "a scan within a scan": lambda x: dg.scan(lambda a, h: dg.scan(lambda b, c: (a * b + c).tanh(), x, h)[-1], x, x[0]),
    "lists of outputs": lambda x: (GRU(LSTM(x))[-1], dg.stack(LSTM(x)[::-1], 1), dg.concat(GRU(x)), GRU(x)),
    "a summary": lambda x: GRU.summarize(LSTM(x)) + dg.mean(GRU(x), axis=0),
    "a decoder": decoding,
    "a map": lambda x: dg.stack(dg.map(lambda scale: (x * scale).sum(0), [1, 2])),
    "a second derivative": lambda x: dg.grad(dg.grad(x.sin().sum() ** 2, {"x": x})["x"].square().sum(), (x, WEIGHT)),
    "a gradient at a constant": lambda x: dg.grad(((c := dg.array(POSITIONS[0])) * x * POSITIONS[0]).sum(), c),
    "a gradient through a scan": lambda x: dg.grad(LSTM.scan(x)[0].square().sum(), x),
    "nested results": lambda x: {"a": (x, {"b": x.argmax()}), "c": WEIGHT, "d": np.arange(3)},
    "infinities": lambda x: dg.concat([x[0] * np.inf, dg.array([-np.inf, np.nan])]),
}


@pytest.mark.parametrize("name", OVER_ROWS)
def test_over_rows(path, name):
    check(path, OVER_ROWS[name], lambda size: {"x": floats(size, 4)})


GCN, POOL, RELATIONAL = nn.Gcn(4, 4), nn.TopKPooling(4), nn.RelationalGcn(4, 3, 2)


def pooled(g, x):
    smaller, y = POOL(g, x)
    return smaller.readout(GCN(smaller, y), "max"), smaller.parent_nodes


def rebuilt(g, x):
    turned = dg.Topology(g.targets, targets=g.sources, node_count=x.shape[0])
    two_sided = dg.Topology.bipartite(g.sources, g.targets % 2, g.node_count, 2)
    return GCN(turned, x), two_sided.aggregate(x), dg.Topology.batch([g, turned]).readout(dg.concat([x, -x]))


def weighted_loops(g, x):
    looped = g.without_parallel_edges().bidirected().with_self_loops()
    return GCN(looped, x, weights=dg.where(looped.parent_edges < 0, 2.0, 1.0))


def in_space(g, x):
    near, nearest = dg.Topology.radius_graph(x[:, :3], 1.5, cell=np.eye(3) * 2), dg.Topology.knn_graph(x, 2)
    lengths = near.edge_vectors(x[:, :3], np.eye(3) * 2).l2_norm()
    return dg.grad(lengths.sum(), x), near.shifts, nearest.aggregate(x)


OVER_GRAPHS = {
    "counts": lambda g, x: x * g.node_count / (1 + g.edge_count) + g.graph_count + g.source_count - g.target_count,
    "degrees": lambda g, x: g.aggregate(x) * np.maximum(g.in_degrees, 1)[:, None] ** -0.5 + g.out_degrees[:, None],
    "ends": lambda g, x: (x[g.sources] * x[g.targets]).segment_mean(g.targets, g.node_count),
    "messages": lambda g, x: ((g.at_sources(x) - g.at_targets(x)) * g.at_sources(x) / g.at_targets(x * x + 1)).reduce(
        "max", fill=-1
    ),
    "attention": lambda g, x: g.aggregate(x, weights=g.edge_softmax(g.at_sources(x).dot(g.at_targets(x)).to_edges())),
    "readout": lambda g, x: x - g.readout(x, "mean")[g.node_membership.targets],
    "transforms": lambda g, x: g.reversed().without_self_loops().line_graph(backtracking=False).in_degrees,
    "subgraphs": lambda g, x: g.node_subgraph(x[:, 0].argsort()[:3]).parent_edges,
    "relations": lambda g, x: RELATIONAL(nn.Relations(g, g.sources % 2, 2), x),
    "pooling": pooled,
    "new topologies": rebuilt,
    "added edges": weighted_loops,
    "neighbours": in_space,
}


@pytest.mark.parametrize("name", OVER_GRAPHS)
def test_over_graphs(path, name):
    check(path, OVER_GRAPHS[name], lambda size: {"g": random_graph(size), "x": floats(size, 4)})


def test_batches_bipartite_graphs_and_constant_graphs(path):
    def batch(size):
        return {"g": dg.Topology.batch(map(random_graph, range(1, size + 1))), "x": floats(sum(range(size + 1)), 4)}

    check(path, lambda g, x: g.readout(dg.attention(x, x, x, 2, within=g)), batch)
    sage = nn.GraphSage(4, 2)

    def two_sided(size):
        g = dg.Topology.bipartite(ids(9, size), ids(9, 2), size, 2)
        return {"g": g, "x": floats(size, 4), "y": floats(2, 4)}

    model = check(path, lambda g, x, y: sage(g, (x, y)), two_sided)
    with pytest.raises(ValueError, match='argument "g": it is a topology; expected bipartite topology'):
        model(**two_sided(3) | {"g": random_graph(3)})
    check(
        path,
        lambda g, x: sage(g, x),
        lambda n: {"g": (g := random_graph(n).block([0])), "x": floats(g.source_count, 4)},
    )
    fixed = dg.Topology.batch([random_graph(2), random_graph(3)])
    check(path, lambda x: fixed.readout(GCN(fixed.with_self_loops(), x)), lambda _: {"x": floats(5, 4)})


def test_neighbours_as_the_example(path):
    def request(size):
        return {"near": dg.Topology.radius_graph(floats(size, 3), 2.0), "x": floats(size, 3)}

    check(path, lambda near, x: near.edge_vectors(x), request)
    assert not hasattr(dg.Topology, "edge_vectors")


def calculation(size):
    """A chain of differences and products, with the children of each node in order."""
    parents = [2 * (child // 2) + 2 if child % 2 else child + 2 for child in range(2 * size)]
    kinds = [0 if node % 2 or not node else 1 + node // 2 % 2 for node in range(2 * size + 1)]
    return {"tree": dg.Topology(range(2 * size), parents), "kinds": np.array(kinds), "x": floats(2 * size + 1, 1)}


def calculate(tree, kinds, x):
    def value(level):
        if not level.has_children:
            return x[level.nodes] + dg.zeros((level.nodes.shape[0], 1))
        left, right = level.children(2)
        return [None, left - right, left * right][level.node_type]

    return tree.fold(value, types=kinds)[-1]


def test_a_fold_branches_on_its_level(path):
    check(path, calculate, calculation)
    dg.export(calculate, path, **calculation(1))
    with pytest.raises(ValueError, match="the example at export had no node with children of type 1"):
        dg.load_exported(path)(**calculation(2))


def test_a_fold_downwards_with_attention_and_edges(path):
    def depths(tree, x):
        def state(level):
            above = level.child_states() + level.edge_rows(x[1:])
            return level.node_rows(x) + level.reduce(above * level.topology.edge_softmax(above), "max")

        return tree.fold(state, down=True, widths=4)

    check(path, depths, lambda size: {"tree": random_tree(size), "x": floats(size, 4)})


def test_sizes_that_cannot_double(path):
    check(path, lambda x, bias, scale: x * scale + bias, lambda n: {"x": floats(n, 4), "bias": floats(4), "scale": n})
    model, request = bert()
    check(path, model, request, example=64)
    with pytest.raises(dg.ExportError, match="open size"):
        dg.export(lambda ids: TABLE[np.arange(len(ids))], path, ids=np.arange(9))


def test_an_assumption_that_only_seemed_to_hold_is_checked_for_each_request(path):
    model = check(path, lambda x: x[:2].sum(0) / len(x[:2]), lambda size: {"x": floats(size, 4)}, sizes=[2, 9])
    with pytest.raises(ValueError, match='argument "x": a size is 1, but the function was exported for 2'):
        model(x=floats(1, 4))


def test_random_draws_stay_random(path):
    dg.export(lambda x: x + dg.random_normal(4), path, x=floats(2, 4))
    model = dg.load_exported(path)
    assert not np.array_equal(model(x=floats(2, 4)), model(x=floats(2, 4)))


class Doubling(dg.Operation):
    def forward(self, x):
        return 2 * x


def swallowing(x):
    try:
        return x * x.sum().item()  # here
    except ValueError:
        return x


def probing(x):
    try:
        return x[100]  # here
    except IndexError:
        return x[0]


def counting(x):
    steps = iter(range(1000))
    return dg.scan(lambda row, h: h + row * next(steps), x, x[0])  # here


def leaking(x):
    rows = []
    dg.scan(lambda row, h: rows.append(row) or h, x, x[0])
    return rows[0] + 1  # here


def own_graph(x):
    with dg.Graph():  # here
        return x


def summing(x):
    total = 0
    for row in x:  # here
        total = total + row
    return total


def branching(x):
    if x.shape[0] > 1000:  # here
        return -x
    return x


def recursing(x):
    return x[dg.Topology(x.argmax(1), x.argmin(1)).predecessors(0)]  # here


def padding(x):
    return dg.Topology([0], [1], x.shape[0]).fold(lambda level: dg.ones((len(level.nodes), 1)))  # here


REFUSED = [
    (lambda x: x if x.sum() > 0 else -x, "values into Python"),
    (lambda x: x * float(x.max()), "values into Python"),
    (lambda x: x.numpy(), "values into Python"),
    (lambda x: POSITIONS[x.argmax(1)], r"dg.array\(table\)\[ids\]"),
    (lambda x: [x, -x][x[0, :2].argmax()], "values into Python"),
    (lambda x: x[: x.argmax()], "values into Python"),
    (lambda x: dg.zeros(x.argmax() + 1), "values into Python"),
    (lambda x: np.tile(x, 2), "values into Python"),
    (lambda x: dg.Topology(np.asarray(x.argmax(1)), x.argmax(1)).in_degrees, "values into Python"),
    (lambda x: x * dg.random_normal(()).item(), "values into Python"),
    (lambda x: x[x > 0], "dg.where"),
    (lambda x: x / len(x), r"x.shape\[0\] for len\(x\)"),
    (lambda x: x + np.arange(x.shape[0])[:, None], r"dg.arange\(x.shape\[0\]\)"),
    (lambda x: x * [1, 2][x.shape[0] % 2], "open size"),
    (lambda x: dg.stack([h.tanh() for h in LSTM(x)]), "dg.scan"),
    (lambda x: x * random.random(), "random numbers"),
    (lambda x: Doubling()(x), "Operation is Python code"),
    (lambda x: dg.SparseMatrix([0], [0], [1.0], (1, 4)) @ x.T, "SparseMatrix.* cannot be exported"),
    (lambda x: x.sum().backward(), "dg.grad"),
    (swallowing, "values into Python"),
    (probing, "catches an error"),
    (counting, "does not record the same"),
    (leaking, "has left the step"),
    (own_graph, "makes the graph itself"),
    (summing, "open size"),
    (branching, "open size"),
    (recursing, "Topology.fold"),
    (padding, "open size"),
]


@pytest.mark.parametrize(("function", "advice"), REFUSED)
def test_a_refusal_has_the_line_and_advice_and_changes_nothing(path, function, advice):
    lines, first = inspect.getsourcelines(function)
    line = first + next((at for at, text in enumerate(lines) if text.endswith("# here\n")), 0)
    path.write_text("before")
    with pytest.raises(dg.ExportError, match=advice) as caught:
        dg.export(function, path, x=floats(3, 4))
    assert f"test_export.py:{line}: " in str(caught.value)
    assert path.read_text() == "before" and list(path.parent.iterdir()) == [path]


def test_joining_lists_is_not_taken_for_adding(path):
    words = nn.Embedding(1000, 4)
    with pytest.raises(dg.ExportError, match="other results for ids as lists.*dg.concat"):
        dg.export(lambda ids: words([101] + ids + [102]).mean(0), path, ids=[7, 8, 9])
    dg.export(lambda ids: words(dg.concat([[101], ids, [102]])), path, ids=[7, 8, 9])
    assert np.array_equal(dg.load_exported(path)(ids=[5]), words.weight.numpy()[[101, 5, 102]])


def test_arguments_without_names_are_explained(path):
    with pytest.raises(TypeError, match="by name"):
        dg.export(dg.tanh, path, [1.0])
    dg.export(lambda x: x.tanh(), path, x=[1.0])
    with pytest.raises(TypeError, match="by name; they are {'x'"):
        dg.load_exported(path)([1.0])
    with pytest.raises(TypeError, match="found one dict"):
        dg.load_exported(path).run_batch({"x": [1.0]})


def test_work_on_another_thread_is_never_taken_for_a_constant(path):
    def function(x):
        with ThreadPoolExecutor() as pool:
            return x * pool.submit(lambda: x.sum().item()).result()

    with pytest.raises(dg.ExportError):
        dg.export(function, path, x=floats(3, 4))


@pytest.mark.parametrize(
    ("function", "example", "kind", "message"),
    [
        (lambda x: x, {"y": [1.0]}, TypeError, r"the example gives \['y'\], but the function says: missing"),
        (lambda x: x, {"x": ["a"]}, TypeError, "'x' is a list of <U1; expected an array"),
        (lambda x: x, {"x": [[1], [1, 2]]}, ValueError, "'x' is no array"),
        (lambda x: x, {"x": [2**40]}, ValueError, "'x' has a value outside the range of int32"),
        (lambda x: None, {"x": [1]}, TypeError, "gives output as NoneType"),
        (lambda x: LSTM.scan(x), {"x": floats(2, 4)}, TypeError, "gives output_1 as State"),
        (lambda x: {0: x}, {"x": [1]}, TypeError, "expected texts"),
        (lambda x: x @ WEIGHT, {"x": [1.0]}, ValueError, "^matmul: "),
        (lambda x: dg.export(abs, "other", x=1), {"x": [1]}, (TypeError, dg.ExportError), "export"),
        (None, {}, TypeError, "expected a function"),
    ],
)
def test_bad_calls_are_explained(path, function, example, kind, message):
    with pytest.raises(kind, match=message):
        dg.export(function, path, **example)
    assert not path.exists()


def test_the_library_is_as_it_was_afterwards_and_other_threads_are_not_disturbed(path):
    classes = (dg.Expr, dg.Parameter, dg.Topology, dg.Level, nn.State, nn.Lstm.__mro__[2])
    before, results = [dict(vars(kind)) for kind in classes], []

    def train():
        with dg.Graph():
            results.append((dg.tanh(dg.array([0.0])) + len(dg.stack(LSTM(floats(3, 4))))).item())

    def function(x):
        thread = threading.Thread(target=train)
        thread.start()
        thread.join()
        return x.tanh()

    check(path, function, lambda size: {"x": floats(size)})
    assert set(results) == {3.0}
    assert [dict(vars(kind)) for kind in classes] == before
    assert pickle.loads(pickle.dumps(dg.tanh)) is dg.tanh and repr(dg.tanh) == "<built-in function tanh>"


def test_a_bad_request_names_its_argument_and_the_others_are_answered(path):
    model, request = gat()
    dg.export(model, path, **request(4))
    good = request(3)
    bad = [
        ({"x": good["x"]}, 'argument "graph" is missing'),
        (good | {"y": 1}, 'no argument "y"'),
        (good | {"x": floats(3, 6)}, r'argument "x": its shape is \[3, 6\]; expected float32 \[\?, 7\]'),
        (good | {"x": "text"}, 'argument "x": expected'),
        (good | {"graph": floats(3)}, 'argument "graph": it is an array; expected topology'),
        (good | {"x": floats(4, 7)}, 'arguments "graph", "x": '),
    ]
    *errors, answer = dg.load_exported(path).run_batch([each for each, _ in bad] + [good])
    for error, (_, message) in zip(errors, bad, strict=True):
        with pytest.raises((ValueError, TypeError), match=message):
            raise error
    assert_same(answer, in_python(model, good))


@pytest.mark.parametrize("function", [lambda ids: TABLE[ids], lambda ids: TABLE[ids * 1]])
def test_an_id_out_of_range_fails_its_request_alone(path, function):
    dg.export(function, path, ids=[1, 2])
    first, error, floating, last = dg.load_exported(path).run_batch({"ids": ids} for ids in ([0], [9], [0.5], []))
    assert isinstance(error, IndexError) and str(error).startswith('argument "ids": ')
    assert "it holds floats" in str(floating)
    assert_same((first, last), (floats(9, 4)[:1], np.zeros((0, 4))))


def test_threads_share_a_model_which_keeps_the_weights_that_it_was_exported_with(path):
    function, request = tagger()
    dg.export(function, path, **request(4))
    model, expected = dg.load_exported(path), [in_python(function, request(size)) for size in range(1, 25)]
    function.output.weight.set(np.zeros((8, 4)))
    with ThreadPoolExecutor(6) as pool:
        assert_same(tuple(pool.map(lambda size: model(**request(size)), range(1, 25))), tuple(expected))
    assert model.arguments == {"ids": "int32 [?]"}
    assert model.outputs == {"output_0": "int32 [?]", "output_1": "float32 [?, 4]"}


def test_the_file_holds_no_other_attributes_of_a_layer_and_no_unused_weights(path):
    layer, unused = nn.LayerNorm(4), nn.Linear(100, 100)
    layer.token = "a secret"
    dg.export(lambda x: (unused(dg.ones(100)), layer(x))[1], path, x=floats(2, 4))
    assert b"secret" not in path.read_bytes() and b"test_export" not in path.read_bytes()
    assert path.stat().st_size < 2000


def test_files_of_other_kinds_are_told_apart(path):
    layer = nn.Linear(4, 2)
    layer.save(path)
    with pytest.raises(ValueError, match="holds weights but no function"):
        dg.load_exported(path)
    dg.export(layer, path, x=floats(4))
    with pytest.raises(ValueError, match="this is an exported model"):
        layer.load(path)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match="not a whole"):
        dg.load_exported(path)
    with pytest.raises(FileNotFoundError):
        dg.export(layer, path.parent / "absent/model.dyngrad", x=floats(4))
