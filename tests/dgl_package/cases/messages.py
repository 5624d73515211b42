"""Messages, reducers and readout, with their first and second derivatives."""

import itertools

import dgl
import dgl.function as fn
import torch
from dgl.nn.functional import edge_softmax
from dgl.udf import EdgeBatch, NodeBatch
from harness import case, gradients, integers, normal, outcome, random_graph, typed_graph

BINARY = [f"{a}_{op}_{b}" for a, b in itertools.permutations("uve", 2) for op in ("add", "sub", "mul", "div", "dot")]
SHAPES = {
    "same": ((3,), (3,)),
    "flat": ((), ()),
    "heads": ((2, 3), (2, 1)),
    "ranks": ((1,), (2, 3)),
    "both": ((2, 1), (1, 3)),
}


def operands(g, name, shapes):
    """Sets the features `a` and `b`, away from zero so that they can divide."""
    pair = []
    for field, at, shape in zip("ab", (name[0], name[-1]), shapes, strict=True):
        x = normal(g.num_edges() if at == "e" else g.num_nodes(), *shape)
        pair.append((x + x.sign()).requires_grad_())
        (g.edata if at == "e" else g.ndata)[field] = pair[-1]
    return pair


def simple_graph():
    """Parallel edges would tie, where the gradient goes to another edge in DGL."""
    pairs = dict.fromkeys(zip(integers(6, 20).tolist(), integers(6, 20).tolist(), strict=True))
    return dgl.graph(list(pairs), num_nodes=7)


@case(*BINARY)
def on_edges(name):
    g = random_graph()
    a, b = operands(g, name, SHAPES["same"])
    g.apply_edges(getattr(fn, name)("a", "b", "m"))
    return gradients(g.edata["m"], [a, b], 2), getattr(dgl.ops, name)(g, a, b)


@case(*itertools.product(["u_mul_e", "e_sub_v", "v_div_u", "u_add_v"], SHAPES, ["sum", "max"]))
def broadcasting(name, shapes, reducer):
    g = simple_graph()
    a, b = operands(g, name, SHAPES[shapes])
    g.update_all(getattr(fn, name)("a", "b", "m"), getattr(fn, reducer)("m", "y"))
    g.apply_edges(getattr(fn, name)("a", "b", "m"))
    # DGL's own second derivative of a maximum is missing.
    return gradients(g.ndata["y"], [a, b], 2 if reducer == "sum" else 1), g.edata["m"]


@case(*itertools.product(["copy_u", "copy_e"], ["sum", "mean", "max", "min"], ["float32", "float64"]))
def copying(name, reducer, dtype):
    g = simple_graph()
    g.ndata["a"], g.edata["a"] = (normal(n, 2, 3).to(getattr(torch, dtype)) for n in (7, g.num_edges()))
    x = (g.ndata if name == "copy_u" else g.edata)["a"].requires_grad_()
    g.update_all(getattr(fn, name)("a", "m"), getattr(fn, reducer)("m", "y"), lambda nodes: {"z": nodes.data["y"] * 2})
    with torch.no_grad():
        reached = getattr(dgl.ops, f"{name}_{reducer}")(g, x)[g.in_degrees() > 0]
    return gradients(g.ndata["z"], [x], 1 + (reducer in ("sum", "mean"))), list(g.ndata), reached


@case()
def on_tensors():
    g, x, w = random_graph(), normal(7, 2, 3), normal(18, 2, 1)
    lengths, rows, matrices = torch.tensor([2, 0, 3]), normal(5, 3), normal(3, 3, 2)
    return [
        [dgl.ops.u_mul_e_sum(g, x, w), dgl.ops.u_div_e_mean(g, x, w), dgl.ops.gspmm(g, "sub", "sum", x, w)],
        [dgl.ops.copy_u(g, x), dgl.ops.copy_v(g, x), dgl.ops.copy_e(g, w), dgl.ops.gsddmm(g, "dot", x, x, "v", "u")],
        [dgl.ops.u_dot_v(g, x[:, 0, 0], x[:, 1, 0]), dgl.ops.u_dot_v(g, x, x[:, :1])],
        [dgl.ops.segment_reduce(lengths, rows, reducer) for reducer in ("sum", "mean", "max", "min")],
        [dgl.ops.segment_softmax(lengths, rows), dgl.ops.segment_mm(rows, matrices, lengths)],
        dgl.ops.gather_mm(rows, matrices, idx_b=integers(3, 5)),
        [outcome(dgl.ops.u_add_v, g, x, x.double()), outcome(dgl.ops.u_add_v, g, x, normal(7, 4))],
    ]


@case(*itertools.product(["dst", "src"], [(), (2, 1)]))
def softmax(norm_by, shape):
    g, scores, some = random_graph(), normal(18, *shape, grad=True), torch.tensor([9, 2, 4, 11, 0])
    return gradients(edge_softmax(g, scores, norm_by=norm_by), [scores]), dgl.ops.edge_softmax(
        g, scores[:5], some, norm_by
    )


@case()
def typed_softmax():
    g = typed_graph()
    return edge_softmax(g, g.edata["w"])


def message(edges):
    assert isinstance(edges, EdgeBatch)
    return {"m": edges.src["x"] * edges.data["w"] - edges.dst["x"]}


def reduce(nodes):
    assert isinstance(nodes, NodeBatch)
    order = torch.arange(1, nodes.mailbox["m"].shape[1] + 1)[:, None]
    return {"y": (nodes.mailbox["m"] * order).sum(1) + nodes.data["x"], "who": nodes.nodes()}


def update(nodes):
    return {"x": nodes.data["y"].tanh() * nodes.batch_size()}


