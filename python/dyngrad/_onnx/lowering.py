"""Runs a trace on symbolic arrays."""

from pathlib import Path
from typing import Any

import numpy as np

from .._export.checking import Traced
from .._export.examples import Example
from .._export.program import Block, Node, StoredLayer
from .._native import topology as native
from .._native.core import Parameter
from . import calls
from .calls.layer import Layer
from .calls.operands import operand
from .calls.topology import Topology
from .core import FLOAT, INT, Unsupported, Value, alias, cast, checking, constant, require_equal, scan, squeeze
from .inputs import declared
from .weights import Weights

# Their integers wrap round at 32 bits.
_OVERFLOWING = {"add", "cross", "cumsum", "multiply", "prod", "square", "subtract", "sum", "vecdot"}


class Lowering:
    def __init__(self, trace: Traced) -> None:
        self._trace = trace
        self._results: dict[Node, Any] = {}
        self._topologies: dict[int, Topology] = {}
        self.weights = Weights()

    def function(self, example: Example) -> tuple[dict[str, Value], dict[str, Value]]:
        """The inputs and the outputs, by name."""
        for node in self._trace.body.walk():
            if node.name in calls.REFUSED:
                raise node.site.refusal(calls.REFUSED[node.name])
        with checking() as after_checks:
            inputs, arguments = declared(example)
            results = after_checks(self._block(self._trace.body, arguments))
        outputs: dict[str, Value] = {}
        for name, result in zip(self._trace.output_names, results, strict=True):
            while name in inputs or name in outputs:
                name += "_output"
            outputs[name] = result
        return inputs, outputs

    def _block(self, block: Block, inputs: list[Any]) -> list[Value]:
        self._results.update(zip(block.inputs, inputs, strict=True))
        for node in block.nodes:
            try:
                self._results[node] = _as_traced(node, self._call(node))
            except Unsupported as error:
                raise node.site.refusal(f"{node.name} cannot be written in ONNX here: {error}") from None
        result = self._argument(block.result)
        return [operand(part) for part in (result if isinstance(result, list) else [result])]

    def _call(self, node: Node) -> Any:
        args = {name: self._argument(arg) for name, arg in node.args.items()}
        match node.name:
            case "item":
                return args["list"][args["index"]]
            case "expect":
                place = f"{Path(node.site.file).name}:{node.site.line}"
                return require_equal(args["size"], args["expected"], f"a size must be as at export, for {place}")
            case "scan":
                return self._scan(node.blocks[0], **args)
            case "squeeze" if args["axis"] is None and isinstance(x := node.args["x"], Node) and x.dtype:
                # A model's ranks are fixed, so the example decides.
                return squeeze(args["x"], *(axis for axis, length in enumerate(x.shape) if length == 1))
        return calls.lowered(node.name, args)

    def _scan(self, block: Block, sequences: Any, state: Any, reverse: bool) -> list[Value]:
        def step(rows: list[Value], states: list[Value]) -> tuple[list[Value], list[Value]]:
            following = self._block(block, rows + states)
            if any(old.dtype != new.dtype for old, new in zip(states, following, strict=True)):
                raise Unsupported("the step changes the type of the state. Start from a state of that type")
            return following, following

        each = zip(block.inputs, [*sequences, *state], strict=True)
        parts = [_as_traced(node, operand(part)) for node, part in each]
        return scan(step, parts[: len(sequences)], parts[len(sequences) :], reverse)[1]

    def _argument(self, arg: Any) -> Any:
        match arg:
            case Node():
                return self._results[arg]
            case list():
                return [self._argument(item) for item in arg]
            case slice():
                return slice(*self._argument([arg.start, arg.stop, arg.step]))
            case Parameter():
                return self.weights[arg]
            case np.ndarray():
                return constant(arg, INT if arg.dtype.kind == "i" else FLOAT)
            case native.Topology():
                if id(arg) not in self._topologies:
                    self._topologies[id(arg)] = Topology.of_constant(arg)
                return self._topologies[id(arg)]
            case StoredLayer():
                return Layer(arg.settings, {name: self.weights[weight] for name, weight in arg.weights.items()})
        return arg


def _as_traced(node: Node, result: Any) -> Any:
    """The trace knows the library's rules for types, so the formulas need not."""
    # In inference these two give their operand itself, also to `grad`.
    if node.dtype is None or (node.name in ("dropout", "noise") and result.dtype == FLOAT):
        return result
    if node.dtype == "float32":
        # Each expression has a gradient of its own.
        return alias(cast(operand(result), FLOAT))
    return cast(cast(result, np.dtype(np.int32)) if node.name in _OVERFLOWING else result, INT)
