"""Runs messages and reducers, built in or a user's own, over some edges of one relation."""

from collections.abc import Callable, Iterator, Mapping, MutableMapping
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dyngrad._native import kernels

from ._edges import Edges
from ._ids import Ids
from ._kernels import Operand
from ._messages import NOUNS, reduced, to_edges
from ._schema import Canonical
from .base import DGLError
from .frame import Frame, check_rows, check_scheme
from .function import MessageFunction, ReduceFunction
from .udf import EdgeBatch, NodeBatch


@dataclass(slots=True)
class Passing:
    """The edges, with the features of their sources, their destinations and themselves, under u, v and e."""

    edges: Edges
    frames: dict[str, Frame]
    etype: Canonical
    idtype: torch.dtype
    device: torch.device
    # Of a part of a relation: the whole one's id for each row, likewise.
    ids: dict[str, Tensor] | None = None

    def part(self, edge_ids: Ids, receivers: Ids | None = None) -> "Passing":
        """Some edges, with just their own nodes, so that the work follows their number. `receivers` are sorted."""
        sources, targets = kernels.edge_ends(self.edges.topology, edge_ids)
        senders, u = np.unique(sources, return_inverse=True)
        receivers = np.unique(targets) if receivers is None else receivers
        edges = Edges.between(u, np.searchsorted(receivers, targets), len(senders), len(receivers))
        lists = {"u": senders, "v": receivers, "e": edge_ids}
        ids = {at: torch.tensor(each, device=self.device) for at, each in lists.items()}
        frames = {at: frame.subframe(ids[at]) for at, frame in self.frames.items()}
        return Passing(edges, frames, self.etype, self.idtype, self.device, ids)

    def has_operands(self, message: MessageFunction) -> bool:
        return all(name in self.frames[at] for at, name in message.operands)

    def _operands(self, message: MessageFunction) -> list[Operand]:
        for at, name in message.operands:
            if name not in self.frames[at]:
                raise MissingFeature(f"{message.name}: the {NOUNS[at]} lack {name!r}; they have {[*self.frames[at]]}")
        return [(self.frames[at][name], at) for at, name in message.operands]

    def _whole_ids(self, at: str, own: Tensor) -> Tensor:
        return own.to(self.idtype, copy=True) if self.ids is None else self.ids[at][own].to(self.idtype)

    def edge_batch(self) -> EdgeBatch:
        edges, device = self.edges, self.device
        rows = {"u": edges.ends("u", device), "v": edges.ends("v", device)}

        def ids() -> tuple[Tensor, Tensor, Tensor]:
            own = self._whole_ids("e", torch.arange(edges.count, device=device))
            return self._whole_ids("u", rows["u"]), self._whole_ids("v", rows["v"]), own

        src = _Derived(self.frames["u"], lambda x: x.index_select(0, rows["u"]))
        dst = _Derived(self.frames["v"], lambda x: x.index_select(0, rows["v"]))
        return EdgeBatch(ids, edges.count, self.etype, (src, self.frames["e"], dst))

    def messages(self, function: Any) -> dict[str, Tensor]:
        """Features with a row for each edge."""
        if isinstance(function, MessageFunction):
            return {function.out_field: to_edges(self.edges, function.operator, self._operands(function))}
        return results_of(function, self.edge_batch(), "message")

    def received(self, message: Any, reduce: Any) -> dict[str, Tensor]:
        """Features with a row for each destination."""
        if not isinstance(reduce, ReduceFunction):
            return self._by_degree(self.messages(message), reduce)
        if isinstance(message, MessageFunction):
            _check_sent(reduce, [message.out_field])
            return {reduce.out_field: reduced(self.edges, message.operator, reduce.name, self._operands(message))}
        _check_sent(reduce, list(messages := self.messages(message)))
        return {reduce.out_field: reduced(self.edges, "copy", reduce.name, [(messages[reduce.msg_field], "e")])}

    def applied(self, function: Any, received: dict[str, Tensor]) -> dict[str, Tensor]:
        """`received`, or in its place what a function of the destinations makes of that and their features."""
        if function is None:
            return received
        frame = self.frames["v"].clone()
        frame.update(received)
        nodes = self._whole_ids("v", torch.arange(frame.num_rows, device=self.device))
        return results_of(function, NodeBatch(nodes, self.etype[2], frame), "node")

    def _by_degree(self, messages: dict[str, Tensor], reduce: Any) -> dict[str, Tensor]:
        """Calls a reducer once for the nodes of each degree. A node's messages are in order of edge id."""
        buckets, nodes, order = self.edges.kept(("buckets", self.device), self._buckets)
        if not buckets:
            return {}
        # One permutation for all, since the gradient of each bucket's own would be as large as the whole.
        counts, frame = [count for count, _ in buckets], self.frames["v"]
        sizes = [count * degree for count, degree in buckets]
        inboxes = {name: torch.split(x.index_select(0, order), sizes) for name, x in messages.items()}
        features = _Derived(frame, lambda x: x.index_select(0, nodes).split(counts))
        results = []
        for at, ((count, degree), own) in enumerate(zip(buckets, torch.split(nodes, counts), strict=True)):
            mailbox = {name: torch.unflatten(pieces[at], 0, (count, degree)) for name, pieces in inboxes.items()}
            batch = NodeBatch(self._whole_ids("v", own), self.etype[2], _Derived(features, itemgetter(at)), mailbox)
            results.append(results_of(reduce, batch, "reduce"))
        merged = {}
        for name, first in results[0].items():
            for result in results:
                if name not in result:
                    raise DGLError(f"the reduce function gives {name!r} for some nodes only")
                check_scheme(name, result[name], first)
            rows = torch.cat([result[name] for result in results])
            merged[name] = frame.initial_rows(name, first, 0, frame.num_rows).index_copy(0, nodes, rows)
        return merged

    def _buckets(self) -> tuple[list[tuple[int, int]], Tensor, Tensor]:
        """The number of nodes and the degree of each, and then all their nodes and all their edges."""
        buckets = [(nodes, edges) for nodes, edges in self.edges.topology.degree_buckets() if edges.size]
        lists = ([bucket[at].ravel() for bucket in buckets] or [np.zeros(0, np.int64)] for at in (0, 1))
        nodes, order = (torch.from_numpy(np.concatenate(each)).to(self.device) for each in lists)
        return [(len(edges), edges.shape[1]) for _, edges in buckets], nodes, order


