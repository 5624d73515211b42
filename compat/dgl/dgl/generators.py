"""Random graphs, without parallel edges."""

from typing import Any

import numpy as np

from ._ids import Ids, as_count
from .base import DGLError
from .convert import graph, heterograph
from .heterograph import DGLGraph
from .random import generator

__all__ = ["rand_bipartite", "rand_graph"]


def _pairs(sources: int, targets: int, count: int) -> tuple[Ids, Ids]:
    possible = as_count(sources, "the number of nodes") * as_count(targets, "the number of nodes")
    if as_count(count, "num_edges") > possible:
        raise DGLError(f"num_edges is {count}, but there are only {possible} pairs of nodes")
    return np.divmod(generator().choice(possible, int(count), replace=False), max(targets, 1))


def rand_graph(num_nodes: int, num_edges: int, idtype: Any = None, device: Any = None) -> DGLGraph:
    return graph(_pairs(num_nodes, num_nodes, num_edges), num_nodes=num_nodes, idtype=idtype, device=device)


def rand_bipartite(
    utype: str,
    etype: str,
    vtype: str,
    num_src_nodes: int,
    num_dst_nodes: int,
    num_edges: int,
    idtype: Any = None,
    device: Any = None,
) -> DGLGraph:
    edges = {(utype, etype, vtype): _pairs(num_src_nodes, num_dst_nodes, num_edges)}
    return heterograph(edges, {utype: num_src_nodes, vtype: num_dst_nodes}, idtype, device)
