"""Message passing with hand-written functions, partial sends, and the layers of dgl.nn."""

import dgl.function as fn
import torch
from dgl.nn.pytorch import GraphConv, edge_softmax

from .kernels import ROUTES
from .plain import plain
from .registry import either, on_graphs
from .samples import (
    CONNECTED,
    EDGELESS,
    PLAIN_FORMS,
    SMALL,
    add_features,
    some_edges,
    some_nodes,
    values,
    with_gradients,
)

EACH_ROUTE = [{"route": route} for route in ROUTES]


def message(edges):
    return {"m": edges.src["x"] * edges.data["w"] + edges.dst["x"]}


def weighted_by_place(messages):
    """A mean over axis 1 that changes with the order."""
    weights = torch.linspace(1, 2, messages.shape[1]).view(1, -1, 1)
    return (messages * weights).mean(1)


def ordered_reducer(nodes):
    return {"x": weighted_by_place(nodes.mailbox["m"]).tanh()}


def doubled(nodes):
    return {"x": nodes.data["x"] * 2}


@on_graphs(EACH_ROUTE, stock_form="mutable")
def hand_written(graph, rng, route):
    inputs = add_features(graph, rng, gradients=True)
    graph.register_apply_node_func(doubled)
    ROUTES[route](graph, rng, message, ordered_reducer)
    return with_gradients(graph.ndata["x"], inputs, rng)


@on_graphs(EACH_ROUTE, stock_form="mutable")
def built_in_message_with_hand_written_reducer(graph, rng, route):
    inputs = add_features(graph, rng, gradients=True)
    ROUTES[route](graph, rng, fn.src_mul_edge("x", "w", "m"), ordered_reducer)
    return with_gradients(graph.ndata["x"], inputs, rng)


@on_graphs(EACH_ROUTE)
def hand_written_message_with_built_in_reducer(graph, rng, route):
    inputs = add_features(graph, rng, gradients=True)
    ROUTES[route](graph, rng, message, fn.sum("m", "x"))
    return with_gradients(graph.ndata["x"], inputs, rng)


@on_graphs(EACH_ROUTE)
def lists_of_built_ins(graph, rng, route):
    inputs = add_features(graph, rng, gradients=True)
    messages = [fn.copy_src("x", "a"), fn.copy_edge("w", "b")]
    ROUTES[route](graph, rng, messages, [fn.sum("a", "y"), fn.sum("b", "z")])
    return with_gradients(graph.ndata["y"] * graph.ndata["z"], inputs, rng)


@on_graphs(either("built_in"), stock_form="mutable")
def in_place(graph, rng, built_in):
    x, w = add_features(graph, rng)
    send, reducer = (fn.u_mul_e("x", "w", "m"), fn.sum("m", "x")) if built_in else (message, ordered_reducer)

    def squashed(nodes):
        return {"x": nodes.data["x"].tanh()}

    graph.send_and_recv(some_edges(graph, rng), send, reducer, squashed, inplace=True)
    graph.pull(some_nodes(graph, rng), send, reducer, squashed, inplace=True)
    graph.push(some_nodes(graph, rng), send, reducer, squashed, inplace=True)
    graph.send(some_edges(graph, rng), send)
    graph.recv(some_nodes(graph, rng), reducer, squashed, inplace=True)
    graph.apply_nodes(doubled, some_nodes(graph, rng), inplace=True)
    graph.apply_edges(lambda edges: {"w": message(edges)["m"]}, some_edges(graph, rng), inplace=True)
    return x, w


@on_graphs(stock_form="mutable")
def several_sends_and_receives(graph, rng):
    add_features(graph, rng)
    graph.register_message_func(message)
    graph.register_reduce_func(ordered_reducer)
    states = []
    for _ in range(3):
        graph.send(some_edges(graph, rng))
        graph.send(graph.find_edges(some_edges(graph, rng)[:1]))
        graph.recv(some_nodes(graph, rng))
        states.append(plain(graph.ndata))
    graph.recv()
    return states, graph.ndata


@on_graphs(either("built_in"), samples=[EDGELESS, *SMALL], forms=PLAIN_FORMS)
def nodes_without_messages(graph, rng, built_in):
    add_features(graph, rng)
    graph.set_n_initializer(lambda shape, dtype, ctx, ids: torch.full(shape, 7, dtype=dtype))
    reducer = fn.sum("m", "x") if built_in else lambda nodes: {"x": nodes.mailbox["m"].sum(1)}
    graph.pull(len(graph) - 1, fn.copy_src("x", "m"), reducer, doubled)
    pulled = plain(graph.ndata)
    graph.update_all(fn.copy_src("x", "m"), reducer, doubled)
    return pulled, graph.ndata


@on_graphs()
def apply_edges(graph, rng):
    inputs = add_features(graph, rng, gradients=True)
    graph.apply_edges(message)
    graph.apply_edges(lambda edges: {"m": edges.data["m"] * edges.src["x"]}, some_edges(graph, rng))
    return with_gradients(graph.edata["m"], inputs, rng)


@on_graphs([{"by": by, "partly": partly} for by in ("src", "dst") for partly in (False, True)], stock_form="mutable")
def group_apply_edges(graph, rng, by, partly):
    inputs = add_features(graph, rng, gradients=True)

    def running_share(edges):
        return {"w": message(edges)["m"].softmax(1).cumsum(1)}

    graph.group_apply_edges(by, running_share, *([some_edges(graph, rng)] if partly else []))
    return with_gradients(graph.edata["w"], inputs, rng)


# The layer divides by the in-degree, so every node needs an edge.
@on_graphs([{"outputs": 2}, {"outputs": 6}], samples=CONNECTED)
def graph_convolution(graph, rng, outputs):
    torch.manual_seed(0)
    layer = GraphConv(4, outputs, activation=torch.tanh)
    x = values(rng, len(graph), 4).requires_grad_()
    return with_gradients(layer(x, graph), [x, *layer.parameters()], rng)


@on_graphs()
def softmax_over_edges(graph, rng):
    scores = [values(rng, graph.number_of_edges(), *shape).requires_grad_() for shape in [(1,), (4, 1)]]
    return [with_gradients(edge_softmax(graph, score), [score], rng) for score in scores]
