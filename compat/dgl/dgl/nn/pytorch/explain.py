"""Which edges and features a prediction rests on."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from ...base import NID
from ...heterograph import DGLGraph
from ...subgraph import khop_in_subgraph

__all__ = ["GNNExplainer"]


def _entropy(mask: Tensor) -> Tensor:
    return -(mask * (mask + 1e-15).log() + (1 - mask) * (1 - mask + 1e-15).log()).mean()


class GNNExplainer(nn.Module):
    """Learns masks for the edges and the columns of features that keep a model's prediction (Ying and others, 2019).

    The model takes `graph`, `feat` and `eweight`. The alphas penalise the size and the entropy of the edges' mask, and
    the betas those of the features'.
    """

    def __init__(
        self,
        model: nn.Module,
        num_hops: int,
        lr: float = 0.01,
        num_epochs: int = 100,
        *,
        alpha1: float = 0.005,
        alpha2: float = 1.0,
        beta1: float = 1.0,
        beta2: float = 0.1,
        log: bool = True,
    ) -> None:
        super().__init__()
        self.model, self.num_hops, self.lr, self.num_epochs, self.log = model, num_hops, lr, num_epochs, log
        self.alpha1, self.alpha2, self.beta1, self.beta2 = alpha1, alpha2, beta1, beta2

    def _masks(self, graph: DGLGraph, feat: Tensor, row: Any, keywords: dict[str, Any]) -> tuple[Tensor, Tensor]:
        model: Callable[..., Tensor] = self.model.to(graph.device).eval()
        with torch.no_grad():
            label = model(graph=graph, feat=feat, **keywords).argmax(-1)[row]
        of_columns = nn.Parameter(torch.randn(1, feat.shape[1], device=feat.device) / 10)
        of_edges = nn.Parameter(torch.randn(graph.num_edges(), device=feat.device) * (2 / graph.num_nodes()) ** 0.5)
        optimizer = torch.optim.Adam([of_columns, of_edges], self.lr)
        for _ in range(self.num_epochs):
            columns, edges = of_columns.sigmoid(), of_edges.sigmoid()
            loss = -model(graph=graph, feat=feat * columns, eweight=edges, **keywords).log_softmax(-1)[row, label].sum()
            loss = loss + self.alpha1 * edges.sum() + self.beta1 * columns.mean() + self.beta2 * _entropy(columns)
            optimizer.zero_grad()
            torch.autograd.backward(loss + self.alpha2 * _entropy(edges).nan_to_num(), inputs=[of_columns, of_edges])
            optimizer.step()
        return of_columns.detach().sigmoid().squeeze(), of_edges.detach().sigmoid()

    def explain_node(self, node_id: Any, graph: DGLGraph, feat: Tensor, **kwargs: Any) -> tuple[Any, ...]:
        """The node's id in the subgraph that leads to it, that subgraph, and the masks of the columns and its edges."""
        part, place = khop_in_subgraph(graph, node_id, self.num_hops)

        def own_rows(x: Any) -> Any:
            if not isinstance(x, Tensor) or not x.dim():
                return x
            ids = {graph.num_edges(): part.edata[NID], graph.num_nodes(): part.ndata[NID]}.get(len(x))
            return x if ids is None else x[ids]

        keywords = {name: own_rows(each) for name, each in kwargs.items()}
        return place, part, *self._masks(part, own_rows(feat), place, keywords)

    def explain_graph(self, graph: DGLGraph, feat: Tensor, **kwargs: Any) -> tuple[Tensor, Tensor]:
        """The masks of the columns and of the edges."""
        return self._masks(graph, feat, 0, kwargs)
