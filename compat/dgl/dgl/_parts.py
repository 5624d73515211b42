"""What subgraphs, blocks and samples share: ids by type, new numbers for nodes, and a graph's rows."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import torch

from dyngrad._native import kernels

from ._edges import Edges
from ._ids import Ids, as_ids
from .base import NID, DGLError
from .frame import Frame
from .heterograph import DGLGraph

Ends: TypeAlias = tuple[Ids, Ids]

NONE: Ids = np.zeros(0, np.int64)


def _by_type(given: Any, frames: list[Frame], find: Callable[[Any], int], noun: str) -> list[Ids]:
    lists = [NONE] * len(frames)
    for key, each in given.items() if isinstance(given, Mapping) else [(None, given)]:
        count = frames[at := find(key)].num_rows
        if getattr(each, "dtype", None) in (torch.bool, np.dtype(bool)):
            if tuple(each.shape) != (count,):
                raise DGLError(f"the mask has the shape {tuple(each.shape)}, but the graph has {count} {noun}")
            each = torch.as_tensor(each).nonzero()[:, 0]
        lists[at] = as_ids(each, f"the list of {noun}", count, noun)
    return lists


def nodes_by_type(g: DGLGraph, given: Any) -> list[Ids]:
    """From ids or a mask, or a dict of those. A type that is not named has none."""
    return _by_type(given, g._node_frames, g.get_ntype_id, "nodes")


def edges_by_type(g: DGLGraph, given: Any) -> list[Ids]:
    return _by_type(given, g._edge_frames, g.get_etype_id, "edges")


def for_user(g: DGLGraph, keys: Sequence[Any], lists: Sequence[Ids]) -> Any:
    """A tensor, or with several types a dict of them."""
    return g._tensor(lists[0]) if len(keys) == 1 else dict(zip(keys, map(g._tensor, lists), strict=True))


def all_ends(g: DGLGraph, edges: Sequence[Ids] | None = None) -> list[Ends]:
    """For each relation, the sources and the destinations of its edges, or of some."""
    if edges is None:
        return [(each.topology.sources, each.topology.targets) for each in g._edges]
    return [kernels.edge_ends(each.topology, ids) for each, ids in zip(g._edges, edges, strict=True)]


def numbered(g: DGLGraph, first: Sequence[Ids], met: Sequence[tuple[int, Ids]]) -> tuple[list[Ids], list[Ids]]:
    """By type, the `first` nodes and then those that are `met`, and each list of those with their new numbers."""
    nodes, numbers = [], [NONE] * len(met)
    for ntid, frame in enumerate(g._node_frames):
        own = {at: ids for at, (kind, ids) in enumerate(met) if kind == ntid}
        kept, joined = kernels.number_nodes(frame.num_rows, first[ntid], np.concatenate([NONE, *own.values()]))
        nodes.append(kept)
        for at, ids in own.items():
            numbers[at], joined = joined[: len(ids)], joined[len(ids) :]
    return nodes, numbers


def compacted(g: DGLGraph, ends: Sequence[Ends], first: Sequence[Ids] | None = None) -> tuple[list[Ids], list[Ends]]:
    """The nodes that the edges meet, relation by relation and sources first, and their ends among those."""
    met = [it for own, pair in zip(g._schema.relations, ends, strict=True) for it in zip(own[::2], pair, strict=True)]
    nodes, numbers = numbered(g, first or [NONE] * len(g._node_frames), met)
    return nodes, list(zip(numbers[::2], numbers[1::2], strict=True))


def rows(g: DGLGraph, frame: Frame, ids: Ids, store_ids: bool = True, copy: bool = True) -> Frame:
    """Some rows of a frame, perhaps with their ids. No one else may keep `ids`."""
    index = torch.from_numpy(ids)
    part = frame.subframe(index) if copy else Frame(None, len(ids))
    if store_ids:
        # A copy, since the user may change it before the rows are read.
        part[NID] = index.to(g.device, g.idtype, copy=True)
    return part


def with_edges(
    g: DGLGraph, ends: Sequence[Ends], edge_frames: Sequence[Frame] | None = None, copy_ndata: bool = True
) -> DGLGraph:
    """The same nodes with other edges."""
    node_frames = [frame.clone() if copy_ndata else frame.num_rows for frame in g._node_frames]
    edges: list[Edges] = [g._edges_between(etid, *pair) for etid, pair in enumerate(ends)]
    return g._like(g._schema, edges, node_frames, edge_frames)


def part(
    g: DGLGraph, nodes: Sequence[Ids] | None, edges: Sequence[Ids], ends: Sequence[Ends], store_ids: bool = True
) -> DGLGraph:
    """The graph of some `edges`, whose `ends` are places among the `nodes`, or else ids among all."""
    edge_frames = [rows(g, frame, ids.copy(), store_ids) for frame, ids in zip(g._edge_frames, edges, strict=True)]
    if nodes is None:
        return with_edges(g, ends, edge_frames)
    counts = list(map(len, nodes))
    node_frames = [rows(g, frame, ids.copy(), store_ids) for frame, ids in zip(g._node_frames, nodes, strict=True)]
    return g._like(
        g._schema, [g._edges_between(at, *it, counts) for at, it in enumerate(ends)], node_frames, edge_frames
    )


def check_plain(g: DGLGraph, call: str) -> None:
    if g.is_block:
        raise DGLError(f"{call}: the graph is a block; convert it with dgl.block_to_graph")


def stored_ids(frame: Frame) -> Ids:
    """The ids in the parent, of nodes or of edges."""
    return as_ids(frame[NID], "the stored ids")
