"""Stacks of layers over sequences and trees. The classes of the units are generated."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Literal

from .._native import layers as native
from .._native.core import Expr
from .._native.layers import State
from .._types import Operand, Shape
from ._layer import Layer


def _each_layer(units: int | Iterable[int]) -> tuple[int, ...]:
    return tuple(units) if isinstance(units, Iterable) else (units,)


def _settings(network: Layer[Any]) -> dict[str, Any]:
    return {name: value for name, value in vars(network).items() if name != "_native" and "/" not in name}


def _unit_class(unit: str) -> "type[Rnn]":
    return next((kind for kind in Rnn.__subclasses__() if kind._unit == unit), Rnn)


class Rnn(Layer[native.Rnn]):
    """The base of the recurrent layers. `units` is a number, or one for each layer of a stack, lowest first.

    In training graphs, `dropout` drops units of each layer's input, and `hidden_dropout` of the `h` that its gates
    read. A sequence keeps the same masks at every step. `weight_noise` is the standard deviation of fresh noise on
    the weights at each step.
    """

    _kind = "rnn"
    _native_type = native.Rnn
    _unit: ClassVar[str] = ""
    inputs: int
    units: tuple[int, ...]
    dropout: float
    hidden_dropout: float
    weight_noise: float

    def __init__(
        self,
        inputs: int,
        units: int | Iterable[int],
        *,
        dropout: float = 0.0,
        hidden_dropout: float = 0.0,
        weight_noise: float = 0.0,
    ) -> None:
        units = _each_layer(units)
        self._create(
            inputs=inputs, units=units, dropout=dropout, hidden_dropout=hidden_dropout, weight_noise=weight_noise
        )

    def __call__(self, inputs: Iterable[Operand], state: State | None = None) -> list[Expr]:
        """The output after each of the `inputs`: a list of vectors, or the rows of `[length, inputs]`."""
        return self._native.run(inputs, state)

    def step(self, x: Operand, state: State | None = None, *, auxiliary: Operand | None = None) -> State:
        """The state after one more input: a vector, or `[rows, inputs]` for sequences that you batch by hand.

        A `SimpleRnn` that was made with an `auxiliary` width also reads such an input.
        """
        return self._native.step(x, state, auxiliary)

    def scan(self, sequence: Operand, state: State | None = None, *, reverse: bool = False) -> tuple[Expr, State]:
        """The outputs for a `sequence` of `[length, inputs]`, as `[length, units]`, and the state after it.

        Each layer is one node, whatever the length, unless it has weight noise.
        With `reverse` it starts from the last row.
        """
        return self._native.scan(sequence, state, reverse)

    def redraw_masks(self, state: State | None = None, rows: Shape = ()) -> State:
        """`state` with fresh dropout masks, for inputs of `[*rows, inputs]`. Sequences started from it share them."""
        return self._native.redraw_masks(state, rows)

    def _other_defaults(self, stored: dict[str, object]) -> dict[str, object]:
        return _unit_class(self._unit).__init__.__kwdefaults__ or {}


class BiRnn(Layer[native.BiRnn]):
    """A stack of bidirectional layers, as in `BiRnn(Lstm, 100, [64, 64], dropout=0.2)`.

    `units` counts one direction: a number, or one for each layer. `options` are those of the `unit`'s class.
    """

    _kind = "bi_rnn"
    _native_type = native.BiRnn
    _unit: str
    inputs: int
    units: tuple[int, ...]
    dropout: float
    hidden_dropout: float
    weight_noise: float

    def __init__(self, unit: type[Rnn], inputs: int, units: int | Iterable[int], **options: Any) -> None:
        if not (isinstance(unit, type) and issubclass(unit, Rnn)):
            raise TypeError(f"BiRnn: the unit is {unit!r}; expected a class such as nn.Lstm")
        # The smallest such network checks the options and fills in their defaults.
        settings = _settings(unit(1, 1, **options))
        self._create(**settings | {"_unit": unit._unit, "inputs": inputs, "units": _each_layer(units)})

    def __call__(self, inputs: Iterable[Operand]) -> list[Expr]:
        """At each position, the top layer's forward output and then its backward output."""
        return self._native.run(inputs)

    def scan(self, sequence: Operand) -> Expr:
        """The outputs for a `sequence` of `[length, inputs]`, as one matrix. Each layer and direction is one node."""
        return self._native.scan(sequence)

    def summarize(self, inputs: Iterable[Operand]) -> Expr:
        """The whole sequence as one vector: the last output of each direction. An empty sequence gives zeros."""
        return self._native.summarize(inputs)

    @property
    def layers(self) -> list[tuple[Rnn, Rnn]]:
        """Each layer's forward and backward network, lowest first: to step them from states of your own.

        They share this one's parameters, and have copies of its present settings.
        """
        widths = [self.inputs, *(2 * units for units in self.units[:-1])]
        return [
            (self._direction(f"{index}/forward/", *sizes), self._direction(f"{index}/backward/", *sizes))
            for index, sizes in enumerate(zip(widths, self.units, strict=True))
        ]

    def _other_defaults(self, stored: dict[str, object]) -> dict[str, object]:
        return _unit_class(str(stored["_unit"])).__init__.__kwdefaults__ or {}

    def _direction(self, prefix: str, inputs: int, units: int) -> Rnn:
        # Its constructor would draw weights, and so change the random numbers that follow.
        network: Rnn = object.__new__(_unit_class(self._unit))
        own = {name.removeprefix(prefix): value for name, value in vars(self).items() if name.startswith(prefix)}
        vars(network).update(_settings(self) | own | {"inputs": inputs, "units": (units,)})
        network._rebuild()
        return network


class TreeLstm(Layer[native.TreeLstm]):
    """A Tree-LSTM. Call it on each node, children first. Every node draws its own dropout masks.

    Its `kind` is one of these:

    - `"child_sum"`, for any number of children in no order.
    - `"nary"`, with weights for each of `arity` positions. Any further children share the last position's.
    - `"unidirectional"`, an LSTM over the node's input and then its children's outputs.
    - `"bidirectional"`, two of those with half the units each, of which one reads the children backwards.
    """

    _kind = "tree_lstm"
    _native_type = native.TreeLstm
    dropout: float
    hidden_dropout: float

    def __init__(
        self,
        inputs: int,
        units: int | Iterable[int],
        *,
        kind: Literal["child_sum", "nary", "unidirectional", "bidirectional"] = "child_sum",
        arity: int | None = None,
        dropout: float = 0.0,
        hidden_dropout: float = 0.0,
    ) -> None:
        self._create(
            inputs=inputs,
            units=_each_layer(units),
            kind=kind,
            arity=arity,
            dropout=dropout,
            hidden_dropout=hidden_dropout,
        )

    def __call__(self, x: Operand | None, children: Iterable[State] = (), *, initial: State | None = None) -> State:
        """The state of a node with the input `x`, which is `None` for a phrase that has none.

        The last two kinds start every node's LSTMs from `initial`. The others make it the only child of each leaf.
        """
        return self._native.node(x, children if isinstance(children, Sequence) else list(children), initial)
