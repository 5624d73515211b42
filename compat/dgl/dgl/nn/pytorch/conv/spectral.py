"""Convolutions that are polynomials of the normalised adjacency matrix."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ....base import DGLError
from ....heterograph import DGLGraph
from ....readout import broadcast_nodes
from ....utils import expand_as_pair
from .._common import (
    Activation,
    Features,
    GraphLayer,
    aggregated,
    applied,
    checked_choice,
    degree_scaled,
    diffusion,
    edges_of,
    normalized_weights,
    parameter,
    reset,
    with_bias,
)

__all__ = ["APPNPConv", "ChebConv", "EdgeWeightNorm", "GCN2Conv", "GraphConv", "SGConv", "TAGConv"]


class EdgeWeightNorm(nn.Module):
    """Normalises the edges' weights as `GraphConv` does the degrees."""

    def __init__(self, norm: str = "both", eps: float = 0.0) -> None:
        super().__init__()
        self._norm, self._eps = checked_choice("norm", norm, "none", "both", "right"), eps

    def forward(self, graph: DGLGraph, edge_weight: Tensor) -> Tensor:
        return normalized_weights(edges_of(graph), edge_weight, self._norm, self._eps)


class GraphConv(GraphLayer):
    """GCN (Kipf and Welling, 2017). It divides by the degree on the "left" or "right", or the roots of "both"."""

    def __init__(
        self,
        in_feats: int,
        out_feats: int,
        norm: str = "both",
        weight: bool = True,
        bias: bool = True,
        activation: Activation = None,
        allow_zero_in_degree: bool = False,
    ) -> None:
        super().__init__()
        self._in_feats, self._out_feats = in_feats, out_feats
        self._norm = checked_choice("norm", norm, "none", "both", "right", "left")
        self.weight, self.bias = parameter(in_feats, out_feats, wanted=weight), parameter(out_feats, wanted=bias)
        self._activation = activation
        self.reset_parameters()

    def reset_parameters(self) -> None:
        reset(lambda weight, _: nn.init.xavier_uniform_(weight), self.weight, zero=(self.bias,))

    def forward(
        self, graph: DGLGraph, feat: Features, weight: Tensor | None = None, edge_weight: Tensor | None = None
    ) -> Tensor:
        if weight is not None and self.weight is not None:
            raise DGLError("GraphConv: a weight was given, but the layer has its own; make it with weight=False")
        edges, x, weight = edges_of(graph), expand_as_pair(feat, graph)[0], self.weight if weight is None else weight
        # Messages are passed at the smaller width.
        narrows = weight is not None and self._in_feats > self._out_feats
        x, power = x @ weight if narrows else x, -0.5 if self._norm == "both" else -1
        x = degree_scaled(edges.reversed(), x, power) if self._norm in ("left", "both") else x
        x = aggregated(edges, x, edge_weight)
        x = degree_scaled(edges, x, power, in_place=True) if self._norm in ("right", "both") else x
        return applied(self._activation, with_bias(x if narrows or weight is None else x @ weight, self.bias))

    def extra_repr(self) -> str:
        return f"in={self._in_feats}, out={self._out_feats}, normalization={self._norm}"


class SGConv(GraphLayer):
    """`k` steps and then one linear layer (Wu and others, 2019). If `cached`, the steps run only in the first call."""

    def __init__(
        self,
        in_feats: int,
        out_feats: int,
        k: int = 1,
        cached: bool = False,
        bias: bool = True,
        norm: Activation = None,
        allow_zero_in_degree: bool = False,
    ) -> None:
        super().__init__()
        self.fc, self._k, self._cached, self.norm = nn.Linear(in_feats, out_feats, bias), k, cached, norm
        self._cached_h: Tensor | None = None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        reset(lambda weight, _: nn.init.xavier_uniform_(weight), self.fc, zero=(self.fc,))

    def forward(self, graph: DGLGraph, feat: Tensor, edge_weight: Tensor | None = None) -> Any:
        if self._cached_h is not None:
            return self.fc(self._cached_h)
        step = diffusion(edges_of(graph), edge_weight)
        for _ in range(self._k):
            feat = step(feat)
        feat = applied(self.norm, feat)
        self._cached_h = feat if self._cached else None
        return self.fc(feat)


