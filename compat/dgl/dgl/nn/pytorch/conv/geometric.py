"""Convolutions over distances and coordinates."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from .... import function as fn
from ...._messages import reduced, to_edges
from ....heterograph import DGLGraph
from ....udf import EdgeBatch
from ....utils import expand_as_pair
from .._common import (
    Features,
    GraphLayer,
    Sizes,
    aggregated,
    checked_choice,
    edges_of,
    parameter,
    reset,
    shortcut,
    with_bias,
)

__all__ = ["AtomicConv", "CFConv", "EGNNConv", "GMMConv", "RadialPooling", "ShiftedSoftplus"]


class ShiftedSoftplus(nn.Module):
    """`softplus(x) - log(shift)`."""

    def __init__(self, beta: float = 1, shift: float = 2, threshold: float = 20) -> None:
        super().__init__()
        self.shift, self.softplus = shift, nn.Softplus(beta, threshold)

    def forward(self, inputs: Tensor) -> Any:
        if not inputs.is_cpu or self.softplus.beta != 1 or inputs.dtype != torch.float32:
            return self.softplus(inputs) - math.log(self.shift)
        # PyTorch's own takes three times as long there, for small results that the shift would round off anyway.
        limit = self.softplus.threshold
        return ((inputs.clamp(max=limit).exp() + 1) / self.shift).log() + (inputs - limit).relu()


class CFConv(nn.Module):
    """SchNet's continuous filter (Schütt and others, 2017)."""

    def __init__(self, node_in_feats: int, edge_in_feats: int, hidden_feats: int, out_feats: int) -> None:
        super().__init__()
        first, second = nn.Linear(edge_in_feats, hidden_feats), nn.Linear(hidden_feats, hidden_feats)
        self.project_edge = nn.Sequential(first, ShiftedSoftplus(), second, ShiftedSoftplus())
        self.project_node = nn.Linear(node_in_feats, hidden_feats)
        self.project_out = nn.Sequential(nn.Linear(hidden_feats, out_feats), ShiftedSoftplus())

    def forward(self, g: DGLGraph, node_feats: Features, edge_feats: Tensor) -> Any:
        x = self.project_node(expand_as_pair(node_feats)[0])
        return self.project_out(aggregated(edges_of(g), x, self.project_edge(edge_feats)))


class RadialPooling(nn.Module):
    """For each filter, a Gaussian of each distance, which a cosine takes to 0 at the filter's cutoff."""

    def __init__(self, interaction_cutoffs: Tensor, rbf_kernel_means: Tensor, rbf_kernel_scaling: Tensor) -> None:
        super().__init__()
        self.interaction_cutoffs, self.rbf_kernel_means, self.rbf_kernel_scaling = (
            nn.Parameter(each.reshape(-1, 1, 1)) for each in (interaction_cutoffs, rbf_kernel_means, rbf_kernel_scaling)
        )

    def forward(self, distances: Tensor) -> Tensor:
        gaussians = (-self.rbf_kernel_scaling * (distances - self.rbf_kernel_means) ** 2).exp()
        envelopes = ((math.pi * distances / self.interaction_cutoffs).cos() + 1) / 2
        return gaussians * torch.where(distances <= self.interaction_cutoffs, envelopes, 0)


class AtomicConv(nn.Module):
    """Sums the radial filters over the neighbours, for each of the `features_to_use` apart (Gomes and others, 2017)."""

    def __init__(
        self,
        interaction_cutoffs: Tensor,
        rbf_kernel_means: Tensor,
        rbf_kernel_scaling: Tensor,
        features_to_use: Tensor | None = None,
    ) -> None:
        super().__init__()
        self.radial_pooling = RadialPooling(interaction_cutoffs, rbf_kernel_means, rbf_kernel_scaling)
        self.num_channels = 1 if features_to_use is None else len(features_to_use)
        self.features_to_use = None if features_to_use is None else nn.Parameter(features_to_use, requires_grad=False)

    def forward(self, graph: DGLGraph, feat: Tensor, distances: Tensor) -> Tensor:
        filters = self.radial_pooling(distances).permute(1, 2, 0)
        channels = feat if self.features_to_use is None else feat == self.features_to_use
        return aggregated(edges_of(graph), channels.to(filters.dtype).unsqueeze(2), filters).flatten(1)


