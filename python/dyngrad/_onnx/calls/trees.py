"""Tree-LSTMs, node by node."""

from collections.abc import Iterable
from typing import TypeAlias

from .. import core as c
from ..core import Value
from .layer import Layer
from .operands import Floats
from .recurrent import State, gate, plus_product, step
from .table import lowers

Child: TypeAlias = tuple[Value | None, Value | None]


def _total(terms: Iterable[Value | None]) -> Value | None:
    present = [term for term in terms if term]
    return sum(present[1:], present[0]) if present else None


def _child_sum(layer: Layer, x: Value | None, children: list[Child]) -> list[Value]:
    i, o, u = c.chunks(gate(layer.part("gates"), x, _total(h for h, _ in children)), 3)
    kept = [c.sigmoid(gate(layer.part("forget"), x, h) + 1) * cell for h, cell in children if cell]
    cell = sum(kept, c.sigmoid(i) * c.tanh(u))
    return [c.sigmoid(o) * c.tanh(cell), cell]


def _nary(layer: Layer, x: Value | None, children: list[Child]) -> list[Value]:
    arity = layer.settings["arity"]
    if sharing := children[arity - 1 :]:
        children = [*children[: arity - 1], (_total(h for h, _ in sharing), _total(cell for _, cell in sharing))]

    def opening(name: str, first: int = 0, stride: int = 1) -> Value:
        own = layer.part(name)
        result = plus_product(own["bias"], x, own["input_weight"])
        for at, (h, cell) in enumerate(children):
            result = plus_product(result, h, own["hidden_weights"][first + at * stride])
            if "cell_weights" in own:
                result = plus_product(result, cell, own["cell_weights"][first + at * stride])
        return result

    kept = [c.sigmoid(opening("forget", at, arity) + 1) * cell for at, (_, cell) in enumerate(children) if cell]
    cell = sum(kept, c.sigmoid(opening("input")) * c.tanh(opening("candidate")))
    return [c.sigmoid(opening("output")) * c.tanh(cell), cell]


def _read(layer: Layer, x: Value | None, children: list[State], state: State) -> State:
    lstm = Layer({"_unit": "lstm", "forget_bias": 1.0}, layer.weights)
    for each in ([x] if x else []) + [child.output for child in children]:
        state = step(lstm, each, state)
    return state


@lowers("TreeLstm.node")
def node(layer: Layer, x: Floats | None, children: list[State], initial: State | None) -> State:
    kind, initial = layer.settings["kind"], initial or State()
    if kind == "unidirectional":
        return _read(layer, x, children, initial)
    if kind == "bidirectional":
        ahead = _read(layer.part("forward"), x, children, initial)
        return State([c.concat([ahead.output, _read(layer.part("backward"), x, children[::-1], initial).output], -1)])
    layers = []
    for at, own in enumerate(layer.parts()):
        below = [child.of_layer(at) for child in children or [initial]]
        layers.append((_nary if kind == "nary" else _child_sum)(own, x, below))
        x = layers[-1][0]
    return State.of_layers(layers)
