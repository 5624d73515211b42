"""Random walks, with a row for each. After a walk's end its row has -1."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dyngrad._native import kernels

from .._ids import Ids, as_count, as_dgl_errors, as_ids
from .._schema import Etype
from ..base import DGLError
from ..convert import check_homogeneous
from ..heterograph import DGLGraph
from ..random import next_seed
from ..transforms.paths import checked_metapath
from .neighbor import weights_of


def walks(
    g: DGLGraph, nodes: Any, etids: list[int], prob: str | None, end_chances: Any, biases: Sequence[float] = (1, 1)
) -> tuple[Ids, Ids]:
    """Their nodes and their edges."""
    first = g._schema.relations[etids[0] if etids else 0][0]
    starts = as_ids(nodes, "the list of nodes", g._node_frames[first].num_rows)
    weights = [None if each is None else each.cpu().float().contiguous().numpy() for each in weights_of(g, prob)]
    chances = torch.as_tensor(0 if end_chances is None else end_chances, dtype=torch.float64).flatten().tolist()
    if len(chances) not in (1, len(etids)):
        raise DGLError(f"restart_prob has {len(chances)} chances, but the walks have {len(etids)} hops")
    hops = [(g._edges[etid].topology, weights[etid], chances[at % len(chances)]) for at, etid in enumerate(etids)]
    with as_dgl_errors():
        edges = kernels.walk_edges(hops, starts, biases, next_seed()).reshape(len(starts), len(hops))
    traces = np.column_stack([starts, edges])
    for etid in set(etids):
        is_taken = (edges >= 0) & np.equal(etids, etid)
        traces[:, 1:][is_taken] = kernels.edge_ends(g._edges[etid].topology, edges[is_taken])[1]
    return traces, edges


def random_walk(
    g: DGLGraph,
    nodes: Any,
    *,
    metapath: Sequence[Etype] | None = None,
    length: int | None = None,
    prob: str | None = None,
    restart_prob: Any = None,
    return_eids: bool = False,
) -> tuple[Tensor, ...]:
    """The nodes of a walk from each of the `nodes`, perhaps its edges, and the type of each column's nodes.

    It follows the edge types of a `metapath`, or else takes `length` hops. Edges are drawn in proportion to any feature
    `prob`. It ends before a hop with the chance `restart_prob`, which is one number or one for each hop.
    """
    if metapath is None and (length is None or not g.is_homogeneous):
        raise DGLError("random_walk: expected a metapath or, for a graph of one type, a length")
    etids = [0] * as_count(length, "length") if metapath is None else checked_metapath(g, metapath)
    (traces, edges), relations = walks(g, nodes, etids, prob, restart_prob), g._schema.relations
    types = np.array([relations[etids[0] if etids else 0][0], *(relations[etid][2] for etid in etids)])
    return tuple(map(g._tensor, (traces, edges, types) if return_eids else (traces, types)))


def node2vec_random_walk(
    g: DGLGraph, nodes: Any, p: float, q: float, walk_length: int, prob: str | None = None, return_eids: bool = False
) -> Any:
    """Walks in which going back has its weight divided by `p`, and going away from the last node by `q`."""
    check_homogeneous(g, "node2vec_random_walk")
    if not (p > 0 and q > 0):
        raise DGLError(f"node2vec_random_walk: p is {p} and q is {q}; expected both above 0")
    traces, edges = walks(g, nodes, [0] * as_count(walk_length, "walk_length"), prob, None, (1 / p, 1 / q))
    return (g._tensor(traces), g._tensor(edges)) if return_eids else g._tensor(traces)


def pack_traces(traces: Tensor, types: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The walks' nodes one after another, their types, and each walk's length and start."""
    if traces.dim() != 2 or types.shape != traces.shape[1:]:
        raise DGLError(f"pack_traces: the traces are {tuple(traces.shape)}, and the types {tuple(types.shape)}")
    is_real = (traces >= 0).cumprod(1).bool()
    lengths = is_real.sum(1, dtype=traces.dtype)
    return traces[is_real], types.expand_as(traces)[is_real], lengths, lengths.cumsum(0, dtype=traces.dtype) - lengths
