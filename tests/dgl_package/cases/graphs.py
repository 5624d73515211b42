"""Making graphs, asking about them, changing them, and their features."""

import copy
import pickle

import dgl
import networkx as nx
import numpy as np
import scipy.sparse
import torch
from dgl.heterograph import combine_frames
from harness import case, integers, normal, outcome, random_graph, typed_graph


@case()
def constructors():
    ids = torch.tensor([0, 3, 1], dtype=torch.int32)
    return [
        dgl.graph(([], [])),
        dgl.graph(([], []), num_nodes=2, idtype=torch.int32),
        dgl.graph((ids, ids.flip(0))),
        dgl.graph((np.array([0, 1]), np.array([1, 4])), device="cpu"),
        dgl.graph([(0, 1), (2, 1), (1, 1)]),
        dgl.graph([(0, 1), (2, 3)]),
        dgl.graph(("coo", ([0, 1], [1, 2]))),
        dgl.graph(("csr", ([0, 0, 2, 3], [0, 2, 1], []))),
        dgl.graph(("csc", ([0, 0, 2, 3], [0, 2, 1], [2, 0, 1]))),
        outcome(dgl.graph, ([0, 5], [1, 1]), num_nodes=3),
        dgl.DGLGraph(),
        dgl.DGLGraph(([0, 1], [1, 2])),
        dgl.DGLGraph(nx.path_graph(3)),
        dgl.DGLGraph(scipy.sparse.eye(3)),
        dgl.heterograph({("b", "r", "a"): ([0], [2]), ("a", "r", "a"): [(1, 4)]}, idtype=torch.int32),
        dgl.heterograph({("a", "r", "b"): ([], [])}, {"a": 1, "b": 0, "c": 2}),
        outcome(dgl.heterograph, {("a", "r", "b"): ([3], [0])}, {"a": 1, "b": 1}),
        dgl.create_block(([0, 2], [1, 0]), num_src_nodes=4, num_dst_nodes=2),
        dgl.create_block({("a", "r", "b"): ([0, 2], [1, 0]), ("b", "s", "b"): ([3], [0])}),
        dgl.block_to_graph(dgl.create_block(([0, 2], [1, 0]))),
    ]


def one_way():
    return dgl.heterograph({("u", "b", "i"): ([0, 1], [1, 2]), ("t", "a", "i"): ([0], [0])})


def block():
    b = dgl.create_block({("a", "r", "b"): ([0, 2], [1, 0]), ("b", "s", "b"): ([3], [0])})
    b.srcnodes["b"].data["x"], b.dstdata["x"] = normal(4, 2), normal(2, 2)
    return b


GRAPHS = {"plain": random_graph, "typed": typed_graph, "one_way": one_way, "block": block}
GRAPHS["plain_block"] = lambda: dgl.create_block(([0, 2], [1, 0]))


@case(*GRAPHS)
def types(kind):
    g = GRAPHS[kind]()
    names = "ntypes etypes canonical_etypes srctypes dsttypes is_block is_unibipartite is_homogeneous is_multigraph"
    counts = "num_nodes num_edges num_src_nodes num_dst_nodes number_of_nodes number_of_edges number_of_dst_nodes"
    lookups = [g.get_ntype_id, g.get_ntype_id_from_src, g.get_ntype_id_from_dst, g.num_src_nodes, g.num_dst_nodes]
    return [
        [getattr(g, name) for name in [*names.split(), "idtype", "device", "batch_size"]],
        [getattr(g, name)() for name in counts.split()],
        [[outcome(find, ntype) for ntype in [*g.ntypes, "absent", None]] for find in lookups],
        [[outcome(find, etype) for etype in [*g.etypes, "absent", None]] for find in (g.get_etype_id, g.num_edges)],
        [g.to_canonical_etype(etype) for etype in g.etypes],
        list(g.metagraph().edges(keys=True)),
        repr(g),
        [g[etype] for etype in g.canonical_etypes],
        [g.srcdata["x"] if kind in ("plain", "typed", "block") else None, g.srcnodes(g.srctypes[0])],
        g.dstnodes(g.dsttypes[0]),
    ]


@case()
def merged_relations():
    g = typed_graph()
    return g[:, :, "item"], g["user", :, :], g["user", :, "item"], outcome(g.__getitem__, "absent")


