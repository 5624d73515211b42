"""Recurrent layers. ONNX's own compute the units that they can, and the formulas give their gradients."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from .. import core as c
from ..core import FLOAT, Op, Value
from .layer import Layer
from .layers import layer_norm
from .operands import Floats, Parts, floats
from .table import lowers
from .topology import attribute


@dataclass(frozen=True)
class State:
    hidden: Sequence[Value] = ()
    cells: Sequence[Value] = ()

    @property
    def output(self) -> Value:
        return self.hidden[-1]

    def of_layer(self, at: int) -> tuple[Value | None, Value | None]:
        return self.hidden[at] if self.hidden else None, self.cells[at] if self.cells else None

    @classmethod
    def of_layers(cls, layers: list[list[Value]]) -> "State":
        return cls([parts[0] for parts in layers], [cell for parts in layers for cell in parts[1:]])


for _name in ("output", "hidden", "cells"):
    attribute(f"State.{_name}")


@lowers("State")
def state_of(hidden: Parts, cells: Parts) -> State:
    return State([floats(it) for it in hidden], [floats(it) for it in cells])


@lowers("State.with_hidden")
def with_hidden(own: State, hidden: Parts) -> State:
    return replace(own, hidden=[floats(it) for it in hidden])


@lowers("State.with_cells")
def with_cells(own: State, cells: Parts) -> State:
    return replace(own, cells=[floats(it) for it in cells])


def plus_product(x: Value, other: Value | None, weight: Value) -> Value:
    """A state that is missing adds nothing."""
    return x if other is None else x + other @ weight


def gate(layer: Layer, x: Value | None, h: Value | None) -> Value:
    return plus_product(plus_product(layer["bias"], x, layer["input_weight"]), h, layer["hidden_weight"])


def gru(layer: Layer, x: Value, h: Value | None) -> Value:
    z, r = (c.sigmoid(gate(layer.part(name), x, h)) for name in ("update", "reset"))
    own = layer.part("candidate")
    if "hidden_bias" in own:
        candidate = gate(own, x, None) + r * plus_product(own["hidden_bias"], h, own["hidden_weight"])
    else:
        candidate = gate(own, x, h and r * h)
    return z * c.tanh(candidate) + ((1 - z) * h if h else 0)


def _lstm(layer: Layer, x: Value, h: Value | None, cell: Value | None, has_started: Value | None) -> list[Value]:
    def norm(name: str, value: Value) -> Value:
        return layer_norm(layer.part(name, epsilon=1e-16), value) if name in layer else value

    gates = norm("input_norm", x @ layer["input_weight"]) + layer["bias"]
    if h:
        recurrent = norm("hidden_norm", h @ layer["hidden_weight"])
        gates = gates + (recurrent * has_started if has_started else recurrent)
    i, f, o, g = c.chunks(gates, 4)
    cell = c.sigmoid(i) * c.tanh(g) + (c.sigmoid(f + layer.settings["forget_bias"]) * cell if cell else 0)
    return [c.sigmoid(o) * c.tanh(norm("cell_norm", cell)), cell]


def _coupled_lstm(layer: Layer, x: Value, h: Value | None, cell: Value | None) -> list[Value]:
    def opening(name: str, seen: Value | None) -> Value:
        own, reads_cell = layer.part(name), layer.settings["_unit"] == "coupled_lstm"
        return c.sigmoid(plus_product(gate(own, x, h), seen if reads_cell else None, own["cell_weight"]))

    i = opening("input", cell)
    cell = i * c.tanh(gate(layer.part("candidate"), x, h)) + ((1 - i) * cell if cell else 0)
    return [opening("output", cell) * c.tanh(cell), cell]


def _unit(
    layer: Layer,
    x: Value,
    h: Value | None,
    cell: Value | None = None,
    *,
    auxiliary: Value | None = None,
    has_started: Value | None = None,
) -> list[Value]:
    """One layer's `h`, and its `c` if it has one."""
    match layer.settings["_unit"]:
        case "simple_rnn":
            return [c.tanh(gate(layer, x, h) + (auxiliary @ layer["auxiliary_weight"] if auxiliary else 0))]
        case "gru":
            return [gru(layer, x, h)]
        case "lstm":
            return _lstm(layer, x, h, cell, has_started)
    return _coupled_lstm(layer, x, h, cell)


def _fused_weights(layer: Layer) -> tuple[str, list[Value], dict[str, Any]] | None:
    """ONNX's operator for the unit, with its `W`, `R` and `B` in its order of gates."""
    names, attributes = ("input_weight", "hidden_weight", "bias"), {}
    match layer.settings["_unit"]:
        case "simple_rnn":
            kind, gates = "RNN", [[layer[name]] for name in names]
        case "gru":
            # ONNX's update gate is the share that stays.
            kind, gates = (
                "GRU",
                [[-layer[f"update/{it}"], layer[f"reset/{it}"], layer[f"candidate/{it}"]] for it in names],
            )
            attributes["linear_before_reset"] = "candidate/hidden_bias" in layer
        case "lstm" if "cell_norm" not in layer:
            kind, gates = "LSTM", [[i, o, f, g] for i, f, o, g in (c.chunks(layer[name], 4) for name in names)]
            gates[2][2] += layer.settings["forget_bias"]
        case _:
            return None
    hidden_biases = [c.full(bias.shape, 0) for bias in gates[2]]
    hidden_biases[-1] = layer.weights.get("candidate/hidden_bias", hidden_biases[-1])
    matrices = [c.transposed(c.concat(own, -1))[None] for own in gates[:2]]
    return kind, [*matrices, c.concat(gates[2] + hidden_biases)[None]], attributes