class TAGConv(nn.Module):
    """One linear layer over the features after 0 to `k` steps (Du and others, 2017)."""

    def __init__(
        self, in_feats: int, out_feats: int, k: int = 2, bias: bool = True, activation: Activation = None
    ) -> None:
        super().__init__()
        self._in_feats, self._out_feats, self._k, self._activation = in_feats, out_feats, k, activation
        self.lin = nn.Linear(in_feats * (k + 1), out_feats, bias)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        reset(nn.init.xavier_normal_, self.lin)

    def forward(self, graph: DGLGraph, feat: Tensor, edge_weight: Tensor | None = None) -> Tensor:
        step, terms = diffusion(edges_of(graph), edge_weight), [feat]
        for _ in range(self._k):
            terms.append(step(terms[-1]))
        return applied(self._activation, self.lin(torch.cat(terms, -1)))


class ChebConv(nn.Module):
    """One linear layer over `k` Chebyshev polynomials of the Laplacian (Defferrard and others, 2016)."""

    def __init__(
        self, in_feats: int, out_feats: int, k: int, activation: Activation = nn.functional.relu, bias: bool = True
    ) -> None:
        super().__init__()
        self._in_feats, self._out_feats, self._k, self.activation = in_feats, out_feats, k, activation
        self.linear = nn.Linear(k * in_feats, out_feats, bias)

    def forward(self, graph: DGLGraph, feat: Tensor, lambda_max: Tensor | Sequence[float] | None = None) -> Tensor:
        """`lambda_max` is each member's largest eigenvalue, which is 2 if it is not given."""
        largest = torch.as_tensor([2] * graph.batch_size if lambda_max is None else lambda_max).to(feat)
        step, scales = diffusion(edges_of(graph)), 2 / broadcast_nodes(graph, largest.reshape(-1, 1))
        terms = [feat]
        for at in range(1, self._k):
            moved = terms[-1] * (scales - 1) - step(terms[-1]) * scales
            terms.append(moved if at == 1 else 2 * moved - terms[-2])
        return applied(self.activation, self.linear(torch.cat(terms, 1)))


class APPNPConv(nn.Module):
    """`k` steps of PageRank that return to the input with the share `alpha` (Gasteiger and others, 2019)."""

    def __init__(self, k: int, alpha: float, edge_drop: float = 0.0) -> None:
        super().__init__()
        self._k, self._alpha, self.edge_drop = k, alpha, nn.Dropout(edge_drop)

    def forward(self, graph: DGLGraph, feat: Tensor, edge_weight: Tensor | None = None) -> Tensor:
        edges, x = edges_of(graph), feat
        weights = None if edge_weight is None else normalized_weights(edges, edge_weight)[:, None]
        for _ in range(self._k):
            own = weights
            if self.training and self.edge_drop.p:
                own = self.edge_drop(x.new_ones(edges.count, 1) if weights is None else weights)
            x = aggregated(edges, degree_scaled(edges.reversed(), x, -0.5) if weights is None else x, own)
            x = torch.lerp(degree_scaled(edges, x, -0.5) if weights is None else x, feat, self._alpha)
        return x


class GCN2Conv(GraphLayer):
    """GCNII, whose layer number `layer` mixes in the first one's input and the identity (Chen and others, 2020)."""

    def __init__(
        self,
        in_feats: int,
        layer: int,
        alpha: float = 0.1,
        lambda_: float = 1,
        project_initial_features: bool = True,
        allow_zero_in_degree: bool = False,
        bias: bool = True,
        activation: Activation = None,
    ) -> None:
        super().__init__()
        self.alpha, self.beta, self._activation = alpha, math.log(lambda_ / layer + 1), activation
        self._in_feats, self._bias, self._project_initial_features = in_feats, bias, project_initial_features
        self.weight1 = parameter(in_feats, in_feats)
        self.weight2 = parameter(in_feats, in_feats, wanted=not project_initial_features)
        self.bias = parameter(in_feats, wanted=bias)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        reset(lambda weight, _: nn.init.normal_(weight), self.weight1, self.weight2, zero=(self.bias,))

    def forward(self, graph: DGLGraph, feat: Tensor, feat_0: Tensor, edge_weight: Tensor | None = None) -> Tensor:
        moved = diffusion(edges_of(graph), edge_weight)(feat) * (1 - self.alpha)
        mixed = moved + (first := feat_0[: len(moved)] * self.alpha)
        projected = mixed @ self.weight1 if self.weight2 is None else moved @ self.weight1 + first @ self.weight2
        return applied(self._activation, with_bias(torch.lerp(mixed, projected, self.beta), self.bias))
