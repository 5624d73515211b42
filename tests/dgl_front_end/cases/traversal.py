"""Traversal orders, and propagation along them."""

from itertools import product

import dgl
import dgl.function as fn

from .messages import message, ordered_reducer
from .registry import either, on_graphs
from .samples import ACYCLIC, SMALL, add_features, some_nodes, with_gradients

DIRECTIONS = either("reverse")


def starts(graph, rng):
    return 0, len(graph) - 1, some_nodes(graph, rng)[:3], some_nodes(graph, rng, repeats=True)[:6]


@on_graphs(DIRECTIONS, stock_form="mutable")
def breadth_first(graph, rng, reverse):
    searches = dgl.bfs_nodes_generator, dgl.bfs_edges_generator
    return [search(graph, sources, reverse) for sources in starts(graph, rng) for search in searches]


@on_graphs(DIRECTIONS, stock_form="mutable")
def depth_first(graph, rng, reverse):
    return [dgl.dfs_edges_generator(graph, sources, reverse) for sources in starts(graph, rng)]


@on_graphs(DIRECTIONS, samples=[*SMALL, *ACYCLIC], stock_form="mutable")
def labelled_depth_first(graph, rng, reverse):
    return [
        dgl.dfs_labeled_edges_generator(graph, sources, reverse, *options)
        for sources in starts(graph, rng)
        for options in product((False, True), repeat=3)
    ]


@on_graphs(DIRECTIONS, samples=ACYCLIC, stock_form="mutable")
def topological(graph, rng, reverse):
    return dgl.topological_nodes_generator(graph, reverse)


def busiest(graph):
    return int((graph.in_degrees() * graph.out_degrees()).argmax())


PROPAGATIONS = {
    "topological": dgl.prop_nodes_topo,
    "breadth-first": lambda graph, **options: dgl.prop_nodes_bfs(graph, busiest(graph), **options),
    "depth-first": lambda graph, **options: dgl.prop_edges_dfs(graph, busiest(graph), has_reverse_edge=True, **options),
    "by edges": lambda graph, reverse, **options: graph.prop_edges(
        dgl.bfs_edges_generator(graph, busiest(graph), reverse), **options
    ),
}


@on_graphs(
    [
        {"order": order, "reverse": reverse, "built_in": built_in}
        for order, reverse, built_in in product(PROPAGATIONS, (False, True), (False, True))
    ],
    samples=ACYCLIC,
    stock_form="mutable",
)
def propagation(graph, rng, order, reverse, built_in):
    inputs = add_features(graph, rng, gradients=True)
    send, reducer = (fn.u_add_e("x", "w", "m"), fn.sum("m", "x")) if built_in else (message, ordered_reducer)
    PROPAGATIONS[order](graph, reverse=reverse, message_func=send, reduce_func=reducer)
    return with_gradients(graph.ndata["x"], inputs, rng)
