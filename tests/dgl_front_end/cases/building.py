"""Making, changing, converting and pickling graphs."""

import copy
import pickle
from functools import partial

import dgl
import networkx
import numpy as np
import scipy.sparse
import torch

from .plain import plain
from .registry import add, case, on_graphs, refusal
from .samples import EDGELESS, FORMS, GRAPHS, add_features, some_edges, some_nodes, values


def flagged(graph):
    return {"readonly": graph.is_readonly, "multigraph": graph.is_multigraph, "graph": graph}


def as_networkx(kind, sample):
    graph = kind()
    graph.add_nodes_from(range(sample.nodes))
    graph.add_edges_from(sample.edges.tolist())
    return graph


def as_scipy(layout, sample):
    entries = np.ones(len(sample.edges)), sample.edges.T
    return scipy.sparse.coo_matrix(entries, shape=(sample.nodes, sample.nodes)).asformat(layout)


SOURCES = {
    "an edge list": lambda sample: list(map(tuple, sample.edges.tolist())),
    "a networkx Graph": partial(as_networkx, networkx.Graph),
    "a networkx DiGraph": partial(as_networkx, networkx.DiGraph),
    "a networkx MultiDiGraph": partial(as_networkx, networkx.MultiDiGraph),
    "a SciPy COO matrix": partial(as_scipy, "coo"),
    "a SciPy CSR matrix": partial(as_scipy, "csr"),
}


def built_from(source, sample, readonly):
    return dgl.DGLGraph(source(sample), multigraph=sample.multigraph, readonly=readonly)


def built_with_flags(source, sample, readonly):
    return flagged(built_from(source, sample, readonly))


for label, source in SOURCES.items():
    for sample in GRAPHS:
        name, arguments = f"building: from {label}, {sample.name}", (source, sample)
        add(f"{name}, mutable", partial(built_from, *arguments, False))
        add(f"{name}, read-only", partial(built_from, *arguments, True), mutable_twin=f"{name}, mutable")
        add(f"{name}, flags when mutable", partial(built_with_flags, *arguments, False))
        add(f"{name}, flags when read-only", partial(built_with_flags, *arguments, True))


@case
def multigraph_flag_worked_out():
    return [flagged(dgl.DGLGraph(SOURCES["an edge list"](sample), readonly=True)) for sample in GRAPHS]


@case
def no_nodes():
    graph = dgl.DGLGraph()
    return flagged(graph), pickle.loads(pickle.dumps(graph)), graph.has_node(0)


@on_graphs(forms=["mutable"])
def growing_between_queries(graph, rng):
    add_features(graph, rng)
    states = []
    for count in (0, 1, 3):
        graph.add_nodes(count, {"x": values(rng, count, 3)} if count else None)
        graph.add_edge(len(graph) - 1, 0)
        u, v = some_nodes(graph, rng), some_nodes(graph, rng)
        graph.add_edges(u, v, {"w": values(rng, len(u), 3)})
        graph.add_edges(u[:1], v)
        graph.add_edges(u, v[:1])
        graph.update_all(dgl.function.u_mul_e("x", "w", "m"), dgl.function.sum("m", "y"))
        states.append(plain([graph, graph.in_degrees(), graph.successors(0)]))
    graph.clear()
    states.append(plain(flagged(graph)))
    graph.add_nodes(2)
    graph.add_edge(1, 0)
    return states, graph


@on_graphs(forms=["mutable"])
def removal(graph, rng):
    add_features(graph, rng)
    graph.remove_edges(some_edges(graph, rng))
    fewer_edges = plain(graph)
    graph.remove_nodes(some_nodes(graph, rng)[:3])
    fewer_nodes = plain(graph)
    graph.add_nodes(1)
    graph.add_edge(0, len(graph) - 1)
    return fewer_edges, fewer_nodes, flagged(graph)


@on_graphs(forms=["read-only"])
def refused_when_read_only(graph, rng):
    refusal(graph.add_nodes, 1)
    refusal(graph.add_edge, 0, 1)
    refusal(graph.add_edges, [0], [1])
    refusal(graph.line_graph)
    refusal(dgl.batch, [graph, EDGELESS.build("mutable")])
    return graph


@on_graphs(stock_form="read-only")
def switching_forms(graph, rng):
    add_features(graph, rng)
    graph.readonly(False)
    graph.add_nodes(1)
    graph.add_edge(len(graph) - 1, 0)
    mutable = plain(flagged(graph))
    graph.readonly()
    return mutable, flagged(graph)


@on_graphs(samples=[*GRAPHS, EDGELESS], stock_form="read-only")
def pickling(graph, rng):
    add_features(graph, rng)
    return pickle.loads(pickle.dumps(graph)), copy.deepcopy(graph)


@on_graphs(forms=FORMS[:2])
def pickling_keeps_flags(graph, rng):
    return flagged(pickle.loads(pickle.dumps(graph)))


@on_graphs(stock_form="read-only")
def through_networkx(graph, rng):
    add_features(graph, rng)
    converted, back = graph.to_networkx(["x"], ["w"]), dgl.DGLGraph(multigraph=graph.is_multigraph)
    back.from_networkx(converted, ["x"], ["w"])
    return list(converted.edges(data="id")), back


@on_graphs()
def through_scipy(graph, rng):
    back = dgl.DGLGraph()
    back.from_scipy_sparse_matrix(graph.adjacency_matrix_scipy(transpose=True, fmt="coo"))
    return back


@on_graphs(stock_form="mutable")
def feature_views(graph, rng):
    add_features(graph, rng)
    nodes, edges = some_nodes(graph, rng), some_edges(graph, rng)
    graph.nodes[nodes].data["x"] = values(rng, len(nodes), 3)
    graph.edges[edges].data["w"] = values(rng, len(edges), 3)
    graph.to(torch.device("cpu"))
    return (
        dict(graph.edges[graph.find_edges(edges)].data),
        graph.filter_nodes(lambda nodes: nodes.data["x"][:, 0] > 0),
        graph.filter_edges(lambda edges: edges.src["x"][:, 0] > edges.data["w"][:, 0]),
        graph,
    )
