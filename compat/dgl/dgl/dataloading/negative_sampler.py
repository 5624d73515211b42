"""Pairs of nodes to set against a batch of edges."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor

from .._schema import Canonical
from ..heterograph import DGLGraph
from ..random import generator
from ..sampling import global_uniform_negative_sampling


class _BaseNegativeSampler:
    def _generate(self, g: DGLGraph, eids: Any, canonical_etype: Canonical) -> tuple[Tensor, Tensor]:
        raise NotImplementedError

    def __call__(self, g: DGLGraph, eids: Any) -> Any:
        if not isinstance(eids, Mapping):
            return self._generate(g, eids, g.to_canonical_etype(None))
        return {(etype := g.to_canonical_etype(key)): self._generate(g, ids, etype) for key, ids in eids.items()}


class PerSourceUniform(_BaseNegativeSampler):
    """Each edge's source with `k` uniform destinations, to which it may have edges."""

    def __init__(self, k: int) -> None:
        self.k = k

    def _generate(self, g: DGLGraph, eids: Any, canonical_etype: Canonical) -> tuple[Tensor, Tensor]:
        sources = g.find_edges(eids, canonical_etype)[0].repeat_interleave(self.k)
        return sources, g._tensor(generator().integers(max(g.num_nodes(canonical_etype[2]), 1), size=len(sources)))


Uniform = PerSourceUniform


class GlobalUniform(_BaseNegativeSampler):
    """`k` absent edges for each edge."""

    def __init__(self, k: int, exclude_self_loops: bool = True, replace: bool = False) -> None:
        self.k, self.exclude_self_loops, self.replace = k, exclude_self_loops, replace

    def _generate(self, g: DGLGraph, eids: Any, canonical_etype: Canonical) -> tuple[Tensor, Tensor]:
        count = len(eids) * self.k
        return global_uniform_negative_sampling(g, count, self.exclude_self_loops, self.replace, canonical_etype)
