"""The neighbours that short walks visit most, as in PinSAGE (Ying and others, 2018)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._ids import as_ids
from .._schema import Etype
from ..base import DGLError
from ..convert import heterograph
from ..heterograph import DGLGraph
from ..transforms.paths import checked_metapath
from .neighbor import first_of_each
from .randomwalks import walks


class RandomWalkNeighborSampler:
    """For some seeds, all nodes of their type, with an edge into each seed from those that its walks visit most.

    A walk follows the `metapath` up to `num_traversals` times, and ends after each with `termination_prob`. The edges'
    `weight_column` counts the visits.
    """

    def __init__(
        self,
        G: DGLGraph,
        num_traversals: int,
        termination_prob: float,
        num_random_walks: int,
        num_neighbors: int,
        metapath: Sequence[Etype] | None = None,
        weight_column: str = "weights",
    ) -> None:
        self.G, self.weight_column, self.num_traversals = G, weight_column, num_traversals
        self.num_random_walks, self.num_neighbors, self.termination_prob = (
            num_random_walks,
            num_neighbors,
            termination_prob,
        )
        self._etids = checked_metapath(G, metapath or [None])
        self.ntype, last = G.canonical_etypes[self._etids[0]][0], G.canonical_etypes[self._etids[-1]][2]
        if self.ntype != last:
            raise DGLError(f"the metapath runs from {self.ntype!r} to {last!r}; expected it to end where it starts")

    def __call__(self, seed_nodes: Any) -> DGLGraph:
        g, hops, count = self.G, len(self._etids), self.G.num_nodes(self.ntype)
        seeds, chances = as_ids(seed_nodes, "the list of seeds", count), np.zeros(hops * self.num_traversals)
        chances[hops::hops] = self.termination_prob
        traces = walks(g, seeds.repeat(self.num_random_walks), self._etids * self.num_traversals, None, chances)[0]
        visits = traces[:, hops::hops].reshape(len(seeds), self.num_random_walks * self.num_traversals)
        pairs, counts = np.unique((np.arange(len(seeds))[:, None] << 32 | visits)[visits >= 0], return_counts=True)
        owners, nodes = np.divmod(pairs, 1 << 32)
        kept = first_of_each(np.bincount(owners), -(counts << 32 | nodes), self.num_neighbors)
        edges = {(self.ntype, "_E", self.ntype): (nodes[kept], seeds[owners[kept]])}
        result = heterograph(edges, {self.ntype: count}, g.idtype, g.device)
        result.edata[self.weight_column] = g._tensor(counts[kept])
        return result


class PinSAGESampler(RandomWalkNeighborSampler):
    """The metapath goes from `ntype` to `other_type` and back."""

    def __init__(
        self,
        G: DGLGraph,
        ntype: str,
        other_type: str,
        num_traversals: int,
        termination_prob: float,
        num_random_walks: int,
        num_neighbors: int,
        weight_column: str = "weights",
    ) -> None:
        ways = [
            [it for it in G.canonical_etypes if it[::2] == ends] for ends in ((ntype, other_type), (other_type, ntype))
        ]
        if [len(way) for way in ways] != [1, 1]:
            raise DGLError(f"PinSAGESampler: expected one relation each way between {ntype!r} and {other_type!r}")
        metapath = ways[0] + ways[1]
        super().__init__(G, num_traversals, termination_prob, num_random_walks, num_neighbors, metapath, weight_column)
