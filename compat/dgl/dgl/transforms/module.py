"""Transforms as objects, for data sets. Those that only set features do so on their argument, as in DGL."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._messages import reduced
from .._parts import all_ends
from .._schema import Canonical
from ..convert import heterograph
from ..frame import Frame
from ..heterograph import DGLGraph
from ..random import generator
from .edges import add_self_loop, remove_self_loop, to_simple
from .features import lap_pe, random_walk_pe
from .paths import khop_graph, line_graph, reachable

__all__ = [
    "AddEdge", "AddMetaPaths", "AddReverse", "AddSelfLoop", "BaseTransform", "Compose", "DropEdge", "DropNode",
    "FeatMask", "GCNNorm", "KHopGraph", "LapPE", "LaplacianPE", "LineGraph", "NodeShuffle", "RandomWalkPE",
    "RemoveSelfLoop", "RowFeatNormalizer", "ToSimple",
]  # fmt: skip


class BaseTransform:
    def __call__(self, g: DGLGraph) -> DGLGraph:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


def _within_one_type(g: DGLGraph) -> list[Canonical]:
    return [etype for etype in g.canonical_etypes if etype[0] == etype[2]]


def _with_relations(g: DGLGraph, more: Mapping[Canonical, Any], keeps_own: bool = True) -> DGLGraph:
    """Adds relations without features."""
    own = dict(zip(g.canonical_etypes, all_ends(g), strict=True)) if keeps_own else {}
    result = heterograph(own | dict(more), {name: g.num_nodes(name) for name in g.ntypes}, g.idtype, g.device)
    result._node_frames = [g._node_frames[g.get_ntype_id(name)].clone() for name in result.ntypes]
    for etype in own.keys() - more.keys():
        result._edge_frames[result.get_etype_id(etype)] = g._edge_frames[g.get_etype_id(etype)].clone()
    return result


@dataclass(eq=False)
class Compose(BaseTransform):
    transforms: Sequence[Callable[[DGLGraph], DGLGraph]]

    def __call__(self, g: DGLGraph) -> DGLGraph:
        for transform in self.transforms:
            g = transform(g)
        return g


@dataclass(eq=False)
class AddSelfLoop(BaseTransform):
    """Loops in each relation within one type, and with `new_etypes` a relation "self" for each type."""

    allow_duplicate: bool = False
    new_etypes: bool = False
    edge_feat_names: Sequence[str] | None = None
    fill_data: Any = 1.0

    def __call__(self, g: DGLGraph) -> DGLGraph:
        for etype in _within_one_type(g):
            g = g if self.allow_duplicate else remove_self_loop(g, etype)
            g = add_self_loop(g, self.edge_feat_names, self.fill_data, etype)
        loops = {(name, "self", name): (np.arange(g.num_nodes(name)),) * 2 for name in g.ntypes}
        return _with_relations(g, loops) if self.new_etypes else g


class RemoveSelfLoop(BaseTransform):
    def __call__(self, g: DGLGraph) -> DGLGraph:
        for etype in _within_one_type(g):
            g = remove_self_loop(g, etype)
        return g


@dataclass(eq=False)
class AddReverse(BaseTransform):
    """Reverses go into their own relation if it is within one type and not `sym_new_etype`, or else into `rev_…`."""

    copy_edata: bool = False
    sym_new_etype: bool = False

    def __call__(self, g: DGLGraph) -> DGLGraph:
        apart = [(u, name, v) for u, name, v in g.canonical_etypes if u != v or self.sym_new_etype]
        result = _with_relations(g, {(v, f"rev_{name}", u): g.edges(etype=(u, name, v))[::-1] for u, name, v in apart})
        for u, name, v in g.canonical_etypes:
            data = dict(g.edges[u, name, v].data) if self.copy_edata else {}
            if (u, name, v) in apart:
                result.edges[v, f"rev_{name}", u].data.update(data)
            else:
                sources, targets = g.edges(etype=(u, name, v))
                result.add_edges(targets, sources, data, (u, name, v))
        return result


@dataclass(eq=False)
class AddMetaPaths(BaseTransform):
    """A relation for each of the named metapaths."""

    metapaths: Mapping[str, Sequence[Any]]
    keep_orig_edges: bool = True

    def __call__(self, g: DGLGraph) -> DGLGraph:
        found = {name: reachable(g, path) for name, path in self.metapaths.items()}
        return _with_relations(g, {(u, name, v): pairs for name, (u, pairs, v) in found.items()}, self.keep_orig_edges)


@dataclass(eq=False)
class ToSimple(BaseTransform):
    return_counts: str | None = "count"
    aggregator: str = "arbitrary"

    def __call__(self, g: DGLGraph) -> DGLGraph:
        simple: DGLGraph = to_simple(g, self.return_counts, copy_edata=True, aggregator=self.aggregator)
        return simple


@dataclass(eq=False)
class LineGraph(BaseTransform):
    backtracking: bool = True

    def __call__(self, g: DGLGraph) -> DGLGraph:
        return line_graph(g, self.backtracking, shared=True)


@dataclass(eq=False)
class KHopGraph(BaseTransform):
    k: int

    def __call__(self, g: DGLGraph) -> DGLGraph:
        return khop_graph(g, self.k)


def _chosen(count: int, chance: float) -> Tensor:
    """As in DGL, this follows PyTorch's seed."""
    return (torch.rand(count) < chance).nonzero()[:, 0]


