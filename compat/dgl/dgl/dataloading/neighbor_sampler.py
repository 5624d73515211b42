"""Samplers of the neighbourhoods of some nodes. Of their `fanouts`, the last is for the seeds."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._ids import Ids
from .._parts import check_plain, nodes_by_type, stored_ids
from ..base import NID, DGLError
from ..heterograph import DGLGraph
from ..random import next_seed
from ..sampling.blocks import uniform_blocks
from ..sampling.labor import drawn_labors
from ..sampling.neighbor import drawn_edges, excluded_edges
from ..subgraph import node_subgraph
from ..transforms.blocks import block_from_edges
from ..transforms.edges import reverse
from .base import BlockSampler, Sampler, set_edge_lazy_features, set_node_lazy_features

__all__ = [
    "LaborSampler", "MultiLayerFullNeighborSampler", "MultiLayerNeighborSampler", "NeighborSampler",
    "ShaDowKHopSampler",
]  # fmt: skip


def _toward_seeds(g: DGLGraph, edge_dir: str) -> DGLGraph:
    """A block's edges end at its seeds, so with "out" they are turned round."""
    check_plain(g, "sampling")
    if edge_dir not in ("in", "out"):
        raise DGLError(f"edge_dir is {edge_dir!r}; expected 'in' or 'out'")
    return g if edge_dir == "in" else reverse(g, copy_edata=True)


def _hop_by_hop(
    g: DGLGraph, seeds: list[Ids], fanouts: Sequence[Any], make: Callable[[list[Ids], Any], DGLGraph]
) -> list[DGLGraph]:
    blocks = []
    for fanout in reversed(fanouts):
        blocks.append(make(seeds, fanout))
        seeds = list(map(stored_ids, blocks[-1]._node_frames[: len(seeds)]))
    return blocks[::-1]


def _result(seed_nodes: Any, blocks: list[DGLGraph], device: Any) -> tuple[Any, Any, list[DGLGraph]]:
    blocks = [block.to(device) for block in blocks]
    return blocks[0].srcdata[NID] if blocks else seed_nodes, seed_nodes, blocks


class NeighborSampler(BlockSampler):
    """In each layer a node keeps so many edges of each relation, as in `sample_neighbors`.

    `prob` names their weights, or `mask` a feature that is true for those that may be drawn.
    """

    def __init__(
        self,
        fanouts: Sequence[Any],
        edge_dir: str = "in",
        prob: str | None = None,
        mask: str | None = None,
        replace: bool = False,
        prefetch_node_feats: Any = None,
        prefetch_labels: Any = None,
        prefetch_edge_feats: Any = None,
        output_device: Any = None,
        fused: bool = True,
    ) -> None:
        super().__init__(prefetch_node_feats, prefetch_labels, prefetch_edge_feats, output_device)
        if prob is not None and mask is not None:
            raise DGLError("NeighborSampler: there are both a prob and a mask; multiply the two into one")
        self.fanouts, self.edge_dir, self.prob, self.replace = fanouts, edge_dir, prob or mask, replace

    def sample_blocks(self, g: DGLGraph, seed_nodes: Any, exclude_eids: Any = None) -> Any:
        seeds, excluded = nodes_by_type(g, seed_nodes), excluded_edges(g, exclude_eids)
        g = _toward_seeds(g, self.edge_dir)

        def weighted(nodes: list[Ids], fanout: Any) -> DGLGraph:
            edges = drawn_edges(g, nodes, fanout, "in", self.prob, self.replace, excluded)
            return block_from_edges(g, edges, nodes, nodes)

        if self.prob is None:
            blocks = uniform_blocks(g, seeds, self.fanouts, self.replace, excluded)
        else:
            blocks = _hop_by_hop(g, seeds, self.fanouts, weighted)
        return _result(seed_nodes, blocks, self.output_device)


MultiLayerNeighborSampler = NeighborSampler


class MultiLayerFullNeighborSampler(NeighborSampler):
    def __init__(self, num_layers: int, **kwargs: Any) -> None:
        super().__init__([-1] * num_layers, **kwargs)


