"""Sampling of point clouds."""

import torch
from torch import Tensor

from ._left_out import left_out
from .base import DGLError

__all__ = ["farthest_point_sampler", "neighbor_matching"]

neighbor_matching = left_out("dgl.geometry.neighbor_matching", "Use networkx.max_weight_matching")


@torch.no_grad()
def farthest_point_sampler(pos: Tensor, npoints: int, start_idx: int | None = None) -> Tensor:
    """For each cloud of `[clouds, points, dimensions]`, points that are each the farthest from those before."""
    if pos.dim() != 3 or not 0 < npoints <= pos.shape[1] or not 0 <= (start_idx or 0) < pos.shape[1]:
        raise DGLError(f"{npoints} points from {start_idx} on cannot be drawn from clouds of {tuple(pos.shape)}")
    clouds = torch.arange(len(pos), device=pos.device)
    chosen = [torch.randint_like(clouds, pos.shape[1]) if start_idx is None else torch.full_like(clouds, start_idx)]
    # With the points last, a sum over the dimensions adds whole rows.
    columns, distances = pos.mT.contiguous(), pos.new_full(pos.shape[:2], torch.inf)
    for _ in range(npoints - 1):
        distances = distances.minimum((columns - pos[clouds, chosen[-1], :, None]).square_().sum(1))
        chosen.append(distances.argmax(1))
    return torch.stack(chosen, 1)
