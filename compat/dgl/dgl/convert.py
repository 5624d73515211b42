"""Making graphs, and converting them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import scipy.sparse  # type: ignore[import-untyped]
import torch
from torch import Tensor

from ._edges import Edges
from ._ids import as_count, as_ids
from ._inputs import EdgeList, edge_list, id_settings, numbered
from ._schema import PLAIN, Canonical, named_schema, schema_of
from .base import ETYPE, NID, NTYPE, DGLError
from .frame import Frame, concatenated
from .heterograph import DGLGraph, new_graph

__all__ = [
    "bipartite_from_networkx", "bipartite_from_scipy", "block_to_graph", "create_block", "from_networkx", "from_scipy",
    "graph", "heterograph", "to_heterogeneous", "to_homogeneous", "to_networkx",
]  # fmt: skip


def graph(
    data: Any,
    *,
    num_nodes: int | None = None,
    idtype: Any = None,
    device: Any = None,
    row_sorted: bool = False,
    col_sorted: bool = False,
) -> DGLGraph:
    """A graph of one type, from `(sources, destinations)`, or from `("csr", (offsets, destinations, ids))`."""
    given = edge_list(data)
    count = _count(max(given.source_count, given.target_count), num_nodes, "num_nodes")
    return new_graph(PLAIN, [Edges.between(*given[:2], count)], [count], None, *id_settings([data], idtype, device))


def _count(needed: int, stated: Any, name: str) -> int:
    if stated is not None and (stated := as_count(stated, name)) < needed:
        raise DGLError(f"{name} is {stated}, but the edges have the node {needed - 1}")
    return needed if stated is None else int(stated)


def _counts(needs: Iterable[tuple[str, int]], stated: Mapping[str, Any] | None) -> dict[str, int]:
    """By type, in order of name."""
    needed = dict.fromkeys(stated or (), 0)
    for ntype, count in needs:
        if stated is not None and ntype not in stated:
            raise DGLError(f"the counts of nodes lack the type {ntype!r}")
        needed[ntype] = max(needed.get(ntype, 0), count)
    return {name: _count(needed[name], stated and stated[name], f"the count of {name!r}") for name in sorted(needed)}


def _by_relation(data_dict: Mapping[Canonical, Any]) -> dict[Canonical, EdgeList]:
    for key in data_dict:
        if not isinstance(key, tuple) or len(key) != 3 or not all(isinstance(name, str) for name in key):
            raise DGLError(f"a key is {key!r}; expected the names of a source, an edge and a destination type")
    return {key: edge_list(data_dict[key]) for key in sorted(data_dict)}


def heterograph(
    data_dict: Mapping[Canonical, Any],
    num_nodes_dict: Mapping[str, int] | None = None,
    idtype: Any = None,
    device: Any = None,
) -> DGLGraph:
    """A graph from the edges of each `(source type, edge type, destination type)`. Its types are in sorted order."""
    given = _by_relation(data_dict)
    needs = (pair for key, own in given.items() for pair in zip(key[::2], own[2:], strict=True))
    counts = _counts(needs, num_nodes_dict)
    edges = [Edges.between(*own[:2], counts[u], None if u == v else counts[v]) for (u, _, v), own in given.items()]
    schema = named_schema(list(counts), list(given))
    return new_graph(schema, edges, list(counts.values()), None, *id_settings(data_dict.values(), idtype, device))


def create_block(
    data_dict: Any, num_src_nodes: Any = None, num_dst_nodes: Any = None, idtype: Any = None, device: Any = None
) -> DGLGraph:
    """A block, from what `graph` or `heterograph` takes."""
    if not isinstance(data_dict, Mapping):
        data_dict = {("_N", "_E", "_N"): data_dict}
        num_src_nodes, num_dst_nodes = (None if it is None else {"_N": it} for it in (num_src_nodes, num_dst_nodes))
    given = _by_relation(data_dict)
    sources = _counts(((key[0], own.source_count) for key, own in given.items()), num_src_nodes)
    targets = _counts(((key[2], own.target_count) for key, own in given.items()), num_dst_nodes)
    edges = [Edges.between(*own[:2], sources[u], targets[v]) for (u, _, v), own in given.items()]
    schema, counts = named_schema(list(sources), list(given), list(targets)), [*sources.values(), *targets.values()]
    return new_graph(schema, edges, counts, None, *id_settings(data_dict.values(), idtype, device))


def block_to_graph(block: DGLGraph) -> DGLGraph:
    """An ordinary graph, in which the types' names end in `_src` and `_dst`."""
    if not block.is_block:
        raise DGLError("block_to_graph: the graph is no block")
    own, copy = block._schema, block.clone()
    names = tuple(f"{name}_{'src' if at in own.sources.values() else 'dst'}" for at, name in enumerate(own.ntypes))
    return block._like(schema_of(names, own.relations), block._edges, copy._node_frames, copy._edge_frames)


