"""`ndata`, `edata`, `nodes` and `edges`."""

from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ._graph.messages import Messages
from ._ids import as_ids
from ._schema import Etype
from .base import DGLError
from .frame import Frame


class DataView(MutableMapping[str, Any]):
    """The features of one type, for all its rows or some. It follows the graph into a `local_scope`."""

    __slots__ = ("_at", "_graph", "_of_edges", "_rows")

    def __init__(self, graph: Messages, of_edges: bool, at: int, rows: Tensor | None = None) -> None:
        self._graph, self._of_edges, self._at, self._rows = graph, of_edges, at, rows

    def _frame(self) -> Frame:
        return (self._graph._edge_frames if self._of_edges else self._graph._node_frames)[self._at]

    def __getitem__(self, name: str) -> Any:
        whole = self._frame()[name]
        return whole if self._rows is None else whole.index_select(0, self._rows)

    def __setitem__(self, name: str, value: Any) -> None:
        self._graph._store(self._frame(), {name: value}, self._rows)

    def __delitem__(self, name: str) -> None:
        if self._rows is not None:
            raise DGLError(f"the feature {name!r} can only be deleted for all rows")
        del self._frame()[name]

    def __contains__(self, name: object) -> bool:
        return name in self._frame()

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._frame()))

    def __len__(self) -> int:
        return len(self._frame())

    def __repr__(self) -> str:
        return repr(dict(self))


class TypedDataView(MutableMapping[str, Any]):
    """The features of several types. Each is a dict, by the types that have it."""

    def __init__(self, views: dict[Any, DataView], find: Callable[[Any], DataView]) -> None:
        self._views, self._find = views, find

    def __getitem__(self, name: str) -> dict[Any, Any]:
        return {key: view[name] for key, view in self._views.items() if name in view}

    def __setitem__(self, name: str, value: Any) -> None:
        if not isinstance(value, Mapping):
            raise DGLError(
                f"the graph has the types {list(self._views)}, so the feature {name!r} must be a dict by type"
            )
        pairs = [(self._find(key), rows) for key, rows in value.items()]
        for view, rows in pairs:
            view._graph._store(Frame(None, view._frame().num_rows), {name: rows})
        for view, rows in pairs:
            view[name] = rows

    def __delitem__(self, name: str) -> None:
        for view in self._views.values():
            view.pop(name, None)

    def __contains__(self, name: object) -> bool:
        return any(name in view for view in self._views.values())

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(name for view in self._views.values() for name in view))

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __repr__(self) -> str:
        return repr(dict(self))


class Space(NamedTuple):
    data: DataView


def _is_whole(key: object) -> bool:
    if isinstance(key, slice) and key != slice(None):
        raise DGLError(f"the only slice of nodes or edges is [:], but this is {key}")
    return isinstance(key, slice)


class HeteroNodeView:
    """`nodes(ntype)` gives the ids. `nodes[ntype].data`, `nodes[ids].data` and `nodes[ids, ntype].data` are views."""

    def __init__(self, graph: Messages, find: Callable[[str | None], int]) -> None:
        self._graph, self._find = graph, find

    def __call__(self, ntype: str | None = None) -> Tensor:
        return self._graph._tensor(np.arange(self._graph._node_frames[self._find(ntype)].num_rows))

    def __getitem__(self, key: Any) -> Space:
        is_type = key is None or isinstance(key, str)
        nodes, ntype = (slice(None), key) if is_type else key if isinstance(key, tuple) else (key, None)
        graph, ntid = self._graph, self._find(ntype)
        if _is_whole(nodes):
            return Space(DataView(graph, False, ntid))
        ids = as_ids(nodes, "the list of nodes", graph._node_frames[ntid].num_rows)
        return Space(DataView(graph, False, ntid, torch.tensor(ids, device=graph.device)))


class HeteroEdgeView:
    """`edges(...)` is `all_edges`. `edges[etype].data`, `edges[ids].data` and `edges[u, v].data` are features."""

    def __init__(self, graph: Messages) -> None:
        self._graph = graph

    def __call__(self, form: str = "uv", order: str | None = "eid", etype: Etype = None) -> Any:
        return self._graph.all_edges(form, order, etype)

    def __getitem__(self, key: Any) -> Space:
        graph = self._graph
        if key is None or isinstance(key, str) or (isinstance(key, tuple) and len(key) == 3):
            return Space(DataView(graph, True, graph.get_etype_id(key)))
        etid = graph.get_etype_id(None)
        rows = None if _is_whole(key) else torch.tensor(graph._edge_ids(etid, key), device=graph.device)
        return Space(DataView(graph, True, etid, rows))
