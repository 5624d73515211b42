"""What the operations take."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol, SupportsIndex, TypeAlias

from numpy.typing import NDArray


class SupportsArray(Protocol):
    def __array__(self) -> NDArray[Any]: ...


class SupportsDLPack(Protocol):
    def __dlpack__(self) -> Any: ...


# An `Expr` is a `SupportsArray`.
Operand: TypeAlias = float | SupportsArray | SupportsDLPack | Iterable["Operand"]
Indices: TypeAlias = SupportsIndex | SupportsArray | SupportsDLPack | Sequence["Indices"]
Ids: TypeAlias = Sequence[SupportsIndex] | SupportsArray | SupportsDLPack
Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