class MissingFeature(DGLError, KeyError):
    """Programs catch DGL's own, which is a `KeyError`."""

    __str__ = Exception.__str__


class _Derived(MutableMapping[str, Any]):
    """Features that follow from those of a `source`. Only those that are read are made."""

    def __init__(self, source: Mapping[str, Any], make: Callable[[Any], Any]) -> None:
        self._source, self._make = source, make
        self._made: dict[str, Any] = dict.fromkeys(source)

    def __getitem__(self, name: str) -> Any:
        if self._made[name] is None:
            self._made[name] = self._make(self._source[name])
        return self._made[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self._made[name] = value

    def __delitem__(self, name: str) -> None:
        del self._made[name]

    def __contains__(self, name: object) -> bool:
        return name in self._made

    def __iter__(self) -> Iterator[str]:
        return iter(self._made)

    def __len__(self) -> int:
        return len(self._made)


def _check_sent(reduce: ReduceFunction, sent: list[str]) -> None:
    if reduce.msg_field not in sent:
        raise DGLError(f"the reducer {reduce.name} reads the message {reduce.msg_field!r}, but those sent are {sent}")


def results_of(function: Any, batch: EdgeBatch | NodeBatch, kind: str) -> dict[str, Tensor]:
    """Calls a user's function, which must give a row for each of the batch."""
    if not callable(function):
        raise DGLError(f"the {kind} function is {function!r}, which cannot serve as one")
    results = function(batch)
    if not isinstance(results, Mapping):
        raise DGLError(f"the {kind} function gives a {type(results).__name__}; expected a dict of tensors")
    for name, rows in results.items():
        check_rows(name, rows, len(batch))
    return dict(results)
