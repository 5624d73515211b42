"""How new parameters are filled."""

import os

import numpy as np
from numpy.typing import ArrayLike

__all__ = [
    "ConstInitializer",
    "FromFileInitializer",
    "GlorotInitializer",
    "IdentityInitializer",
    "NormalInitializer",
    "NumpyInitializer",
    "PyInitializer",
    "SaxeInitializer",
    "UniformInitializer",
]


class PyInitializer:
    """The base of the initializers."""

    _recipe: tuple[str, float, float, ArrayLike | None, str | None]


class NormalInitializer(PyInitializer):
    def __init__(self, mean: float = 0, var: float = 1) -> None:
        self._recipe = ("normal", mean, var, None, None)


class UniformInitializer(PyInitializer):
    def __init__(self, scale: float) -> None:
        self._recipe = ("uniform", -scale, scale, None, None)


class ConstInitializer(PyInitializer):
    def __init__(self, c: float) -> None:
        self._recipe = ("constant", c, 0, None, None)


class IdentityInitializer(PyInitializer):
    def __init__(self) -> None:
        self._recipe = ("identity", 0, 0, None, None)


class GlorotInitializer(PyInitializer):
    def __init__(self, is_lookup: bool = False, gain: float = 1.0) -> None:
        self._recipe = ("glorot", gain, bool(is_lookup), None, None)


class SaxeInitializer(PyInitializer):
    def __init__(self, scale: float = 1.0) -> None:
        self._recipe = ("saxe", scale, 0, None, None)


class FromFileInitializer(PyInitializer):
    def __init__(self, fname: str | bytes | os.PathLike[str]) -> None:
        self._recipe = ("file", 0, 0, None, os.fsdecode(fname))


class NumpyInitializer(PyInitializer):
    def __init__(self, array: ArrayLike) -> None:
        self._recipe = ("values", 0, 0, np.array(array), None)
