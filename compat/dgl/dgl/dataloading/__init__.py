"""Loaders of graphs, and of samples from one large graph."""

from .._left_out import left_out
from . import negative_sampler
from .base import *
from .dataloader import DataLoader, GraphCollator, GraphDataLoader, NodeCollator
from .neighbor_sampler import *

ClusterGCNSampler = left_out(
    f"{__name__}.ClusterGCNSampler", "It needs METIS. Partition with pymetis, and take g.subgraph in a Sampler"
)
SAINTSampler, SpotTarget, EdgeCollator = (
    left_out(f"{__name__}.{name}", "Write a Sampler of your own for DataLoader")
    for name in ("SAINTSampler", "SpotTarget", "EdgeCollator")
)
DistNodeDataLoader, DistEdgeDataLoader = (
    left_out(f"{__name__}.Dist{kind}DataLoader", "Use DataLoader with use_ddp=True") for kind in ("Node", "Edge")
)
