"""Adding and removing nodes and edges in place. A call that fails changes nothing."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._edges import Edges
from .._ids import Ids, as_count, as_ids, needed_count, paired
from .._schema import Etype
from ..base import EID, NID
from ..frame import Frame
from .queries import Queries


class Changes(Queries):
    def _appended(self, frame: Frame, count: int, data: Mapping[str, Tensor] | None) -> Frame:
        self._store(Frame(None, count), data or {})
        return frame.appended(count, data or {})

    def _grow(self, node_frames: list[Frame], more: Mapping[int, tuple[Ids, Ids]]) -> None:
        """Takes frames with at least as many nodes, and more edges for some relations."""
        counts, edges = [frame.num_rows for frame in node_frames], list(self._edges)
        for etid, ((u, _, v), old) in enumerate(zip(self._schema.relations, self._edges, strict=True)):
            if etid in more or (counts[u], counts[v]) != (old.row_count("u"), old.row_count("v")):
                ends = [old.topology.sources, old.topology.targets]
                ends = list(map(np.concatenate, zip(ends, more[etid], strict=True))) if etid in more else ends
                edges[etid] = self._edges_between(etid, ends[0], ends[1], counts)
        self._node_frames, self._edges, self._batch_nodes, self._batch_edges = node_frames, edges, None, None

    def add_nodes(self, num: int, data: Mapping[str, Tensor] | None = None, ntype: str | None = None) -> None:
        """A feature that either the old or the new nodes lack is zeros there. A batch becomes a single graph."""
        ntid, frames = self.get_ntype_id(ntype), list(self._node_frames)
        as_count(frames[ntid].num_rows + (count := as_count(num, "num")), "the number of nodes")
        frames[ntid] = self._appended(frames[ntid], count, data)
        self._grow(frames, {})

    def add_edges(self, u: Any, v: Any, data: Mapping[str, Tensor] | None = None, etype: Etype = None) -> None:
        """As `add_nodes`. It adds any nodes that the edges need."""
        etid, frames = self.get_etype_id(etype), list(self._node_frames)
        ends = paired(as_ids(u, "u"), as_ids(v, "v"))
        if not len(ends[0]):
            return
        for ntid, ids in zip(self._schema.relations[etid][::2], ends, strict=True):
            if (missing := needed_count(ids) - frames[ntid].num_rows) > 0:
                frames[ntid] = frames[ntid].appended(missing, {})
        frame = self._appended(self._edge_frames[etid], len(ends[0]), data)
        self._grow(frames, {etid: ends})
        self._edge_frames = [frame if at == etid else old for at, old in enumerate(self._edge_frames)]

    def remove_edges(self, eids: Any, etype: Etype = None, store_ids: bool = False) -> None:
        """The others keep their order, and a batch stays one. `store_ids` puts their old ids in `edata[EID]`."""
        etid = self.get_etype_id(etype)
        old = self._edges[etid]
        if len(ids := as_ids(eids, "eids", old.count, "edges")):
            left = old.topology.without_edges(ids)
            self._keep({}, {etid: (Edges(left), left.parent_edges)}, store_ids)

    def remove_nodes(self, nids: Any, ntype: str | None = None, store_ids: bool = False) -> None:
        """As `remove_edges`. Their edges go too, and the others are put in order of source."""
        ntid, counts = self.get_ntype_id(ntype), [frame.num_rows for frame in self._node_frames]
        if not len(ids := as_ids(nids, "nids", counts[ntid])):
            return
        stays = np.ones(counts[ntid], bool)
        stays[ids] = False
        counts[ntid], new_ids, edges = int(stays.sum()), np.where(stays, np.cumsum(stays) - 1, -1), {}
        for etid, ((u, _, v), old) in enumerate(zip(self._schema.relations, self._edges, strict=True)):
            sources, targets = old.topology.sources, old.topology.targets
            sources, targets = new_ids[sources] if u == ntid else sources, new_ids[targets] if v == ntid else targets
            kept = np.flatnonzero((sources >= 0) & (targets >= 0))
            kept = kept[np.argsort(sources[kept], kind="stable")]
            edges[etid] = self._edges_between(etid, sources[kept], targets[kept], counts), kept
        self._keep({ntid: np.flatnonzero(stays)}, edges, store_ids)

    def _keep(self, nodes: dict[int, Ids], edges: dict[int, tuple[Edges, Ids]], store_ids: bool) -> None:
        """Keeps only some nodes and edges of some types, whose members stay in order."""
        edge_ids = {etid: kept for etid, (_, kept) in edges.items()}
        self._node_frames = self._kept_rows(self._node_frames, nodes, NID if store_ids and nodes else None)
        self._edge_frames = self._kept_rows(self._edge_frames, edge_ids, EID if store_ids else None)
        self._edges = [edges[etid][0] if etid in edges else old for etid, old in enumerate(self._edges)]
        self._batch_nodes = _kept_counts(self._batch_nodes, nodes)
        self._batch_edges = _kept_counts(self._batch_edges, edge_ids)

    def _kept_rows(self, frames: list[Frame], kept: dict[int, Ids], id_name: str | None) -> list[Frame]:
        frames = [old.subframe(torch.tensor(kept[at])) if at in kept else old for at, old in enumerate(frames)]
        for at, frame in enumerate(frames if id_name else ()):
            frame[str(id_name)] = self._tensor(kept[at] if at in kept else np.arange(frame.num_rows))
        return frames


def _kept_counts(members: list[Ids] | None, kept: dict[int, Ids]) -> list[Ids] | None:
    def counts(at: int, old: Ids) -> Ids:
        return np.diff(np.searchsorted(np.sort(kept[at]), np.cumsum(old)), prepend=0) if at in kept else old

    return members and [counts(*each) for each in enumerate(members)]
