# Written by tools/generate.py from the extension. Do not edit.
# mypy: disable-error-code="assignment, misc, override"
# ruff: noqa: E501
from collections.abc import Iterable, Sequence
from typing import Any, Self, SupportsIndex, final

from dyngrad._types import Features, IdArray, Ids, Indices, Operand, Shape

from .core import Expr
from .model import Collection
from .topology import Derived, Topology

__all__ = [
    "BatchNorm",
    "BiRnn",
    "Crf",
    "DirectedMpnn",
    "FactoredSoftmax",
    "Gat",
    "GatV2",
    "GatedGraph",
    "Gcn",
    "Gin",
    "Gine",
    "GraphSage",
    "LayerNorm",
    "MultiHeadAttention",
    "Painn",
    "RelationalGcn",
    "Relations",
    "Rnn",
    "SchNetInteraction",
    "State",
    "TreeLstm",
]

@final
class BatchNorm:
    def __new__(cls, /, collection: Collection, settings: Any) -> Self: ...
    def apply(self, /, x: Operand) -> Expr: ...

@final
class BiRnn:
    def __new__(cls, /, collection: Collection, settings: Any) -> Self: ...
    def run(self, /, inputs: Iterable[Operand]) -> list[Expr]: ...
    def scan(self, /, sequence: Operand) -> Expr: ...
    def summarize(self, /, inputs: Iterable[Operand]) -> Expr: ...

@final
class Crf:
    def __new__(cls, /, collection: Collection, settings: Any) -> Self: ...
    def decode(self, /, scores: Operand) -> list[int]: ...
    def loss(self, /, scores: Operand, tags: Indices) -> Expr: ...

@final
class DirectedMpnn:
    def __new__(cls, /, collection: Collection, settings: Any) -> Self: ...
    def apply(self, /, topology: Topology, x: Operand, edges: Operand) -> Expr: ...

@final
class FactoredSoftmax:
    def __new__(cls, /, collection: Collection, settings: Any) -> Self: ...
    def log_probabilities(self, /, x: Operand) -> Expr: ...
    def loss(self, /, x: Operand, words: Indices) -> Expr: ...
    def sample(self, /, x: Operand) -> list[int]: ...

@final
class Gat:
    def __new__(cls, /, collection: Collection, settings: Any) -> Self: ...
    def apply(self, /, topology: Topology, x: Features) -> Expr: ...

@final
class GatV2:
    def __new__(cls, /, collection: Collection, settings: Any) -> Self: ...
    def apply(self, /, topology: Topology, x: Features) -> Expr: ...

@final
class GatedGraph:
    def __new__(cls, /, collection: Collection, settings: Any) -> Self: ...
    def apply(self, /, relations: Relations, x: Operand) -> Expr: ...

@final
class Gcn:
    def __new__(cls, /, collection: Collection, settings: Any) -> Self: ...
    def apply(self, /, topology: Topology, x: Features) -> Expr: ...
    def apply_sampled(self, /, whole: Topology, block: Derived, x: Features) -> Expr: ...
    def apply_weighted(self, /, topology: Topology, x: Features, weights: Operand) -> Expr: ...

@final
class Gin:
    def __new__(cls, /, collection: Collection, settings: Any) -> Self: ...
    def apply(self, /, topology: Topology, x: Operand) -> Expr: ...

@final
class Gine:
    def __new__(cls, /, collection: Collection, settings: Any) -> Self: ...
    def apply(self, /, topology: Topology, x: Operand, edges: Operand) -> Expr: ...

@final
class GraphSage:
    def __new__(cls, /, collection: Collection, settings: Any) -> Self: ...
    def apply(self, /, topology: Topology, x: Features) -> Expr: ...

@final
class LayerNorm:
    def __new__(cls, /, collection: Collection, settings: Any) -> Self: ...
    def apply(self, /, x: Operand) -> Expr: ...

@final
class MultiHeadAttention:
    def __new__(cls, /, collection: Collection, settings: Any) -> Self: ...
    def apply(self, /, x: Operand, memory: Operand) -> Expr: ...
    def attend(self, /, x: Operand, keys: Operand, values: Operand) -> Expr: ...
    def project(self, /, memory: Operand) -> tuple[Expr, Expr]: ...

@final
class Painn:
    def __new__(cls, /, collection: Collection, settings: Any) -> Self: ...
    def apply(
        self,
        /,
        topology: Topology,
        scalars: Operand,
        vectors: Operand | None,
        basis: Operand,
        envelope: Operand,
        directions: Operand,
    ) -> tuple[Expr, Expr]: ...

@final
class RelationalGcn:
    def __new__(cls, /, collection: Collection, settings: Any) -> Self: ...
    def apply(self, /, relations: Relations, x: Operand) -> Expr: ...

@final
class Relations:
    """A topology whose edges each have one of `type_count` types, for `RelationalGcn` and `GatedGraph`.
    Make it once for each.
    """

    def __new__(cls, /, topology: Topology, types: Ids, type_count: SupportsIndex) -> Self: ...
    @property
    def topology(self, /) -> Topology:
        """The graph, without its types."""

    @property
    def type_count(self, /) -> int:
        """The number of types."""

    @property
    def types(self, /) -> IdArray:
        """The type of each edge."""

@final
class Rnn:
    def __new__(cls, /, collection: Collection, settings: Any) -> Self: ...
    def redraw_masks(self, /, state: State | None, rows: Shape) -> State: ...
    def run(self, /, inputs: Iterable[Operand], state: State | None) -> list[Expr]: ...
    def scan(self, /, sequence: Operand, state: State | None, reverse: bool) -> tuple[Expr, State]: ...
    def step(self, /, x: Operand, state: State | None, auxiliary: Operand | None) -> State: ...

@final
class SchNetInteraction:
    def __new__(cls, /, collection: Collection, settings: Any) -> Self: ...
    def apply(self, /, topology: Topology, x: Operand, basis: Operand, envelope: Operand) -> Expr: ...

@final
class State:
    """The state of a recurrent layer after a step, or of a `TreeLstm` at a node: each layer's `h` and, in an LSTM, its `c`.

    Stepping leaves a state as it was, so a beam search or a stack LSTM can go on from any that it has kept.
    """

    def __new__(cls, /, hidden: Iterable[Operand] = (), cells: Iterable[Operand] = ()) -> Self: ...
    @property
    def cells(self, /) -> list[Expr]:
        """Each layer's `c`, lowest first. It is empty for units that have no cell."""

    @property
    def hidden(self, /) -> list[Expr]:
        """Each layer's `h`, lowest first."""

    @property
    def output(self, /) -> Expr:
        """The top layer's `h`."""

    def with_cells(self, /, cells: Iterable[Operand]) -> State:
        """This state with another `c` for each layer."""

    def with_hidden(self, /, hidden: Iterable[Operand]) -> State:
        """This state with another `h` for each layer. It keeps its sequence's dropout masks."""

@final
class TreeLstm:
    def __new__(cls, /, collection: Collection, settings: Any) -> Self: ...
    def node(self, /, x: Operand | None, children: Sequence[State], initial: State | None) -> State: ...
