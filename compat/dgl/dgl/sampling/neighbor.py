"""Some of the edges at each of some nodes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dyngrad import Topology, TypedTopology
from dyngrad._native import kernels
from dyngrad._native.topology import Sampler

from .._ids import Ids, as_count, as_dgl_errors
from .._parts import NONE, all_ends, edges_by_type, nodes_by_type, rows, with_edges
from ..base import DGLError
from ..heterograph import DGLGraph
from ..random import next_seed


def fanouts_of(g: DGLGraph, fanout: Any) -> list[int | None]:
    """For each relation, from a number or a dict. `None` is for all edges, which DGL writes as -1."""
    if isinstance(fanout, Mapping):
        by_id = {g.get_etype_id(key): each for key, each in fanout.items()}
        if missing := [etype for etid, etype in enumerate(g.canonical_etypes) if etid not in by_id]:
            raise DGLError(f"the fanouts lack the edge type {missing[0]}; expected one for each")
        return [None if each == -1 else as_count(each, "a fanout") for _, each in sorted(by_id.items())]
    return [None if fanout == -1 else as_count(fanout, "the fanout")] * len(g._edges)


def excluded_edges(g: DGLGraph, given: Any) -> list[Ids]:
    return [NONE] * len(g._edges) if given is None else edges_by_type(g, given)


def relations_at(g: DGLGraph, nodes: Sequence[Ids], edge_dir: str) -> Iterator[tuple[int, Topology, Ids]]:
    """Each relation's id, its edges turned so that they enter the nodes, and those nodes."""
    if edge_dir not in ("in", "out"):
        raise DGLError(f"edge_dir is {edge_dir!r}; expected 'in' or 'out'")
    for etid, ((u, _, v), own) in enumerate(zip(g._schema.relations, g._edges, strict=True)):
        yield (etid, own.topology, nodes[v]) if edge_dir == "in" else (etid, own.reversed().topology, nodes[u])


def weights_of(g: DGLGraph, name: str | None) -> list[Tensor | None]:
    """For each relation, the feature of that name if it has one."""
    found = [frame.get(name) if name else None for frame in g._edge_frames]
    if name and all(each is None for each in found):
        raise DGLError(f"the edges have no feature {name!r} to take the weights from")
    for each in found:
        if each is not None and each.numel() != len(each):
            raise DGLError(f"the weights {name!r} have the shape {tuple(each.shape)}; expected one for each edge")
    return [None if each is None else each.detach().flatten() for each in found]


def weights_at(weights: Tensor, ids: Ids) -> NDArray[np.float64]:
    return weights[torch.from_numpy(ids).to(weights.device)].cpu().double().numpy()


def checked_weights(weights: Tensor, ids: Ids) -> NDArray[np.float64]:
    found = weights_at(weights, ids)
    if (is_bad := ~np.isfinite(found) | (found < 0)).any():
        raise DGLError(f"edge {ids[is_bad][0]} has the weight {found[is_bad][0]}; expected a finite number from 0 up")
    return found


def drawn_edges(
    g: DGLGraph, nodes: Sequence[Ids], fanout: Any, edge_dir: str, prob: str | None, replace: bool, excluded: list[Ids]
) -> list[Ids]:
    """For each relation, node after node."""
    fanouts, all_weights, drawn = fanouts_of(g, fanout), weights_of(g, prob), []
    for etid, topology, seeds in relations_at(g, nodes, edge_dir):
        ids, rules, left_out = None, {}, excluded[etid]
        if (weights := all_weights[etid]) is not None:
            # The weights may have changed since the last call, so just those at the seeds are indexed.
            ids, counts = kernels.in_edges(topology, seeds)
            rules = {"edge": checked_weights(weights, ids).astype(np.float32)}
            seeds, left_out = np.arange(len(seeds)), np.flatnonzero(np.isin(ids, left_out))
            topology = Topology.bipartite(0 * ids, seeds.repeat(counts), 1, len(seeds))
        with as_dgl_errors():
            typed = TypedTopology.from_plain(topology)
            sampler = Sampler(typed, [fanouts[etid]]).with_rules({}, rules, [])
            sampler = sampler.excluding({"edge": left_out} if len(left_out) else {}, bool(replace))
            (block,), _, _ = sampler.sample([(typed.node_types[-1], seeds, None)], next_seed())
        drawn.append(block.parent_edges["edge"] if ids is None else ids[block.parent_edges["edge"]])
    return drawn


def frontier(g: DGLGraph, edges: Sequence[Ids], copy_ndata: bool, copy_edata: bool) -> DGLGraph:
    """All the nodes with some edges."""
    frames = [rows(g, frame, ids, copy_edata, copy_edata) for frame, ids in zip(g._edge_frames, edges, strict=True)]
    return with_edges(g, all_ends(g, edges), frames, copy_ndata)


def sample_neighbors(
    g: DGLGraph,
    nodes: Any,
    fanout: Any,
    edge_dir: str = "in",
    prob: str | None = None,
    replace: bool = False,
    copy_ndata: bool = True,
    copy_edata: bool = True,
    _dist_training: bool = False,
    exclude_edges: Any = None,
    output_device: Any = None,
) -> DGLGraph:
    """All the nodes, with `fanout` of the edges at each of the `nodes` in each relation, or all for -1.

    They are drawn in proportion to any feature `prob`, and others are drawn in place of the `exclude_edges`.
    """
    edges = drawn_edges(g, nodes_by_type(g, nodes), fanout, edge_dir, prob, replace, excluded_edges(g, exclude_edges))
    return frontier(g, edges, copy_ndata, copy_edata).to(output_device)


def first_of_each(counts: Ids, keys: NDArray[Any], k: int | None) -> Ids:
    """The places of the `k` lowest keys in each run of `counts`, in order."""
    order = np.lexsort((keys, np.arange(len(counts)).repeat(counts)))
    return order if k is None else order[np.arange(len(order)) - (np.cumsum(counts) - counts).repeat(counts) < k]


def select_topk(
    g: DGLGraph,
    k: Any,
    weight: str,
    nodes: Any = None,
    edge_dir: str = "in",
    ascending: bool = False,
    copy_ndata: bool = True,
    copy_edata: bool = True,
    output_device: Any = None,
) -> DGLGraph:
    """As `sample_neighbors`, with the `k` edges of the largest `weight`, or the smallest."""
    lists = [np.arange(frame.num_rows) for frame in g._node_frames] if nodes is None else nodes_by_type(g, nodes)
    limits, all_weights, edges = fanouts_of(g, k), weights_of(g, weight), []
    for etid, topology, seeds in relations_at(g, lists, edge_dir):
        if (weights := all_weights[etid]) is None:
            raise DGLError(f"select_topk: the edges of {g.canonical_etypes[etid]} lack {weight!r}")
        ids, counts = kernels.in_edges(topology, seeds)
        edges.append(ids[first_of_each(counts, weights_at(weights, ids) * (1 if ascending else -1), limits[etid])])
    return frontier(g, edges, copy_ndata, copy_edata).to(output_device)
