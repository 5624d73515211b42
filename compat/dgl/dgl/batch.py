"""Many graphs side by side as one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from dyngrad import Topology

from ._edges import Edges
from ._graph.structure import check_members
from ._ids import Ids, as_count, as_dgl_errors, as_ids
from .base import ALL, NID, DGLError, is_all
from .frame import Frame, concatenated
from .heterograph import DGLGraph

__all__ = ["batch", "slice_batch", "unbatch"]


def batch(graphs: Sequence[DGLGraph], ndata: Any = ALL, edata: Any = ALL) -> DGLGraph:
    """The graphs side by side, with all their features or those named. The members of a batch among them stay apart."""
    if not (graphs := list(graphs)):
        raise DGLError("batch: there are no graphs")
    first = graphs[0]
    for g in graphs:
        if not isinstance(g, DGLGraph) or g.is_block:
            raise DGLError(f"batch: expected graphs that are not blocks, but found a {type(g).__name__}")
        if g._schema is not first._schema and (g.ntypes, g.canonical_etypes) != (first.ntypes, first.canonical_etypes):
            raise DGLError(f"batch: the graphs have different types: {first.canonical_etypes} and {g.canonical_etypes}")
        if g._device != first._device:
            raise DGLError(f"batch: the graphs are on {first._device} and {g._device}; expected one device")
    ntids, etids = range(len(first._node_frames)), range(len(first._edges))
    node_frames = [concatenated([g._node_frames[at] for g in graphs], _names(ndata)) for at in ntids]
    edge_frames = [concatenated([g._edge_frames[at] for g in graphs], _names(edata)) for at in etids]
    with as_dgl_errors():
        joined = [Topology.batch([g._edges[at].topology for g in graphs]) for at in etids]
    counts = [frame.num_rows for frame in node_frames]
    edges = [first._edges_between(at, each.sources, each.targets, counts) for at, each in enumerate(joined)]
    result = first._like(first._schema, edges, node_frames, edge_frames)
    result._batch_nodes = [np.concatenate([g._member_nodes(at) for g in graphs]) for at in ntids]
    result._batch_edges = [np.concatenate([g._member_edges(at) for g in graphs]) for at in etids]
    return result


def _names(given: Any) -> list[str] | None:
    if isinstance(given, str) and not is_all(given):
        raise DGLError(f"batch: the features are {given!r}; expected a list of names")
    return None if is_all(given) else list(given or ())


def _bounds(g: DGLGraph, node_split: Any = None, edge_split: Any = None) -> tuple[list[Ids], list[Ids]]:
    """By type: where each member's nodes start and the last one's end, and the same for edges."""
    if node_split is not None or edge_split is not None:
        g = g.clone()
        g.set_batch_num_nodes({} if node_split is None else node_split)
        g.set_batch_num_edges({} if edge_split is None else edge_split)
    nodes = [check_members(g._member_nodes(at), it.num_rows, "nodes") for at, it in enumerate(g._node_frames)]
    edges = [check_members(g._member_edges(at), it.num_rows, "edges") for at, it in enumerate(g._edge_frames)]
    if len(sizes := {len(each) for each in nodes + edges}) > 1:
        raise DGLError(f"the counts of nodes and edges are for {min(sizes)} and {max(sizes)} members; expected as many")
    return [np.cumsum([0, *each]) for each in nodes], [np.cumsum([0, *each]) for each in edges]


def _member(g: DGLGraph, nodes: list[Ids], edges: list[Ids], ends: list[tuple[Ids, Ids]], at: int) -> list[Edges]:
    counts, own = [int(each[at + 1] - each[at]) for each in nodes], []
    for etid, ((u, _, v), (sources, targets)) in enumerate(zip(g._schema.relations, ends, strict=True)):
        span = slice(*edges[etid][at : at + 2])
        try:
            own.append(g._edges_between(etid, sources[span] - nodes[u][at], targets[span] - nodes[v][at], counts))
        except DGLError:
            raise DGLError(f"an edge of member {at} of the batch has a node of another member") from None
    return own


def unbatch(g: DGLGraph, node_split: Any = None, edge_split: Any = None) -> list[DGLGraph]:
    """The members of a batch, or the pieces with so many nodes and edges."""
    nodes, edges = _bounds(g, node_split, edge_split)
    ends = [(each.topology.sources, each.topology.targets) for each in g._edges]

    def pieces(frame: Frame, bounds: Ids) -> list[Frame]:
        counts = np.diff(bounds).tolist()
        columns = {name: column.split(counts) for name, column in frame.items()}
        return [frame.with_columns({name: it[at] for name, it in columns.items()}, n) for at, n in enumerate(counts)]

    node_frames, edge_frames = list(map(pieces, g._node_frames, nodes)), list(map(pieces, g._edge_frames, edges))
    return [
        g._like(
            g._schema,
            _member(g, nodes, edges, ends, at),
            [it[at] for it in node_frames],
            [it[at] for it in edge_frames],
        )
        for at in range(len(nodes[0]) - 1)
    ]


def slice_batch(g: DGLGraph, gid: int, store_ids: bool = False) -> DGLGraph:
    """One member of a batch."""
    nodes, edges = _bounds(g)
    (at,) = as_ids(as_count(gid, "gid"), "gid", len(nodes[0]) - 1, "members")

    def piece(frame: Frame, bounds: Ids) -> Frame:
        ids = np.arange(*bounds[at : at + 2])
        rows = frame.subframe(torch.tensor(ids))
        rows.update({NID: g._tensor(ids)} if store_ids else {})
        return rows

    own = _member(g, nodes, edges, [(each.topology.sources, each.topology.targets) for each in g._edges], at)
    return g._like(g._schema, own, list(map(piece, g._node_frames, nodes)), list(map(piece, g._edge_frames, edges)))
