"""The same edges on fewer nodes, or in another order."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import scipy.sparse.csgraph  # type: ignore[import-untyped]

from .._edges import Edges
from .._ids import Ids, as_ids
from .._parts import NONE, all_ends, check_plain, compacted, nodes_by_type, numbered, part, rows
from .._schema import schema_of
from ..base import DGLError
from ..convert import check_homogeneous
from ..frame import Frame
from ..heterograph import DGLGraph

__all__ = ["compact_graphs", "reorder_graph", "to_block"]


def block_of(
    g: DGLGraph, sources: Sequence[Ids], targets: Sequence[Ids], edges: list[Edges], ids: Sequence[Ids]
) -> DGLGraph:
    """A block with the features and the ids of some of a graph's nodes and edges. No one else may keep the lists."""
    count = len(g._node_frames)
    relations = tuple((u, name, count + v) for u, name, v in g._schema.relations)
    node_frames = [rows(g, *pair) for pair in zip(g._node_frames * 2, [*sources, *targets], strict=True)]
    edge_frames = [rows(g, *pair) for pair in zip(g._edge_frames, ids, strict=True)]
    return g._like(schema_of(g._schema.ntypes * 2, relations, count), edges, node_frames, edge_frames)


def block_from_edges(g: DGLGraph, ids: Sequence[Ids], first: Sequence[Ids], targets: Sequence[Ids]) -> DGLGraph:
    """Its sources start with the `first`."""
    relations, ends = g._schema.relations, all_ends(g, ids)
    sources, u = numbered(g, first, [(own[0], pair[0]) for own, pair in zip(relations, ends, strict=True)])
    reached, v = numbered(g, targets, [(own[2], pair[1]) for own, pair in zip(relations, ends, strict=True)])
    for name, found, given in zip(g.ntypes, reached, targets, strict=True):
        if len(found) > len(given):
            raise DGLError(f"to_block: an edge ends at node {found[-1]} of {name!r}, which is not among the dst_nodes")
    edges = [Edges.between(u[at], v[at], len(sources[a]), len(targets[b])) for at, (a, _, b) in enumerate(relations)]
    return block_of(g, sources, reached, edges, ids)


def to_block(g: DGLGraph, dst_nodes: Any = None, include_dst_in_src: bool = True, src_nodes: Any = None) -> DGLGraph:
    """The block of all edges, whose destinations are `dst_nodes` or else all that have any, in order of id.

    Its sources are the `src_nodes`, or else the destinations and then the others as the edges meet them. A relation
    into a type without `dst_nodes` is left empty.
    """
    check_plain(g, "to_block")
    relations = g._schema.relations
    if dst_nodes is None:
        reached = [(v, np.flatnonzero(own.in_degrees())) for (_, _, v), own in zip(relations, g._edges, strict=True)]
        targets = [np.sort(each) for each in numbered(g, [NONE] * len(g.ntypes), reached)[0]]
    else:
        targets = nodes_by_type(g, dst_nodes)
    first = targets if include_dst_in_src else [NONE] * len(targets)
    first = first if src_nodes is None else nodes_by_type(g, src_nodes)
    ids = [
        np.arange(own.count) if len(targets[v]) else NONE for (_, _, v), own in zip(relations, g._edges, strict=True)
    ]
    block = block_from_edges(g, ids, first, targets)
    if src_nodes is not None and block.num_src_nodes() > sum(map(len, first)):
        raise DGLError("to_block: an edge starts at a node that is not among the src_nodes")
    return block


def compact_graphs(graphs: Any, always_preserve: Any = None, copy_ndata: bool = True, copy_edata: bool = True) -> Any:
    """A graph, or each of a list, on just the nodes that have an edge in any. `always_preserve` come first."""
    if not (listed := [graphs] if isinstance(graphs, DGLGraph) else list(graphs)):
        return []
    first = listed[0]
    for g in listed:
        check_plain(g, "compact_graphs")
        if g.ntypes != first.ntypes or any(g.num_nodes(name) != first.num_nodes(name) for name in g.ntypes):
            raise DGLError("compact_graphs: the graphs have different nodes; expected the same types and counts")
    given = [NONE] * len(first.ntypes) if always_preserve is None else nodes_by_type(first, always_preserve)
    kept = numbered(first, [NONE] * len(given), list(enumerate(given)))[0]
    compact = []
    for g in listed:
        kept, ends = compacted(g, all_ends(g), kept)
        compact.append(ends)
    counts = list(map(len, kept))
    results = [
        g._like(
            g._schema,
            [g._edges_between(etid, *pair, counts) for etid, pair in enumerate(ends)],
            [rows(g, frame, ids, copy_ndata, copy_ndata) for frame, ids in zip(g._node_frames, kept, strict=True)],
            [frame.clone() if copy_edata else Frame(None, frame.num_rows) for frame in g._edge_frames],
        )
        for g, ends in zip(listed, compact, strict=True)
    ]
    return results[0] if isinstance(graphs, DGLGraph) else results


def _permutation(config: Mapping[str, Any] | None, key: str, count: int) -> Ids:
    order = as_ids((config or {}).get(key, NONE), key, count, "of those")
    if len(order) != count or len(np.unique(order)) != count:
        raise DGLError(f"reorder_graph: permute_config[{key!r}] must list each of the {count} ids once")
    return order


def reorder_graph(
    g: DGLGraph,
    node_permute_algo: str | None = None,
    edge_permute_algo: str = "src",
    store_ids: bool = True,
    permute_config: Mapping[str, Any] | None = None,
) -> DGLGraph:
    """Nodes in the order "rcmk" or "custom", and edges in the order "src", "dst" or "custom"."""
    check_homogeneous(g, "reorder_graph")
    if node_permute_algo not in (None, "rcmk", "custom") or edge_permute_algo not in ("src", "dst", "custom"):
        raise DGLError(
            f"reorder_graph: the orders are {node_permute_algo!r} and {edge_permute_algo!r}; expected None, 'rcmk' or "
            "'custom', and 'src', 'dst' or 'custom'. METIS is left out of dyngrad's dgl"
        )
    nodes = np.arange(g.num_nodes())
    if node_permute_algo == "rcmk":
        nodes = scipy.sparse.csgraph.reverse_cuthill_mckee(g.adj_external(scipy_fmt="csr")).astype(np.int64)
    elif node_permute_algo == "custom":
        nodes = _permutation(permute_config, "nodes_perm", len(nodes))
    sources, targets = (np.argsort(nodes)[each] for each in all_ends(g)[0])
    edges = np.argsort(sources, kind="stable") if node_permute_algo else np.arange(len(sources))
    if edge_permute_algo == "custom":
        edges = _permutation(permute_config, "edges_perm", len(edges))
    else:
        edges = edges[np.argsort((sources if edge_permute_algo == "src" else targets)[edges], kind="stable")]
    return part(g, [nodes], [edges], [(sources[edges], targets[edges])], store_ids)
