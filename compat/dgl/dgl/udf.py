"""What a user's function of edges or of nodes gets."""

from collections.abc import Callable, Mapping
from typing import Any

from torch import Tensor

from ._schema import Canonical


class EdgeBatch:
    """Some edges, with a row for each in `src`, `dst` and `data`: the features of their two ends, and their own."""

    def __init__(
        self,
        edges: Callable[[], tuple[Tensor, Tensor, Tensor]],
        count: int,
        canonical_etype: Canonical,
        features: tuple[Mapping[str, Any], Mapping[str, Any], Mapping[str, Any]],
    ) -> None:
        self._edges, self._count, self.canonical_etype = edges, count, canonical_etype
        self.src, self.data, self.dst = features

    def edges(self) -> tuple[Tensor, Tensor, Tensor]:
        """The sources, the destinations and the ids."""
        return self._edges()

    def batch_size(self) -> int:
        return self._count

    def __len__(self) -> int:
        return self._count


class NodeBatch:
    """Some nodes, with their features in `data`. A reducer's all have as many messages, which are in the `mailbox`."""

    def __init__(
        self, nodes: Tensor, ntype: str, data: Mapping[str, Any], mailbox: Mapping[str, Any] | None = None
    ) -> None:
        self._nodes, self.ntype, self.data, self.mailbox = nodes, ntype, data, mailbox

    def nodes(self) -> Tensor:
        return self._nodes

    def batch_size(self) -> int:
        return len(self._nodes)

    def __len__(self) -> int:
        return len(self._nodes)
