"""Convolutions that weigh each node's neighbours by a softmax. Results have an axis for the heads."""

from typing import Any

import torch
from torch import Tensor, nn

from ...._edges import Edges
from ...._kernels import softmax
from ...._messages import check_operand, reduced, to_edges
from ....heterograph import DGLGraph
from ....utils import expand_as_pair
from .._common import (
    Activation,
    Features,
    GraphLayer,
    Sizes,
    aggregated,
    applied,
    edges_of,
    parameter,
    register,
    reset,
    shortcut,
    with_bias,
)

__all__ = ["AGNNConv", "DotGatConv", "EGATConv", "EdgeGATConv", "GATConv", "GATv2Conv"]


def _heads(x: Tensor, count: int) -> Tensor:
    return torch.unflatten(x, -1, (count, x.shape[-1] // count))


def _scores(x: Tensor, vectors: Tensor) -> Tensor:
    """Each head's dot product with each of its vectors. As one matrix product, it needs no array of the terms."""
    count, heads, _ = vectors.shape
    matrix = torch.einsum("vhd,hk->hvkd", vectors, torch.eye(heads, dtype=vectors.dtype, device=vectors.device))
    return torch.unflatten(nn.functional.linear(x.flatten(-2), matrix.reshape(heads * count, -1)), -1, (heads, count))


def _summed_scores(edges: Edges, sources: Tensor, targets: Tensor, left: Tensor, right: Tensor) -> Tensor:
    if sources is targets:
        u, v = _scores(sources, torch.cat([left, right])).chunk(2, -1)
    else:
        u, v = _scores(sources, left), _scores(targets, right)
    return to_edges(edges, "add", [(u, "u"), (v, "v")])


def _weighted(edges: Edges, attention: Tensor, edge_weight: Tensor | None) -> Tensor:
    if edge_weight is None:
        return attention
    check_operand(edges, edge_weight, "e")
    return attention * edge_weight.reshape(edges.count, *[1] * (attention.dim() - 1))


class _Attention(GraphLayer):
    """It has `fc`, or else `fc_src` and `fc_dst`."""

    def __init__(self, in_feats: Sizes, out_feats: int, num_heads: int, apart: bool, bias: bool = False) -> None:
        super().__init__()
        self._in_src_feats, self._in_dst_feats = expand_as_pair(in_feats)
        self._out_feats, self._num_heads = out_feats, num_heads
        if apart:
            self.fc_src = nn.Linear(self._in_src_feats, out_feats * num_heads, bias)
            self.fc_dst = nn.Linear(self._in_dst_feats, out_feats * num_heads, bias)
        else:
            self.fc = nn.Linear(self._in_src_feats, out_feats * num_heads, bias)

    def _projections(self) -> tuple[nn.Linear, nn.Linear]:
        return (self.fc, self.fc) if hasattr(self, "fc") else (self.fc_src, self.fc_dst)

    def _projected(self, graph: DGLGraph, feat: Features, drop: Activation = None) -> tuple[Tensor, Tensor, Tensor]:
        """The heads of the sources and of the destinations, and the destinations' inputs."""
        of_sources, of_targets = self._projections()
        dropped = tuple(applied(drop, x) for x in feat) if isinstance(feat, tuple) else applied(drop, feat)
        inputs, own = expand_as_pair(dropped, graph)
        sources = _heads(of_sources(inputs), self._num_heads)
        if of_sources is of_targets and not isinstance(feat, tuple):
            return sources, expand_as_pair(sources, graph)[1], own
        return sources, _heads(of_targets(own), self._num_heads), own


class _Additive(_Attention):
    res_fc: nn.Module | None

    def _set_up(self, feat_drop: float, attn_drop: float, negative_slope: float, activation: Activation) -> None:
        self.feat_drop, self.attn_drop = nn.Dropout(feat_drop), nn.Dropout(attn_drop)
        self.leaky_relu, self.activation = nn.LeakyReLU(negative_slope, inplace=negative_slope > 0), activation

    def _finished(self, x: Tensor, own: Tensor, bias: Tensor | None) -> Tensor:
        """It adds to `x` in place."""
        x = x if self.res_fc is None else with_bias(x, _heads(self.res_fc(own), self._num_heads))
        return applied(self.activation, x if bias is None else with_bias(x, _heads(bias, self._num_heads)))


class GATConv(_Additive):
    """Graph attention (Veličković and others, 2018)."""

    def __init__(
        self,
        in_feats: Sizes,
        out_feats: int,
        num_heads: int,
        feat_drop: float = 0.0,
        attn_drop: float = 0.0,
        negative_slope: float = 0.2,
        residual: bool = False,
        activation: Activation = None,
        allow_zero_in_degree: bool = False,
        bias: bool = True,
    ) -> None:
        super().__init__(in_feats, out_feats, num_heads, isinstance(in_feats, tuple))
        self.attn_l, self.attn_r = parameter(1, num_heads, out_feats), parameter(1, num_heads, out_feats)
        self._set_up(feat_drop, attn_drop, negative_slope, activation)
        self.res_fc = shortcut(residual, self._in_dst_feats, num_heads * out_feats, bias)
        self.has_linear_res = isinstance(self.res_fc, nn.Linear)
        self.has_explicit_bias = bias and not self.has_linear_res
        self.bias = parameter(num_heads * out_feats, wanted=self.has_explicit_bias)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        projections = dict.fromkeys(self._projections())
        reset(
            nn.init.xavier_normal_, *projections, self.attn_l, self.attn_r, self.res_fc, zero=(self.bias, self.res_fc)
        )

    def forward(
        self, graph: DGLGraph, feat: Features, edge_weight: Tensor | None = None, get_attention: bool = False
    ) -> Any:
        edges, (sources, targets, own) = edges_of(graph), self._projected(graph, feat, self.feat_drop)
        edges = edges if get_attention or edge_weight is not None else edges.by_destination()
        scores = _summed_scores(edges, sources, targets, self.attn_l, self.attn_r)
        attention = _weighted(edges, self.attn_drop(softmax(edges, self.leaky_relu(scores))), edge_weight)
        result = self._finished(aggregated(edges, sources, attention), own, self.bias)
        return (result, attention) if get_attention else result


class GATv2Conv(_Additive):
    """Attention whose vector comes after the nonlinearity (Brody and others, 2022)."""

    def __init__(
        self,
        in_feats: Sizes,
        out_feats: int,
        num_heads: int,
        feat_drop: float = 0.0,
        attn_drop: float = 0.0,
        negative_slope: float = 0.2,
        residual: bool = False,
        activation: Activation = None,
        allow_zero_in_degree: bool = False,
        bias: bool = True,
        share_weights: bool = False,
    ) -> None:
        super().__init__(in_feats, out_feats, num_heads, True, bias)
        self.share_weights, self.bias = share_weights, bias
        if share_weights and not isinstance(in_feats, tuple):
            self.fc_dst = self.fc_src
        self.attn = parameter(1, num_heads, out_feats)
        self._set_up(feat_drop, attn_drop, negative_slope, activation)
        self.res_fc = shortcut(residual, self._in_dst_feats, num_heads * out_feats, bias)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        projections = dict.fromkeys(self._projections())
        reset(nn.init.xavier_normal_, *projections, self.attn, self.res_fc, zero=(*projections, self.res_fc))

    def forward(self, graph: DGLGraph, feat: Features, get_attention: bool = False) -> Any:
        edges, (sources, targets, own) = edges_of(graph), self._projected(graph, feat, self.feat_drop)
        edges = edges if get_attention else edges.by_destination()
        scores = _scores(self.leaky_relu(to_edges(edges, "add", [(sources, "u"), (targets, "v")])), self.attn)
        attention = self.attn_drop(softmax(edges, scores))
        result = self._finished(aggregated(edges, sources, attention), own, None)
        return (result, attention) if get_attention else result


class EdgeGATConv(_Additive):
    """`GATConv` with the edges' features in its scores and its messages (Monninger and others, 2023)."""

    def __init__(
        self,
        in_feats: Sizes,
        edge_feats: int,
        out_feats: int,
        num_heads: int,
        feat_drop: float = 0.0,
        attn_drop: float = 0.0,
        negative_slope: float = 0.2,
        residual: bool = True,
        activation: Activation = None,
        allow_zero_in_degree: bool = False,
        bias: bool = True,
    ) -> None:
        super().__init__(in_feats, out_feats, num_heads, isinstance(in_feats, tuple))
        self.attn_l, self.attn_r = parameter(1, num_heads, out_feats), parameter(1, num_heads, out_feats)
        self._set_up(feat_drop, attn_drop, negative_slope, activation)
        self.bias = parameter(num_heads * out_feats, wanted=bias)
        self.res_fc = nn.Linear(self._in_dst_feats, num_heads * out_feats, bias=False) if residual else None
        self.fc_edge = nn.Linear(edge_feats, num_heads * out_feats, bias=False)
        self.attn_edge = parameter(1, num_heads, out_feats)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        parts = *dict.fromkeys(self._projections()), self.attn_l, self.attn_r, self.fc_edge, self.attn_edge, self.res_fc
        reset(nn.init.xavier_normal_, *parts, zero=(self.bias,))

    def forward(self, graph: DGLGraph, feat: Features, edge_feat: Tensor, get_attention: bool = False) -> Any:
        edges, (sources, targets, own) = edges_of(graph), self._projected(graph, feat, self.feat_drop)
        check_operand(edges, of_edges := _heads(self.fc_edge(edge_feat), self._num_heads), "e")
        scores = _summed_scores(edges, sources, targets, self.attn_l, self.attn_r)
        attention = self.attn_drop(softmax(edges, self.leaky_relu(scores + _scores(of_edges, self.attn_edge))))
        x = aggregated(edges, sources, attention) + reduced(edges, "mul", "sum", [(of_edges, "e"), (attention, "e")])
        result = self._finished(x, own, self.bias)
        return (result, attention) if get_attention else result


class DotGatConv(_Attention):
    """Attention by scaled dot products."""

    def __init__(self, in_feats: Sizes, out_feats: int, num_heads: int, allow_zero_in_degree: bool = False) -> None:
        super().__init__(in_feats, out_feats, num_heads, isinstance(in_feats, tuple))

    def forward(self, graph: DGLGraph, feat: Features, get_attention: bool = False) -> Any:
        edges, (sources, targets, _) = edges_of(graph), self._projected(graph, feat)
        attention = softmax(edges, to_edges(edges, "dot", [(sources, "u"), (targets, "v")]) / self._out_feats**0.5)
        result = aggregated(edges, sources, attention)
        return (result, attention) if get_attention else result


class EGATConv(nn.Module):
    """Attention from new features of the edges, which it gives too (Kamiński and others, 2022)."""

    def __init__(
        self,
        in_node_feats: Sizes,
        in_edge_feats: int,
        out_node_feats: int,
        out_edge_feats: int,
        num_heads: int,
        bias: bool = True,
    ) -> None:
        super().__init__()
        (sources, targets), width, self._num_heads = (
            expand_as_pair(in_node_feats),
            out_edge_feats * num_heads,
            num_heads,
        )
        self._in_src_node_feats, self._in_dst_node_feats = sources, targets
        self._out_node_feats, self._out_edge_feats = out_node_feats, out_edge_feats
        self.fc_node_src = nn.Linear(sources, out_node_feats * num_heads, bias=False)
        self.fc_ni, self.fc_nj, self.fc_fij = (nn.Linear(it, width, False) for it in (sources, targets, in_edge_feats))
        self.attn, self.bias = parameter(1, num_heads, out_edge_feats), parameter(width, wanted=bias)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        parts = self.fc_node_src, self.fc_ni, self.fc_fij, self.fc_nj, self.attn
        reset(nn.init.xavier_normal_, *parts, zero=(self.bias,))

    def forward(
        self,
        graph: DGLGraph,
        nfeats: Features,
        efeats: Tensor,
        edge_weight: Tensor | None = None,
        get_attention: bool = False,
    ) -> tuple[Tensor, ...]:
        edges, (sources, targets) = edges_of(graph), expand_as_pair(nfeats, graph)
        check_operand(edges, efeats, "e")
        joined = to_edges(edges, "add", [(self.fc_ni(sources), "u"), (self.fc_nj(targets), "v")]) + self.fc_fij(efeats)
        of_edges = _heads(nn.functional.leaky_relu(with_bias(joined, self.bias)), self._num_heads)
        attention = _weighted(edges, softmax(edges, _scores(of_edges, self.attn)), edge_weight)
        result = aggregated(edges, _heads(self.fc_node_src(sources), self._num_heads), attention)
        return (result, of_edges, attention) if get_attention else (result, of_edges)


class AGNNConv(GraphLayer):
    """Attention by `beta` times the cosine, without heads or weights (Thekumparampil and others, 2018)."""

    beta: Tensor

    def __init__(self, init_beta: float = 1.0, learn_beta: bool = True, allow_zero_in_degree: bool = False) -> None:
        super().__init__()
        register(self, "beta", init_beta, learn_beta)

    def forward(self, graph: DGLGraph, feat: Features) -> Tensor:
        edges, pair = edges_of(graph), expand_as_pair(feat, graph)
        cosines = to_edges(
            edges, "dot", [(nn.functional.normalize(x, dim=-1), at) for x, at in zip(pair, "uv", strict=True)]
        )
        return aggregated(edges, pair[0], softmax(edges, self.beta * cosines))
