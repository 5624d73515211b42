"""Graphs with more, fewer or turned edges. Adding makes a batch a single graph, and removing keeps its members."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._edges import Edges
from .._ids import Ids
from .._messages import reduced
from .._parts import Ends, all_ends, check_plain, for_user, rows, with_edges
from .._schema import Etype, schema_of
from ..base import DGLError
from ..convert import heterograph
from ..frame import Frame, concatenated
from ..heterograph import DGLGraph

__all__ = [
    "add_edges", "add_nodes", "add_reverse_edges", "add_self_loop", "merge", "remove_edges", "remove_nodes",
    "remove_self_loop", "reverse", "to_bidirected", "to_simple",
]  # fmt: skip


def add_nodes(g: DGLGraph, num: int, data: Any = None, ntype: str | None = None) -> DGLGraph:
    (g := g.clone()).add_nodes(num, data, ntype)
    return g


def add_edges(g: DGLGraph, u: Any, v: Any, data: Any = None, etype: Etype = None) -> DGLGraph:
    (g := g.clone()).add_edges(u, v, data, etype)
    return g


def remove_nodes(g: DGLGraph, nids: Any, ntype: str | None = None, store_ids: bool = False) -> DGLGraph:
    (g := g.clone()).remove_nodes(nids, ntype, store_ids)
    return g


def remove_edges(g: DGLGraph, eids: Any, etype: Etype = None, store_ids: bool = False) -> DGLGraph:
    (g := g.clone()).remove_edges(eids, etype, store_ids)
    return g


def _within_one_type(g: DGLGraph, etype: Etype, call: str) -> int:
    u, _, v = g._schema.relations[etid := g.get_etype_id(etype)]
    if u != v:
        raise DGLError(f"{call}: {g.canonical_etypes[etid]} joins two types of nodes; expected one")
    return etid


def add_self_loop(
    g: DGLGraph, edge_feat_names: Sequence[str] | None = None, fill_data: Any = 1.0, etype: Etype = None
) -> DGLGraph:
    """A loop at every node, even if it has one.

    Its features are `fill_data`: a number, or the "sum", "mean", "max" or "min" over the node's incoming edges. Those
    that are not among any `edge_feat_names` are zeros.
    """
    etid = _within_one_type(g, etype, "add_self_loop")
    edges, frame = g._edges[etid], g._edge_frames[etid]
    nodes = np.arange(edges.row_count("v"))

    def filled(name: str) -> Tensor:
        if name not in frame:
            raise DGLError(f"add_self_loop: the edges lack {name!r}; they have {[*frame]}")
        x: Tensor = frame[name]
        if isinstance(fill_data, str):
            return reduced(edges, "copy", fill_data, [(x, "e")]).to(x.dtype)
        return x.new_full((len(nodes), *x.shape[1:]), fill_data)

    names = [] if fill_data is None else list(frame) if edge_feat_names is None else edge_feat_names
    return add_edges(g, nodes, nodes, {name: filled(name) for name in names}, etype)


def remove_self_loop(g: DGLGraph, etype: Etype = None) -> DGLGraph:
    own = g._edges[_within_one_type(g, etype, "remove_self_loop")].topology
    return remove_edges(g, np.flatnonzero(own.sources == own.targets), etype)


def reverse(g: DGLGraph, copy_ndata: bool = True, copy_edata: bool = False, **deprecated: Any) -> DGLGraph:
    """Every edge turned round, with its id."""
    check_plain(g, "reverse")
    copy_ndata, copy_edata = deprecated.get("share_ndata", copy_ndata), deprecated.get("share_edata", copy_edata)
    schema = schema_of(g._schema.ntypes, tuple((v, name, u) for u, name, v in g._schema.relations))
    node_frames = [frame.clone() if copy_ndata else frame.num_rows for frame in g._node_frames]
    edge_frames = [frame.clone() for frame in g._edge_frames] if copy_edata else None
    return g._like(schema, [each.reversed() for each in g._edges], node_frames, edge_frames)


def add_reverse_edges(
    g: DGLGraph,
    readonly: Any = None,
    copy_ndata: bool = True,
    copy_edata: bool = False,
    ignore_bipartite: bool = False,
    exclude_self: bool = True,
) -> DGLGraph:
    """The edges, and then their reverses."""
    ends, frames = all_ends(g), []
    for etid, ((u, _, v), (sources, targets)) in enumerate(zip(g._schema.relations, ends, strict=True)):
        ids = np.arange(len(sources))
        if u == v or not ignore_bipartite:
            _within_one_type(g, g.canonical_etypes[etid], "add_reverse_edges")
            turned = ids[sources != targets] if exclude_self else ids
            ends[etid] = np.concatenate([sources, targets[turned]]), np.concatenate([targets, sources[turned]])
            ids = np.concatenate([ids, turned])
        frames.append(rows(g, g._edge_frames[etid], ids, copy_edata, copy_edata))
    return with_edges(g, ends, frames, copy_ndata)


def _distinct(ends: Ends) -> tuple[Ids, Ids, Ids]:
    """In order of source and destination: the first edge of each pair, each edge's pair, and how many each has."""
    return np.unique(ends[0] << 32 | ends[1], return_index=True, return_inverse=True, return_counts=True)[1:]


