"""Parameters as constants. Quantised ones stay small in the file, and a runtime widens them when it loads that."""

import numpy as np

from .._native.core import Parameter
from .core import FLOAT, Value, call, constant


class Weights:
    def __init__(self) -> None:
        # By address. One value stands for each, so that `grad` finds all its uses.
        self._values: dict[int, tuple[Parameter, Value]] = {}
        self.has_int8 = False

    def __getitem__(self, parameter: Parameter) -> Value:
        if id(parameter) not in self._values:
            self._values[id(parameter)] = parameter, _stored(parameter)
            self.has_int8 |= parameter.weight_type == "int8"
        return self._values[id(parameter)][1]


def _stored(parameter: Parameter) -> Value:
    values, name = parameter.numpy(), parameter.name
    if parameter.weight_type == "bfloat16":
        return _widened(constant((values.view(np.uint32) >> 16).astype(np.uint16), name=name))
    if parameter.weight_type == "int8" and values.size:
        shared = tuple(range(1, values.ndim) if parameter.table else range(values.ndim - 1))
        scales = np.abs(values).max(shared, keepdims=True) / np.float32(127)
        steps = np.round(values / np.where(scales == 0, 1, scales)).astype(np.int8)
        if np.allclose(steps * scales, values, rtol=1e-6, atol=0):
            return _widened(constant(steps, name=name)) * constant(scales, name=f"{name}/scales")
    return constant(values, name=name)


def _widened(stored: Value) -> Value:
    return call("Cast", [stored], FLOAT, stored.shape, to=FLOAT)
