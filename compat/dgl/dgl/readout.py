"""From the nodes or edges of each member of a batch to a row for that member, and back."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ._edges import Edges
from ._kernels import softmax
from ._messages import reduced, to_edges
from ._schema import Etype
from .base import DGLError
from .frame import Frame
from .heterograph import DGLGraph
from .ops.segment import membership

__all__ = [
    "broadcast_edges", "broadcast_nodes", "max_edges", "max_nodes", "mean_edges", "mean_nodes", "readout_edges",
    "readout_nodes", "softmax_edges", "softmax_nodes", "sum_edges", "sum_nodes", "topk_edges", "topk_nodes",
]  # fmt: skip


def _nodes(graph: DGLGraph, ntype: str | None) -> tuple[Frame, Edges]:
    frame = graph._node_frames[ntid := graph.get_ntype_id(ntype)]
    return frame, membership(graph._member_nodes(ntid), frame.num_rows)


def _edges(graph: DGLGraph, etype: Etype) -> tuple[Frame, Edges]:
    frame = graph._edge_frames[etid := graph.get_etype_id(etype)]
    return frame, membership(graph._member_edges(etid), frame.num_rows)


def _readout(frame: Frame, members: Edges, feat: str, weight: str | None, op: str) -> Tensor:
    return reduced(members, "copy", op, [(frame[feat] if weight is None else frame[feat] * frame[weight], "e")])


def readout_nodes(
    graph: DGLGraph, feat: str, weight: str | None = None, *, op: str = "sum", ntype: str | None = None
) -> Tensor:
    """The "sum", "mean", "max" or "min" of a feature over each member, after multiplying it by any `weight`."""
    return _readout(*_nodes(graph, ntype), feat, weight, op)


def readout_edges(
    graph: DGLGraph, feat: str, weight: str | None = None, *, op: str = "sum", etype: Etype = None
) -> Tensor:
    return _readout(*_edges(graph, etype), feat, weight, op)


def _with_op(op: str) -> tuple[Callable[..., Tensor], Callable[..., Tensor]]:
    def of_nodes(graph: DGLGraph, feat: str, weight: str | None = None, *, ntype: str | None = None) -> Tensor:
        return readout_nodes(graph, feat, weight, op=op, ntype=ntype)

    def of_edges(graph: DGLGraph, feat: str, weight: str | None = None, *, etype: Etype = None) -> Tensor:
        return readout_edges(graph, feat, weight, op=op, etype=etype)

    # Models keep them as attributes, and pickle them by name.
    of_nodes.__name__ = of_nodes.__qualname__ = f"{op}_nodes"
    of_edges.__name__ = of_edges.__qualname__ = f"{op}_edges"
    return of_nodes, of_edges


(sum_nodes, sum_edges), (mean_nodes, mean_edges), (max_nodes, max_edges) = map(_with_op, ("sum", "mean", "max"))


def softmax_nodes(graph: DGLGraph, feat: str, *, ntype: str | None = None) -> Tensor:
    """A softmax over the nodes of each member."""
    frame, members = _nodes(graph, ntype)
    return softmax(members, frame[feat])


def softmax_edges(graph: DGLGraph, feat: str, *, etype: Etype = None) -> Tensor:
    frame, members = _edges(graph, etype)
    return softmax(members, frame[feat])


def _broadcast(members: Edges, rows: Tensor) -> Tensor:
    # A single graph may give its row as it is.
    is_bare = members.row_count("v") == 1 and (rows.dim() == 0 or len(rows) != 1)
    return to_edges(members, "copy", [(rows[None] if is_bare else rows, "v")])


def broadcast_nodes(graph: DGLGraph, graph_feat: Tensor, *, ntype: str | None = None) -> Tensor:
    """Gives each node its member's row."""
    return _broadcast(_nodes(graph, ntype)[1], graph_feat)


def broadcast_edges(graph: DGLGraph, graph_feat: Tensor, *, etype: Etype = None) -> Tensor:
    return _broadcast(_edges(graph, etype)[1], graph_feat)


def _top(frame: Frame, members: Edges, feat: str, k: int, descending: bool, sortby: int | None) -> Any:
    if (x := frame[feat]).dim() != 2:
        raise DGLError(f"topk: the feature {feat!r} has the shape {tuple(x.shape)}; expected two axes")
    counts = members.in_degrees()
    places = np.arange(max(k, counts.max(initial=0)))
    is_real = torch.from_numpy(places < counts[:, None]).to(x.device)
    padded = x.new_zeros(*is_real.shape, x.shape[1]).masked_scatter(is_real[..., None], x)
    keys = padded.detach().masked_fill(~is_real[..., None], -torch.inf if descending else torch.inf)
    order = (keys if sortby is None else keys[..., sortby, None]).argsort(dim=1, descending=descending, stable=True)
    return padded.gather(1, order[:, :k].expand(-1, -1, x.shape[1])), order[:, :k] if sortby is None else order[
        :, :k, 0
    ]


def topk_nodes(
    graph: DGLGraph, feat: str, k: int, *, descending: bool = True, sortby: int | None = None, ntype: str | None = None
) -> Any:
    """Each member's first `k` rows by the column `sortby`, or by each column apart, and their places. Zeros fill up."""
    return _top(*_nodes(graph, ntype), feat, k, descending, sortby)


def topk_edges(
    graph: DGLGraph, feat: str, k: int, *, descending: bool = True, sortby: int | None = None, etype: Etype = None
) -> Any:
    return _top(*_edges(graph, etype), feat, k, descending, sortby)