def to_simple(
    g: DGLGraph,
    return_counts: str | None = "count",
    writeback_mapping: bool = False,
    copy_ndata: bool = True,
    copy_edata: bool = False,
    aggregator: str = "arbitrary",
) -> Any:
    """One edge for each pair of nodes that has any, in order, and with `writeback_mapping` each old edge's new id.

    Its features are those of the first, or their "sum" or "mean".
    """
    if aggregator not in ("arbitrary", "sum", "mean"):
        raise DGLError(f"to_simple: the aggregator is {aggregator!r}; expected 'arbitrary', 'sum' or 'mean'")
    ends, frames, mappings = all_ends(g), [], []
    for etid, (old, (sources, targets)) in enumerate(zip(g._edge_frames, ends, strict=True)):
        first, mapping, counts = _distinct((sources, targets))
        ends[etid], takes_first = (sources[first], targets[first]), copy_edata and aggregator == "arbitrary"
        frame = rows(g, old, first, takes_first, takes_first)
        if copy_edata and not takes_first:
            groups = Edges.between(np.arange(len(mapping)), mapping, len(mapping), len(first))
            frame.update({name: reduced(groups, "copy", aggregator, [(x, "e")]) for name, x in old.items()})
        if return_counts is not None:
            frame[return_counts] = g._tensor(counts)
        frames.append(frame)
        mappings.append(mapping)
    simple = with_edges(g, ends, frames, copy_ndata)
    return (simple, for_user(g, g.canonical_etypes, mappings)) if writeback_mapping else simple


def to_bidirected(g: DGLGraph, copy_ndata: bool = False, readonly: Any = None) -> DGLGraph:
    """One edge each way between any nodes that have one, without features."""
    simple: DGLGraph = to_simple(add_reverse_edges(g, copy_ndata=copy_ndata), None)
    return simple


def merge(graphs: Sequence[DGLGraph]) -> DGLGraph:
    """The edges of all the graphs on one set of nodes, whose features come from the last graph that has each."""
    if not graphs or any(g.canonical_etypes != graphs[0].canonical_etypes for g in graphs):
        raise DGLError("merge: expected one or more graphs with the same types")
    first, lists = graphs[0], list(map(all_ends, graphs))
    ends = {key: tuple(np.concatenate([it[at] for it in lists], 1)) for at, key in enumerate(first.canonical_etypes)}
    counts = {name: max(g.num_nodes(name) for g in graphs) for name in first.ntypes}
    merged = heterograph(ends, counts, first.idtype, first.device)
    for name, frame in zip(merged.ntypes, merged._node_frames, strict=True):
        for own in (g._node_frames[g.get_ntype_id(name)] for g in graphs):
            frame.update_row(torch.arange(own.num_rows), own)
    frames: list[list[Frame]] = [
        [g._edge_frames[g.get_etype_id(key)] for g in graphs] for key in merged.canonical_etypes
    ]
    merged._edge_frames = list(map(concatenated, frames))
    return merged
