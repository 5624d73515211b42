"""A graph's methods that pass messages. A node without any gets 0 from a built-in reducer."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._edges import Edges
from .._ids import Ids, as_ids
from .._messages import across_relations
from .._passing import Passing, results_of
from .._schema import Etype
from ..base import ALL, DGLError, is_all
from ..function import MessageFunction, ReduceFunction
from ..udf import NodeBatch
from .changes import Changes

_CROSS_REDUCERS: dict[str, Callable[[list[Tensor]], Tensor]] = {
    "sum": lambda parts: torch.stack(parts).sum(0),
    "mean": lambda parts: torch.stack(parts).mean(0),
    "max": lambda parts: torch.stack(parts).max(0).values,
    "min": lambda parts: torch.stack(parts).min(0).values,
    "stack": lambda parts: torch.stack(parts, 1),
}


class Messages(Changes):
    def _passing(self, etid: int, ids: Ids | None = None, receivers: Ids | None = None) -> Passing:
        """Over a relation, or some of its edges."""
        (u, _, v), edges = self._schema.relations[etid], self._edges[etid]
        frames = {"u": self._node_frames[u], "v": self._node_frames[v], "e": self._edge_frames[etid]}
        whole = Passing(edges, frames, self._schema.canonical[etid], self._idtype, self._device)
        return whole if ids is None else whole.part(ids, receivers)

    def _node_batch(self, nodes: Any, ntid: int) -> tuple[NodeBatch, Tensor | None]:
        frame, name = self._node_frames[ntid], self._schema.ntypes[ntid]
        if is_all(nodes):
            return NodeBatch(self._tensor(np.arange(frame.num_rows)), name, frame), None
        rows = torch.tensor(ids := as_ids(nodes, "the list of nodes", frame.num_rows))
        return NodeBatch(self._tensor(ids.copy()), name, frame.subframe(rows)), rows

    def _with_operands(self, message: Any, call: str) -> list[tuple[int, Passing]]:
        """For a call on all relations: those that have the message's features."""
        if not isinstance(message, MessageFunction):
            raise DGLError(
                f"{call}: only built-in functions run on all relations; name an etype, or use multi_update_all"
            )
        every = [(etid, self._passing(etid)) for etid in range(len(self._edges))]
        # If none has, the first says what it lacks.
        return [(etid, each) for etid, each in every if each.has_operands(message)] or every[:1]

    def apply_nodes(self, func: Any, v: Any = ALL, ntype: str | None = None) -> None:
        """Sets the features that `func` gives for a `NodeBatch`."""
        ntid = self.get_ntype_id(ntype)
        batch, rows = self._node_batch(v, ntid)
        self._store(self._node_frames[ntid], results_of(func, batch, "node"), rows)

    def apply_edges(self, func: Any, edges: Any = ALL, etype: Etype = None) -> None:
        """Sets the features that a built-in message gives, or that `func` gives for an `EdgeBatch`."""
        if etype is None and len(self._edges) > 1 and is_all(edges):
            for etid, made in [(at, each.messages(func)) for at, each in self._with_operands(func, "apply_edges")]:
                self._store(self._edge_frames[etid], made)
            return
        etid = self.get_etype_id(etype)
        passing = self._passing(etid, None if is_all(edges) else self._edge_ids(etid, edges))
        self._store(self._edge_frames[etid], passing.messages(func), passing.ids["e"] if passing.ids else None)

    def _update(self, etid: int, passing: Passing, message: Any, reduce: Any, apply: Any) -> None:
        made = passing.applied(apply, passing.received(message, reduce))
        frame = self._node_frames[self._schema.relations[etid][2]]
        self._store(frame, made, passing.ids["v"] if passing.ids else None)

    def update_all(self, message_func: Any, reduce_func: Any, apply_node_func: Any = None, etype: Etype = None) -> None:
        """Sends messages along all edges of a type, or of all types, and reduces them at their destinations."""
        if etype is not None or len(self._edges) == 1:
            etid = self.get_etype_id(etype)
            self._update(etid, self._passing(etid), message_func, reduce_func, apply_node_func)
            return
        message = message_func if isinstance(reduce_func, ReduceFunction) else None
        functions = {each.etype: (message, reduce_func) for _, each in self._with_operands(message, "update_all")}
        self._update_together(functions, reduce_func.name, apply_node_func, is_one_reduction=True)

    def multi_update_all(self, etype_dict: Mapping[Any, Any], cross_reducer: Any, apply_node_func: Any = None) -> None:
        """`update_all` with other functions for each relation. The `cross_reducer` combines their results.

        It is "sum", "mean", "max", "min", "stack", or a function of a list of tensors.
        """
        if not callable(cross_reducer) and cross_reducer not in _CROSS_REDUCERS:
            raise DGLError(
                f"the cross_reducer is {cross_reducer!r}; expected a function or one of {[*_CROSS_REDUCERS]}"
            )
        for etype, functions in etype_dict.items():
            if not isinstance(functions, tuple | list) or len(functions) not in (2, 3):
                raise DGLError(
                    f"{etype!r} has {functions!r}; expected a message, a reducer and perhaps a node function"
                )
        is_alike = all(len(it) == 2 and getattr(it[1], "name", None) == cross_reducer for it in etype_dict.values())
        self._update_together(etype_dict, cross_reducer, apply_node_func, is_alike and cross_reducer in ("max", "min"))

    def _update_together(self, functions: Mapping[Any, Any], across: Any, apply: Any, is_one_reduction: bool) -> None:
        received: dict[int, dict[str, list[tuple[Edges, Tensor]]]] = defaultdict(lambda: defaultdict(list))
        by_id = sorted(((self.get_etype_id(etype), each) for etype, each in functions.items()), key=lambda it: it[0])
        for etid, (message, reduce, *own_apply) in by_id:
            passing, parts = self._passing(etid), received[self._schema.relations[etid][2]]
            for name, part in passing.applied(next(iter(own_apply), None), passing.received(message, reduce)).items():
                parts[name].append((passing.edges, part))

        def combined(parts: list[tuple[Edges, Tensor]]) -> Tensor:
            if is_one_reduction:
                return across_relations(across, parts)
            if len(parts) == 1 and across != "stack":
                return parts[0][1]
            reduce: Callable[[list[Tensor]], Tensor] = across if callable(across) else _CROSS_REDUCERS[across]
            return reduce([part for _, part in parts])

        made = {ntid: {name: combined(parts) for name, parts in own.items()} for ntid, own in received.items()}
        for ntid, features in made.items():
            self._store(frame := self._node_frames[ntid], features)
            if apply is not None:
                self._store(frame, results_of(apply, self._node_batch(ALL, ntid)[0], "node"))

    def send_and_recv(
        self, edges: Any, message_func: Any, reduce_func: Any, apply_node_func: Any = None, etype: Etype = None
    ) -> None:
        """`update_all` along some edges, for the nodes that they reach."""
        etid = self.get_etype_id(etype)
        if len(ids := np.sort(self._edge_ids(etid, edges))):
            self._update(etid, self._passing(etid, ids), message_func, reduce_func, apply_node_func)

    def pull(
        self, v: Any, message_func: Any, reduce_func: Any, apply_node_func: Any = None, etype: Etype = None
    ) -> None:
        """`update_all` for some nodes."""
        etid = self.get_etype_id(etype)
        if len(nodes := np.unique(self._node_ids(etid, "v", v))):
            passing = self._passing(etid, self._edges_at(etid, "v", nodes), nodes)
            self._update(etid, passing, message_func, reduce_func, apply_node_func)

    def push(
        self, u: Any, message_func: Any, reduce_func: Any, apply_node_func: Any = None, etype: Etype = None
    ) -> None:
        """`send_and_recv` along the edges out of some nodes."""
        edges = self._edges_at(self.get_etype_id(etype), "u", u)
        self.send_and_recv(edges, message_func, reduce_func, apply_node_func, etype)

    def prop_nodes(
        self,
        nodes_generator: Iterable[Any],
        message_func: Any,
        reduce_func: Any,
        apply_node_func: Any = None,
        etype: Etype = None,
    ) -> None:
        """`pull` for each set of nodes in turn."""
        for nodes in nodes_generator:
            self.pull(nodes, message_func, reduce_func, apply_node_func, etype)

    def prop_edges(
        self,
        edges_generator: Iterable[Any],
        message_func: Any,
        reduce_func: Any,
        apply_node_func: Any = None,
        etype: Etype = None,
    ) -> None:
        """`send_and_recv` for each set of edges in turn."""
        for edges in edges_generator:
            self.send_and_recv(edges, message_func, reduce_func, apply_node_func, etype)

    def filter_nodes(self, predicate: Any, nodes: Any = ALL, ntype: str | None = None) -> Tensor:
        """The nodes for which `predicate`, on a `NodeBatch`, is true."""
        batch, _ = self._node_batch(nodes, self.get_ntype_id(ntype))
        return batch.nodes()[results_of(lambda own: {"mask": predicate(own)}, batch, "node")["mask"].bool().flatten()]

    def filter_edges(self, predicate: Any, edges: Any = ALL, etype: Etype = None) -> Tensor:
        etid = self.get_etype_id(etype)
        batch = self._passing(etid, None if is_all(edges) else self._edge_ids(etid, edges)).edge_batch()
        return batch.edges()[2][
            results_of(lambda own: {"mask": predicate(own)}, batch, "edge")["mask"].bool().flatten()
        ]
