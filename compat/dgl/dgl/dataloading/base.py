"""The bases of samplers, and samples around edges."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from .._parts import edges_by_type
from ..base import NID, DGLError
from ..convert import heterograph
from ..frame import Frame, LazyFeature
from ..heterograph import DGLGraph
from ..subgraph import edge_subgraph
from ..transforms import compact_graphs

__all__ = [
    "BlockSampler", "EdgePredictionSampler", "Sampler", "as_edge_prediction_sampler", "find_exclude_eids",
    "set_dst_lazy_features", "set_edge_lazy_features", "set_node_lazy_features", "set_src_lazy_features",
]  # fmt: skip


def _mark(frames: list[Frame], find: Callable[[Any], int], names: Any) -> None:
    """A feature that the graph has is left alone, since its rows are not copied until they are read."""
    for key, own in names.items() if isinstance(names, Mapping) else [(None, names)] if names else ():
        frame = frames[find(key)]
        frame.update({name: LazyFeature(name) for name in own if name not in frame})


def set_node_lazy_features(g: DGLGraph, feature_names: Any) -> None:
    """Asks a `DataLoader` for features of the whole graph, by the ids under `NID`. The names may be a dict by type."""
    _mark(g._node_frames, g.get_ntype_id, feature_names)


def set_src_lazy_features(g: DGLGraph, feature_names: Any) -> None:
    _mark(g._node_frames, g.get_ntype_id_from_src, feature_names)


def set_dst_lazy_features(g: DGLGraph, feature_names: Any) -> None:
    _mark(g._node_frames, g.get_ntype_id_from_dst, feature_names)


def set_edge_lazy_features(g: DGLGraph, feature_names: Any) -> None:
    _mark(g._edge_frames, g.get_etype_id, feature_names)


class Sampler:
    """What a `DataLoader` calls for each batch of indices."""

    def sample(self, g: DGLGraph, indices: Any) -> Any:
        raise NotImplementedError


class BlockSampler(Sampler):
    """Override `sample_blocks`, to give the input nodes, the output nodes and a block for each layer."""

    # For a subclass that does not call `__init__`.
    prefetch_node_feats: Any = ()
    prefetch_labels: Any = ()
    prefetch_edge_feats: Any = ()
    output_device: Any = None

    def __init__(
        self,
        prefetch_node_feats: Any = None,
        prefetch_labels: Any = None,
        prefetch_edge_feats: Any = None,
        output_device: Any = None,
    ) -> None:
        self.prefetch_node_feats, self.prefetch_labels = prefetch_node_feats or [], prefetch_labels or []
        self.prefetch_edge_feats, self.output_device = prefetch_edge_feats or [], output_device

    def sample_blocks(self, g: DGLGraph, seed_nodes: Any, exclude_eids: Any = None) -> Any:
        raise NotImplementedError

    def assign_lazy_features(self, result: Any) -> Any:
        if blocks := result[2]:
            set_src_lazy_features(blocks[0], self.prefetch_node_feats)
            set_dst_lazy_features(blocks[-1], self.prefetch_labels)
        for block in blocks:
            set_edge_lazy_features(block, self.prefetch_edge_feats)
        return result

    def sample(self, g: DGLGraph, seed_nodes: Any, exclude_eids: Any = None) -> Any:
        return self.assign_lazy_features(self.sample_blocks(g, seed_nodes, exclude_eids=exclude_eids))


def find_exclude_eids(
    g: DGLGraph,
    seed_edges: Any,
    exclude: Any,
    reverse_eids: Any = None,
    reverse_etypes: Mapping[Any, Any] | None = None,
    output_device: Any = None,
) -> Any:
    """What a sample around the `seed_edges` must lack.

    That is nothing for `None`, themselves for "self", and their reverses too for "reverse_id" or "reverse_types". Or it
    is what a function gives for them.
    """
    if exclude is None or callable(exclude):
        return exclude and exclude(seed_edges)
    own = list(map(torch.from_numpy, edges_by_type(g, seed_edges)))
    found = [[ids] for ids in own]
    if exclude == "reverse_id" and reverse_eids is not None:
        for key, reverses in reverse_eids.items() if isinstance(reverse_eids, Mapping) else [(None, reverse_eids)]:
            found[etid := g.get_etype_id(key)].append(reverses[own[etid].to(reverses.device)].cpu().long())
    elif exclude == "reverse_types" and reverse_etypes is not None:
        for key, reverse in reverse_etypes.items():
            found[g.get_etype_id(reverse)].append(own[g.get_etype_id(key)])
    elif exclude != "self":
        raise DGLError(
            f"exclude is {exclude!r}; expected None, a function, 'self', 'reverse_id' with reverse_eids, or "
            "'reverse_types' with reverse_etypes"
        )
    lists: list[Tensor] = [torch.cat(each).to(output_device or g.device, g.idtype) for each in found]
    by_type = {key: ids for key, ids in zip(g.canonical_etypes, lists, strict=True) if len(ids)}
    return by_type if isinstance(seed_edges, Mapping) else lists[0]


class EdgePredictionSampler(Sampler):
    """For a batch of edges: the input nodes, the graph of those edges, any of negative ones, and the blocks."""

    def __init__(
        self,
        sampler: Any,
        exclude: Any = None,
        reverse_eids: Any = None,
        reverse_etypes: Any = None,
        negative_sampler: Any = None,
        prefetch_labels: Any = None,
    ) -> None:
        self.sampler, self.exclude, self.negative_sampler = sampler, exclude, negative_sampler
        self.reverse_eids, self.reverse_etypes, self.prefetch_labels = reverse_eids, reverse_etypes, prefetch_labels
        self.output_device = getattr(sampler, "output_device", None)

    def _negatives(self, g: DGLGraph, seed_edges: Any) -> DGLGraph:
        pairs = self.negative_sampler(g, seed_edges)
        by_key = pairs.items() if isinstance(pairs, Mapping) else [(None, pairs)]
        given = {g.canonical_etypes[g.get_etype_id(key)]: tuple(ends) for key, ends in by_key}
        edges = {key: given.get(key, ([], [])) for key in g.canonical_etypes}
        return heterograph(edges, {name: g.num_nodes(name) for name in g.ntypes}, g.idtype, g.device)

    def sample(self, g: DGLGraph, seed_edges: Any) -> Any:
        if isinstance(seed_edges, Mapping):
            seed_edges = {g.to_canonical_etype(key): ids for key, ids in seed_edges.items()}
        graphs = [edge_subgraph(g, seed_edges, relabel_nodes=False)]
        graphs = compact_graphs(graphs + ([] if self.negative_sampler is None else [self._negatives(g, seed_edges)]))
        set_edge_lazy_features(graphs[0], self.prefetch_labels)
        excluded = find_exclude_eids(g, seed_edges, self.exclude, self.reverse_eids, self.reverse_etypes)
        inputs, _, blocks = self.sampler.sample(g, graphs[0].ndata[NID], excluded)
        return inputs, *(each.to(self.output_device) for each in graphs), blocks


as_edge_prediction_sampler = EdgePredictionSampler