@case("int32", "int64")
def queries(idtype):
    g = random_graph(idtype=getattr(torch, idtype))
    u, v = g.edges()
    some = torch.tensor([4, 0, 6, 4], dtype=g.idtype)
    return [
        [g.edges(form) for form in ("uv", "eid", "all")],
        [g.all_edges(order="srcdst"), g.nodes()],
        [(g.in_edges(some, form), g.out_edges(some, form)) for form in ("uv", "eid", "all")],
        [g.in_edges(2), g.out_edges([]), g.predecessors(3), g.successors(3)],
        [g.in_degrees(), g.out_degrees(), g.in_degrees(some), g.out_degrees([1]), g.in_degrees(3), g.out_degrees(6)],
        [g.find_edges([5, 0, 5]), g.find_edges(3), g.find_edges([])],
        [g.has_edges_between(some, some.flip(0)), g.has_edges_between(int(u[0]), int(v[0])), g.has_nodes([6, 7])],
        [g.edge_ids(u, v), g.edge_ids(int(u[3]), int(v[3])), g.edge_ids(u[:1], v[:1], return_uv=True)],
        [outcome(call, 7) for call in (g.in_edges, g.out_edges, g.successors)],
        [outcome(g.edge_ids, 6, 6), outcome(g.find_edges, 18), outcome(g.edges, "other")],
        [g.long().idtype, g.int().edges(), g.to("cpu") is g, g.cpu().device, g.to(torch.device("cpu")).num_edges()],
        [g.adj_external(), g.adj_external(transpose=True, scipy_fmt="csr"), g.adj_external(scipy_fmt="coo")],
        [
            g.adj_tensors("coo"),
            g.adj_tensors("csr"),
            g.adj_tensors("csc"),
            [g.inc(end) for end in ("in", "out", "both")],
        ],
    ]


@case()
def typed_queries():
    g = typed_graph()
    return [
        [g.edges(etype="likes"), g.in_degrees(etype="marks"), g.out_degrees(etype=("item", "has", "tag"))],
        [g.in_edges([1, 0], "all", "likes"), g.successors(1, "follows"), g.nodes("tag"), g.num_nodes("tag")],
        [outcome(g.edges), outcome(g.nodes), outcome(g.in_degrees), g.adj_external(etype="likes")],
    ]


@case()
def formats():
    g = random_graph()
    found = [g.formats(), g.formats("csr").formats(), g.formats(["coo", "csc"]).formats()]
    g.create_formats_()
    return *found, g.formats()


@case()
def features():
    g = random_graph()
    g.ndata.update({"y": normal(7), "z": integers(5, (7, 2))})
    popped, schemes = g.ndata.pop("z"), [g.node_attr_schemes(), g.edge_attr_schemes()]
    g.nodes[[1, 4]].data["x"], g.nodes[2].data["new"] = normal(2, 3), normal(1, 2)
    g.edges[[3, 0]].data["w"], g.edges[:].data["all"] = normal(2, 3), normal(18)
    del g.ndata["y"]
    return [
        [g, popped, schemes, list(g.ndata), "x" in g.ndata, "y" in g.ndata, len(g.edata), g.ndata.get("absent")],
        [g.nodes[[4, 4]].data["x"], g.edges[g.find_edges([17])].data["w"], g.srcdata["x"], g.dstdata["x"]],
        [outcome(g.ndata.__setitem__, "x", normal(6)), outcome(g.edata.__setitem__, "w", normal(7))],
        [dgl.ALL, dgl.NID, dgl.EID, dgl.NTYPE, dgl.ETYPE, dgl.base.is_all(dgl.ALL), dgl.base.is_all(None)],
    ]


@case()
def typed_features():
    g = typed_graph()
    g.ndata["y"], g.edata["v"] = {"tag": normal(3)}, {"likes": normal(7)}
    g.nodes["user"].data["z"], g.edges["has"].data["z"] = normal(5), normal(7)
    g["marks"].edata["shared"], g["marks"].srcdata["shared"] = normal(7), normal(3)
    del g.edata["w"]
    return g, g.ndata["y"], g.edata["v"], g.ndata["absent"], g.ndata.pop("x"), g.nodes[[1], "user"].data["z"]


@case()
def scopes():
    g = random_graph()
    with g.local_scope():
        g.ndata["x"], g.edata["new"] = normal(7), normal(18)
        inside = dict(g.ndata)
    local, clone = g.local_var(), g.clone()
    local.ndata["y"] = normal(7)
    clone.add_nodes(1)
    clone.edata["w"] = normal(18)
    return g, inside, local, clone, copy.deepcopy(g), pickle.loads(pickle.dumps([typed_graph().int(), block()]))


@case()
def growing():
    g, found = dgl.graph(([], []), idtype=torch.int32), []
    for change in [
        lambda: g.add_nodes(2),
        lambda: g.add_edges([0, 1], [1, 1], {"w": normal(2, 2)}),
        lambda: g.add_nodes(1, {"x": normal(1, 3)}),
        lambda: g.set_n_initializer(lambda shape, dtype, ctx, ids: torch.full(shape, 7.0)),
        lambda: g.set_e_initializer(dgl.frame.zero_initializer),
        lambda: g.add_edges(4, [0, 2]),
        lambda: g.add_edges([1, 2], 0, {"v": integers(9, 2)}),
        lambda: g.add_edges([], []),
    ]:
        change()
        found.append(g.clone())
    typed = typed_graph()
    typed.add_nodes(2, ntype="item")
    typed.add_edges([6], [1], etype="likes")
    return found, typed


