"""Graphs of points that are near one another."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from dyngrad import Topology

from .._ids import Ids, as_count, as_dgl_errors, as_ids
from ..base import DGLError
from ..convert import graph
from ..heterograph import DGLGraph

__all__ = ["knn_graph", "radius_graph", "segmented_knn_graph"]

_ALGORITHMS = ("bruteforce-blas", "bruteforce", "bruteforce-sharemem", "kd-tree", "nn-descent")
# With more, a k-d tree looks at nearly every point.
_TREE_DIMENSIONS = 8
# How many distances are held at once.
_DISTANCES = 1 << 24


def _blocks_of_rows(x: Tensor) -> list[tuple[int, Tensor]]:
    step = max(_DISTANCES // max(len(x), 1), 1)
    return [(first, x[first : first + step]) for first in range(0, max(len(x), 1), step)]


def _nearest_others(x: Tensor, k: int) -> Ids:
    """For each point, the `k` others that are nearest to it, in order."""
    if k and x.is_cpu and x.dtype == torch.float32 and 0 < x.shape[1] <= _TREE_DIMENSIONS:
        with as_dgl_errors():
            return Topology.knn_graph(x.numpy(), k).sources.reshape(-1, k)
    found = []
    for first, rows in _blocks_of_rows(x - x.mean(0)):
        distances = torch.cdist(rows, x - x.mean(0))
        distances.diagonal(first).fill_(torch.inf)
        found.append(distances.topk(k, largest=False).indices)
    return torch.cat(found).cpu().numpy()


def segmented_knn_graph(
    x: Tensor,
    k: int,
    segs: Any,
    algorithm: str = "bruteforce-blas",
    dist: str = "euclidean",
    exclude_self: bool = False,
) -> DGLGraph:
    """A batch, in which each run of `segs` points is a member. A point gets an edge from its `k` nearest, in order.

    It is its own nearest, unless `exclude_self`. No `k` is more than the smallest member allows. Every `algorithm` is
    exact.
    """
    counts = as_ids(segs, "segs")
    if algorithm not in _ALGORITHMS or dist not in ("euclidean", "cosine"):
        raise DGLError(
            f"knn_graph: {algorithm!r} or {dist!r} is unknown; expected {_ALGORITHMS}, and euclidean or cosine"
        )
    if x.dim() != 2 or counts.sum() != len(x) or not len(x) or not counts.all() or not as_count(k, "k"):
        raise DGLError(f"knn_graph: k is {k}, for points of the shape {tuple(x.shape)} in runs of {counts.tolist()}")
    points = x.detach() if x.dtype == torch.float64 else x.detach().float()
    points = torch.nn.functional.normalize(points, dim=1) if dist == "cosine" else points
    others = min(k - (not exclude_self), int(counts.min()) - 1)
    pieces = zip(np.cumsum(counts) - counts, torch.split(points, counts.tolist()), strict=True)
    sources, own = np.concatenate([first + _nearest_others(it, others) for first, it in pieces]), np.arange(len(x))
    sources = sources if exclude_self else np.column_stack([own, sources])
    g = graph((sources.ravel(), own.repeat(sources.shape[1])), num_nodes=len(x), device=x.device)
    g.set_batch_num_nodes(counts)
    g.set_batch_num_edges(counts * sources.shape[1])
    return g


def knn_graph(
    x: Tensor, k: int, algorithm: str = "bruteforce-blas", dist: str = "euclidean", exclude_self: bool = False
) -> DGLGraph:
    """`segmented_knn_graph` for `[points, dimensions]`, or for a stack of those."""
    if x.dim() not in (2, 3):
        raise DGLError(f"knn_graph: the points have the shape {tuple(x.shape)}; expected two or three axes")
    counts = [x.shape[-2]] * (len(x) if x.dim() == 3 else 1)
    return segmented_knn_graph(x.flatten(0, -2), k, counts, algorithm, dist, exclude_self)


def radius_graph(
    x: Tensor,
    r: float,
    p: float = 2,
    self_loop: bool = False,
    compute_mode: str = "donot_use_mm_for_euclid_dist",
    get_distances: bool = False,
) -> Any:
    """Joins points that are at most `r` apart in the `p`-norm, source by source, and perhaps gives the distances."""
    if x.dim() != 2 or r <= 0:
        raise DGLError(f"radius_graph: r is {r}, for points of the shape {tuple(x.shape)}")
    found = []
    for first, rows in _blocks_of_rows(x.detach()):
        is_near = torch.cdist(rows, x.detach(), p, compute_mode) <= r
        is_near.diagonal(first).fill_(self_loop)
        found.append(is_near.nonzero() + torch.tensor([first, 0], device=x.device))
    sources, targets = torch.cat(found).T
    g = graph((sources, targets), num_nodes=len(x))
    return (g, torch.linalg.vector_norm(x[sources] - x[targets], p, 1, keepdim=True)) if get_distances else g
