"""Symbolic arrays as ONNX's protobuf. Only what the outputs need is written, and equal things once."""

import hashlib
import itertools
from collections import ChainMap
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper

from .._export.refusals import ExportError
from .._native import __version__
from .core import BOOL, INT, Loop, Op, Value, ordered, placeholder

# ONNX Runtime has read these since 1.17.
_OPSET, _IR_VERSION = 20, 9
# Protobuf's limit is 2 GiB, and the nodes need room too.
MOST_BYTES = 2**31 - 2**25


def model_of(inputs: Mapping[str, Value], outputs: Mapping[str, Value]) -> onnx.ModelProto:
    model = onnx.ModelProto(ir_version=_IR_VERSION, producer_name="dyngrad", producer_version=__version__)
    model.opset_import.append(helper.make_opsetid("", _OPSET))
    model.graph.name = "dyngrad"
    writer = _Writer(model.graph, {*inputs, *outputs})
    writer.lengths = {value.shape[0]: f"{name}_length" for name, value in inputs.items() if value.ndim}
    writer.graph(model.graph, ChainMap(), inputs, outputs)
    return model


def _element_type(dtype: np.dtype[Any]) -> int:
    # NumPy has no bfloat16, so its bits stand for it.
    return onnx.TensorProto.BFLOAT16 if dtype == np.uint16 else helper.np_dtype_to_tensor_dtype(dtype)


class _Writer:
    def __init__(self, main: onnx.GraphProto, reserved: set[str]) -> None:
        self._main, self._reserved, self._numbers = main, reserved, itertools.count()
        self._constants: dict[object, str] = {}
        self._bytes = 0
        self.lengths: dict[object, str] = {}

    def _name(self, stem: str) -> str:
        return next(name for number in self._numbers if (name := f"{stem}_{number}") not in self._reserved)

    def _described(self, name: str, value: Value, has_names: bool = False) -> onnx.ValueInfoProto:
        shape = [dim if isinstance(dim, int) else self.lengths.get(dim) if has_names else None for dim in value.shape]
        return helper.make_tensor_value_info(name, _element_type(value.dtype), shape)

    def graph(
        self,
        graph: onnx.GraphProto,
        names: ChainMap[Any, Any],
        inputs: Mapping[str, Value],
        outputs: Mapping[str, Value],
    ) -> None:
        """`names` has those of the values, and those of the outputs of each distinct node."""
        names.update((value, name) for name, value in inputs.items())
        graph.input.extend(self._described(*each, graph is self._main) for each in inputs.items())
        self._nodes(graph, names, outputs.values())
        for name, value in outputs.items():
            graph.node.append(helper.make_node("Identity", [names[value]], [name]))
            graph.output.append(self._described(name, value, graph is self._main))

    def _nodes(self, graph: onnx.GraphProto, names: ChainMap[Any, Any], needed: Iterable[Value]) -> None:
        for op in ordered(needed, lambda op: op.needs(), lambda value: value in names):
            given = [names[value] if value else "" for value in op.inputs]
            if op.kind == "Alias":
                made = given
            elif op.kind == "Constant":
                made = [self._constant(**op.attributes)]
            else:
                key = op if op.is_random or isinstance(op, Loop) else (op.kind, *given, repr(op.attributes))
                if key not in names:
                    names[key] = self._node(graph, names, op, given)
                made = names[key]
            names.update(zip(op.outputs, made, strict=True))

    def _node(self, graph: onnx.GraphProto, names: ChainMap[Any, Any], op: Op, given: list[str]) -> list[str]:
        attributes = dict(op.attributes)
        if op.kind == "Cast":
            attributes["to"] = _element_type(attributes["to"])
        name, made = self._name(attributes.pop("name", op.kind)), [self._name(op.kind) for _ in op.outputs]
        if isinstance(op, Loop):
            attributes["body"] = self._body(op, names.new_child())
        else:
            # A runtime cannot infer all of these shapes, and optimises better with them.
            graph.value_info.extend(map(self._described, made, op.outputs))
        graph.node.append(helper.make_node(op.kind, given, made, name, **attributes))
        return made

    def _body(self, loop: Loop, names: ChainMap[Any, Any]) -> onnx.GraphProto:
        body, going_on = onnx.GraphProto(name=self._name("step")), placeholder(BOOL, ())
        inputs = {self._name("state"): value for value in (placeholder(INT, ()), going_on, *loop.states)}
        step = next(iter(inputs))
        for row, sequence in zip(loop.rows, loop.sequences, strict=True):
            names[row] = self._name("row")
            body.node.append(helper.make_node("Gather", [names[sequence], step], [names[row]]))
        self.graph(body, names, inputs, {self._name("next"): value for value in (going_on, *loop.results)})
        return body

    def _constant(self, value: NDArray[Any], name: str) -> str:
        data = value.astype(value.dtype.newbyteorder("<"), copy=False).tobytes()
        if (key := (value.dtype, value.shape, hashlib.sha256(data).digest())) not in self._constants:
            self._bytes += len(data)
            if self._bytes > MOST_BYTES:
                raise ExportError(
                    "export: the weights take more than the 2 GB that an ONNX file can hold. Make them smaller with "
                    "dg.quantize, or use dg.export"
                )
            name = self._constants[key] = self._name(name)
            self._main.initializer.add(name=name, data_type=_element_type(value.dtype), dims=value.shape, raw_data=data)
        return self._constants[key]
