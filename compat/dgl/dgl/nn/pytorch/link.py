"""Scores for pairs of nodes."""

from typing import Any

import torch
from torch import Tensor, nn

from ._common import applied, checked_choice

__all__ = ["EdgePredictor", "TransE", "TransR"]


class EdgePredictor(nn.Module):
    """The "dot" product of two rows, their "cos", their product as "ele" or both as "cat", and any linear layer."""

    def __init__(self, op: str, in_feats: int | None = None, out_feats: int | None = None, bias: bool = False) -> None:
        super().__init__()
        self.op, self.linear = checked_choice("op", op, "dot", "cos", "ele", "cat"), None
        if in_feats is not None and out_feats is not None:
            self.linear = nn.Linear({"ele": in_feats, "cat": 2 * in_feats}.get(op, 1), out_feats, bias)

    def reset_parameters(self) -> None:
        if self.linear is not None:
            self.linear.reset_parameters()

    def forward(self, h_src: Tensor, h_dst: Tensor) -> Tensor:
        if self.op == "cos":
            return applied(self.linear, torch.cosine_similarity(h_src, h_dst).unsqueeze(-1))
        joined = torch.cat([h_src, h_dst], -1) if self.op == "cat" else h_src * h_dst
        return applied(self.linear, joined.sum(-1, keepdim=True) if self.op == "dot" else joined)


class TransE(nn.Module):
    """Minus the `p`-norm of `head + relation - tail` (Bordes and others, 2013)."""

    def __init__(self, num_rels: int, feats: int, p: float = 1) -> None:
        super().__init__()
        self.rel_emb, self.p = nn.Embedding(num_rels, feats), p

    def reset_parameters(self) -> None:
        self.rel_emb.reset_parameters()

    def forward(self, h_head: Tensor, h_tail: Tensor, rels: Tensor) -> Any:
        return -torch.linalg.vector_norm(h_head + self.rel_emb(rels) - h_tail, self.p, -1)


class TransR(TransE):
    """`TransE` after a projection for each relation (Lin and others, 2015)."""

    def __init__(self, num_rels: int, rfeats: int, nfeats: int, p: float = 1) -> None:
        super().__init__(num_rels, rfeats, p)
        self.rfeats, self.nfeats, self.rel_project = rfeats, nfeats, nn.Embedding(num_rels, nfeats * rfeats)

    def reset_parameters(self) -> None:
        super().reset_parameters()
        self.rel_project.reset_parameters()

    def forward(self, h_head: Tensor, h_tail: Tensor, rels: Tensor) -> Any:
        projected = torch.stack([h_head, h_tail], 1) @ self.rel_project(rels).view(-1, self.nfeats, self.rfeats)
        return super().forward(projected[:, 0], projected[:, 1], rels)