@dataclass(eq=False)
class DropEdge(BaseTransform):
    p: float = 0.5

    def __call__(self, g: DGLGraph) -> DGLGraph:
        g = g.clone()
        for etype in g.canonical_etypes:
            g.remove_edges(_chosen(g.num_edges(etype), self.p), etype)
        return g


@dataclass(eq=False)
class DropNode(BaseTransform):
    p: float = 0.5

    def __call__(self, g: DGLGraph) -> DGLGraph:
        g = g.clone()
        for ntype in g.ntypes:
            g.remove_nodes(_chosen(g.num_nodes(ntype), self.p), ntype)
        return g


@dataclass(eq=False)
class AddEdge(BaseTransform):
    """Random edges, as a `ratio` of those in each relation."""

    ratio: float = 0.2

    def __call__(self, g: DGLGraph) -> DGLGraph:
        g = g.clone()
        for etype in g.canonical_etypes:
            count = int(g.num_edges(etype) * self.ratio)
            u, v = (generator().integers(max(g.num_nodes(name), 1), size=count) for name in etype[::2])
            g.add_edges(u, v, etype=etype)
        return g


class NodeShuffle(BaseTransform):
    """Permutes the nodes' features, and leaves the edges."""

    def __call__(self, g: DGLGraph) -> DGLGraph:
        g = g.clone()
        g._node_frames = [frame.subframe(torch.randperm(frame.num_rows)) for frame in g._node_frames]
        return g


def _named(g: DGLGraph, of_nodes: Sequence[str] | None, of_edges: Sequence[str] | None) -> Iterator[tuple[Frame, str]]:
    for frames, names in (g._node_frames, of_nodes), (g._edge_frames, of_edges):
        yield from ((frame, name) for name in names or () for frame in frames if name in frame)


@dataclass(eq=False)
class FeatMask(BaseTransform):
    """Zeroes each column of the named features with the chance `p`. The old tensors stay as they are."""

    p: float = 0.5
    node_feat_names: Sequence[str] | None = None
    edge_feat_names: Sequence[str] | None = None

    def __call__(self, g: DGLGraph) -> DGLGraph:
        for frame, name in _named(g, self.node_feat_names, self.edge_feat_names):
            frame[name] = frame[name].index_fill(-1, _chosen(frame[name].shape[-1], self.p).to(g.device), 0)
        return g


@dataclass(eq=False)
class RowFeatNormalizer(BaseTransform):
    """Divides each row of the named features by its sum, or by 1 if that is less."""

    subtract_min: bool = False
    node_feat_names: Sequence[str] | None = None
    edge_feat_names: Sequence[str] | None = None

    def __call__(self, g: DGLGraph) -> DGLGraph:
        for frame, name in _named(g, self.node_feat_names, self.edge_feat_names):
            x = frame[name] - frame[name].min() if self.subtract_min and frame[name].numel() else frame[name]
            frame[name] = x / x.sum(-1, keepdim=True).clamp(min=1)
        return g


@dataclass(eq=False)
class GCNNorm(BaseTransform):
    """Divides each edge's weight, or 1, by the roots of the sums of those that enter its two ends."""

    eweight_name: str = "w"

    def __call__(self, g: DGLGraph) -> DGLGraph:
        for etid in map(g.get_etype_id, _within_one_type(g)):
            edges, frame = g._edges[etid], g._edge_frames[etid]
            weights = frame.get(self.eweight_name, torch.ones(edges.count, device=g.device))
            totals = reduced(edges, "copy", "sum", [(weights, "e")])
            scales = torch.where(totals == 0, 0, totals.masked_fill(totals == 0, 1) ** -0.5)
            frame[self.eweight_name] = scales[edges.ends("u", g.device)] * weights * scales[edges.ends("v", g.device)]
        return g


@dataclass(eq=False)
class RandomWalkPE(BaseTransform):
    k: int
    feat_name: str = "PE"
    eweight_name: str | None = None

    def __call__(self, g: DGLGraph) -> DGLGraph:
        g.ndata[self.feat_name] = random_walk_pe(g, self.k, self.eweight_name).to(g.device)
        return g


@dataclass(eq=False)
class LapPE(BaseTransform):
    k: int
    feat_name: str = "PE"
    eigval_name: str | None = None
    padding: bool = False

    def __call__(self, g: DGLGraph) -> DGLGraph:
        vectors, values = lap_pe(g, self.k, self.padding, return_eigval=True)
        g.ndata[self.feat_name] = vectors.to(g.device)
        if self.eigval_name:
            g.ndata[self.eigval_name] = values.repeat(g.num_nodes(), 1).to(g.device)
        return g


LaplacianPE = LapPE
