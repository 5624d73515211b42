"""Graph convolutions, layers for molecules, and scores for links."""

from collections.abc import Callable

import numpy as np

from .. import core as c
from ..core import FLOAT, Value
from .arrays import lookup
from .elements import silu
from .features import Features, plus_root, projected_edges
from .layer import Layer
from .layers import activation, mlp, normalized
from .messages import aggregate, weighted
from .operands import Floats, Ids
from .recurrent import gru
from .statistics import l2_normalize
from .table import lowers
from .topology import Relations, Topology


def _propagated(layer: Layer, x: Value, mix: Callable[[Value], Value]) -> Value:
    """A linear layer and a linear mix of rows. The narrower rows are the ones that travel."""
    inputs, outputs = layer["weight"].shape
    return layer.biased(mix(x) @ layer["weight"] if c.larger(inputs, outputs) == outputs else mix(x @ layer["weight"]))


def _inverse_root(degrees: Value, at_zero: float = 0) -> Value:
    return c.where(degrees, 1 / c.sqrt(c.where(degrees, degrees, 1)), at_zero)[:, None]


@lowers("Gcn.apply", "Gcn.apply_weighted")
def gcn(layer: Layer, topology: Topology, x: Features, weights: Floats | None = None) -> Value:
    by_in_degrees = layer.settings["in_degrees"]
    leaving, entering = (
        _inverse_root(own.reduce(weights) if weights else own.in_degrees, bool(weights) and not by_in_degrees)
        for own in (topology if by_in_degrees else topology.reversed(), topology)
    )
    return _propagated(
        layer, x.sources(topology), lambda h: aggregate(topology, h * leaving, "sum", weights) * entering
    )


@lowers("Gcn.apply_sampled")
def sampled_gcn(layer: Layer, whole: Topology, block: Topology, x: Features) -> Value:
    leaving = _inverse_root(
        (whole.in_degrees if layer.settings["in_degrees"] else whole.out_degrees)[block.parent_nodes]
    )
    degrees = whole.in_degrees[whole.targets[block.parent_edges]]
    entering = c.sqrt(c.scattered(degrees, block.targets, block.target_count, "max"))[:, None]
    return _propagated(layer, x.sources(block), lambda h: aggregate(block, h * leaving, "mean") * entering)


@lowers("GraphSage.apply", "GraphSage.apply_weighted")
def graph_sage(layer: Layer, topology: Topology, x: Features, weights: Floats | None = None) -> Value:
    sent, reduce = x.sources(topology), layer.settings["reduce"]
    sent = c.relu(layer.linear("projection", sent)) if "projection" in layer else sent
    if reduce in ("sum", "mean"):
        received = _propagated(layer.part("neighbors"), sent, lambda h: aggregate(topology, h, reduce, weights))
    else:
        received = layer.linear("neighbors", aggregate(topology, sent, reduce, weights))
    y = plus_root(layer, "own", topology, x, received)
    return l2_normalize(y) if layer.settings["normalize"] else y


@lowers("Gin.apply", "Gin.apply_weighted", "Gine.apply", "Gine.apply_weighted")
def gin(
    layer: Layer, topology: Topology, x: Features, edges: Floats | None = None, weights: Floats | None = None
) -> Value:
    messages = topology.at_sources(x.sources(topology))
    if along := projected_edges(layer, topology, edges):
        messages = c.relu(messages + along)
    factor = 1 + layer.settings["epsilon"] + layer.weights.get("learned_epsilon", 0)
    h = x.targets(topology) * factor + topology.reduce(weighted(topology, messages, weights))
    if "mlp" in layer:
        return mlp(layer.part("mlp"), h)
    return layer.linear("output", activation(layer, normalized(layer, "norm", layer.linear("hidden", h))))


@lowers("EdgeConv.apply", "EdgeConv.apply_weighted")
def edge_conv(layer: Layer, topology: Topology, x: Features, weights: Floats | None = None) -> Value:
    sent, own = topology.at_sources(x.sources(topology)), topology.at_targets(x.targets(topology))
    messages = mlp(layer.part("mlp"), c.concat([own, sent - own], -1))
    return topology.reduce(weighted(topology, messages, weights), layer.settings["reduce"])


