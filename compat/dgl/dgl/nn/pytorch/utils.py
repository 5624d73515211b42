"""Parts of models that are no convolutions."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import Identity

from ...base import DGLError
from ...heterograph import DGLGraph
from ._common import aggregated, checked_choice, degree_scaled, edges_of, parameter, reset

__all__ = ["Identity", "JumpingKnowledge", "LabelPropagation", "Sequential", "WeightBasis"]


class Sequential(nn.Sequential):
    """Layers that each take the graph, or their own of a list, and what the one before gives."""

    def forward(self, graph: DGLGraph | Sequence[DGLGraph], *feats: Any) -> Any:
        graphs = [graph] * len(self) if isinstance(graph, DGLGraph) else graph
        if len(graphs) != len(self):
            raise DGLError(f"Sequential: there are {len(graphs)} graphs for {len(self)} layers")
        for own, layer in zip(graphs, self, strict=True):
            feats = layer(own, *(feats if isinstance(feats, tuple) else [feats]))
        return feats


class WeightBasis(nn.Module):
    """Gives `num_outputs` weights of one shape, which are mixtures of `num_bases`."""

    def __init__(self, shape: Sequence[int], num_bases: int, num_outputs: int) -> None:
        super().__init__()
        self.shape, self.num_bases, self.num_outputs = shape, num_bases, num_outputs
        self.weight, self.w_comp = parameter(num_bases, *shape), parameter(num_outputs, num_bases)
        reset(nn.init.xavier_uniform_, self.weight, self.w_comp)

    def forward(self) -> Any:
        return torch.tensordot(self.w_comp, self.weight, 1)


class JumpingKnowledge(nn.Module):
    """Joins the results of several layers by "cat", "max", or attention from an "lstm" (Xu and others, 2018)."""

    def __init__(self, mode: str = "cat", in_feats: int | None = None, num_layers: int | None = None) -> None:
        super().__init__()
        self.mode = checked_choice("mode", mode, "cat", "max", "lstm")
        if mode == "lstm":
            if in_feats is None or num_layers is None:
                raise DGLError("JumpingKnowledge: the mode 'lstm' needs in_feats and num_layers")
            self.lstm = nn.LSTM(in_feats, num_layers * in_feats // 2, bidirectional=True, batch_first=True)
            self.att = nn.Linear(2 * self.lstm.hidden_size, 1)

    def reset_parameters(self) -> None:
        if self.mode == "lstm":
            self.lstm.reset_parameters()
            self.att.reset_parameters()

    def forward(self, feat_list: list[Tensor]) -> Any:
        if self.mode == "cat":
            return torch.cat(feat_list, -1)
        x = torch.stack(feat_list, 1)
        return x.max(1).values if self.mode == "max" else (x * self.att(self.lstm(x)[0]).softmax(1)).sum(1)


class LabelPropagation(nn.Module):
    """Spreads labels for `k` steps, each of which keeps `1 - alpha` of the given ones (Zhu and Ghahramani, 2002)."""

    def __init__(
        self,
        k: int,
        alpha: float,
        norm_type: str = "sym",
        clamp: bool = True,
        normalize: bool = False,
        reset: bool = False,
    ) -> None:
        super().__init__()
        self.k, self.alpha, self.norm_type = k, alpha, checked_choice("norm_type", norm_type, "sym", "row")
        self.clamp, self.normalize, self.reset = clamp, normalize, reset

    def forward(self, g: DGLGraph, labels: Tensor, mask: Tensor | None = None) -> Tensor:
        """The `labels` are classes, or rows of shares. Only those in any `mask` are known."""
        edges, is_symmetric = edges_of(g), self.norm_type == "sym"
        labels = (
            labels if labels.dim() > 1 and labels.shape[1] > 1 else nn.functional.one_hot(labels.flatten())
        ).float()
        is_known = torch.zeros(len(labels), 1, dtype=torch.bool, device=labels.device)
        is_known[slice(None) if mask is None else mask] = True
        x = given = labels * is_known
        for _ in range(self.k):
            x = aggregated(edges, degree_scaled(edges.reversed(), x, -0.5) if is_symmetric else x)
            x = degree_scaled(edges, x, -0.5 if is_symmetric else -1)
            x = torch.lerp(given, x, self.alpha)
            x = x.clamp(0, 1) if self.clamp else x
            x = nn.functional.normalize(x, p=1) if self.normalize else x
            x = torch.where(is_known, labels, x) if self.reset else x
        return x
