"""Questions about a graph's nodes and edges."""

from typing import Any

import numpy as np
import scipy.sparse  # type: ignore[import-untyped]
import torch
from torch import Tensor

from dyngrad._native import kernels

from .._ids import Ids, as_ids, is_single, paired
from .._schema import Etype
from ..base import ALL, DGLError, is_all
from .features import Features
from .structure import CPU


class Queries(Features):
    def _node_ids(self, etid: int, end: str, given: Any) -> Ids:
        return as_ids(given, end, self._edges[etid].row_count(end), "such nodes")

    def _edge_ids(self, etid: int, edges: Any) -> Ids:
        """From ids, or from a pair of sources and destinations."""
        if is_all(edges):
            return np.arange(self._edges[etid].count)
        if isinstance(edges, tuple):
            return self._first_edges(etid, *edges)
        return as_ids(edges, "the list of edges", self._edges[etid].count, "edges")

    def _between(self, etid: int, u: Any, v: Any) -> tuple[Ids, Ids, Ids, Ids]:
        """The pairs, all the edges of each in turn, and how many each has."""
        sources, targets = paired(self._node_ids(etid, "u", u), self._node_ids(etid, "v", v))
        return sources, targets, *kernels.edges_between(self._edges[etid].topology, sources, targets)

    def _first_edges(self, etid: int, u: Any, v: Any) -> Ids:
        sources, targets, ids, counts = self._between(etid, u, v)
        if not counts.all():
            raise DGLError(f"there is no edge from {sources[counts.argmin()]} to {targets[counts.argmin()]}")
        return ids.take(np.cumsum(counts) - counts)

    def _edges_at(self, etid: int, end: str, nodes: Any) -> Ids:
        """Node after node, and for each in order of id."""
        edges = self._edges[etid] if end == "v" else self._edges[etid].reversed()
        return kernels.in_edges(edges.topology, self._node_ids(etid, end, nodes))[0]

    def _in_form(self, etid: int, ids: Ids | None, form: str) -> Any:
        if form not in ("uv", "eid", "all"):
            raise DGLError(f"the form is {form!r}; expected 'uv', 'eid' or 'all'")
        own = self._edges[etid].topology
        ends = () if form == "eid" else (own.sources, own.targets) if ids is None else kernels.edge_ends(own, ids)
        if form == "uv":
            return tuple(map(self._tensor, ends))
        listed = self._tensor(np.arange(own.edge_count) if ids is None else ids)
        return listed if form == "eid" else (*map(self._tensor, ends), listed)

    def all_edges(self, form: str = "uv", order: str | None = "eid", etype: Etype = None) -> Any:
        """The two ends of the edges, or their ids, or `all` three. `srcdst` sorts them by their ends."""
        etid = self.get_etype_id(etype)
        if order not in (None, "eid", "srcdst"):
            raise DGLError(f"the order is {order!r}; expected 'eid' or 'srcdst'")
        own = self._edges[etid].topology
        return self._in_form(etid, np.lexsort((own.targets, own.sources)) if order == "srcdst" else None, form)

    def in_edges(self, v: Any, form: str = "uv", etype: Etype = None) -> Any:
        etid = self.get_etype_id(etype)
        return self._in_form(etid, self._edges_at(etid, "v", v), form)

    def out_edges(self, u: Any, form: str = "uv", etype: Etype = None) -> Any:
        etid = self.get_etype_id(etype)
        return self._in_form(etid, self._edges_at(etid, "u", u), form)

    def find_edges(self, eid: Any, etype: Etype = None) -> Any:
        etid = self.get_etype_id(etype)
        return self._in_form(etid, as_ids(eid, "eid", self._edges[etid].count, "edges"), "uv")

    def predecessors(self, v: Any, etype: Etype = None) -> Tensor:
        sources: Tensor = self.in_edges(v, "uv", etype)[0]
        return sources

    def successors(self, v: Any, etype: Etype = None) -> Tensor:
        targets: Tensor = self.out_edges(v, "uv", etype)[1]
        return targets

    def edge_ids(self, u: Any, v: Any, return_uv: bool = False, etype: Etype = None) -> Any:
        """The lowest id between each pair, or with `return_uv` all such edges, with their ends."""
        etid = self.get_etype_id(etype)
        if return_uv:
            return self._in_form(etid, self._between(etid, u, v)[2], "all")
        ids = self._first_edges(etid, u, v)
        return int(ids[0]) if is_single(u) and is_single(v) else self._tensor(ids)

    def has_edges_between(self, u: Any, v: Any, etype: Etype = None) -> Any:
        found = self._between(self.get_etype_id(etype), u, v)[3] > 0
        return bool(found[0]) if is_single(u) and is_single(v) else torch.from_numpy(found).to(self._device)

    def has_nodes(self, vid: Any, ntype: str | None = None) -> Any:
        found = as_ids(vid, "vid") < self._node_frames[self.get_ntype_id(ntype)].num_rows
        return bool(found[0]) if is_single(vid) else torch.from_numpy(found).to(self._device)

    def _degrees(self, end: str, nodes: Any, etype: Etype) -> Any:
        etid = self.get_etype_id(etype)
        degrees = (self._edges[etid] if end == "v" else self._edges[etid].reversed()).in_degrees()
        found = degrees.copy() if is_all(nodes) else degrees[self._node_ids(etid, end, nodes)]
        return int(found[0]) if is_single(nodes) else self._tensor(found)

    def in_degrees(self, v: Any = ALL, etype: Etype = None) -> Any:
        return self._degrees("v", v, etype)

    def out_degrees(self, u: Any = ALL, etype: Etype = None) -> Any:
        return self._degrees("u", u, etype)

    def adj(self, etype: Etype = None, eweight_name: str | None = None, **older: Any) -> Any:
        """`adj_external`, whose keywords it takes as in DGL 1.0. Later releases give a matrix of `dgl.sparse`'s."""
        older.setdefault("ctx", self._device)
        matrix = self.adj_external(etype=etype, **older)
        if eweight_name is None:
            return matrix
        weights = self._edge_frames[self.get_etype_id(etype)][eweight_name]
        shape = (*matrix.shape, *weights.shape[1:])
        return torch.sparse_coo_tensor(matrix._indices(), weights, shape, check_invariants=False)

    adjacency_matrix = adj

    def adj_external(
        self, transpose: bool = False, ctx: Any = CPU, scipy_fmt: str | None = None, etype: Etype = None
    ) -> Any:
        """A sparse matrix of PyTorch's, or of SciPy's in `scipy_fmt`, with a row for each source."""
        edges = self._edges[self.get_etype_id(etype)]
        own = (edges.reversed() if transpose else edges).topology
        shape = (own.source_count, own.target_count)
        if scipy_fmt is None:
            return _sparse(np.stack([own.sources, own.targets]), np.ones(edges.count), shape, ctx)
        ones = np.ones(edges.count, np.int32 if self._idtype == torch.int32 else np.int64)
        if scipy_fmt == "coo":
            return scipy.sparse.coo_matrix((ones, (own.sources, own.targets)), shape)
        if scipy_fmt != "csr":
            raise DGLError(f"scipy_fmt is {scipy_fmt!r}; expected 'coo' or 'csr'")
        offsets, targets, _ = own.outgoing
        return scipy.sparse.csr_matrix((ones, targets, offsets), shape)

    def adj_tensors(self, fmt: str, etype: Etype = None) -> tuple[Tensor, ...]:
        """The ends for `coo`. For `csr` or `csc` the offsets, the other ends and the edges' ids."""
        own = self._edges[self.get_etype_id(etype)].topology
        if fmt not in ("coo", "csr", "csc"):
            raise DGLError(f"the format is {fmt!r}; expected 'coo', 'csr' or 'csc'")
        lists = (own.sources, own.targets) if fmt == "coo" else own.outgoing if fmt == "csr" else own.incoming
        return tuple(map(self._tensor, lists))

    def inc(self, typestr: str, ctx: Any = CPU, etype: Etype = None) -> Tensor:
        """A sparse matrix of nodes by edges, with 1 where an edge goes `in` or `out`. For `both`, its source has -1."""
        own = self._edges[self.get_etype_id(etype)].topology
        ids, sources, targets = np.arange(own.edge_count), own.sources, own.targets
        if typestr in ("in", "out"):
            rows, count = (targets, own.target_count) if typestr == "in" else (sources, own.source_count)
            return _sparse(np.stack([rows, ids]), np.ones(len(ids)), (count, len(ids)), ctx)
        if typestr != "both" or own.source_count != own.target_count:
            raise DGLError(f"the type is {typestr!r}; expected 'in', 'out' or, with as many nodes on each side, 'both'")
        ids = ids[sources != targets]
        entries = np.stack([np.concatenate([sources[ids], targets[ids]]), np.tile(ids, 2)])
        return _sparse(entries, np.repeat([-1, 1], len(ids)), (own.source_count, own.edge_count), ctx)

    incidence_matrix = inc


def _sparse(entries: Ids, values: Any, shape: tuple[int, int], device: Any) -> Tensor:
    indices, values = torch.from_numpy(entries), torch.from_numpy(values).float()
    return torch.sparse_coo_tensor(indices, values, shape, device=device, check_invariants=False)