def _along(
    layer: Layer, sequence: Value, given: tuple[Value | None, Value | None], reverse: bool
) -> tuple[Value, list[Value]]:
    """One layer's outputs and last state. A step without a state leaves out the bias of `h`'s norm."""
    length, *rows, _ = sequence.shape
    units = next(weight for name, weight in layer.weights.items() if name.endswith("hidden_weight")).shape[0]
    parts = given[: 1 if layer.settings["_unit"] in ("simple_rnn", "gru") else 2]
    first = [c.broadcast_to(part or c.cast(0, FLOAT), [*rows, units]) for part in parts]
    sequences = [sequence]
    if given[0] is None and "hidden_norm" in layer:
        sequences.append(c.cast(~c.equal(c.arange(length), length - 1 if reverse else 0), FLOAT))

    def step(own: list[Value], state: list[Value]) -> tuple[list[Value], list[Value]]:
        following = _unit(layer, own[0], *state, has_started=own[1] if own[1:] else None)
        return following, [c.alias(following[0], first[0].shape)]

    last, (outputs,) = c.scan(step, sequences, first, reverse)
    if (fused := _fused_weights(layer)) is None:
        return outputs, last
    kind, weights, attributes = fused
    # ONNX Runtime fails without steps or rows, so there is at least one of each.
    batch = c.merge(sequence, 1, sequence.ndim - 1)
    states = [c.merge(it, 0, len(rows))[None] for it in first]
    for axis in (0, 1):
        if isinstance(dim := batch.shape[axis], Value) or dim == 0:
            extra = 1 - c.smaller(dim, 1)
            batch = c.pad(batch, axis, 0, extra)
            states = [c.pad(it, 1, 0, extra) for it in states] if axis else states
    attributes |= {"hidden_size": units, "direction": "reverse" if reverse else "forward"}
    steps, count, _ = batch.shape
    types = [(FLOAT, [steps, 1, count, units]), *[(FLOAT, [1, count, units])] * len(first)]
    every, *finals = Op(kind, [batch, *weights, None, *states], types, attributes).outputs
    count = c.product_of(rows)
    every = c.reshape(every[:length, :, :count], outputs.shape)
    finals = [c.reshape(it[:, :count], old.shape) for it, old in zip(finals, first, strict=True)]
    finals = [c.where(c.equal(length, 0), old, new) for old, new in zip(first, finals, strict=True)]
    return c.with_gradient_of(every, outputs), list(map(c.with_gradient_of, finals, last))


@lowers("Rnn.step")
def step(layer: Layer, x: Floats, state: State | None, auxiliary: Floats | None = None) -> State:
    layers = []
    for at, own in enumerate(layer.parts()):
        layers.append(_unit(own, x, *(state or State()).of_layer(at), auxiliary=auxiliary))
        x = layers[-1][0]
    return State.of_layers(layers)


@lowers("Rnn.scan")
def scan(layer: Layer, sequence: Floats, state: State | None, reverse: bool) -> tuple[Value, State]:
    layers = []
    for at, own in enumerate(layer.parts()):
        sequence, last = _along(own, sequence, (state or State()).of_layer(at), reverse)
        layers.append(last)
    return sequence, State.of_layers(layers)


@lowers("Rnn.run")
def run(layer: Layer, inputs: Parts, state: State | None) -> list[Value]:
    outputs = []
    for x in inputs:
        state = step(layer, floats(x), state)
        outputs.append(state.output)
    return outputs


@lowers("Rnn.redraw_masks")
def redraw_masks(layer: Layer, state: State | None, rows: object) -> State:
    return state or State()


def _both_ways(layer: Layer, sequence: Value) -> tuple[Value, Value]:
    """The outputs, and the last of each direction."""
    for own in layer.parts():
        ahead, behind = (scan(own.part(it), sequence, None, it == "backward") for it in ("forward", "backward"))
        sequence = c.concat([ahead[0], behind[0]], -1)
    return sequence, c.concat([ahead[1].output, behind[1].output], -1)


@lowers("BiRnn.scan")
def scan_both_ways(layer: Layer, sequence: Floats) -> Value:
    return _both_ways(layer, sequence)[0]


@lowers("BiRnn.run")
def run_both_ways(layer: Layer, inputs: Parts) -> list[Value]:
    outputs = _both_ways(layer, floats(inputs))[0] if inputs else None
    return [outputs[at] for at in range(len(inputs))] if outputs else []


@lowers("BiRnn.summarize")
def summarize(layer: Layer, inputs: Floats) -> Value:
    return c.full([2 * layer.settings["units"][-1]], 0) if inputs.shape == (0,) else _both_ways(layer, inputs)[1]