class LaborSampler(BlockSampler):
    """Blocks from `sample_labors`, with any importances as `edge_weights`.

    With `layer_dependency` all layers share their random numbers, and those drift over `batch_dependency` batches.
    """

    def __init__(
        self,
        fanouts: Sequence[Any],
        edge_dir: str = "in",
        prob: str | None = None,
        importance_sampling: int = 0,
        layer_dependency: bool = False,
        batch_dependency: int = 1,
        prefetch_node_feats: Any = None,
        prefetch_labels: Any = None,
        prefetch_edge_feats: Any = None,
        output_device: Any = None,
    ) -> None:
        super().__init__(prefetch_node_feats, prefetch_labels, prefetch_edge_feats, output_device)
        self.fanouts, self.edge_dir, self.prob, self.importance_sampling = fanouts, edge_dir, prob, importance_sampling
        self.layer_dependency, self.batch_dependency = layer_dependency, max(batch_dependency, 1)
        self.set_seed()

    def set_seed(self, random_seed: int | None = None) -> None:
        """For the next batch. Without one, it follows `dgl.seed`."""
        self._next_seed, self._batches = random_seed, 0

    def _random(self) -> tuple[list[int], float]:
        if not (step := self._batches % self.batch_dependency):
            self._seeds = [next_seed() if self._next_seed is None else int(self._next_seed), next_seed()]
            self._next_seed = self._seeds[1] if self.batch_dependency > 1 else None
        self._batches += 1
        return self._seeds, step / self.batch_dependency

    def sample_blocks(self, g: DGLGraph, seed_nodes: Any, exclude_eids: Any = None) -> Any:
        seeds, excluded = nodes_by_type(g, seed_nodes), excluded_edges(g, exclude_eids)
        g, (random_seeds, blend) = _toward_seeds(g, self.edge_dir), self._random()
        layers = iter(range(len(self.fanouts)))

        def make(nodes: list[Ids], fanout: Any) -> DGLGraph:
            shift = 0 if self.layer_dependency else next(layers)
            random, options = (
                ([seed + shift for seed in random_seeds], blend),
                ("in", self.prob, self.importance_sampling),
            )
            edges, importances = drawn_labors(g, nodes, fanout, options, random, excluded)
            block = block_from_edges(g, edges, nodes, nodes)
            for frame, own in zip(block._edge_frames, importances, strict=True):
                frame.update({"edge_weights": own} if self.prob or self.importance_sampling else {})
            return block

        return _result(seed_nodes, _hop_by_hop(g, seeds, self.fanouts, make), self.output_device)


class ShaDowKHopSampler(Sampler):
    """Gives the subgraph of the nodes that a `NeighborSampler` reaches, in place of its blocks. Seeds come first."""

    def __init__(
        self,
        fanouts: Sequence[Any],
        replace: bool = False,
        prob: str | None = None,
        prefetch_node_feats: Any = None,
        prefetch_edge_feats: Any = None,
        output_device: Any = None,
    ) -> None:
        self.fanouts, self.replace, self.prob, self.output_device = fanouts, replace, prob, output_device
        self.prefetch_node_feats, self.prefetch_edge_feats = prefetch_node_feats, prefetch_edge_feats

    def sample(self, g: DGLGraph, seed_nodes: Any, exclude_eids: Any = None) -> Any:
        sampler = NeighborSampler(self.fanouts, prob=self.prob, replace=self.replace)
        reached = sampler.sample_blocks(g, seed_nodes, exclude_eids)[0]
        part = node_subgraph(g, reached)
        for etype, frame, ids in zip(
            g.canonical_etypes, part._edge_frames, excluded_edges(g, exclude_eids), strict=True
        ):
            part.remove_edges(np.flatnonzero(np.isin(stored_ids(frame), ids)), etype)
        set_node_lazy_features(part, self.prefetch_node_feats)
        set_edge_lazy_features(part, self.prefetch_edge_feats)
        return reached, seed_nodes, part.to(self.output_device)
