"""DGL's file of graphs, in the version that it has written since 0.5.

A page of header is followed by the labels, the graphs, and a list of where each graph starts. A graph has the graph of
its types, each relation's edges in one or more sparse formats, its counts of nodes, its features, and its types' names.
"""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._edges import Edges
from .._ids import as_count, as_ids
from .._inputs import EdgeList, edge_list
from .._schema import schema_of
from ..base import DGLError
from ..frame import Frame
from ..heterograph import DGLGraph, new_graph
from ._files import FileName, Reader, Writer, reading, replacing

__all__ = ["load_graphs", "load_labels", "save_graphs"]

_FILE, _GRAPH, _TYPES, _RELATION = 0xDD2E4FF046B4A13F, 0xDD589FBE35224ABF, 0xDD3C5FFE20046ABF, 0xDD2E60F0F6B4A127
_LISTED, _COMPRESSED = 0xDD61FFD305DFF127, 0xDD6CD31205DFF127
_VERSION, _TYPED_GRAPHS, _HEADER_BYTES = 2, 2, 4096
_FORMATS = {"coo": 1, "csr": 2, "csc": 4}
# With this bit a number is a set of formats. Older files number a single one from 1.
_IS_SET = 1 << 32


def save_graphs(
    filename: FileName, g_list: Any, labels: Mapping[str, Tensor] | None = None, formats: Any = None
) -> None:
    """Writes graphs with their features, and any tensors as `labels`. It lists the edges, whatever the `formats`.

    As in DGL, the members of a batch are forgotten, and tensors of truths are read back as `uint8`.
    """
    graphs = [g_list] if isinstance(g_list, DGLGraph) else list(g_list)
    for g in graphs:
        if not isinstance(g, DGLGraph) or g.is_block:
            raise DGLError(f"save_graphs: expected graphs that are not blocks, but found a {type(g).__name__}")
    with replacing(filename) as file:
        writer, starts = Writer(file), []
        writer.numbers(_FILE, _VERSION, _TYPED_GRAPHS, len(graphs))
        file.seek(_HEADER_BYTES + 8)
        writer.tensors(labels or {})
        first = file.tell()
        for g in graphs:
            starts.append(file.tell())
            _write_graph(writer, g)
        writer.numbers(size := 8 * (1 + len(starts)), len(starts), *starts, size)
        file.seek(_HEADER_BYTES)
        writer.numbers(first)


def _write_types(writer: Writer, count: int, pairs: Sequence[tuple[int, int]]) -> None:
    own = Edges.between(*np.array(pairs, np.int64).reshape(-1, 2).T, count).topology  # type: ignore[call-arg]
    writer.numbers(_TYPES, _COMPRESSED, count, count)
    for ids in own.outgoing:
        writer.array(torch.from_numpy(ids))
    writer.file.write(bytes(1))


def _write_graph(writer: Writer, g: DGLGraph) -> None:
    def relation(edges: Edges) -> None:
        own, is_one_sided = edges.topology, edges.topology.kind == "ordinary"
        writer.numbers(_RELATION, _IS_SET | _FORMATS["coo"], _IS_SET | sum(_FORMATS.values()))
        _write_types(writer, 1 if is_one_sided else 2, [(0, 0 if is_one_sided else 1)])
        writer.numbers(_LISTED, own.source_count, own.target_count)
        for ids in (own.sources, own.targets, np.zeros(0, np.int64)):
            writer.array(torch.from_numpy(ids).to(g.idtype))
        writer.file.write(bytes(2))

    writer.numbers(_GRAPH)
    _write_types(writer, len(g.ntypes), [(u, v) for u, _, v in g._schema.relations])
    writer.each(g._edges, relation)
    writer.each([frame.num_rows for frame in g._node_frames], writer.numbers)
    for frames in g._node_frames, g._edge_frames:
        writer.each(frames, writer.tensors)
    for names in g.ntypes, g.etypes:
        writer.each(names, writer.text)


