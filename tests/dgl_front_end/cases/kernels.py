"""Every built-in message with every built-in reducer, with gradients, by every route into the kernels."""

from functools import partial
from itertools import permutations

import dgl.function as fn
import numpy as np
import torch

from .registry import add_on_graphs
from .samples import LARGE, MULTIGRAPH, PLAIN_FORMS, SIMPLE, some_edges, some_nodes, values, with_gradients

OPERATORS = ("add", "sub", "mul", "div")
MESSAGES = ["copy_u", "copy_e"] + [f"{a}_{op}_{b}" for a, b in permutations("uve", 2) for op in OPERATORS]
BROADCASTS = [((), ()), ((5,), (5,)), ((5,), (1,)), ((1,), (5,)), ((2, 1, 3), (4, 1)), ((3,), (2, 3))]
# Around the sizes of vector registers and of blocks of them.
WIDE = [((width,), (other,)) for width in (8, 17, 64, 131) for other in (width, 1)] + [((4, 16), (4, 1))]


def send_then_recv(graph, rng, message, reducer):
    graph.send(some_edges(graph, rng), message)
    graph.recv(graph.nodes(), reducer)


ROUTES = {
    "update_all": lambda graph, rng, *functions: graph.update_all(*functions),
    "send_and_recv": lambda graph, rng, *functions: graph.send_and_recv(some_edges(graph, rng), *functions),
    "pull": lambda graph, rng, *functions: graph.pull(some_nodes(graph, rng), *functions),
    "push": lambda graph, rng, *functions: graph.push(some_nodes(graph, rng), *functions),
    "send then recv": send_then_recv,
}


def operands(graph, rng, message, shapes):
    """Puts the message's inputs on the graph. Returns them and the built-in function."""
    targets = message[-1] if message.startswith("copy") else message[0] + message[-1]
    fields, inputs = ["left", "right"][: len(targets)], []
    for field, target, shape in zip(fields, targets, shapes):
        data, rows = (graph.edata, graph.number_of_edges()) if target == "e" else (graph.ndata, len(graph))
        data[field] = values(rng, rows, *shape).requires_grad_()
        inputs.append(data[field])
    return inputs, getattr(fn, message)(*fields, "m")


def reduced(graph, rng, message, reducer, route, broadcasts):
    results = []
    for shapes in broadcasts:
        inputs, function = operands(graph, rng, message, shapes)
        ROUTES[route](graph, rng, function, reducer)
        results.append(with_gradients(graph.ndata.pop("out"), inputs, rng))
    return results


def with_zero_fill(graph, rng, **options):
    """Stock's max and min leave the largest float on a node without messages."""
    results = reduced(graph, rng, **options)
    for result in results:
        output = result["output"].detach()
        result["output"] = output.masked_fill(output.abs() == float(np.finfo(np.float32).max), 0)
    return results


def extreme_by_hand(name, nodes):
    """Takes the first of equal messages. Parallel edges tie, and stock's built-in gives each the whole gradient."""
    messages = nodes.mailbox["m"]
    first = getattr(messages.detach().numpy(), f"arg{name}")(1)
    return {"out": messages.gather(1, torch.from_numpy(first).unsqueeze(1)).squeeze(1)}


def on_edges(graph, rng, message, partly):
    results = []
    for shapes in BROADCASTS:
        inputs, function = operands(graph, rng, message, shapes)
        graph.apply_edges(function, *([some_edges(graph, rng)] if partly else []))
        results.append(with_gradients(graph.edata.pop("m"), inputs, rng))
    return results


def add_reduction(message, reducer, route, sample, broadcasts):
    options = {
        "message": message,
        "reducer": getattr(fn, reducer)("m", "out"),
        "route": route,
        "broadcasts": broadcasts,
    }
    detour = None
    if reducer in ("max", "min") and sample.multigraph:
        detour = partial(reduced, **{**options, "reducer": partial(extreme_by_hand, reducer)})
    elif reducer in ("max", "min"):
        detour = partial(with_zero_fill, **options)
    name = f"kernels: {message} and {reducer} by {route}"
    add_on_graphs(name, partial(reduced, **options), [sample], PLAIN_FORMS, detour=detour)


for message in MESSAGES:
    for reducer in ("sum", "max", "min", "prod"):
        for route in ROUTES:
            add_reduction(message, reducer, route, SIMPLE, BROADCASTS if route == "update_all" else BROADCASTS[1::3])
        add_reduction(message, reducer, "update_all", MULTIGRAPH, BROADCASTS)
    for label, partly in [("all", False), ("some", True)]:
        run = partial(on_edges, message=message, partly=partly)
        add_on_graphs(f"kernels: {message} on {label} edges", run, [SIMPLE, MULTIGRAPH], PLAIN_FORMS)

for message in ("copy_u", "copy_e", "u_mul_e", "u_add_v"):
    for reducer in ("sum", "max"):
        add_reduction(message, reducer, "update_all", LARGE, WIDE)
