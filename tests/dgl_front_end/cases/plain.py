"""Turns what a case returns into dictionaries, lists, NumPy arrays and scalars."""

from collections.abc import Mapping

import dgl
import numpy as np
import scipy.sparse
import torch

import library


def rows(graph):
    """The edge ids of all in-rows and of all out-rows, which stock alone may keep in another order."""
    if not len(graph):
        return []
    _, targets, incoming = graph.in_edges(torch.arange(len(graph)), "all")
    sources, _, outgoing = graph.out_edges(torch.arange(len(graph)), "all")
    if library.on_stock():
        return [ids.numpy()[np.lexsort((ids, nodes))] for nodes, ids in [(targets, incoming), (sources, outgoing)]]
    return [incoming, outgoing]


def plain(value):
    if isinstance(value, (dgl.DGLGraph, dgl.NodeFlow)):
        parts = {"nodes": len(value), "edges": value.all_edges("all", "eid"), "rows": rows(value)}
        if isinstance(value, dgl.DGLGraph):
            parts.update(ndata=value.ndata, edata=value.edata)
        return plain(parts)
    if isinstance(value, torch.Tensor):
        if value.is_sparse:
            return plain({"shape": value.shape, "indices": value._indices(), "values": value._values()})
        return value.detach().numpy().copy()
    if isinstance(value, dgl.ndarray.NDArray):
        return value.asnumpy()
    if scipy.sparse.issparse(value):
        entries = value.tocoo()
        return plain([value.format, value.shape, entries.row, entries.col, entries.data])
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    assert value is None or isinstance(value, (np.ndarray, np.generic, int, float, str, bytearray)), type(value)
    return value