class GMMConv(GraphLayer):
    """MoNet, whose messages are weighed by Gaussians of the edges' coordinates (Monti and others, 2017)."""

    def __init__(
        self,
        in_feats: Sizes,
        out_feats: int,
        dim: int,
        n_kernels: int,
        aggregator_type: str = "sum",
        residual: bool = False,
        bias: bool = True,
        allow_zero_in_degree: bool = False,
    ) -> None:
        super().__init__()
        self._reducer = getattr(fn, checked_choice("aggregator_type", aggregator_type, "sum", "mean", "max"))
        (sources, targets), self._out_feats = expand_as_pair(in_feats), out_feats
        self._in_src_feats, self._in_dst_feats, self._dim, self._n_kernels = sources, targets, dim, n_kernels
        self.mu, self.inv_sigma = parameter(n_kernels, dim), parameter(n_kernels, dim)
        self.fc = nn.Linear(sources, n_kernels * out_feats, bias=False)
        self.res_fc, self.bias = shortcut(residual, targets, out_feats), parameter(out_feats, wanted=bias)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        reset(nn.init.xavier_normal_, self.fc, self.res_fc, zero=(self.bias,))
        nn.init.normal_(self.mu, 0, 0.1)
        nn.init.ones_(self.inv_sigma)

    def forward(self, graph: DGLGraph, feat: Features, pseudo: Tensor) -> Tensor:
        (x, own), (kernels, dim) = expand_as_pair(feat, graph), self.mu.shape
        weights = (((pseudo.reshape(-1, 1, dim) - self.mu) * self.inv_sigma).square().sum(-1, keepdim=True) / -2).exp()
        x = self.fc(x).view(-1, kernels, self._out_feats)
        x = aggregated(edges_of(graph), x, weights, self._reducer("m", "h").name)
        return with_bias(x.sum(1) if self.res_fc is None else x.sum(1) + self.res_fc(own), self.bias)


class EGNNConv(nn.Module):
    """Updates features and coordinates, equivariantly (Satorras and others, 2021)."""

    def __init__(self, in_size: int, hidden_size: int, out_size: int, edge_feat_size: int = 0) -> None:
        super().__init__()
        self.in_size, self.hidden_size, self.out_size, self.edge_feat_size = (
            in_size,
            hidden_size,
            out_size,
            edge_feat_size,
        )

        def layers(inputs: int, outputs: int, bias: bool = True) -> nn.Sequential:
            return nn.Sequential(nn.Linear(inputs, hidden_size), nn.SiLU(), nn.Linear(hidden_size, outputs, bias))

        self.edge_mlp = layers(2 * in_size + 1 + edge_feat_size, hidden_size).append(nn.SiLU())
        self.node_mlp, self.coord_mlp = layers(in_size + hidden_size, out_size), layers(hidden_size, 1, bias=False)

    def message(self, edges: EdgeBatch) -> dict[str, Tensor]:
        inputs = [edges.src["h"], edges.dst["h"], edges.data["radial"]]
        messages = self.edge_mlp(torch.cat([*inputs, edges.data["a"]] if self.edge_feat_size else inputs, -1))
        return {"msg_h": messages, "msg_x": self.coord_mlp(messages) * edges.data["x_diff"]}

    def forward(
        self, graph: DGLGraph, node_feat: Tensor, coord_feat: Tensor, edge_feat: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        edges = edges_of(graph)
        vectors = to_edges(edges, "sub", [(coord_feat, "u"), (coord_feat, "v")])
        squares = vectors.square().sum(1, keepdim=True)
        with graph.local_scope():
            graph.ndata.update(h=node_feat, x=coord_feat)
            # A loop has no direction, and its root would have no gradient.
            graph.edata.update(radial=squares, x_diff=vectors / squares.masked_fill(squares == 0, 1).sqrt())
            graph.edata.update({"a": edge_feat} if self.edge_feat_size else {})
            graph.apply_edges(self.message)
            messages, moves = graph.edata["msg_h"], graph.edata["msg_x"]
        x = self.node_mlp(torch.cat([node_feat, reduced(edges, "copy", "sum", [(messages, "e")])], -1))
        return x, coord_feat + reduced(edges, "copy", "mean", [(moves, "e")])
