"""Graph layers with attention."""

from collections.abc import Callable

from .. import core as c
from ..core import FLOAT, Value
from .attention import multi_head
from .elements import leaky_relu
from .features import Features, plus_root, projected_edges
from .grouping import Groups
from .layer import Layer
from .layers import mlp, normalized
from .messages import edge_softmax
from .operands import Floats
from .statistics import l2_norm, mean
from .table import lowers
from .topology import Topology
from .transforms import node_subgraph

Attend = Callable[[Layer, Topology, Features, Value | None], list[Value]]


def _along_edges(name: str) -> Callable[[Attend], Attend]:
    """Registers a function that gives the result and the weights, also for the calls that give only the first."""

    def register(attend: Attend) -> Attend:
        @lowers(f"{name}.apply", f"{name}.apply_with_edges")
        def apply(layer: Layer, topology: Topology, x: Features, edges: Floats | None = None) -> Value:
            return attend(layer, topology, x, edges)[0]

        return lowers(f"{name}.attend")(attend)

    return register


def _heads(layer: Layer, x: Value) -> Value:
    heads = layer.settings["heads"]
    return c.reshape(x, [x.shape[0], heads, x.shape[1] // heads])


def _mixed(layer: Layer, topology: Topology, values: Value, weights: Value) -> Value:
    sums = topology.reduce(values * weights[..., None])
    return c.merge(sums, 1, 3) if layer.settings["concat"] else mean(sums, 1)


@_along_edges("Gat")
def gat(layer: Layer, topology: Topology, x: Features, edges: Floats | None) -> list[Value]:
    z = _heads(layer, x.sources(topology) @ layer["weight"])
    own = _heads(layer, x.targets(topology) @ layer.weights.get("targets/weight", layer["weight"]))
    scores = topology.at_sources(c.total(z * layer["source"], -1)) + topology.at_targets(
        c.total(own * layer["target"], -1)
    )
    if along := projected_edges(layer, topology, edges):
        scores = scores + c.total(_heads(layer, along) * layer["edges/attention"], -1)
    weights = edge_softmax(topology, leaky_relu(scores, layer.settings["slope"]))
    received = _mixed(layer, topology, topology.at_sources(z), weights)
    return [layer.biased(plus_root(layer, "residual", topology, x, received)), weights]


@_along_edges("GatV2")
def gat_v2(layer: Layer, topology: Topology, x: Features, edges: Floats | None) -> list[Value]:
    sent = topology.at_sources(layer.linear("source", x.sources(topology)))
    hidden = sent + topology.at_targets(layer.linear("target" if "target" in layer else "source", x.targets(topology)))
    if along := projected_edges(layer, topology, edges):
        hidden = hidden + along
    scores = c.total(_heads(layer, leaky_relu(hidden, layer.settings["slope"])) * layer["attention"], -1)
    weights = edge_softmax(topology, scores)
    received = _mixed(layer, topology, _heads(layer, sent), weights)
    return [layer.biased(plus_root(layer, "residual", topology, x, received)), weights]


def _scores(queries: Value, keys: Value) -> Value:
    return c.total(queries * keys, -1) / c.sqrt(c.cast(c.larger(keys.shape[-1], 1), FLOAT))


@_along_edges("GraphTransformer")
def graph_transformer(layer: Layer, topology: Topology, x: Features, edges: Floats | None) -> list[Value]:
    along = projected_edges(layer, topology, edges)

    def sent(name: str) -> Value:
        rows = topology.at_sources(layer.linear(name, x.sources(topology)))
        return _heads(layer, rows + along if along else rows)

    queries = topology.at_targets(_heads(layer, layer.linear("query", x.targets(topology))))
    weights = edge_softmax(topology, _scores(queries, sent("key")))
    m = _mixed(layer, topology, sent("value"), weights)
    if "own" not in layer:
        return [m, weights]
    r = layer.linear("own", x.targets(topology))
    if "gate" not in layer:
        return [m + r, weights]
    return [m + c.sigmoid(layer.linear("gate", c.concat([m, r, m - r], -1))) * (r - m), weights]


@lowers("Gps.apply")
def gps(layer: Layer, topology: Topology, x: Features, local: Floats | None) -> Value:
    own = x.targets(topology)
    h = normalized(layer, "attention_norm", own + multi_head(layer.part("attention"), own, own, topology), topology)
    if local:
        h = h + normalized(layer, "local_norm", own + topology.target_rows(local), topology)
    return normalized(layer, "output_norm", h + mlp(layer.part("mlp"), h), topology)


@lowers("Gps.attend")
def gps_with_weights(layer: Layer, topology: Topology, x: Features, local: Floats | None) -> list[Value]:
    pairs = topology.all_pairs()
    queries, keys = (_heads(layer, layer.linear(f"attention/{it}", x.targets(topology))) for it in ("query", "key"))
    scores = _scores(pairs.at_targets(queries), pairs.at_sources(keys))
    return [gps(layer, topology, x, local), edge_softmax(pairs, scores)]


@lowers("AttentionPooling.attend")
def pooled_with_weights(layer: Layer, topology: Topology, x: Features, values: Floats | None) -> list[Value]:
    own, graphs = x.targets(topology), topology.node_membership
    weights = edge_softmax(graphs, mlp(layer.part("gate"), own))
    return [graphs.reduce(topology.target_rows(values or own) * weights), c.squeeze(weights, -1)]


@lowers("AttentionPooling.apply", "AttentionPooling.apply_to")
def pooled(layer: Layer, topology: Topology, x: Features, values: Floats | None = None) -> Value:
    return pooled_with_weights(layer, topology, x, values)[0]


@lowers("TopKPooling.apply")
def top_k_pooling(layer: Layer, topology: Topology, x: Floats) -> tuple[Topology, Value]:
    x = topology.source_rows(x)
    scores = c.total(x * layer["projection"], -1) / l2_norm(layer["projection"])
    best_first = c.top_places(scores, topology.node_count)
    owners = topology.owners[best_first]
    graphs = Groups(owners, topology.graph_count)
    is_kept = graphs.ranks < c.ceil(graphs.sizes * float(layer.settings["ratio"]))[owners]
    nodes = best_first[graphs.order[c.nonzero(is_kept[graphs.order])]]
    return node_subgraph(topology, nodes), (x * c.tanh(scores)[:, None])[nodes]