@case(False, True)
def shrinking(store_ids):
    found = []
    for remove in [
        lambda g: g.remove_edges([20, 3, 5, 3], store_ids=store_ids),
        lambda g: g.remove_nodes([8, 1], store_ids=store_ids),
    ]:
        remove(g := dgl.batch([random_graph(), random_graph(4, 5)]))
        found.append(g)
    typed = typed_graph()
    typed.remove_edges([0, 2], "likes", store_ids)
    found.append(typed.clone())
    typed.remove_nodes(1, "item", store_ids)
    return found, typed


@case()
def batches():
    graphs = [random_graph(), random_graph(3, 0), random_graph(4, 5)]
    whole = dgl.batch(graphs)
    odd = random_graph()
    odd.ndata["y"] = normal(7)
    declared = dgl.graph(([0, 2], [1, 3]))
    declared.set_batch_num_nodes(torch.tensor([2, 2]))
    declared.set_batch_num_edges(torch.tensor([1, 1]))
    return [
        [whole, whole.batch_size, dgl.unbatch(whole), dgl.batch([whole, graphs[0]]), dgl.slice_batch(whole, 2, True)],
        [dgl.batch([odd, whole], ndata=["x"], edata=None), outcome(dgl.batch, [odd, whole]), outcome(dgl.batch, [])],
        [graphs[0].batch_num_nodes(), graphs[0].batch_num_edges(), dgl.unbatch(declared)],
        dgl.unbatch(whole, torch.tensor([10, 4]), torch.tensor([18, 5])),
        [typed := dgl.batch([typed_graph(), typed_graph()]), dgl.unbatch(typed)],
    ]


@case()
def between_typed_and_plain():
    g = typed_graph()
    plain = dgl.to_homogeneous(g, ndata=["x"], edata=["w"])
    return (
        plain,
        dgl.to_homogeneous(g, store_type=False, return_count=True),
        dgl.to_heterogeneous(plain, g.ntypes, g.etypes),
    )


@case()
def from_other_libraries():
    matrix = scipy.sparse.coo_matrix(([1.5, 2.5, 3.5], ([2, 0, 1], [0, 3, 0])), (4, 4))
    directed = nx.MultiDiGraph(
        [("c", "a", {"w": 1.0, "n": 2}), ("a", "b", {"w": 2.0, "n": 0}), ("c", "a", {"w": 3.0, "n": 1})]
    )
    nx.set_node_attributes(directed, {name: [ord(name), 1.0] for name in "abc"}, "x")
    sided = nx.DiGraph([(3, 0), (1, 2), (3, 2)])
    nx.set_node_attributes(sided, {0: 1, 1: 0, 2: 1, 3: 0}, "bipartite")
    return [
        [dgl.from_scipy(matrix, "w"), dgl.from_scipy(matrix.tocsr(), "w", torch.int32)],
        dgl.bipartite_from_scipy(matrix.tocsr()[:3], "a", "r", "b", "w"),
        [dgl.from_networkx(nx.star_graph(3)), dgl.from_networkx(nx.Graph([(5, 2), (2, 9), (9, 5)]))],
        [
            dgl.from_networkx(directed, ["x"], ["w"]),
            dgl.from_networkx(directed, edge_attrs=["w"], edge_id_attr_name="n"),
        ],
        dgl.bipartite_from_networkx(sided, "a", "r", "b"),
    ]


@case()
def to_networkx():
    graphs = (
        dgl.to_networkx(random_graph(), ["x"], ["w"]),
        random_graph().to_networkx(),
        dgl.to_networkx(typed_graph(), ["x"]),
    )
    return [(type(each).__name__, list(each.nodes(data=True)), list(each.edges(data=True))) for each in graphs]


@case()
def helpers():
    x, b = normal(3, 2), dgl.create_block(([0, 2], [1, 0]))
    frames = [dgl.frame.Frame({"x": x, "y": x}), dgl.frame.Frame({"x": -x})]
    dgl.random.seed(1)
    return [
        [dgl.utils.expand_as_pair(4), dgl.utils.expand_as_pair((1, 2)), dgl.utils.expand_as_pair(x, b)],
        dict(combine_frames(frames, [1, 0])),
        dgl.utils.expand_as_pair({"_N": x}, b),
        [dgl.apply_each({"a": x}, torch.add, 1), dgl.apply_each([x], torch.neg), dgl.apply_each(x, torch.neg)],
        [sorted(dgl.random.choice(5, 5, replace=False).tolist()), dgl.random.choice(torch.tensor([7]), (2, 1))],
        dgl.random.choice(3, 4, prob=torch.tensor([0.0, 2.0, 0.0])),
    ]
