"""The layers that are a single operation, and so are written in Python."""

from typing import Self

from .._module import Module
from .._native.core import Expr, Parameter
from .._native.model import Collection
from .._native.ops import affine, lookup, matmul
from .._types import Indices, Operand
from ..init import glorot


class Linear(Module):
    """`x @ weight + bias`, over the last axis. The weight is `[inputs, outputs]`, from `init.glorot`."""

    weight: Parameter
    bias: Parameter | None

    def __init__(self, inputs: int, outputs: int, *, bias: bool = True) -> None:
        self.weight = Parameter(glorot((inputs, outputs)), name="linear/weight")
        self.bias = Parameter([0.0] * outputs, name="linear/bias") if bias else None

    def __call__(self, x: Operand) -> Expr:
        """Maps `[..., inputs]` to `[..., outputs]`."""
        return matmul(x, self.weight) if self.bias is None else affine(x, self.weight, self.bias)


class Embedding(Module):
    """A vector for each of `count` ids, in the table `weight`. A step updates only those that were looked up."""

    weight: Parameter

    def __init__(self, count: int, width: int) -> None:
        # Drawn in place, since a table may be too large to copy.
        self.weight = Collection().add_table("embedding/weight", (count, width))

    @classmethod
    def from_vectors(cls, vectors: Operand, *, frozen: bool = False) -> Self:
        """Starts from a copy of a matrix, such as that of `data.read_word_vectors`."""
        layer = cls.__new__(cls)
        layer.weight = Parameter(vectors, table=True, frozen=frozen, name="embedding/weight")
        return layer

    def __call__(self, ids: Indices) -> Expr:
        """Maps an id to `[width]`, and ids of any shape to `[..., width]`."""
        return lookup(self.weight, ids)
