"""The edges of one relation: a topology of dyngrad's, and the tensors that PyTorch's own operations need of it."""

import itertools
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from dyngrad import Topology

from ._ids import Ids, as_dgl_errors

T = TypeVar("T")

# So many edges' scores outgrow the cache.
_MANY = 1 << 17


class Edges:
    """It never changes, so graphs share it. The `topology` is bipartite if its ends have two types. It is no batch."""

    __slots__ = ("_kept", "count", "topology")

    def __init__(self, topology: Topology) -> None:
        self.topology, self.count = topology, topology.edge_count
        self._kept: dict[Hashable, Any] = {}

    @classmethod
    def between(cls, sources: Ids, targets: Ids, source_count: int, target_count: int | None = None) -> "Edges":
        """Without a `target_count`, the ends are of one type."""
        with as_dgl_errors():
            if target_count is None:
                return cls(Topology(sources, targets, source_count))
            return cls(Topology.bipartite(sources, targets, source_count, target_count))

    def kept(self, key: Hashable, make: Callable[[], T]) -> T:
        """What follows from the edges alone is made once. It must not reach the user, who might change it."""
        found: T | None = self._kept.get(key)
        if found is None:
            # It may be needed for a gradient later.
            with torch.inference_mode(False):
                found = self._kept[key] = make()
        return found

    def ends(self, end: str, device: torch.device) -> Tensor:
        """Each edge's source, for `u`, or its destination, for `v`."""
        own = self.topology
        return self.kept((end, device), lambda: torch.from_numpy(own.sources if end == "u" else own.targets).to(device))

    def in_degrees(self) -> Ids:
        return self.kept("degrees", lambda: np.asarray(self.topology.in_degrees))

    def divisors(self, like: Tensor) -> Tensor:
        """The in-degrees, or 1 where they are 0, in a shape that broadcasts with the rows of `like`."""
        key = ("divisors", like.dtype, like.device)
        flat = self.kept(key, lambda: torch.from_numpy(np.maximum(self.in_degrees(), 1)).to(like.device, like.dtype))
        return flat.view(-1, *[1] * (like.dim() - 1))

    def is_reached(self, like: Tensor) -> Tensor:
        """Whether each destination has an edge, likewise."""
        flat = self.kept(("reached", like.device), lambda: torch.from_numpy(self.in_degrees() > 0).to(like.device))
        return flat.view(-1, *[1] * (like.dim() - 1))

    def reversed(self) -> "Edges":
        return self.kept("reversed", lambda: Edges(self.topology.reversed()))

    def by_destination(self) -> "Edges":
        """For results that have no row for each edge. If there are many, other ids let those rows be read in order."""

        def renumbered() -> Edges:
            own, (offsets, sources, _) = self.topology, self.topology.incoming
            targets = np.arange(own.target_count).repeat(np.diff(offsets))
            return Edges.between(sources, targets, own.source_count, own.target_count)

        # It pays only for a graph that is used again.
        if self.count < _MANY or not next(self.kept("uses", itertools.count)):
            return self
        return self.kept("by destination", renumbered)

    def row_count(self, domain: str) -> int:
        return (
            self.count if domain == "e" else self.topology.source_count if domain == "u" else self.topology.target_count
        )
