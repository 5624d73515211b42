"""Parts of a graph. They get its features, and the old ids under `NID` and `EID`. A batch becomes a single graph."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from dyngrad._native import kernels

from ._ids import Ids, as_count
from ._parts import all_ends, check_plain, compacted, edges_by_type, nodes_by_type, numbered, part
from ._schema import Etype, schema_of
from .base import DGLError
from .heterograph import DGLGraph

__all__ = [
    "edge_subgraph", "edge_type_subgraph", "in_subgraph", "khop_in_subgraph", "khop_out_subgraph", "node_subgraph",
    "node_type_subgraph", "out_subgraph",
]  # fmt: skip


def _edges_at(g: DGLGraph, nodes: Sequence[Ids], end: str) -> list[Ids]:
    """For each relation, the edges out of the nodes for `u`, or into them for `v`."""
    return [g._edges_at(etid, end, nodes[u if end == "u" else v]) for etid, (u, _, v) in enumerate(g._schema.relations)]


def induced(g: DGLGraph, nodes: Sequence[Ids], relabel: bool = True, store_ids: bool = True) -> DGLGraph:
    edges, ends = [], []
    for (u, _, v), own in zip(g._schema.relations, g._edges, strict=True):
        ids, counts = kernels.in_edges(own.reversed().topology, nodes[u])
        targets = kernels.number_nodes(own.row_count("v"), nodes[v], kernels.edge_ends(own.topology, ids)[1])[1]
        inside = targets < len(nodes[v])
        edges.append(ids[inside])
        ends.append((np.repeat(np.arange(len(counts)), counts)[inside], targets[inside]))
    return part(g, nodes, edges, ends, store_ids) if relabel else of_edges(g, edges, False, store_ids)


def of_edges(g: DGLGraph, edges: Sequence[Ids], relabel: bool = False, store_ids: bool = True) -> DGLGraph:
    ends = all_ends(g, edges)
    nodes, ends = compacted(g, ends) if relabel else (None, ends)
    return part(g, nodes, edges, ends, store_ids)


def node_subgraph(
    graph: DGLGraph, nodes: Any, *, relabel_nodes: bool = True, store_ids: bool = True, output_device: Any = None
) -> DGLGraph:
    """The `nodes`, which are ids, a mask or a dict of those, and all edges among them, source by source."""
    check_plain(graph, "node_subgraph")
    return induced(graph, nodes_by_type(graph, nodes), relabel_nodes, store_ids).to(output_device)


def edge_subgraph(
    graph: DGLGraph, edges: Any, *, relabel_nodes: bool = True, store_ids: bool = True, output_device: Any = None
) -> DGLGraph:
    """The `edges` and their ends, or without `relabel_nodes` all nodes."""
    return of_edges(graph, edges_by_type(graph, edges), relabel_nodes, store_ids).to(output_device)


def in_subgraph(
    graph: DGLGraph, nodes: Any, *, relabel_nodes: bool = False, store_ids: bool = True, output_device: Any = None
) -> DGLGraph:
    """The edges into the `nodes`."""
    check_plain(graph, "in_subgraph")
    edges = _edges_at(graph, nodes_by_type(graph, nodes), "v")
    return of_edges(graph, edges, relabel_nodes, store_ids).to(output_device)


def out_subgraph(
    graph: DGLGraph, nodes: Any, *, relabel_nodes: bool = False, store_ids: bool = True, output_device: Any = None
) -> DGLGraph:
    """The edges out of the `nodes`."""
    check_plain(graph, "out_subgraph")
    edges = _edges_at(graph, nodes_by_type(graph, nodes), "u")
    return of_edges(graph, edges, relabel_nodes, store_ids).to(output_device)


def _within(g: DGLGraph, given: Any, k: int, end: str, relabel: bool, store_ids: bool, device: Any) -> Any:
    check_plain(g, "khop_subgraph")
    starts, far = nodes_by_type(g, given), int(end == "u")
    reached = newest = [np.unique(each) for each in starts]
    for _ in range(as_count(k, "k")):
        ends = all_ends(g, _edges_at(g, newest, end))
        known, met = reached, [(own[::2][far], pair[far]) for own, pair in zip(g._schema.relations, ends, strict=True)]
        reached = numbered(g, known, met)[0]
        newest = [now[len(before) :] for now, before in zip(reached, known, strict=True)]
        if not any(map(len, newest)):
            break
    nodes = [np.sort(each) for each in reached]
    result = induced(g, nodes, relabel, store_ids).to(device)
    if not relabel:
        return result
    places = [torch.as_tensor(np.searchsorted(*pair), device=result.device) for pair in zip(nodes, starts, strict=True)]
    return result, {key: places[g.get_ntype_id(key)] for key in given} if isinstance(given, Mapping) else places[0]


def khop_in_subgraph(
    graph: DGLGraph,
    nodes: Any,
    k: int,
    *,
    relabel_nodes: bool = True,
    store_ids: bool = True,
    output_device: Any = None,
) -> Any:
    """The subgraph of all that lead to the `nodes` in `k` hops or fewer, and if it is relabelled their new ids."""
    return _within(graph, nodes, k, "v", relabel_nodes, store_ids, output_device)


def khop_out_subgraph(
    graph: DGLGraph,
    nodes: Any,
    k: int,
    *,
    relabel_nodes: bool = True,
    store_ids: bool = True,
    output_device: Any = None,
) -> Any:
    """Likewise for all that the `nodes` lead to."""
    return _within(graph, nodes, k, "u", relabel_nodes, store_ids, output_device)


def _of_types(g: DGLGraph, ntids: list[int], etids: list[int], device: Any) -> DGLGraph:
    check_plain(g, "type_subgraph")
    if not etids:
        raise DGLError("the subgraph would have no type of edges")
    kept = (g._schema.relations[etid] for etid in etids)
    relations = tuple((ntids.index(u), name, ntids.index(v)) for u, name, v in kept)
    schema = schema_of(tuple(g.ntypes[at] for at in ntids), relations)
    frames = [g._node_frames[at].clone() for at in ntids], [g._edge_frames[at].clone() for at in etids]
    return g._like(schema, [g._edges[at] for at in etids], *frames).to(device)


def node_type_subgraph(graph: DGLGraph, ntypes: Iterable[str], output_device: Any = None) -> DGLGraph:
    """Some types of nodes, and the relations among them."""
    ntids = sorted(set(map(graph.get_ntype_id, ntypes)))
    etids = [etid for etid, (u, _, v) in enumerate(graph._schema.relations) if u in ntids and v in ntids]
    return _of_types(graph, ntids, etids, output_device)


def edge_type_subgraph(graph: DGLGraph, etypes: Iterable[Etype], output_device: Any = None) -> DGLGraph:
    """Some relations, and their types of nodes."""
    etids = list(dict.fromkeys(map(graph.get_etype_id, etypes)))
    ntids = sorted({ntid for etid in etids for ntid in graph._schema.relations[etid][::2]})
    return _of_types(graph, ntids, etids, output_device)
