"""`DGLGraph`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import torch

from ._edges import Edges
from ._graph.messages import Messages
from ._graph.structure import CPU
from ._inputs import edge_list, id_settings
from ._left_out import left_out
from ._schema import PLAIN, Schema, schema_of
from .base import EID, ETYPE, NID, NTYPE, DGLError
from .frame import Frame, concatenated
from .init import zero_initializer
from .view import DataView, HeteroEdgeView, HeteroNodeView, TypedDataView

__all__ = ["DGLBlock", "DGLGraph", "DGLHeteroGraph", "combine_frames"]

_PICKLE_FORMAT = 1
_MEMBERS = ("_batch_nodes", "_batch_edges")


class DGLGraph(Messages):
    """A graph with typed nodes and edges, and their features as PyTorch's tensors.

    Make one with `dgl.graph` or `dgl.heterograph`. Functions such as `dgl.node_subgraph` are its methods too.
    """

    def __init__(self, gidx: Any = None, *_: object, **deprecated: object) -> None:
        """DGL's older way to make a graph: an empty one, or one of anything that `dgl.graph` takes."""
        given = edge_list(data := [] if gidx is None else gidx)
        count = max(given.source_count, given.target_count)
        self._fill(PLAIN, [Edges.between(*given[:2], count)], [count], None, *id_settings([data], None, None))

    shared_memory = left_out("DGLGraph.shared_memory", "Give the graph to the process, which shares its tensors")
    _graph = left_out("DGLGraph._graph", "It is inside DGL. Use the graph's own methods")

    def _node_data(self, find: Callable[[str | None], int], ntypes: Mapping[str, int]) -> Any:
        views = {name: DataView(self, False, at) for name, at in ntypes.items()}
        return TypedDataView(views, lambda ntype: DataView(self, False, find(ntype)))

    @property
    def ndata(self) -> Any:
        """The nodes' features by name. With several types, each is a dict by type."""
        if len(self._node_frames) == 1:
            return DataView(self, False, 0)
        return self._node_data(self.get_ntype_id, {name: self.get_ntype_id(name) for name in self._schema.ntypes})

    @property
    def srcdata(self) -> Any:
        if len(side := self._schema.sources) == 1:
            return DataView(self, False, min(side.values()))
        return self._node_data(self.get_ntype_id_from_src, side)

    @property
    def dstdata(self) -> Any:
        if len(side := self._schema.targets) == 1:
            return DataView(self, False, min(side.values()))
        return self._node_data(self.get_ntype_id_from_dst, side)

    @property
    def edata(self) -> Any:
        if len(self._edges) == 1:
            return DataView(self, True, 0)
        views = {etype: DataView(self, True, at) for at, etype in enumerate(self._schema.canonical)}
        return TypedDataView(views, lambda etype: DataView(self, True, self.get_etype_id(etype)))

    @property
    def nodes(self) -> HeteroNodeView:
        return HeteroNodeView(self, self.get_ntype_id)

    @property
    def srcnodes(self) -> HeteroNodeView:
        return HeteroNodeView(self, self.get_ntype_id_from_src)

    @property
    def dstnodes(self) -> HeteroNodeView:
        return HeteroNodeView(self, self.get_ntype_id_from_dst)

    @property
    def edges(self) -> HeteroEdgeView:
        return HeteroEdgeView(self)

    def __getitem__(self, key: Any) -> "DGLGraph":
        """The graph of one relation, which shares its features. With `:` for a part of the key, several are merged."""
        wanted = key if isinstance(key, tuple) else (slice(None), key, slice(None))
        if len(wanted) != 3 or not all(isinstance(part, str) or part == slice(None) for part in wanted):
            raise DGLError(f"the key is {key!r}; expected an edge type, or a source, an edge and a destination type")
        found = [
            etid
            for etid, own in enumerate(self._schema.canonical)
            if all(isinstance(part, slice) or part == name for part, name in zip(wanted, own, strict=True))
        ]
        if not found:
            raise DGLError(f"there is no edge type {key!r}; the graph has {self._schema.canonical}")
        if len(found) > 1:
            return self._merged(found)
        (u, name, v), (source, _, target) = self._schema.relations[found[0]], self._schema.canonical[found[0]]
        frames = [self._node_frames[at] for at in dict.fromkeys((u, v))]
        schema = schema_of((source, target)[: len(frames)], ((0, name, len(frames) - 1),), 1 if self.is_block else None)
        return self._like(schema, [self._edges[found[0]]], frames, [self._edge_frames[found[0]]])

    def _merged(self, etids: list[int]) -> "DGLGraph":
        relations = [self._schema.relations[etid] for etid in etids]
        sides = [sorted({u for u, _, _ in relations}), sorted({v for _, _, v in relations})]
        sides = sides[:1] if sides[0] == sides[1] else sides
        frames = [self._joined(self._node_frames, side, NTYPE, NID) for side in sides]

        def shifted(etid: int, end: int) -> Any:
            ntid, own, side = self._schema.relations[etid][::2][end], self._edges[etid].topology, sides[-end]
            first = sum(self._node_frames[at].num_rows for at in side if at < ntid)
            return (own.targets if end else own.sources) + first

        sources, targets = (np.concatenate([shifted(etid, end) for etid in etids]) for end in (0, 1))
        edges = Edges.between(sources, targets, *(frame.num_rows for frame in frames))
        names = tuple("+".join(sorted(self._schema.ntypes[at] for at in side)) for side in sides)
        name = "+".join(sorted(own for _, own, _ in relations))
        schema = schema_of(names, ((0, name, len(names) - 1),), 1 if self.is_block else None)
        return self._like(schema, [edges], frames, [self._joined(self._edge_frames, etids, ETYPE, EID)])

    def _joined(self, frames: list[Frame], ids: list[int], type_name: str, id_name: str) -> Frame:
        """The rows of some types, with the features that all of them have, and each row's type and id."""
        parts = [frames[at] for at in ids]
        joined = combine_frames(frames, ids) or Frame(None, sum(part.num_rows for part in parts))
        joined[type_name] = self._tensor(np.repeat(ids, [part.num_rows for part in parts]))
        joined[id_name] = self._tensor(np.concatenate([np.arange(part.num_rows) for part in parts]))
        return joined

    def _like(
        self,
        schema: Schema,
        edges: list[Edges],
        node_frames: Sequence[Frame | int],
        edge_frames: Sequence[Frame] | None = None,
    ) -> "DGLGraph":
        """Another graph with this one's type of ids, on its device."""
        return new_graph(schema, edges, node_frames, edge_frames, self._idtype, self._device)

    def __repr__(self) -> str:
        schema, kind = self._schema, "Block" if self.is_block else "Graph"
        if self.is_homogeneous:
            counts = f"num_nodes={self.num_nodes()}, num_edges={self.num_edges()}"
            lines = [
                counts,
                f"ndata_schemes={self.node_attr_schemes()}\n      edata_schemes={self.edge_attr_schemes()}",
            ]
        elif self.is_block and len(schema.ntypes) == 2 and len(self._edges) == 1:
            lines = [f"num_src_nodes={self.num_src_nodes()}, num_dst_nodes={self.num_dst_nodes()}"]
            lines[0] += f", num_edges={self.num_edges()}"
        else:
            sides = {"src_": schema.sources, "dst_": schema.targets}
            sides = sides if self.is_block else {"": {name: at for at, name in enumerate(schema.ntypes)}}
            counts_of = {
                side: {name: self._node_frames[at].num_rows for name, at in it.items()} for side, it in sides.items()
            }
            lines = [f"num_{side}nodes={each}" for side, each in counts_of.items()]
            lines.append(f"num_edges={dict(zip(schema.canonical, (each.count for each in self._edges), strict=True))}")
            lines.append(f"metagraph={list(self.metagraph().edges(keys=True))}")
        return f"{kind}(" + ",\n      ".join(lines) + ")"

    def __copy__(self) -> Self:
        """As in DGL, a feature that is set on either is on both."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self))
        return copy

    def __getstate__(self) -> tuple[int, dict[str, Any]]:
        """Plain data, so that later releases can read it, and so can `torch.load` by default."""
        state, schema = dict(vars(self)), self._schema
        state["_schema"] = schema.ntypes, schema.relations, schema.source_count
        ends = ([each.topology.sources, each.topology.targets] for each in self._edges)
        state["_edges"] = [np.array(each, "<i4").tobytes() or None for each in ends]
        state |= {name: state[name] and [each.tolist() for each in state[name]] for name in _MEMBERS if name in state}
        return _PICKLE_FORMAT, state

    def __setstate__(self, state: tuple[int, dict[str, Any]]) -> None:
        if not isinstance(state, tuple):
            raise DGLError("this graph was pickled by DGL's own release; write it there with dgl.save_graphs")
        if state[0] != _PICKLE_FORMAT:
            raise DGLError(f"this pickled graph has format {state[0]}, but this release reads up to {_PICKLE_FORMAT}")
        vars(self).update(state[1], _schema=schema_of(*state[1]["_schema"]))
        lists = (np.frombuffer(ends or b"", "<i4").astype(np.int64).reshape(2, -1) for ends in state[1]["_edges"])
        self._edges = [self._edges_between(etid, *ends) for etid, ends in enumerate(lists)]
        for name in _MEMBERS:
            setattr(self, name, state[1].get(name) and [np.array(each, np.int64) for each in state[1][name]])
        # `torch.load` may have moved them.
        tensors = (each for frame in self._node_frames + self._edge_frames for each in frame.values())
        self._device = next((each.device for each in tensors if isinstance(each, torch.Tensor)), self._device)


class DGLBlock(DGLGraph):
    """What one layer needs to compute some nodes: a graph from their neighbours to them."""


DGLHeteroGraph = DGLGraph

# From PyTorch 2.6, `torch.load` makes only the classes that it has been told of.
if hasattr(torch.serialization, "add_safe_globals"):
    torch.serialization.add_safe_globals([DGLGraph, DGLBlock, Frame, zero_initializer])


def new_graph(
    schema: Schema,
    edges: list[Edges],
    node_frames: Sequence[Frame | int],
    edge_frames: Sequence[Frame] | None = None,
    idtype: torch.dtype = torch.int64,
    device: torch.device = CPU,
) -> DGLGraph:
    """From parts that are known to fit. A count stands for nodes without features."""
    kind = DGLGraph if schema.source_count is None else DGLBlock
    return object.__new__(kind)._fill(schema, edges, node_frames, edge_frames, idtype, device)


def combine_frames(frames: Sequence[Frame], ids: Sequence[int], col_names: list[str] | None = None) -> Frame | None:
    """The rows of the frames with these `ids`, for the features that they all have, or `None` if there are none."""
    parts = [frames[at] for at in ids if frames[at].num_rows] or [frames[ids[0]]]
    names = [name for name in col_names or parts[0] if all(name in part for part in parts)]
    return concatenated(parts, names) if names else None
