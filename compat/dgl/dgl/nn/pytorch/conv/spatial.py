"""Convolutions that join a node's own features to a reduction of its neighbours'."""

from typing import Any

import torch
from torch import Tensor, nn

from .... import function as fn
from ...._messages import check_operand, reduced, to_edges
from ....heterograph import DGLGraph
from ....udf import EdgeBatch, NodeBatch
from ....utils import check_eq_shape, expand_as_pair
from .._common import (
    Activation,
    Features,
    GraphLayer,
    Sizes,
    aggregated,
    applied,
    checked_choice,
    edges_of,
    parameter,
    passed,
    register,
    reset,
    shortcut,
    with_bias,
)

__all__ = ["EdgeConv", "GINConv", "GINEConv", "GatedGCNConv", "NNConv", "SAGEConv"]


class SAGEConv(nn.Module):
    """GraphSAGE (Hamilton and others, 2017), whose aggregator is "mean", "gcn", "pool" or "lstm"."""

    def __init__(
        self,
        in_feats: Sizes,
        out_feats: int,
        aggregator_type: str,
        feat_drop: float = 0.0,
        bias: bool = True,
        norm: Activation = None,
        activation: Activation = None,
    ) -> None:
        super().__init__()
        self._aggre_type = checked_choice("aggregator_type", aggregator_type, "mean", "gcn", "pool", "lstm")
        self._in_src_feats, self._in_dst_feats = sources, targets = expand_as_pair(in_feats)
        self._out_feats, self.norm, self.feat_drop, self.activation = out_feats, norm, nn.Dropout(feat_drop), activation
        if aggregator_type == "pool":
            self.fc_pool = nn.Linear(sources, sources)
        if aggregator_type == "lstm":
            self.lstm = nn.LSTM(sources, sources, batch_first=True)
        self.fc_neigh = nn.Linear(sources, out_feats, bias=False)
        if aggregator_type == "gcn":
            self.bias = parameter(out_feats, wanted=bias)
        else:
            self.fc_self = nn.Linear(targets, out_feats, bias)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        if self._aggre_type == "lstm":
            self.lstm.reset_parameters()
        reset(nn.init.xavier_uniform_, *(getattr(self, name, None) for name in ("fc_pool", "fc_self", "fc_neigh")))

    def _lstm_reducer(self, nodes: NodeBatch) -> dict[str, Tensor]:
        return {"neigh": self.lstm((nodes.mailbox or {})["m"])[1][0][0]}

    def forward(self, graph: DGLGraph, feat: Features, edge_weight: Tensor | None = None) -> Tensor:
        dropped = tuple(map(self.feat_drop, feat)) if isinstance(feat, tuple) else self.feat_drop(feat)
        edges, (x, own), kind = edges_of(graph), expand_as_pair(dropped, graph), self._aggre_type
        # Messages are passed at the smaller width.
        narrows = kind in ("mean", "gcn") and self._in_src_feats > self._out_feats
        sent = self.fc_neigh(x) if narrows else x
        if kind == "mean":
            x = aggregated(edges, sent, edge_weight, "mean")
        elif kind == "pool":
            x = aggregated(edges, self.fc_pool(x).relu(), edge_weight, "max")
        elif kind == "lstm" and not edges.count:
            x = aggregated(edges, x)
        elif kind == "lstm":
            message = fn.copy_u("h", "m") if edge_weight is None else fn.u_mul_e("h", "w", "m")
            x = passed(graph, message, self._lstm_reducer, {"u": {"h": x}, "e": {"w": edge_weight}})
        else:
            check_eq_shape(feat)
            own = (
                expand_as_pair(sent, graph)[1]
                if not isinstance(feat, tuple)
                else self.fc_neigh(own)
                if narrows
                else own
            )
            x = (aggregated(edges, sent, edge_weight) + own) / (edges.divisors(own) + edges.is_reached(own))
        x = x if narrows else self.fc_neigh(x)
        x = with_bias(x, self.bias) if kind == "gcn" else x + self.fc_self(own)
        return applied(self.norm, applied(self.activation, x))


class GINConv(nn.Module):
    """`apply_func((1 + eps) * own + neighbours)` (Xu and others, 2019)."""

    eps: Tensor

    def __init__(
        self,
        apply_func: Activation = None,
        aggregator_type: str = "sum",
        init_eps: float = 0,
        learn_eps: bool = False,
        activation: Activation = None,
    ) -> None:
        super().__init__()
        self._aggregator_type = checked_choice("aggregator_type", aggregator_type, "sum", "max", "mean")
        self.apply_func, self.activation = apply_func, activation
        register(self, "eps", init_eps, learn_eps)

    def forward(self, graph: DGLGraph, feat: Features, edge_weight: Tensor | None = None) -> Tensor:
        x, own = expand_as_pair(feat, graph)
        x = aggregated(edges_of(graph), x, edge_weight, self._aggregator_type)
        return applied(self.activation, applied(self.apply_func, (1 + self.eps) * own + x))