def _by_relation(relations: Relations, x: Value, weights: Value | None, reduce: str, matrices: Value) -> Value:
    """Each node has an inbox for each type, and one product transforms and adds them."""
    topology, (count, inputs, _) = relations.topology, matrices.shape
    messages = weighted(topology, topology.at_sources(x), weights)
    inboxes, fill = topology.targets * count + relations.types, 0 if reduce == "product" else None
    received = c.segment(messages, inboxes, topology.target_count * count, reduce, fill)
    return c.reshape(received, [topology.target_count, count * inputs]) @ c.merge(matrices, 0, 2)


@lowers("RelationalGcn.apply", "RelationalGcn.apply_weighted")
def relational_gcn(layer: Layer, relations: Relations, x: Features, weights: Floats | None = None) -> Value:
    matrices, inputs, blocks = layer["weights"], layer.settings["inputs"], layer.settings["blocks"] or 1
    if "coefficients" in layer:
        mixed = layer["coefficients"] @ c.merge(matrices, 1, 3)
        matrices = c.reshape(mixed, [mixed.shape[0], *matrices.shape[1:]])
    if blocks > 1:
        block_of_row = c.constant(np.eye(blocks)[np.arange(inputs) * blocks // inputs, :, None], FLOAT)
        matrices = c.merge(matrices[:, :, None] * block_of_row, 2, 4)
    received = _by_relation(relations, x.of_sources, weights, layer.settings["reduce"], matrices)
    return plus_root(layer, "own", relations.topology, x, received)


@lowers("GatedGraph.apply", "GatedGraph.apply_weighted")
def gated_graph(layer: Layer, relations: Relations, x: Features, weights: Floats | None = None) -> Value:
    h, count = x.targets(relations.topology), layer.settings["relations"]
    for step in range(layer.settings["steps"]):
        matrices = layer["weights"][step * count : (step + 1) * count] if layer.settings["untied"] else layer["weights"]
        sent = x.of_sources if x.of_targets else h
        received = _by_relation(relations, sent, weights, layer.settings["reduce"], matrices)
        if layer.settings["reset_after"]:
            r, z, n = c.chunks(layer.linear("gru/input", received), 3)
            own_r, own_z, own_n = c.chunks(layer.linear("gru/hidden", h), 3)
            candidate = c.tanh(n + c.sigmoid(r + own_r) * own_n)
            h = candidate + c.sigmoid(z + own_z) * (h - candidate)
        else:
            h = gru(layer.part("gru/0"), received, h)
    return h


def _statistic(name: str, topology: Topology, messages: Value) -> Value:
    if name not in ("var", "std"):
        return topology.reduce(messages, name)
    centred = messages - topology.at_targets(topology.reduce(messages, "mean"))
    variance = topology.reduce(centred * centred, "mean")
    return variance if name == "var" else c.sqrt(c.maximum(variance, 1e-5)) * (variance > 1e-5)


def _scaled(layer: Layer, scaler: str, x: Value, degrees: Value) -> Value:
    if scaler == "identity":
        return x
    ratio = degrees / layer["linear_delta"] if scaler.endswith("linear") else c.log(degrees + 1) / layer["delta"]
    return x * ratio if scaler in ("amplification", "linear") else x / ratio


@lowers("Pna.apply", "Pna.apply_with_edges")
def pna(layer: Layer, topology: Topology, x: Features, edges: Floats | None = None) -> Value:
    aggregators = layer.settings["aggregators"] or ["mean", "min", "max", "std"]
    scalers = layer.settings["scalers"] or ["identity", "amplification", "attenuation"]
    along, degrees = projected_edges(layer, topology, edges), c.maximum(topology.in_degrees, 1)[:, None]
    towers, results = layer.settings["towers"], []
    for at in range(towers):
        sides = x.sources(topology), x.targets(topology)
        sent, own = (c.chunks(side, towers)[at] if layer.settings["split_inputs"] else side for side in sides)
        parts = [topology.at_targets(own), topology.at_sources(sent), *([along] if along else [])]
        messages = mlp(layer.part(f"messages/{at}"), c.concat(parts, -1))
        statistics = c.concat([_statistic(name, topology, messages) for name in aggregators], -1)
        scaled = [_scaled(layer, scaler, statistics, degrees) for scaler in scalers]
        results.append(mlp(layer.part(f"updates/{at}"), c.concat([own, *scaled], -1)))
    return layer.linear("output", c.concat(results, -1))


@lowers("DirectedMpnn.apply")
def directed_mpnn(layer: Layer, topology: Topology, x: Features, edges: Floats) -> Value:
    from_nodes = topology.at_sources(layer.linear("nodes", x.sources(topology)))
    h = first = c.relu(from_nodes + layer.linear("edges", topology.edge_rows(edges)))
    reverses = topology.reverse_edges()
    for _ in range(0 if x.of_targets else layer.settings["steps"]):
        message = topology.at_sources(topology.reduce(h)) - c.where(reverses[:, None] >= 0, h[reverses], 0)
        h = c.relu(first + layer.linear("message", message))
    return c.relu(layer.linear("output", c.concat([x.targets(topology), topology.reduce(h)], -1)))


def _shifted_softplus(x: Value) -> Value:
    """The shift rounds away what `Softplus` is careful about, and ONNX Runtime computes this much faster."""
    return c.with_gradient_of(c.relu(x) + c.log(c.exp(-c.absolute(x)) * 0.5 + 0.5), c.softplus(x))


@lowers("SchNetInteraction.apply")
def schnet(layer: Layer, topology: Topology, x: Features, basis: Floats, envelope: Floats) -> Value:
    filters = layer.linear("filter", _shifted_softplus(layer.linear("filter_hidden", topology.edge_rows(basis))))
    received = aggregate(
        topology, layer.linear("input", x.sources(topology)), "sum", weighted(topology, filters, envelope)
    )
    return layer.linear("output", _shifted_softplus(layer.linear("hidden", received)))


@lowers("Painn.apply")
def painn(
    layer: Layer,
    topology: Topology,
    scalars: Features,
    vectors: Features | None,
    basis: Floats,
    envelope: Floats,
    directions: Floats,
) -> list[Value]:
    envelope = topology.edge_rows(envelope)[:, None]
    filters = layer.linear("filter", c.concat([topology.edge_rows(basis) * envelope, envelope], -1))
    sent = layer.linear("message", silu(layer.linear("message_hidden", scalars.sources(topology))))
    a, b, d = c.chunks(topology.at_sources(sent) * filters, 3)
    s, arriving = scalars.targets(topology) + topology.reduce(a), d[:, None] * topology.edge_rows(directions)[..., None]
    if vectors:
        v = vectors.targets(topology) + topology.reduce(arriving + topology.at_sources(vectors.of_sources) * b[:, None])
    else:
        v = topology.reduce(arriving)
    by_u, by_v = c.chunks(layer.linear("mix", v), 2)
    lengths = c.sqrt(c.total(by_v * by_v, 1) + 1e-8)
    f, g, h = c.chunks(layer.linear("update", silu(layer.linear("update_hidden", c.concat([s, lengths], -1)))), 3)
    return [s + f + g * c.total(by_u * by_v, 1), v + h[:, None] * by_u]


@lowers("DotProduct.apply", "DistMult.apply")
def link_scores(layer: Layer, topology: Topology, x: Features, types: Ids | None = None) -> Value:
    queries = topology.at_sources(x.sources(topology))
    if types:
        queries = queries * lookup(layer["vectors"], topology.edge_rows(types) if types.ndim else types)
    return c.total(queries * topology.at_targets(x.targets(topology)), -1)


@lowers("DistMult.score_all")
def score_all(layer: Layer, x: Floats, types: Ids, candidates: Floats) -> Value:
    return (x * lookup(layer["vectors"], types)) @ c.transposed(candidates)
