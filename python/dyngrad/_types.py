"""What the operations take and give."""

from collections.abc import Iterable, Sequence
from types import EllipsisType
from typing import Any, Literal, Protocol, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._native.core import SparseMatrix
from ._native.topology import Topology


class SupportsArray(Protocol):
    def __array__(self) -> NDArray[Any]: ...


class SupportsDLPack(Protocol):
    def __dlpack__(self) -> Any: ...


# An `Expr` is a `SupportsArray`.
Operand: TypeAlias = float | SupportsArray | SupportsDLPack | Iterable["Operand"]
Indices: TypeAlias = SupportsIndex | SupportsArray | SupportsDLPack | Sequence["Indices"]
Ids: TypeAlias = Sequence[SupportsIndex] | SupportsArray | SupportsDLPack
Features: TypeAlias = Operand | SparseMatrix | tuple[Operand | SparseMatrix, Operand | SparseMatrix]
Pairs: TypeAlias = Sequence[Ids] | SupportsArray | Topology
RelationKey: TypeAlias = str | tuple[str, str, str]
Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Key: TypeAlias = Indices | slice | EllipsisType | None
Padding: TypeAlias = Literal["valid", "same"]
Reduce: TypeAlias = Literal["sum", "mean", "max", "min", "product"]
Activation: TypeAlias = Literal["relu", "leaky_relu", "elu", "gelu", "silu", "tanh"]
Norm: TypeAlias = Literal["batch", "layer", "graph_layer"]
Aggregator: TypeAlias = Literal["sum", "mean", "min", "max", "var", "std"]
Scaler: TypeAlias = Literal["identity", "amplification", "attenuation", "linear", "inverse_linear"]

FloatArray: TypeAlias = NDArray[np.float32]
IdArray: TypeAlias = NDArray[np.int64]