MESSAGES = {"own": message, "built_in": fn.u_mul_e("x", "w", "m")}
REDUCERS = {"own": reduce, "built_in": fn.mean("m", "y")}
CALLS = {
    "update_all": lambda g, *functions: g.update_all(*functions),
    "pull": lambda g, *functions: g.pull([4, 6, 1], *functions),
    "push": lambda g, *functions: g.push([2], *functions),
    "send_and_recv": lambda g, *functions: g.send_and_recv([1, 4, 5, 9], *functions),
    "prop_nodes": lambda g, *functions: g.prop_nodes([[0, 1], [2], [3, 1]], *functions),
    "prop_edges": lambda g, *functions: g.prop_edges([[0, 1], [2, 7]], *functions),
}


@case(*itertools.product(CALLS, MESSAGES, REDUCERS))
def passing(call, messages, reducers):
    g = simple_graph() if call == "push" else random_graph()
    inputs = g.ndata["x"], g.edata["w"] = normal(7, 3, grad=True), normal(g.num_edges(), 3, grad=True)
    CALLS[call](g, MESSAGES[messages], REDUCERS[reducers], update)
    return g, gradients(g.ndata["x"], inputs)


@case()
def applying():
    g = random_graph(idtype=torch.int32)
    g.apply_nodes(lambda nodes: {"y": nodes.data["x"] * 2, "id": nodes.nodes()})
    g.apply_nodes(lambda nodes: {"y": -nodes.data["x"], "z": nodes.nodes() + len(nodes)}, [5, 1])
    g.apply_edges(message)
    g.apply_edges(lambda edges: dict(zip("uve", edges.edges(), strict=True)))
    g.apply_edges(lambda edges: {"m": edges.dst["x"] * len(edges)}, [7, 2])
    g.apply_edges(fn.u_dot_v("x", "y", "d"), g.find_edges([17]))
    g.apply_edges(fn.copy_u("x", "c"))
    return [
        [
            g,
            g.filter_nodes(lambda nodes: nodes.data["x"][:, 0] > 0),
            g.filter_edges(lambda edges: edges.src["x"][:, 0] > 0).long(),
        ],
        g.filter_nodes(lambda nodes: nodes.data["x"][:, 1] > 0, [5, 0, 2]),
    ]


@case()
def without_edges():
    g = random_graph(3, 0)
    g.update_all(message, reduce)
    g.update_all(fn.copy_u("x", "m"), fn.max("m", "most"))
    g.update_all(fn.u_mul_e("x", "w", "m"), fn.mean("m", "mean"))
    g.apply_edges(fn.u_add_v("x", "x", "sum"))
    return g, edge_softmax(g, g.edata["w"])


@case()
def initial_values():
    g = random_graph()
    g.set_n_initializer(lambda shape, dtype, ctx, ids: torch.full(shape, 5, dtype=dtype))
    g.update_all(message, reduce)
    return g


@case("sum", "max", "min")
def all_relations(reducer):
    g = typed_graph()
    g.update_all(fn.copy_u("x", "m"), getattr(fn, reducer)("m", "y"))
    g.apply_edges(fn.u_add_v("x", "x", "both"))
    g.update_all(message, reduce, etype="marks")
    g["follows"].update_all(fn.copy_e("w", "m"), fn.sum("m", "z"))
    return g, outcome(g.update_all, message, reduce)


@case("sum", "mean", "max", "min", "stack")
def across_relations(cross_reducer):
    g = typed_graph()
    functions = {
        "marks": (fn.copy_u("x", "m"), fn.sum("m", "y")),
        "likes": (fn.u_mul_e("x", "w", "m"), fn.mean("m", "y"), lambda nodes: {"y": nodes.data["y"] + 1}),
        "follows": (message, lambda nodes: {"y": nodes.mailbox["m"].sum(1)}),
    }
    g.multi_update_all(functions, cross_reducer, lambda nodes: {"z": nodes.data["y"] * 2})
    return g


@case()
def on_a_block():
    b = dgl.create_block(([0, 3, 3, 2], [1, 0, 1, 1]), 4, 3)
    b.srcdata["x"], b.dstdata["x"], b.edata["w"] = normal(4, 3), normal(3, 3), normal(4, 3)
    b.update_all(message, reduce)
    b.update_all(fn.v_sub_u("x", "x", "m"), fn.sum("m", "z"))
    return b


@case("nodes", "edges")
def readout(what):
    g = dgl.batch([random_graph(), random_graph(3, 0), random_graph(4, 5)])
    data = g.ndata if what == "nodes" else g.edata
    count = getattr(g, f"num_{what}")()
    x, weight = data["a"], data["b"] = normal(count, 3, grad=True), normal(count, 1, grad=True)
    function = {name: getattr(dgl, f"{name}_{what}") for name in "readout sum mean max softmax broadcast topk".split()}
    rows = normal(3, 2, grad=True)
    return [
        [gradients(function[op](g, "a", "b"), [x, weight]) for op in ("sum", "mean", "max")],
        [
            function["readout"](g, "a"),
            function["readout"](g, "a", op="min"),
            gradients(function["softmax"](g, "a"), [x]),
        ],
        [gradients(function["broadcast"](g, rows), [rows]), function["broadcast"](random_graph(), rows[0])],
        [function["topk"](g, "a", 4, sortby=-1)[0], function["topk"](g, "a", 2, descending=False)[0]],
        [function["topk"](whole := dgl.slice_batch(g, 0), "a", 3, sortby=1), function["topk"](whole, "a", 2)],
    ]


@case()
def typed_readout():
    g = dgl.batch([typed_graph(), typed_graph()])
    return dgl.mean_nodes(g, "x", ntype="tag"), dgl.sum_edges(g, "w", etype="likes"), outcome(dgl.sum_nodes, g, "x")