class GINEConv(nn.Module):
    """`GINConv` whose messages are `relu(source + edge)` (Hu and others, 2020)."""

    eps: Tensor

    def __init__(self, apply_func: Activation = None, init_eps: float = 0, learn_eps: bool = False) -> None:
        super().__init__()
        self.apply_func = apply_func
        register(self, "eps", init_eps, learn_eps)

    def message(self, edges: EdgeBatch) -> dict[str, Tensor]:
        return {"m": (edges.src["hn"] + edges.data["he"]).relu()}

    def forward(self, graph: DGLGraph, node_feat: Features, edge_feat: Tensor) -> Tensor:
        x, own = expand_as_pair(node_feat, graph)
        x = passed(graph, self.message, fn.sum("m", "neigh"), {"u": {"hn": x}, "e": {"he": edge_feat}})
        return applied(self.apply_func, (1 + self.eps) * own + x)


class EdgeConv(GraphLayer):
    """The largest of `theta(own - neighbour) + phi(own)` (Wang and others, 2019)."""

    def __init__(
        self, in_feat: int, out_feat: int, batch_norm: bool = False, allow_zero_in_degree: bool = False
    ) -> None:
        super().__init__()
        self.theta, self.phi, self.batch_norm = nn.Linear(in_feat, out_feat), nn.Linear(in_feat, out_feat), batch_norm
        if batch_norm:
            self.bn = nn.BatchNorm1d(out_feat)

    def forward(self, g: DGLGraph, feat: Features) -> Tensor:
        edges, (x, own) = edges_of(g), expand_as_pair(feat, g)
        # Both layers are linear, so they run on nodes and not on edges.
        x, own = -nn.functional.linear(x, self.theta.weight), self.theta(own) + self.phi(own)
        if self.batch_norm:
            return reduced(edges, "copy", "max", [(self.bn(to_edges(edges, "add", [(x, "u"), (own, "v")])), "e")])
        check_operand(edges, own, "v")
        return torch.where(edges.is_reached(own), aggregated(edges, x, None, "max") + own, 0)


class NNConv(nn.Module):
    """Each message is its source times a matrix that `edge_func` makes of its edge (Gilmer and others, 2017)."""

    def __init__(
        self,
        in_feats: Sizes,
        out_feats: int,
        edge_func: Any,
        aggregator_type: str = "mean",
        residual: bool = False,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self._aggre_type = checked_choice("aggregator_type", aggregator_type, "sum", "mean", "max")
        (self._in_src_feats, self._in_dst_feats), self._out_feats = expand_as_pair(in_feats), out_feats
        self.reducer = getattr(fn, aggregator_type)
        self.edge_func, self.res_fc = edge_func, shortcut(residual, self._in_dst_feats, out_feats)
        self.bias = parameter(out_feats, wanted=bias)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        reset(nn.init.xavier_normal_, self.res_fc, zero=(self.bias,))

    def forward(self, graph: DGLGraph, feat: Features, efeat: Tensor) -> Tensor:
        edges, (x, own) = edges_of(graph), expand_as_pair(feat, graph)
        matrices = self.edge_func(efeat).reshape(-1, self._in_src_feats, self._out_feats)
        check_operand(edges, matrices, "e")
        if (reducer := self.reducer("m", "neigh").name) in ("max", "min"):
            # As in DGL, each term has its own largest.
            x = aggregated(edges, x.unsqueeze(-1), matrices, reducer).sum(1)
        else:
            messages = torch.bmm(to_edges(edges, "copy", [(x, "u")]).unsqueeze(1), matrices).squeeze(1)
            x = reduced(edges, "copy", reducer, [(messages, "e")])
        return with_bias(x if self.res_fc is None else x + self.res_fc(own), self.bias)


class GatedGCNConv(nn.Module):
    """Messages gated by new features of the edges, which it gives too (Dwivedi and others, 2020)."""

    def __init__(
        self,
        input_feats: int,
        edge_feats: int,
        output_feats: int,
        dropout: float = 0,
        batch_norm: bool = True,
        residual: bool = True,
        activation: Activation = nn.functional.relu,
    ) -> None:
        super().__init__()
        self.dropout, self.batch_norm, self.activation = nn.Dropout(dropout), batch_norm, activation
        self.residual = residual and input_feats == edge_feats == output_feats
        self.A, self.B, self.D, self.E = (nn.Linear(input_feats, output_feats) for _ in range(4))
        self.C = nn.Linear(edge_feats, output_feats)
        self.bn_node, self.bn_edge = nn.BatchNorm1d(output_feats), nn.BatchNorm1d(output_feats)

    def forward(self, graph: DGLGraph, feat: Tensor, edge_feat: Tensor) -> tuple[Tensor, Tensor]:
        check_operand(edges := edges_of(graph), edge_feat, "e")
        e = to_edges(edges, "add", [(self.D(feat), "u"), (self.E(feat), "v")]) + self.C(edge_feat)
        totals = reduced(edges, "copy", "sum", [(gates := e.sigmoid(), "e")])
        x = self.A(feat) + aggregated(edges, self.B(feat), gates) / (totals + 1e-6)

        def finished(new: Tensor, norm: nn.Module, old: Tensor) -> Any:
            new = applied(self.activation, norm(new) if self.batch_norm else new)
            return self.dropout(new + old if self.residual else new)

        return finished(x, self.bn_node, feat), finished(e, self.bn_edge, edge_feat)
