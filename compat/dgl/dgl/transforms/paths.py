"""Graphs and matrices of the paths in a graph."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse  # type: ignore[import-untyped]
import torch
from torch import Tensor

from dyngrad._native import kernels

from .._edges import Edges
from .._ids import as_count, as_dgl_errors
from .._parts import with_edges
from .._schema import PLAIN, Etype
from ..base import DGLError
from ..convert import check_homogeneous, heterograph
from ..heterograph import DGLGraph

__all__ = ["khop_adj", "khop_graph", "line_graph", "metapath_reachable_graph"]


def line_graph(g: DGLGraph, backtracking: bool = True, shared: bool = False) -> DGLGraph:
    """A node for each edge, joined to the others that follow it. If `shared`, it gets the edge's features."""
    check_homogeneous(g, "line_graph")
    with as_dgl_errors():
        edges = Edges(g._edges[0].topology.line_graph(backtracking=bool(backtracking)).without_self_loops())
    return g._like(PLAIN, [edges], [g._edge_frames[0].clone() if shared else g.num_edges()])


def khop_graph(g: DGLGraph, k: int, copy_ndata: bool = True) -> DGLGraph:
    """An edge for each walk of `k` hops, source by source."""
    check_homogeneous(g, "khop_graph")
    own = g._edges[0]
    sources = targets = np.arange(g.num_nodes())
    for _ in range(as_count(k, "k")):
        ids, counts = kernels.in_edges(own.reversed().topology, targets)
        sources, targets = sources.repeat(counts), kernels.edge_ends(own.topology, ids)[1]
    return with_edges(g, [(sources, targets)], None, copy_ndata)


def khop_adj(g: DGLGraph, k: int) -> Tensor:
    """The number of walks of `k` hops from each row to each column."""
    check_homogeneous(g, "khop_adj")
    return torch.tensor((g.adj_external(scipy_fmt="csr").astype(float) ** as_count(k, "k")).toarray()).float()


def checked_metapath(g: DGLGraph, metapath: Sequence[Etype]) -> list[int]:
    etids, relations = list(map(g.get_etype_id, metapath)), g._schema.relations
    for before, after in zip(etids, etids[1:], strict=False):
        if relations[before][2] != relations[after][0]:
            raise DGLError(f"in the metapath, {g.canonical_etypes[after]} cannot follow {g.canonical_etypes[before]}")
    return etids


def reachable(g: DGLGraph, metapath: Sequence[Etype]) -> tuple[str, Any, str]:
    """The first type, a sparse matrix of the pairs that the path joins, and the last type."""
    if not (path := [g.canonical_etypes[etid] for etid in checked_metapath(g, metapath)]):
        raise DGLError("the metapath is empty")
    steps = (g.adj_external(scipy_fmt="csr", etype=etype).astype(bool) for etype in path)
    pairs = scipy.sparse.csr_matrix(functools.reduce(operator.matmul, steps))
    pairs.sum_duplicates()
    return path[0][0], pairs, path[-1][2]


def metapath_reachable_graph(g: DGLGraph, metapath: Sequence[Etype]) -> DGLGraph:
    """One edge between any two nodes that a path of these edge types joins, in order."""
    first, pairs, last = reachable(g, metapath)
    result = heterograph({(first, "_E", last): pairs}, None, g.idtype, g.device)
    result._node_frames = [g._node_frames[g.get_ntype_id(name)].clone() for name in result.ntypes]
    return result
