"""Random neighbours, walks and absent edges. They follow `dgl.seed`, on any number of threads."""

from .._left_out import left_out
from .labor import sample_labors
from .negative import global_uniform_negative_sampling
from .neighbor import sample_neighbors, select_topk
from .pinsage import PinSAGESampler, RandomWalkNeighborSampler
from .randomwalks import node2vec_random_walk, pack_traces, random_walk

__all__ = [
    "PinSAGESampler", "RandomWalkNeighborSampler", "global_uniform_negative_sampling", "node2vec_random_walk",
    "pack_traces", "random_walk", "sample_labors", "sample_neighbors", "select_topk",
]  # fmt: skip

sample_etype_neighbors, sample_neighbors_biased, sample_neighbors_fused = (
    left_out(f"{__name__}.{name}", "Use sample_neighbors, with `prob` or a dict of fanouts")
    for name in ("sample_etype_neighbors", "sample_neighbors_biased", "sample_neighbors_fused")
)
