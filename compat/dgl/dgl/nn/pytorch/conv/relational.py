"""Convolutions for a graph of one type, whose edges and nodes have types as numbers."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .... import function as fn
from ...._edges import Edges
from ...._ids import as_ids
from ...._kernels import softmax
from ...._messages import check_operand, reduced
from ....base import DGLError
from ....heterograph import DGLGraph
from ....udf import EdgeBatch
from ....utils import expand_as_pair
from .._common import Activation, GraphLayer, aggregated, applied, edges_of, parameter, passed, reset
from ..linear import TypedLinear

__all__ = ["GatedGraphConv", "HGTConv", "RelGraphConv"]


def _typed_sources(edges: Edges, x: Tensor, etypes: Tensor | None, count: int) -> tuple[Edges, Tensor, Tensor]:
    """The edges, from a new source for each pair of a type and a source, and the node and the type of each, by type.

    All the edges of such a pair send one message, which is then made once.
    """
    check_operand(edges, etypes, "e")
    check_operand(edges, x, "u")
    keys = as_ids(etypes, "etypes", count, "edge types") << 32 | edges.topology.sources
    pairs, sources = np.unique(keys, return_inverse=True)
    types, nodes = (torch.from_numpy(each).to(x.device) for each in np.divmod(pairs, 1 << 32))
    typed = Edges.between(sources, edges.topology.targets, len(pairs), edges.row_count("v"))
    return typed, nodes, types


class RelGraphConv(nn.Module):
    """R-GCN, with a `TypedLinear` over the types of edges (Schlichtkrull and others, 2018)."""

    def __init__(
        self,
        in_feat: int,
        out_feat: int,
        num_rels: int,
        regularizer: str | None = None,
        num_bases: int | None = None,
        bias: bool = True,
        activation: Activation = None,
        self_loop: bool = True,
        dropout: float = 0.0,
        layer_norm: bool = False,
    ) -> None:
        super().__init__()
        self.bias, self.activation, self.self_loop, self.layer_norm = bias, activation, self_loop, layer_norm
        self.linear_r = TypedLinear(in_feat, out_feat, num_rels, regularizer, num_bases or num_rels)
        self.h_bias, self.loop_weight = parameter(out_feat, wanted=bias), parameter(in_feat, out_feat, wanted=self_loop)
        self.layer_norm_weight, self.dropout = nn.LayerNorm(out_feat) if layer_norm else None, nn.Dropout(dropout)
        reset(nn.init.xavier_uniform_, self.loop_weight)

    def message(self, edges: EdgeBatch) -> dict[str, Tensor]:
        """For a subclass to change. Otherwise the same is done with fewer products."""
        messages = self.linear_r(edges.src["h"], edges.data["etype"])
        return {"m": messages * edges.data["norm"] if "norm" in edges.data else messages}

    def forward(
        self, g: DGLGraph, feat: Tensor, etypes: Tensor, norm: Tensor | None = None, *, presorted: bool = False
    ) -> Any:
        if getattr(self.message, "__func__", None) is RelGraphConv.message:
            edges, nodes, types = _typed_sources(edges_of(g), feat, etypes, self.linear_r.num_types)
            x = aggregated(edges, self.linear_r(feat.index_select(0, nodes), types), norm)
        else:
            self.presorted = presorted
            x = passed(g, self.message, fn.sum("m", "h"), {"u": {"h": feat}, "e": {"etype": etypes, "norm": norm}})
        x = applied(self.layer_norm_weight, x)
        x = x + self.h_bias if self.bias else x
        x = x + feat[: g.num_dst_nodes()] @ self.loop_weight if self.self_loop else x
        return self.dropout(applied(self.activation, x))


class GatedGraphConv(GraphLayer):
    """`n_steps` of a GRU over messages with a linear layer for each type of edge (Li and others, 2016)."""

    def __init__(self, in_feats: int, out_feats: int, n_steps: int, n_etypes: int, bias: bool = True) -> None:
        super().__init__()
        if out_feats < in_feats:
            raise DGLError(f"GatedGraphConv: the input is padded, so out_feats={out_feats} must be {in_feats} or more")
        self._in_feats, self._out_feats, self._n_steps, self._n_etypes = in_feats, out_feats, n_steps, n_etypes
        self.linears = nn.ModuleList(nn.Linear(out_feats, out_feats) for _ in range(n_etypes))
        self.gru = nn.GRUCell(out_feats, out_feats, bias)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        self.gru.reset_parameters()
        reset(nn.init.xavier_normal_, *self.linears, zero=tuple(self.linears))

    def forward(self, graph: DGLGraph, feat: Tensor, etypes: Tensor | None = None) -> Tensor:
        x = nn.functional.pad(feat, (0, self._out_feats - feat.shape[1]))
        if etypes is None and self._n_etypes == 1:
            edges, lists = edges_of(graph), [torch.arange(len(x), device=x.device)]
        else:
            edges, nodes, types = _typed_sources(edges_of(graph), x, etypes, self._n_etypes)
            lists = list(torch.split(nodes, types.bincount(minlength=self._n_etypes).tolist()))
        for _ in range(self._n_steps):
            messages = torch.cat(
                [linear(x.index_select(0, own)) for linear, own in zip(self.linears, lists, strict=True)]
            )
            x = self.gru(aggregated(edges, messages), x)
        return x


class HGTConv(nn.Module):
    """The heterogeneous graph transformer (Hu and others, 2020)."""

    def __init__(
        self,
        in_size: int,
        head_size: int,
        num_heads: int,
        num_ntypes: int,
        num_etypes: int,
        dropout: float = 0.2,
        use_norm: bool = False,
    ) -> None:
        super().__init__()
        self.in_size, self.head_size, self.num_heads, self.use_norm = in_size, head_size, num_heads, use_norm
        self.sqrt_d, width = head_size**0.5, head_size * num_heads
        self.linear_k, self.linear_q, self.linear_v = (TypedLinear(in_size, width, num_ntypes) for _ in range(3))
        self.linear_a = TypedLinear(width, width, num_ntypes)
        self.relation_pri = nn.ParameterList(torch.ones(num_etypes) for _ in range(num_heads))
        self.relation_att, self.relation_msg = (
            nn.ModuleList(TypedLinear(head_size, head_size, num_etypes) for _ in range(num_heads)) for _ in range(2)
        )
        self.skip, self.drop = nn.Parameter(torch.ones(num_ntypes)), nn.Dropout(dropout)
        self.norm = nn.LayerNorm(width) if use_norm else None
        self.residual_w = parameter(in_size, width, wanted=in_size != width)
        reset(lambda weight, _: nn.init.xavier_uniform_(weight), self.residual_w)

    def message(self, edges: EdgeBatch) -> dict[str, Tensor]:
        """For each head, the score `a` and the message `m`."""
        types = edges.data["etype"]

        def by_head(layers: nn.ModuleList, x: Tensor) -> Tensor:
            return torch.stack([layer(head, types) for layer, head in zip(layers, x.unbind(1), strict=True)], 1)

        priors = torch.stack(list(self.relation_pri), 1)[types] / self.sqrt_d
        scores = (by_head(self.relation_att, edges.src["k"]) * edges.dst["q"]).sum(-1) * priors
        return {"a": scores, "m": by_head(self.relation_msg, edges.src["v"])}

    def forward(self, g: DGLGraph, x: Tensor, ntype: Tensor, etype: Tensor, *, presorted: bool = False) -> Tensor:
        own, own_types, shape = expand_as_pair(x, g)[1], expand_as_pair(ntype, g)[1], (self.num_heads, self.head_size)
        edges, self.presorted = edges_of(g), presorted
        with g.local_scope():
            g.srcdata.update(k=self.linear_k(x, ntype).view(-1, *shape), v=self.linear_v(x, ntype).view(-1, *shape))
            g.dstdata["q"], g.edata["etype"] = self.linear_q(own, own_types).view(-1, *shape), etype
            g.apply_edges(self.message)
            messages = g.edata["m"] * softmax(edges, g.edata["a"]).unsqueeze(-1)
        new = reduced(edges, "copy", "sum", [(messages, "e")]).flatten(1)
        new, shares = self.drop(self.linear_a(new, own_types)), self.skip[own_types].sigmoid().unsqueeze(-1)
        return applied(self.norm, torch.lerp(own if self.residual_w is None else own @ self.residual_w, new, shares))
