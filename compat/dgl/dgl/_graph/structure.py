"""What a graph holds, its types and its counts."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from .._edges import Edges
from .._ids import Ids, as_ids
from .._schema import Canonical, Etype, Schema
from ..base import DGLError
from ..frame import Frame

CPU = torch.device("cpu")
FORMATS = ("coo", "csr", "csc")


class Structure:
    """Lists go by the ids of the types. Only those of frames are ever changed in place, so copies share the others."""

    _schema: Schema
    _edges: list[Edges]
    # Their rows are the counts of nodes and edges.
    _node_frames: list[Frame]
    _edge_frames: list[Frame]
    _idtype: torch.dtype
    _device: torch.device
    # Of a batch: each member's count.
    _batch_nodes: list[Ids] | None = None
    _batch_edges: list[Ids] | None = None
    # Only for `formats` to report: those that are allowed, and those that have been asked for.
    _formats: tuple[Sequence[str], Sequence[str]] = (FORMATS, FORMATS[:1])

    def _fill(
        self,
        schema: Schema,
        edges: list[Edges],
        node_frames: Sequence[Frame | int],
        edge_frames: Sequence[Frame] | None = None,
        idtype: torch.dtype = torch.int64,
        device: torch.device = CPU,
    ) -> Self:
        """A count stands for nodes without features."""
        self._schema, self._edges, self._idtype, self._device = schema, edges, idtype, device
        self._node_frames = [each if isinstance(each, Frame) else Frame(None, each) for each in node_frames]
        self._edge_frames = list(edge_frames) if edge_frames else [Frame(None, each.count) for each in edges]
        return self

    def _tensor(self, ids: Ids) -> Tensor:
        """For the user. It may share the memory of `ids`."""
        return torch.from_numpy(ids).to(self._device, self._idtype)

    def _edges_between(self, etid: int, sources: Ids, targets: Ids, counts: Sequence[int] | None = None) -> Edges:
        """Other edges for a relation, among the same nodes or so many of each type."""
        u, _, v = self._schema.relations[etid]
        counts = counts or [frame.num_rows for frame in self._node_frames]
        return Edges.between(sources, targets, counts[u], None if u == v else counts[v])

    @property
    def idtype(self) -> torch.dtype:
        """The type of the ids that it gives. It takes either."""
        return self._idtype

    @property
    def device(self) -> torch.device:
        return self._device

    @property
    def is_block(self) -> bool:
        return self._schema.source_count is not None

    @property
    def is_unibipartite(self) -> bool:
        """Whether no type of nodes both sends and receives."""
        return self._schema.is_unibipartite

    @property
    def is_homogeneous(self) -> bool:
        return len(self._node_frames) == 1 and len(self._edges) == 1

    @property
    def is_multigraph(self) -> bool:
        return any(each.topology.is_multigraph for each in self._edges)

    @property
    def ntypes(self) -> list[str]:
        return list(self._schema.ntypes)

    @property
    def etypes(self) -> list[str]:
        return [name for _, name, _ in self._schema.relations]

    @property
    def canonical_etypes(self) -> list[Canonical]:
        return list(self._schema.canonical)

    @property
    def srctypes(self) -> list[str]:
        return sorted(self._schema.sources) if self.is_unibipartite else self.ntypes

    @property
    def dsttypes(self) -> list[str]:
        return sorted(self._schema.targets) if self.is_unibipartite else self.ntypes

    def metagraph(self) -> Any:
        """A `networkx.MultiDiGraph` of the types."""
        import networkx  # type: ignore[import-untyped]

        graph = networkx.MultiDiGraph()
        graph.add_nodes_from(self._schema.ntypes)
        for source, name, target in self._schema.canonical:
            graph.add_edge(source, target, name)
        return graph

    def to_canonical_etype(self, etype: Etype) -> Canonical:
        return etype if isinstance(etype, tuple) else self._schema.canonical[self._schema.etype_id(etype)]

    def get_ntype_id(self, ntype: str | None) -> int:
        return self._schema.ntype_id(ntype)

    def get_ntype_id_from_src(self, ntype: str | None) -> int:
        return self._schema.side_id(ntype, is_source=True)

    def get_ntype_id_from_dst(self, ntype: str | None) -> int:
        return self._schema.side_id(ntype, is_source=False)

    def get_etype_id(self, etype: Etype) -> int:
        return self._schema.etype_id(etype)

    def num_nodes(self, ntype: str | None = None) -> int:
        """Of one type, or of all."""
        if ntype is None:
            return sum([frame.num_rows for frame in self._node_frames])
        return self._node_frames[self._schema.ntype_id(ntype)].num_rows

    def num_src_nodes(self, ntype: str | None = None) -> int:
        ids = self._schema.sources.values() if ntype is None else [self.get_ntype_id_from_src(ntype)]
        return sum([self._node_frames[at].num_rows for at in ids])

    def num_dst_nodes(self, ntype: str | None = None) -> int:
        ids = self._schema.targets.values() if ntype is None else [self.get_ntype_id_from_dst(ntype)]
        return sum([self._node_frames[at].num_rows for at in ids])

    def num_edges(self, etype: Etype = None) -> int:
        if etype is None:
            return sum([each.count for each in self._edges])
        return self._edges[self._schema.etype_id(etype)].count

    number_of_nodes, number_of_edges = num_nodes, num_edges
    number_of_src_nodes, number_of_dst_nodes = num_src_nodes, num_dst_nodes

    def _member_nodes(self, ntid: int) -> Ids:
        return np.array([self._node_frames[ntid].num_rows]) if self._batch_nodes is None else self._batch_nodes[ntid]

    def _member_edges(self, etid: int) -> Ids:
        return np.array([self._edges[etid].count]) if self._batch_edges is None else self._batch_edges[etid]

    @property
    def batch_size(self) -> int:
        return len(self._member_nodes(0))

    def batch_num_nodes(self, ntype: str | None = None) -> Tensor:
        """The number of nodes in each member of a batch."""
        return self._tensor(self._member_nodes(self._schema.ntype_id(ntype)).copy())

    def batch_num_edges(self, etype: Etype = None) -> Tensor:
        return self._tensor(self._member_edges(self._schema.etype_id(etype)).copy())

    def set_batch_num_nodes(self, val: Any) -> None:
        """Declares it a batch whose members have so many nodes, or a dict of that by type."""
        counts = [self._member_nodes(at) for at in range(len(self._node_frames))]
        self._batch_nodes = _with_counts(counts, val, self._schema.ntype_id)

    def set_batch_num_edges(self, val: Any) -> None:
        counts = [self._member_edges(at) for at in range(len(self._edges))]
        self._batch_edges = _with_counts(counts, val, self._schema.etype_id)

    def _copy(self) -> Self:
        """One with frames of its own, which share their tensors."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self))
        copy._node_frames = [frame.clone() for frame in self._node_frames]
        copy._edge_frames = [frame.clone() for frame in self._edge_frames]
        return copy


def _with_counts(counts: list[Ids], given: Any, find: Any) -> list[Ids]:
    for key, each in given.items() if isinstance(given, Mapping) else [(None, given)]:
        counts[find(key)] = as_ids(each, "the list of counts").copy()
    return counts


def check_members(counts: Ids, total: int, noun: str) -> Ids:
    """`set_batch_num_nodes` may come before the nodes do, so the counts are checked when they are used."""
    if counts.sum() != total:
        raise DGLError(f"the members of the batch have {counts.sum()} {noun} in all, but the graph has {total}")
    return counts
