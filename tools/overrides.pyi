# What PyO3 cannot say: overloads, and the types of special methods. These members replace its own in the stubs.
# The imports are all the names that an annotation in the extension may use.
# mypy: ignore-errors
# ruff: noqa: F401, F811

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, ClassVar, Literal, Never, Self, SupportsIndex, final, overload

from numpy import ufunc
from numpy.typing import ArrayLike, DTypeLike, NDArray

from dyngrad._native.core import Level, Parameter, SparseMatrix
from dyngrad._types import (
    FloatArray,
    IdArray,
    Ids,
    Indices,
    Key,
    Operand,
    Padding,
    Reduce,
    Shape,
    SupportsArray,
    SupportsDLPack,
)
from dyngrad.data import _File
from dyngrad.optim import Optimizer, Schedule
from dyngrad.topology import Adjacency, Sample

class Expr:
    def __array_function__(self, function: Any, _types: Any, args: Any, keywords: Any, /) -> Any: ...
    def __getitem__(self, key: Key | tuple[Key, ...], /) -> Expr: ...
    def __iter__(self) -> Iterator[Expr]: ...
    def __int__(self) -> int: ...
    def __pow__(self, other: Operand, modulus: None = None, /) -> Expr: ...
    def __rpow__(self, other: Operand, modulus: None = None, /) -> Expr: ...
    @overload
    def __round__(self, ndigits: None = None, /) -> int: ...
    @overload
    def __round__(self, ndigits: SupportsIndex, /) -> float: ...

class Parameter:
    def __iadd__(self, other: Never, /) -> Never: ...
    def __isub__(self, other: Never, /) -> Never: ...
    def __imul__(self, other: Never, /) -> Never: ...
    def __itruediv__(self, other: Never, /) -> Never: ...
    def __imatmul__(self, other: Never, /) -> Never: ...
    def __ipow__(self, other: Never, /) -> Never: ...

class Messages:
    def __radd__(self, other: Messages, /) -> Messages: ...
    def __rsub__(self, other: Messages, /) -> Messages: ...
    def __rmul__(self, other: Messages, /) -> Messages: ...
    def __rtruediv__(self, other: Messages, /) -> Messages: ...

class SparseMatrix:
    def __rmatmul__(self, other: Never, /) -> Never: ...

class CellBase:
    def __new__(cls, function: Callable[..., object], state: Sequence[bool], binds: bool) -> Self: ...

@final
class Topology:
    def __copy__(self) -> Self: ...
    def __deepcopy__(self, memo: object, /) -> Self: ...
    @overload
    def fold(
        self,
        function: Callable[[Level], Expr],
        *,
        types: Ids | None = None,
        down: bool = False,
        widths: Shape | None = None,
    ) -> Expr: ...
    @overload
    def fold(
        self,
        function: Callable[[Level], Sequence[Expr]],
        *,
        types: Ids | None = None,
        down: bool = False,
        widths: Shape | None = None,
    ) -> tuple[Expr, ...]: ...

class Vocabulary:
    __hash__: ClassVar[None]
    def __iter__(self) -> Iterator[str]: ...
    @overload
    def get(self, entry: str | None, default: None = None) -> int | None: ...
    @overload
    def get(self, entry: str | None, default: int) -> int: ...
