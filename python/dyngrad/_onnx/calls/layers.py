"""Norms, perceptrons and output layers."""

from collections.abc import Callable

import numpy as np

from .. import core as c
from ..core import DOUBLE, INT, Value
from . import elements, statistics
from .arrays import pick
from .layer import Layer
from .messages import readout
from .operands import Floats, Ids
from .table import lowers
from .topology import Topology

_ACTIVATIONS: dict[str, Callable[[Value], Value]] = {
    "elu": elements.elu,
    "gelu": c.gelu,
    "leaky_relu": elements.leaky_relu,
    "relu": c.relu,
    "silu": elements.silu,
    "tanh": c.tanh,
}
_EPSILON = 1e-5


def activation(layer: Layer, x: Value) -> Value:
    return _ACTIVATIONS[layer.settings["activation"]](x)


@lowers("LayerNorm.apply")
def layer_norm(layer: Layer, x: Floats) -> Value:
    return statistics.layer_norm(x, layer.settings["epsilon"], layer["gain"], layer["bias"])


@lowers("LayerNorm.per_graph")
def graph_norm(layer: Layer, topology: Topology | None, x: Floats) -> Value:
    def mean(rows: Value) -> Value:
        if topology is None:
            return statistics.mean(rows)
        return statistics.mean(readout(topology, rows, "mean"), -1, True)[topology.owners]

    centred = x - mean(x)
    return centred / c.sqrt(mean(centred * centred) + layer.settings["epsilon"]) * layer["gain"] + layer["bias"]


@lowers("BatchNorm.apply")
def batch_norm(layer: Layer, x: Floats) -> Value:
    scale = layer["gain"] / c.sqrt(layer["running_variance"] + layer.settings["epsilon"])
    return (x - layer["running_mean"]) * scale + layer["bias"]


def normalized(layer: Layer, name: str, x: Value, topology: Topology | None = None) -> Value:
    """By the part of that name, if there is one."""
    norm = layer.part(name, epsilon=_EPSILON)
    if not norm.weights:
        return x
    if "running_mean" in norm:
        return batch_norm(norm, x)
    return graph_norm(norm, topology, x) if layer.settings["norm"] == "graph_layer" else layer_norm(norm, x)


@lowers("Mlp.apply")
def mlp(layer: Layer, x: Floats) -> Value:
    count = len(layer.parts())
    for at in range(count):
        x = layer.linear(str(at), x)
        if at < count - 1 or not layer.settings.get("plain_last", True):
            x = activation(layer, normalized(layer, f"norms/{at}", x))
    return x


@lowers("FactoredSoftmax.log_probabilities")
def log_probabilities(layer: Layer, x: Floats) -> Value:
    clusters, of_clusters = layer.settings["clusters"], c.log_softmax(layer.linear("clusters", x))
    alone, names = c.full([*x.shape[:-1], 1], 0), map(str, range(max(clusters) + 1))
    within = [c.log_softmax(layer.linear(name, x)) if f"{name}/weight" in layer.weights else alone for name in names]
    columns = np.argsort(np.argsort(clusters, kind="stable"))
    return c.take(c.concat(within, -1), c.constant(columns, INT), -1) + c.take(
        of_clusters, c.constant(clusters, INT), -1
    )


@lowers("FactoredSoftmax.loss")
def word_loss(layer: Layer, x: Floats, words: Ids) -> Value:
    return -pick(log_probabilities(layer, x), words)


@lowers("FactoredSoftmax.sample")
def sample_words(layer: Layer, x: Floats) -> Value:
    return c.flatten(elements.sample(log_probabilities(layer, x)))


@lowers("Crf.decode")
def decode(layer: Layer, scores: Floats) -> Value:
    into = c.transposed(layer["transitions"])

    def extend(rows: list[Value], paths: list[Value]) -> tuple[list[Value], list[Value]]:
        totals = into + paths[0]
        best = c.extreme(totals, -1)
        # Only differences matter, and a long sequence's totals would round them away.
        return [best - c.extreme(best) + rows[0]], [c.arg_extreme(totals, -1)]

    def go_back(rows: list[Value], tag: list[Value]) -> tuple[list[Value], list[Value]]:
        before = rows[0][tag[0]]
        return [before], [before]

    (paths,), (pointers,) = c.scan(extend, [scores[1:]], [layer["start"] + c.total(scores[:1], 0)])
    totals = paths + layer["end"]
    c.forbid(~(c.total(scores) < np.inf) | ~(c.extreme(totals) > -np.inf), "some tags must have a finite best score")
    last = c.arg_extreme(totals, 0)
    _, (earlier,) = c.scan(go_back, [pointers], [last], reverse=True)
    return c.alias(c.concat([earlier, last[None]])[: scores.shape[0]], scores.shape[:1])


@lowers("Crf.loss")
def sequence_loss(layer: Layer, scores: Floats, tags: Ids) -> Value:
    """In doubles, since the two totals cancel."""
    tags = c.with_rows(c.from_start(c.flatten(tags), scores.shape[1]), scores.shape[0], "each position needs a tag")
    scores, start, end, moves = (
        c.cast(it, DOUBLE) for it in (scores, layer["start"], layer["end"], layer["transitions"])
    )
    # The floor keeps the gradient finite where all ways to a tag are forbidden.
    into = c.maximum(c.transposed(moves), -1e30)
    (paths,), _ = c.scan(
        lambda rows, paths: ([c.logsumexp(into + paths[0]) + rows[0]], []),
        [scores[1:]],
        [start + c.total(scores[:1], 0)],
    )
    steps = c.flatten(moves)[tags[:-1] * scores.shape[1] + tags[1:]]
    own = c.total(c.concat([start[tags[:1]], pick(scores, tags), steps, end[tags[-1:]]]))
    return c.where(c.equal(scores.shape[0], 0), 0, c.logsumexp(paths + end) - own)
