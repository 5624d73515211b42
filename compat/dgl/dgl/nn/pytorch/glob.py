"""Layers that give a row for each member of a batch."""

from typing import Any

import torch
from torch import Tensor, nn

from ..._edges import Edges
from ..._kernels import softmax
from ..._messages import check_operand, reduced, to_edges
from ...base import DGLError
from ...heterograph import DGLGraph
from ...ops.segment import membership
from ...readout import topk_nodes
from ._common import Activation, applied

__all__ = [
    "AvgPooling", "GlobalAttentionPooling", "MaxPooling", "Set2Set", "SortPooling", "SumPooling", "WeightAndSum",
]  # fmt: skip


def _members(graph: DGLGraph, feat: Tensor) -> Edges:
    members = membership(graph._member_nodes(graph.get_ntype_id(None)), graph.num_nodes())
    check_operand(members.reversed(), feat, "v")
    return members


def _pooled(members: Edges, x: Tensor, reducer: str = "sum") -> Tensor:
    return reduced(members, "copy", reducer, [(x, "e")])


class SumPooling(nn.Module):
    def forward(self, graph: DGLGraph, feat: Tensor) -> Tensor:
        return _pooled(_members(graph, feat), feat)


class AvgPooling(nn.Module):
    def forward(self, graph: DGLGraph, feat: Tensor) -> Tensor:
        return _pooled(_members(graph, feat), feat, "mean")


class MaxPooling(nn.Module):
    def forward(self, graph: DGLGraph, feat: Tensor) -> Tensor:
        return _pooled(_members(graph, feat), feat, "max")


class SortPooling(nn.Module):
    """Sorts each row, and joins the `k` with the largest last elements (Zhang and others, 2018)."""

    def __init__(self, k: int) -> None:
        super().__init__()
        self.k = k

    def forward(self, graph: DGLGraph, feat: Tensor) -> Any:
        with graph.local_scope():
            graph.ndata["sorted"] = feat.sort(-1).values
            return topk_nodes(graph, "sorted", self.k, sortby=-1)[0].flatten(1)


class GlobalAttentionPooling(nn.Module):
    """The sum of `feat_nn`, weighed by a softmax of `gate_nn` (Li and others, 2016)."""

    def __init__(self, gate_nn: Any, feat_nn: Activation = None) -> None:
        super().__init__()
        self.gate_nn, self.feat_nn = gate_nn, feat_nn

    def forward(self, graph: DGLGraph, feat: Tensor, get_attention: bool = False) -> Any:
        members, gates = _members(graph, feat), self.gate_nn(feat)
        if gates.shape[-1] != 1:
            raise DGLError(f"gate_nn gives the shape {tuple(gates.shape)}; expected a last axis of 1")
        pooled = _pooled(members, applied(self.feat_nn, feat) * (attention := softmax(members, gates)))
        return (pooled, attention) if get_attention else pooled


class Set2Set(nn.Module):
    """An LSTM that attends to the nodes `n_iters` times, which gives twice the width (Vinyals and others, 2016)."""

    def __init__(self, input_dim: int, n_iters: int, n_layers: int) -> None:
        super().__init__()
        self.input_dim, self.output_dim, self.n_iters, self.n_layers = input_dim, 2 * input_dim, n_iters, n_layers
        self.lstm = nn.LSTM(self.output_dim, input_dim, n_layers)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        self.lstm.reset_parameters()

    def forward(self, graph: DGLGraph, feat: Tensor) -> Tensor:
        members, state, result = _members(graph, feat), None, feat.new_zeros(graph.batch_size, self.output_dim)
        for _ in range(self.n_iters):
            (query,), state = self.lstm(result.unsqueeze(0), state)
            attention = softmax(members, to_edges(members, "dot", [(feat, "e"), (query, "v")]))
            result = torch.cat([query, _pooled(members, feat * attention)], -1)
        return result


class WeightAndSum(nn.Module):
    """The sum of the rows, each times a learnt weight between 0 and 1."""

    def __init__(self, in_feats: int) -> None:
        super().__init__()
        self.in_feats, self.atom_weighting = in_feats, nn.Sequential(nn.Linear(in_feats, 1), nn.Sigmoid())

    def forward(self, g: DGLGraph, feats: Tensor) -> Tensor:
        return _pooled(_members(g, feats), feats * self.atom_weighting(feats))
