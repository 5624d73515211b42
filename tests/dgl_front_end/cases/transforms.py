"""Graphs made from other graphs: subgraphs, transforms and batches."""

import pickle

import dgl
import dgl.function as fn
import torch
from dgl.utils import toindex

from .building import flagged
from .plain import plain
from .registry import either, on_graphs
from .samples import ACYCLIC, EDGELESS, PLAIN_FORMS, SMALL, add_features, some_edges, some_nodes, values


def with_parent_ids(subgraph):
    subgraph.copy_from_parent()
    return plain([subgraph, subgraph.parent_nid, subgraph.parent_eid])


@on_graphs(stock_form="read-only")
def node_subgraph(graph, rng):
    add_features(graph, rng)
    nodes = some_nodes(graph, rng)
    subgraph = graph.subgraph(nodes)
    others = graph.subgraphs([nodes.sort()[0], nodes[:1], torch.arange(len(graph))])
    parts = [with_parent_ids(part) for part in [subgraph, *others]]
    subgraph.ndata["x"] = subgraph.ndata["x"] * 2
    subgraph.copy_to_parent()
    return parts, graph


@on_graphs(forms=PLAIN_FORMS)
def positions_in_a_subgraph(graph, rng):
    """Through the graph index, as the subgraph's own method fails in Python on any library."""
    nodes, everything = some_nodes(graph, rng), toindex(graph.nodes())
    subgraphs = [graph._graph.node_subgraph(toindex(chosen)) for chosen in (nodes, nodes.sort()[0])]
    return [dgl.graph_index.map_to_subgraph_nid(subgraph, everything).tonumpy() for subgraph in subgraphs]


@on_graphs(either("preserve_nodes"))
def edge_subgraph(graph, rng, preserve_nodes):
    add_features(graph, rng)
    choices = some_edges(graph, rng), some_edges(graph, rng, repeats=True), [0]
    return [with_parent_ids(graph.edge_subgraph(edges, preserve_nodes)) for edges in choices]


@on_graphs(either("backtracking"), forms=["mutable"])
def line_graph(graph, rng, backtracking):
    add_features(graph, rng)
    return flagged(graph.line_graph(backtracking, shared=True))


@on_graphs(stock_form="read-only")
def reverse(graph, rng):
    add_features(graph, rng)
    return graph.reverse(share_ndata=True, share_edata=True)


@on_graphs(stock_form="read-only")
def to_simple_graph(graph, rng):
    return flagged(dgl.to_simple_graph(graph))


@on_graphs(either("readonly"), stock_form="mutable")
def to_bidirected(graph, rng, readonly):
    return flagged(dgl.to_bidirected(graph, readonly))


def members(graph, rng, samples=(*SMALL, *ACYCLIC)):
    graphs = [graph, *(sample.build(PLAIN_FORMS[graph.is_readonly]) for sample in samples)]
    for member in graphs:
        add_features(member, rng)
        member.ndata["weight"] = values(rng, len(member), 1).abs()
        member.edata["weight"] = values(rng, member.number_of_edges(), 1).abs()
    return graphs


@on_graphs()
def batching(graph, rng):
    batch = dgl.batch(members(graph, rng, [SMALL[0], EDGELESS, SMALL[1]]))
    batch.update_all(fn.u_mul_e("x", "w", "m"), fn.sum("m", "y"))
    sizes = batch.batch_size, batch.batch_num_nodes, batch.batch_num_edges
    return sizes, batch, dgl.unbatch(batch), dgl.batch([batch, batch]), dgl.unbatch(dgl.batch([graph]))


@on_graphs(forms=["mutable"])
def batching_graphs_without_nodes(graph, rng):
    batch = dgl.batch([dgl.DGLGraph(), graph, dgl.DGLGraph()])
    return batch, dgl.unbatch(batch), pickle.loads(pickle.dumps(batch))


@on_graphs()
def equal_partition(graph, rng):
    union = dgl.graph_index.disjoint_union([graph._graph] * 3)
    return [dgl.DGLGraph(part) for part in dgl.graph_index.disjoint_partition(union, 3)]


@on_graphs(forms=PLAIN_FORMS)
def readouts(graph, rng):
    results = []
    for whole in (graph, dgl.batch(members(graph, rng))):
        for kind, field in [("nodes", "x"), ("edges", "w")]:
            results += [getattr(dgl, f"{how}_{kind}")(whole, field) for how in ("sum", "mean", "max")]
            results += [getattr(dgl, f"{how}_{kind}")(whole, field, "weight") for how in ("sum", "mean")]
    return results


@on_graphs(forms=PLAIN_FORMS)
def flags_of_derived_graphs(graph, rng):
    batch = dgl.batch([graph, graph])
    derived = [graph.subgraph(some_nodes(graph, rng)), graph.edge_subgraph(some_edges(graph, rng)), batch]
    return [(made.is_readonly, made.is_multigraph) for made in derived + dgl.unbatch(batch)]
