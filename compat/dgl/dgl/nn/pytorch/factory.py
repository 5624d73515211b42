"""Layers that make graphs of points."""

from typing import Any

from torch import Tensor, nn

from ...heterograph import DGLGraph
from ...transforms.points import knn_graph, radius_graph, segmented_knn_graph

__all__ = ["KNNGraph", "RadiusGraph", "SegmentedKNNGraph"]


class KNNGraph(nn.Module):
    """`dgl.knn_graph`."""

    def __init__(self, k: int) -> None:
        super().__init__()
        self.k = k

    def forward(self, x: Tensor, *args: Any, **keywords: Any) -> DGLGraph:
        return knn_graph(x, self.k, *args, **keywords)


class SegmentedKNNGraph(nn.Module):
    """`dgl.segmented_knn_graph`."""

    def __init__(self, k: int) -> None:
        super().__init__()
        self.k = k

    def forward(self, x: Tensor, segs: Any, *args: Any, **keywords: Any) -> DGLGraph:
        return segmented_knn_graph(x, self.k, segs, *args, **keywords)


class RadiusGraph(nn.Module):
    """`dgl.radius_graph`."""

    def __init__(
        self, r: float, p: float = 2, self_loop: bool = False, compute_mode: str = "donot_use_mm_for_euclid_dist"
    ) -> None:
        super().__init__()
        self.r, self.p, self.self_loop, self.compute_mode = r, p, self_loop, compute_mode

    def forward(self, x: Tensor, get_distances: bool = False) -> Any:
        return radius_graph(x, self.r, self.p, self.self_loop, self.compute_mode, get_distances)