def to_homogeneous(
    G: DGLGraph,
    ndata: Sequence[str] | None = None,
    edata: Sequence[str] | None = None,
    store_type: bool = True,
    return_count: bool = False,
) -> Any:
    """One type after another, with the named features, and each node's and edge's old id and type."""
    node_counts, edge_counts = [frame.num_rows for frame in G._node_frames], [each.count for each in G._edges]
    firsts = np.cumsum([0, *node_counts])
    pairs = [
        np.stack([each.topology.sources + firsts[u], each.topology.targets + firsts[v]])
        for (u, _, v), each in zip(G._schema.relations, G._edges, strict=True)
    ]
    ends = np.concatenate([np.zeros((2, 0), np.int64), *pairs], 1)

    def joined(frames: list[Frame], counts: list[int], names: Sequence[str] | None) -> Frame:
        frame = concatenated(frames or [Frame()], list(names or ()))
        frame[NID] = G._tensor(np.arange(frame.num_rows) - np.repeat(np.cumsum([0, *counts])[:-1], counts))
        if store_type:
            frame[NTYPE] = G._tensor(np.repeat(np.arange(len(counts)), counts))
        return frame

    frames = [joined(G._node_frames, node_counts, ndata)], [joined(G._edge_frames, edge_counts, edata)]
    plain = G._like(PLAIN, [Edges.between(ends[0], ends[1], int(firsts[-1]))], *frames)
    return (plain, node_counts, edge_counts) if return_count else plain