def load_graphs(filename: FileName, idx_list: Any = None) -> tuple[list[DGLGraph], dict[str, Tensor]]:
    """The graphs, or those at the places in `idx_list`, and all the labels."""
    with reading(filename) as reader:
        count, labels = _read_start(reader)
        first = reader.file.tell()
        reader.seek(reader.end - 8)
        reader.seek(reader.end - 8 - reader.number())
        last = reader.file.tell() - 8
        bounds = [*reader.each(reader.number), last]
        if len(bounds) != count + 1 or bounds[0] < first or any(a >= b for a, b in itertools.pairwise(bounds)):
            raise DGLError(f"it is damaged: the places of its {count} graphs do not follow one another")
        graphs = []
        for at in (
            range(count) if idx_list is None or not len(idx_list) else as_ids(idx_list, "idx_list", count, "graphs")
        ):
            reader.end = bounds[at + 1]
            reader.seek(bounds[at])
            graphs.append(_read_graph(reader))
    return graphs, labels


def load_labels(filename: FileName) -> dict[str, Tensor]:
    with reading(filename) as reader:
        return _read_start(reader)[1]


def _read_start(reader: Reader) -> tuple[int, dict[str, Tensor]]:
    reader.expect(_FILE, "a file of DGL's graphs")
    version, _, count = reader.unpack("<3Q")
    if version != _VERSION:
        raise DGLError(f"it has version {version}; expected {_VERSION}. DGL's own release can load it and save it anew")
    reader.seek(_HEADER_BYTES + 8)
    return count, reader.tensors()


def _read_edges(reader: Reader, form: str) -> tuple[EdgeList, torch.dtype]:
    reader.expect(_LISTED if form == "coo" else _COMPRESSED, "a sparse matrix")
    reader.unpack("<2Q")
    first, second, ids = reader.array(), reader.array(), reader.array()
    reader.unpack("<2B" if form == "coo" else "<B")
    if form != "coo":
        return edge_list((form, (first, second, ids))), first.dtype
    edges, order = edge_list((first, second)), as_ids(ids, "the list of edge ids").argsort()
    if len(order) not in (0, len(edges.sources)):
        raise DGLError(f"there are {len(order)} ids for {len(edges.sources)} edges")
    return edges._replace(sources=edges.sources[order], targets=edges.targets[order]) if len(
        order
    ) else edges, first.dtype


def _read_types(reader: Reader) -> EdgeList:
    reader.expect(_TYPES, "a graph of types")
    return _read_edges(reader, "csr")[0]


def _read_relation(reader: Reader) -> tuple[EdgeList, torch.dtype]:
    reader.expect(_RELATION, "a relation")
    saved, _ = reader.unpack("<2Q")
    copies = []
    for number, (form, bit) in enumerate(_FORMATS.items(), 1):
        if saved & bit if saved & _IS_SET else saved == number:
            _read_types(reader)
            copies.append(_read_edges(reader, form))
    if not copies:
        raise DGLError("a relation has its edges in no format")
    return copies[0]


def _read_graph(reader: Reader) -> DGLGraph:
    reader.expect(_GRAPH, "a graph")
    types, relations = _read_types(reader), reader.each(lambda: _read_relation(reader))
    counts = [as_count(count, "a number of nodes") for count in reader.each(reader.number)]
    node_features, edge_features = reader.each(reader.tensors), reader.each(reader.tensors)
    ntypes, etypes = reader.each(reader.text), reader.each(reader.text)
    of_nodes = {types.source_count, len(counts), len(node_features), len(ntypes)}
    of_edges = {len(types.sources), len(relations), len(edge_features), len(etypes)}
    if len(of_nodes) > 1 or len(of_edges) > 1 or types.target_count > len(ntypes):
        raise DGLError("a graph's parts do not agree on its number of types")
    ends = list(zip(types.sources.tolist(), etypes, types.targets.tolist(), strict=True))
    edges = [
        Edges.between(*own[:2], counts[u], None if u == v else counts[v])
        for (u, _, v), (own, _) in zip(ends, relations, strict=True)
    ]
    frames = list(map(Frame, node_features, counts)), list(map(Frame, edge_features, (each.count for each in edges)))
    idtype = torch.int32 if relations and relations[0][1] == torch.int32 else torch.int64
    return new_graph(schema_of(tuple(ntypes), tuple(ends)), edges, *frames, idtype)
