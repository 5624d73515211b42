"""Attention over sequences, and its layers."""

import math
from collections.abc import Callable

from .. import core as c
from ..core import Value
from .layer import Layer
from .layers import layer_norm, mlp
from .operands import Floats
from .table import lowers
from .topology import Topology


def _split(x: Value, heads: int) -> Value:
    """`[..., rows, width]` as `[..., heads, rows, width / heads]`."""
    return c.move_axis(c.reshape(x, [*x.shape[:-1], heads, x.shape[-1] // heads]), -2, -3)


def _weights(queries: Value, keys: Value, causal: bool, mask: Value | None = None, bias: Value | None = None) -> Value:
    (m, width), n = queries.shape[-2:], keys.shape[-2]
    scores = queries @ c.transposed(keys) / (c.sqrt(width) if isinstance(width, Value) else math.sqrt(width))
    if bias:
        scores = scores + bias
        mask = (bias > -math.inf) & mask if mask else bias > -math.inf
    # Otherwise each query sees some key.
    may_be_blind = mask is not None or m != n
    if causal:
        is_past = c.arange(n) <= c.arange(m)[:, None] + (0 if m == n else n - m)
        mask = is_past & mask if mask else is_past
    if mask is None:
        return c.softmax(scores)
    weights = c.softmax(c.where(mask, scores, -c.LARGEST))
    return c.where(mask, weights, 0) if may_be_blind else weights


@lowers()
def attention(
    queries: Floats,
    keys: Floats,
    values: Floats,
    heads: int,
    causal: bool = False,
    mask: Value | None = None,
    bias: Floats | None = None,
    pair_bias: Floats | None = None,
    dropout: float = 0.0,
    key_heads: int | None = None,
    within: Topology | None = None,
) -> Value:
    if queries.ndim == 1:
        rows = attention(queries[None], keys, values, heads, causal, mask, bias, pair_bias, dropout, key_heads)
        return c.squeeze(rows, -2)
    if within:
        queries, keys, values = map(within.target_rows, (queries, keys, values))
        count, pairs = within.target_count, within.all_pairs()
        if pair_bias:
            flat = c.scattered(pairs.edge_rows(pair_bias), pairs.targets * count + pairs.sources, count * count)
            pair_bias = c.reshape(flat, [count, count, *pair_bias.shape[1:]])
        if within.batch:
            is_same = c.equal(within.owners[:, None], within.owners)
            mask = is_same & mask if mask else is_same
    if pair_bias:
        bias = c.move_axis(c.padded_to_rank(pair_bias, 3, 0), -1, -3)
    keys, values = (_split(it, key_heads or heads) for it in (keys, values))
    if key_heads not in (None, heads):
        keys, values = (c.take(it, c.arange(heads) // (heads // key_heads), -3) for it in (keys, values))
    mixed = c.move_axis(_weights(_split(queries, heads), keys, causal, mask, bias) @ values, -3, -2)
    return c.merge(mixed, mixed.ndim - 2, mixed.ndim)


@lowers("MultiHeadAttention.project")
def project(layer: Layer, memory: Floats) -> list[Value]:
    return [layer.linear("key", memory), layer.linear("value", memory)]


@lowers("MultiHeadAttention.attend")
def attend(layer: Layer, x: Floats, keys: Floats, values: Floats, within: Topology | None = None) -> Value:
    heads, causal = layer.settings["heads"], layer.settings.get("causal", False)
    return layer.linear("output", attention(layer.linear("query", x), keys, values, heads, causal, within=within))


@lowers("MultiHeadAttention.apply")
def multi_head(layer: Layer, x: Floats, memory: Floats, within: Topology | None = None) -> Value:
    keys, values = project(layer, memory)
    return attend(layer, x, keys, values, within)


@lowers("MultiHeadAttention.weights")
def head_weights(layer: Layer, x: Floats, memory: Floats) -> Value:
    heads = layer.settings["heads"]
    queries, keys = _split(layer.linear("query", x), heads), _split(layer.linear("key", memory), heads)
    return _weights(queries, keys, layer.settings["causal"])


@lowers("TransformerEncoderLayer.apply")
def encoder_layer(layer: Layer, x: Floats) -> Value:
    def residual(h: Value, name: str, part: Callable[[Value], Value]) -> Value:
        norm = layer.part(name)
        return h + part(layer_norm(norm, h)) if layer.settings["norm_first"] else layer_norm(norm, h + part(h))

    h = residual(x, "attention_norm", lambda it: multi_head(layer.part("attention"), it, it))
    return residual(h, "mlp_norm", lambda it: mlp(layer.part("mlp"), it))