def to_heterogeneous(
    G: DGLGraph,
    ntypes: Sequence[str],
    etypes: Sequence[str],
    ntype_field: str = NTYPE,
    etype_field: str = ETYPE,
    metagraph: Any = None,
) -> DGLGraph:
    """Splits a graph by two of its features, which are places in `ntypes` and `etypes`."""
    check_homogeneous(G, "to_heterogeneous")
    for field, view in (ntype_field, G.ndata), (etype_field, G.edata):
        if field not in view:
            raise DGLError(f"to_heterogeneous: the graph has no feature {field!r} to take the types from")
    node_types = as_ids(G.ndata[ntype_field], ntype_field, len(ntypes), "node types")
    edge_types = as_ids(G.edata[etype_field], etype_field, len(etypes), "edge types")
    sources, targets = G._edges[0].topology.sources, G._edges[0].topology.targets
    nodes = {name: np.flatnonzero(node_types == at) for at, name in enumerate(ntypes)}
    new_ids = np.zeros(len(node_types), np.int64)
    for ids in nodes.values():
        new_ids[ids] = np.arange(len(ids))

    codes = (node_types[sources] * len(etypes) + edge_types) * len(ntypes) + node_types[targets]
    order = np.argsort(codes, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(order) else []
    names = (
        (ntypes[node_types[sources[i]]], etypes[edge_types[i]], ntypes[node_types[targets[i]]]) for i, *_ in groups
    )
    edges = dict(zip(names, groups, strict=True))
    if metagraph is not None:
        edges = {(u, name, v): edges.get((u, name, v), order[:0]) for u, v, name in metagraph.edges(keys=True)}
    ends = {key: (new_ids[sources[ids]], new_ids[targets[ids]]) for key, ids in edges.items()}
    typed = heterograph(ends, {name: len(ids) for name, ids in nodes.items()}, G.idtype, G.device)

    def part(frame: Frame, ids: Any, type_field: str) -> Frame:
        rows = frame.subframe(torch.tensor(ids))
        del rows[type_field]
        rows[NID] = torch.tensor(ids, device=G.device)
        return rows

    typed._node_frames = [part(G._node_frames[0], nodes[name], ntype_field) for name in typed.ntypes]
    typed._edge_frames = [part(G._edge_frames[0], edges[key], etype_field) for key in typed.canonical_etypes]
    return typed


def check_homogeneous(g: DGLGraph, call: str) -> None:
    if not g.is_homogeneous:
        raise DGLError(f"{call}: the graph has the types {g.ntypes} and {g.etypes}; expected one of each")


def from_scipy(sp_mat: Any, eweight_name: str | None = None, idtype: Any = None, device: Any = None) -> DGLGraph:
    """An edge for each stored entry of a square matrix, from its row to its column."""
    if not scipy.sparse.issparse(sp_mat) or sp_mat.shape[0] != sp_mat.shape[1]:
        raise DGLError("from_scipy: expected a square sparse matrix; for any other, use bipartite_from_scipy")
    return _weighted(graph(sp_mat, idtype=idtype), sp_mat, eweight_name).to(device)


def bipartite_from_scipy(
    sp_mat: Any,
    utype: str,
    etype: str,
    vtype: str,
    eweight_name: str | None = None,
    idtype: Any = None,
    device: Any = None,
) -> DGLGraph:
    return _weighted(heterograph({(utype, etype, vtype): sp_mat}, idtype=idtype), sp_mat, eweight_name).to(device)


def _weighted(g: DGLGraph, matrix: Any, name: str | None) -> DGLGraph:
    if name is not None:
        g.edata[name] = torch.tensor(matrix.tocoo().data)
    return g


def from_networkx(
    nx_graph: Any,
    node_attrs: Sequence[str] | None = None,
    edge_attrs: Sequence[str] | None = None,
    edge_id_attr_name: str | None = None,
    idtype: Any = None,
    device: Any = None,
) -> DGLGraph:
    """Nodes are numbered in sorted order, and an undirected edge gives one each way."""
    if not nx_graph.is_directed() and (edge_attrs or edge_id_attr_name):
        raise DGLError("from_networkx: the attributes of edges need a directed graph; call to_directed() first")
    nx_graph, sources, targets = numbered(nx_graph)
    nodes = range(len(nx_graph))
    order, edges = _in_order(nx_graph, edge_id_attr_name, len(sources))
    g = graph((sources[order], targets[order]), num_nodes=len(nodes), idtype=idtype)
    g.ndata.update(_attributes([nx_graph.nodes[node] for node in nodes], node_attrs))
    g.edata.update(_attributes(edges, edge_attrs))
    return g.to(device)


def bipartite_from_networkx(
    nx_graph: Any,
    utype: str,
    etype: str,
    vtype: str,
    u_attrs: Sequence[str] | None = None,
    e_attrs: Sequence[str] | None = None,
    v_attrs: Sequence[str] | None = None,
    edge_id_attr_name: str | None = None,
    idtype: Any = None,
    device: Any = None,
) -> DGLGraph:
    """For a directed graph whose edges run from the nodes with the attribute `bipartite=0` to those with 1."""
    nx_graph, sources, targets = numbered(nx_graph)
    nodes = range(len(nx_graph))
    sides = np.array([nx_graph.nodes[node].get("bipartite", -1) for node in nodes], np.int64)
    if not np.isin(sides, (0, 1)).all() or sides[sources].any() or not sides[targets].all():
        raise DGLError("bipartite_from_networkx: each edge must run from a node with bipartite=0 to one with 1")
    order, edges = _in_order(nx_graph, edge_id_attr_name, len(sources))
    ends = (np.cumsum(sides == 0)[sources[order]] - 1, np.cumsum(sides)[targets[order]] - 1)
    g = heterograph({(utype, etype, vtype): ends}, {utype: sum(sides == 0), vtype: sides.sum()}, idtype)
    for side, (view, names) in enumerate([(g.srcdata, u_attrs), (g.dstdata, v_attrs)]):
        view.update(_attributes([nx_graph.nodes[at] for at in np.flatnonzero(sides == side)], names))
    g.edata.update(_attributes(edges, e_attrs))
    return g.to(device)


def _in_order(nx_graph: Any, id_name: str | None, count: int) -> tuple[Any, list[dict[str, Any]]]:
    """Where each id's edge is among NetworkX's, and its attributes."""
    edges = [attributes for *_, attributes in nx_graph.edges(data=True)]
    if id_name is None:
        return np.arange(count), edges
    ids = as_ids([int(each.get(id_name, -1)) for each in edges], f"the attribute {id_name!r}", count, "edges")
    if len(set(ids)) < count:
        raise DGLError(f"the attribute {id_name!r} gives two edges one id")
    return (order := np.argsort(ids)), [edges[at] for at in order]


def _attributes(owners: list[dict[str, Any]], names: Sequence[str] | None) -> dict[str, Tensor]:
    def column(name: str) -> Tensor:
        if not all(name in each for each in owners):
            raise DGLError(f"some nodes or edges lack the attribute {name!r}")
        return torch.stack([torch.as_tensor(each[name]) for each in owners]) if owners else torch.zeros(0)

    return {name: column(name) for name in names or ()}


def to_networkx(
    g: DGLGraph,
    node_attrs: Sequence[str] | None = None,
    edge_attrs: Sequence[str] | None = None,
    ntype_attr: str = "ntype",
    etype_attr: str = "etype",
    eid_attr: str = "id",
) -> Any:
    """A `MultiDiGraph` with the named features. Several types are numbered one after another, and named."""
    import networkx  # type: ignore[import-untyped]

    def rows(frame: Frame, names: Sequence[str] | None, more: dict[str, Any]) -> list[dict[str, Any]]:
        columns = {name: frame[name] for name in names or () if g.is_homogeneous or name in frame}
        own = {} if g.is_homogeneous else more
        return [own | {name: column[at] for name, column in columns.items()} for at in range(frame.num_rows)]

    result, firsts = networkx.MultiDiGraph(), np.cumsum([0, *(frame.num_rows for frame in g._node_frames)]).tolist()
    for first, name, frame in zip(firsts, g.ntypes, g._node_frames, strict=False):
        result.add_nodes_from(enumerate(rows(frame, node_attrs, {ntype_attr: name}), first))
    for etid, ((u, _, v), own) in enumerate(zip(g._schema.relations, g._edges, strict=True)):
        attributes = rows(g._edge_frames[etid], edge_attrs, {etype_attr: g._schema.canonical[etid]})
        ends = (own.topology.sources + firsts[u]).tolist(), (own.topology.targets + firsts[v]).tolist()
        numbers = enumerate(attributes, result.number_of_edges())
        result.add_edges_from(zip(*ends, ({eid_attr: at} | each for at, each in numbers), strict=True))
    return result
