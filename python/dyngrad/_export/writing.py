"""A traced function as the parts of its file. `docs/files.md` describes the program's JSON."""

import json
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._native.core import Parameter
from .._native.topology import Topology
from . import examples
from .checking import Traced
from .program import Block, Node, StoredLayer

_VERSION = 1


def file_parts(traced: Traced) -> tuple[str, list[Parameter], list[list[int]]]:
    """The program, the weights and the arrays of integers."""
    writer, results = _Writer(), zip(traced.output_names, traced.body.result, strict=True)
    program = {
        "version": _VERSION,
        "arguments": [examples.port(name, value) for name, value in traced.example.items()],
        "outputs": [{"name": name, "type": node.dtype, "shape": node.shape} for name, node in results],
        "layout": traced.layout,
        "body": writer.block(traced.body, 0),
        "topologies": writer.topologies,
        "layers": writer.layers,
    }
    return json.dumps(program, separators=(",", ":"), allow_nan=False), writer.weights, writer.integers


class _Writer:
    def __init__(self) -> None:
        self.weights: list[Parameter] = []
        self.integers: list[list[int]] = []
        self.topologies: list[dict[str, Any]] = []
        self.layers: list[dict[str, Any]] = []
        # Places in those lists, and the numbers of nodes.
        self._numbers: dict[object, int] = {}

    def block(self, block: Block, first: int) -> dict[str, Any]:
        self._numbers.update((node, first + at) for at, node in enumerate(block.inputs + block.nodes))
        written = {"inputs": len(block.inputs), "calls": list(map(self._call, block.nodes))}
        return written | {"result": self._arg(block.result)} | ({"when": block.when} if block.when else {})

    def _call(self, node: Node) -> dict[str, Any]:
        call = {"name": node.name, "args": self._args(node.args)}
        return call | ({"blocks": [self.block(it, self._numbers[node]) for it in node.blocks]} if node.blocks else {})

    def _args(self, args: dict[str, Any]) -> dict[str, Any]:
        return {name: self._arg(arg) for name, arg in args.items() if arg is not None}

    def _arg(self, arg: Any) -> Any:
        match arg:
            case Node():
                return {"value": self._numbers[arg]}
            case list():
                return [self._arg(item) for item in arg]
            case slice():
                return {"slice": self._arg([arg.start, arg.stop, arg.step])}
            case float() if not math.isfinite(arg):
                return {"real": str(arg)}
            case Parameter():
                return {"weight": self._weight(arg)}
            case np.ndarray():
                return self._array(arg)
            case Topology():
                return {"topology": self._number(id(arg), self.topologies, lambda: self._topology(arg))}
            case StoredLayer():
                return {"layer": self._number(arg, self.layers, lambda: self._layer(arg))}
        return {"ellipsis": None} if arg is ... else arg

    def _number(self, key: object, table: list[Any], make: Any) -> int:
        if key not in self._numbers:
            table.append(make())
            self._numbers[key] = len(table) - 1
        return self._numbers[key]

    def _weight(self, parameter: Parameter) -> int:
        return self._number(id(parameter), self.weights, lambda: parameter)

    def _array(self, array: NDArray[Any]) -> dict[str, Any]:
        key = (array.dtype.name, array.shape, array.tobytes())
        if array.dtype == np.int32:
            return {"integers": [self._number(key, self.integers, array.ravel().tolist), array.shape]}
        return {"floats": self._number(key, self.weights, lambda: Parameter(array, name="constant"))}

    def _topology(self, topology: Topology) -> dict[str, Any]:
        stored = {"type": examples.port("", topology)["type"], "node_count": topology.source_count}
        lists = {"sources": topology.sources, "targets": topology.targets}
        if topology.kind != "ordinary":
            stored["target_count"] = topology.target_count
        elif topology.graph_count != 1:
            lists["node_counts"] = topology.node_membership.in_degrees
        for name, ids in lists.items():
            stored[name] = len(self.integers)
            self.integers.append(ids.tolist())
        return stored

    def _layer(self, layer: StoredLayer) -> dict[str, Any]:
        weights = {name: self._weight(parameter) for name, parameter in layer.weights.items()}
        return {"class": layer.class_name, "settings": self._args(layer.settings), "weights": weights}
