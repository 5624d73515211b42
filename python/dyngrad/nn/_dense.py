"""Layers from rows to rows."""

from typing import Self

from .._module import Module
from .._native import layers
from .._native.core import Expr, Parameter
from .._native.model import Collection
from .._native.ops import affine, lookup, matmul
from .._types import Indices, Operand
from ._layer import Layer


class Linear(Module):
    """`x @ weight + bias`, over the last axis. The weight is `[inputs, outputs]`, from `init.glorot`."""

    weight: Parameter
    bias: Parameter | None

    def __init__(self, inputs: int, outputs: int, *, bias: bool = True) -> None:
        self.weight = Collection().add("linear/weight", (inputs, outputs), False)
        self.bias = Parameter([0.0] * outputs, name="linear/bias") if bias else None

    def __call__(self, x: Operand) -> Expr:
        """Maps `[..., inputs]` to `[..., outputs]`."""
        return matmul(x, self.weight) if self.bias is None else affine(x, self.weight, self.bias)


class Embedding(Module):
    """A vector for each of `count` ids, in the table `weight`. A step updates only those that were looked up."""

    weight: Parameter

    def __init__(self, count: int, width: int) -> None:
        self.weight = Collection().add("embedding/weight", (count, width), True)

    @classmethod
    def from_vectors(cls, vectors: Operand, *, frozen: bool = False) -> Self:
        """Starts from a copy of a matrix, such as that of `data.read_word_vectors`."""
        layer = cls.__new__(cls)
        layer.weight = Parameter(vectors, table=True, frozen=frozen, name="embedding/weight")
        return layer

    def __call__(self, ids: Indices) -> Expr:
        """Maps an id to `[width]`, and ids of any shape to `[..., width]`."""
        return lookup(self.weight, ids)


class LayerNorm(Layer[layers.Norm]):
    """`gain · (x - mean) / √(variance + epsilon) + bias`, over the last axis."""

    _kind = "layer_norm"
    _native_type = layers.Norm
    gain: Parameter
    bias: Parameter
    epsilon: float

    def __init__(self, width: int, *, epsilon: float = 1e-5) -> None:
        self._create(width=width, epsilon=epsilon)

    def __call__(self, x: Operand) -> Expr:
        """Normalises each row of `[..., width]`."""
        return self._native.apply(x)


class BatchNorm(Layer[layers.Norm]):
    """`gain · (x - mean) / √(variance + epsilon) + bias`, column by column.

    In a training graph the statistics are those of the input's own rows, so join a minibatch into one expression
    first; a single row is an error. Each such call computes the graph, and moves the running averages by `momentum`.
    Other graphs and a frozen layer use those averages, which are saved with the weights.
    """

    _kind = "batch_norm"
    _native_type = layers.Norm
    gain: Parameter
    bias: Parameter
    running_mean: Parameter
    running_variance: Parameter
    epsilon: float
    momentum: float

    def __init__(self, width: int, *, epsilon: float = 1e-5, momentum: float = 0.1) -> None:
        self._create(width=width, epsilon=epsilon, momentum=momentum)

    def __call__(self, x: Operand) -> Expr:
        """Normalises each column of `[..., width]`."""
        return self._native.apply(x)


class MultiHeadAttention(Layer[layers.Attention]):
    """`attention` between four linear layers. Sentences of any lengths batch together, without padding or masks."""

    _kind = "attention"
    _native_type = layers.Attention
    causal: bool

    def __init__(self, width: int, heads: int, *, causal: bool = False) -> None:
        self._create(width=width, heads=heads, causal=causal)

    def __call__(self, x: Operand, memory: Operand | None = None) -> Expr:
        """Lets each row of `x` attend to the rows of `memory`, or by default to its own."""
        return self.attend(x, *self.project(x if memory is None else memory))

    def project(self, memory: Operand) -> tuple[Expr, Expr]:
        """The keys and values of `memory`, for any number of calls of `attend`."""
        return self._native.project(memory)

    def attend(self, x: Operand, keys: Operand, values: Operand) -> Expr:
        """A call, for a memory that has been projected."""
        return self._native.attend(x, keys, values)
