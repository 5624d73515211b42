"""Samplers and their NodeFlows: exactly where the fan-out covers every edge, and by their rules otherwise."""

from collections import Counter

import dgl.function as fn
import numpy as np
import torch
from dgl.contrib.sampling import LayerSampler, NeighborSampler

from .messages import doubled, ordered_reducer
from .registry import either, on_graphs, ours_only
from .samples import CONNECTED, READ_ONLY_FORMS, add_features, from_edges, some_nodes, with_gradients

CPU = torch.device("cpu")
SIDES = [{"side": "in"}, {"side": "out"}]
EXACT = {"forms": READ_ONLY_FORMS, "stock_form": "read-only"}


def full_flows(graph, batch_size, **options):
    return list(NeighborSampler(graph, batch_size, expand_factor=graph.number_of_edges(), **options))


def layout(flow):
    layers, edges = range(flow.num_layers), torch.arange(flow.number_of_edges())
    return {
        "graph": flow,
        "layers": [(flow.layer_nid(layer), flow.layer_parent_nid(layer)) for layer in layers],
        "block sizes": [flow.block_size(block) for block in range(flow.num_blocks)],
        "parent edges": flow.map_to_parent_eid(edges),
    }


@on_graphs([{**side, **loops} for side in SIDES for loops in either("add_self_loop")], **EXACT)
def whole_neighbourhoods(graph, rng, side, add_self_loop):
    options = {"neighbor_type": side, "add_self_loop": add_self_loop}
    seeds = some_nodes(graph, rng, repeats=True)
    flows = [flow for hops in (1, 3) for flow in full_flows(graph, 5, num_hops=hops, seed_nodes=seeds, **options)]
    return [layout(flow) for flow in flows]


@on_graphs([{"num_workers": 3}, {"prefetch": True}, {"num_workers": 2, "prefetch": True}], **EXACT)
def epochs(graph, rng, **options):
    sampler = NeighborSampler(graph, len(graph) // 7 + 1, expand_factor=graph.number_of_edges(), **options)
    return [[layout(flow) for flow in sampler] for _ in range(2)]


@on_graphs(either("add_self_loop"), samples=CONNECTED, **EXACT)
def blocks(graph, rng, add_self_loop):
    flow = full_flows(graph, 4, num_hops=2, seed_nodes=some_nodes(graph, rng), add_self_loop=add_self_loop)[0]
    return [
        {
            "edges": [flow.block_edges(block, remap_local) for remap_local in (False, True)],
            "ids": flow.block_eid(block),
            "adjacency": flow.block_adjacency_matrix(block, CPU),
            "incidence": [flow.block_incidence_matrix(block, side, CPU) for side in ("in", "out")],
            "degrees": [flow.layer_out_degree(block), flow.layer_in_degree(block + 1)],
            "nodes": flow.map_from_parent_nid(block, flow.layer_parent_nid(block)[:2]),
        }
        for block in range(flow.num_blocks)
    ]


def message(edges):
    return {"m": edges.src["x"] * edges.data["w"]}


FUNCTIONS = {
    "copy_src": (fn.copy_src("x", "m"), fn.sum("m", "x")),
    "u_mul_e": (fn.u_mul_e("x", "w", "m"), fn.sum("m", "x")),
    "e_sub_v": (fn.e_sub_v("w", "x", "m"), fn.max("m", "x")),
    "hand-written message": (message, fn.sum("m", "x")),
    "hand-written": (message, ordered_reducer),
}


@on_graphs(
    [{"functions": name, **partly} for name in FUNCTIONS for partly in either("partly")], samples=CONNECTED, **EXACT
)
def computing(graph, rng, functions, partly):
    inputs = add_features(graph, rng, gradients=True)
    flow = full_flows(graph, 6, num_hops=2, seed_nodes=some_nodes(graph, rng))[0]
    flow.copy_from_parent()
    if partly:
        flow.apply_layer(0, doubled)
        flow.apply_block(1, lambda edges: {"w": message(edges)["m"] + edges.dst["x"]})
        flow.block_compute(0, *FUNCTIONS[functions])
        flow.block_compute(1, *FUNCTIONS[functions], v=flow.layer_nid(2)[1::2].contiguous())
    else:
        flow.prop_flow(*FUNCTIONS[functions], doubled)
    result = with_gradients(flow.layers[2].data["x"], inputs, rng)
    graph.ndata["x"] = graph.ndata["x"].detach()
    flow.copy_to_parent(node_embed_names=[[], [], ["x"]], edge_embed_names=None)
    return result, graph.ndata


def parent_edges_by_node(graph, flow, block, side):
    """Checks that a block's edges are the parent's, and groups their ids by the node that drew them."""
    ids = flow.block_eid(block)
    ends = [flow.map_to_parent_nid(nodes) for nodes in flow.find_edges(ids)]
    parent_ids = flow.map_to_parent_eid(ids)
    assert all(map(torch.equal, ends, graph.find_edges(parent_ids)))
    drawn = {}
    for node, edge in zip(ends[side == "in"].tolist(), parent_ids.tolist()):
        drawn.setdefault(node, []).append(edge)
    return drawn, set(ends[side != "in"].tolist())


@on_graphs(SIDES, samples=CONNECTED, forms=["read-only"])
def limited_fan_out(graph, rng, side, fan_out=3):
    seeds = []
    for flow in NeighborSampler(graph, 7, fan_out, num_hops=2, neighbor_type=side, shuffle=True, num_workers=2):
        seeds += flow.layer_parent_nid(-1).tolist()
        for block in range(flow.num_blocks):
            drawn, neighbours = parent_edges_by_node(graph, flow, block, side)
            assert flow.layer_parent_nid(block).tolist() == sorted(neighbours)
            assert drawn.keys() == set(flow.layer_parent_nid(block + 1).tolist())
            for node, edges in drawn.items():
                assert edges == sorted(set(edges))
                assert len(edges) == min(fan_out, getattr(graph, f"{side}_degree")(node))
    return sorted(seeds)


@on_graphs(samples=CONNECTED, forms=["read-only"])
def layer_wise(graph, rng, sizes=(6, 4)):
    batches = []
    for flow in LayerSampler(graph, 5, list(sizes), seed_nodes=some_nodes(graph, rng), num_workers=2):
        batches.append(flow.layer_parent_nid(-1))
        for block, size in enumerate(sizes):
            earlier, later = flow.layer_parent_nid(block).tolist(), flow.layer_parent_nid(block + 1).tolist()
            drawn, neighbours = parent_edges_by_node(graph, flow, block, "in")
            assert 1 <= len(earlier) <= size and sorted(earlier) == sorted(neighbours)
            for node in later:
                sources, _, ids = (part.tolist() for part in graph.in_edges(node, "all"))
                assert sorted(drawn.get(node, [])) == sorted(i for u, i in zip(sources, ids) if u in earlier)
    return batches


@ours_only
def draws_are_uniform():
    """Stock repeats its draws until the clock's next second."""
    star, seeds = from_edges([(leaf, 0) for leaf in range(1, 11)], readonly=True), torch.zeros(1000, dtype=torch.int64)
    for sampler in NeighborSampler(star, 1, 1, seed_nodes=seeds), LayerSampler(star, 1, [1], seed_nodes=seeds):
        counts = Counter(int(flow.layer_parent_nid(0)) for flow in sampler)
        assert np.allclose([counts[leaf] for leaf in range(1, 11)], 100, atol=45), counts
