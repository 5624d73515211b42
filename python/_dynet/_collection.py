"""`ParameterCollection`."""

from __future__ import annotations

import numbers
import os
from collections.abc import Sequence
from typing import Any, Self, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from . import _initializers as fill
from ._native import LookupParameters, Parameters, _Model
from ._options import get_device_info

__all__ = ["Model", "ParameterCollection"]

Path: TypeAlias = str | os.PathLike[str]
Shape: TypeAlias = int | Sequence[int]
Init: TypeAlias = fill.PyInitializer | str | ArrayLike | None


def _extents(dim: Shape, init: Init) -> tuple[int, ...]:
    """As in DyNet, the shape of an array of initial values wins."""
    if isinstance(init, np.ndarray | list):
        return np.shape(init)
    return tuple(int(extent) for extent in np.atleast_1d(dim))


def _initializer(init: Init, shape: tuple[int, ...], scale: float, mean: float, std: float) -> fill.PyInitializer:
    match init:
        case fill.PyInitializer():
            return init
        case np.ndarray() | list():
            return fill.NumpyInitializer(init)
        case numbers.Real():
            return fill.ConstInitializer(float(init))
        case None | "glorot":
            return fill.GlorotInitializer()
        case "normal":
            return fill.NormalInitializer(mean, std * std)
        case "uniform":
            return fill.UniformInitializer(scale)
        case "identity":
            return fill.IdentityInitializer()
        case "he":
            return fill.NormalInitializer(0, 1 / (2 * shape[-1]))
    raise ValueError(f"there is no initializer {init!r}")


class ParameterCollection:
    """A model's parameters, or a part of them. Pickling a part pickles the whole model."""

    _model: _Model
    _index: int

    def __new__(cls, *args: Any, **keywords: Any) -> Self:
        # A subclass need not call `__init__`, as it need not in DyNet.
        self = super().__new__(cls)
        self._model, self._index = _Model(), 0
        return self

    def __init__(self, parent: object = None) -> None:
        pass

    def _part(self, index: int) -> ParameterCollection:
        part = object.__new__(ParameterCollection)
        part._model, part._index = self._model, index
        return part

    def _add(self, shape: tuple[int, ...], is_table: bool, init: fill.PyInitializer, name: str, device: str) -> Any:
        get_device_info(device or "CPU")
        kind, first, second, values, file = init._recipe
        if is_table:
            shape = (*shape[1:], *shape[:1])
            values = values if values is None else np.moveaxis(np.asarray(values), 0, -1)
        return self._model.add_parameter(self._index, name, shape, is_table, (kind, first, second, values, file))

    def add_parameters(
        self,
        dim: Shape,
        init: Init = None,
        name: str = "",
        device: str = "",
        scale: float = 1.0,
        mean: float = 0.0,
        std: float = 1.0,
    ) -> Parameters:
        """`init` is an initializer, an array, a number, or "glorot", "normal", "uniform", "identity" or "he"."""
        shape = _extents(dim, init)
        return cast(Parameters, self._add(shape, False, _initializer(init, shape, scale, mean, std), name, device))

    def add_lookup_parameters(
        self,
        dim: Shape,
        init: Init = None,
        name: str = "",
        device: str = "",
        scale: float = 1.0,
        mean: float = 0.0,
        std: float = 1.0,
    ) -> LookupParameters:
        """The first extent of `dim` counts the entries."""
        shape = _extents(dim if np.ndim(dim) else (cast(int, dim), 1), init)
        return cast(LookupParameters, self._add(shape, True, _initializer(init, shape, scale, mean, std), name, device))

    def parameters_from_numpy(self, array: ArrayLike, name: str = "", device: str = "") -> Parameters:
        return self.add_parameters(np.shape(array), np.asarray(array), name, device)

    def lookup_parameters_from_numpy(self, array: ArrayLike, name: str = "", device: str = "") -> LookupParameters:
        return self.add_lookup_parameters(np.shape(array), np.asarray(array), name, device)

    def add_subcollection(self, name: str | None = None) -> ParameterCollection:
        return self._part(self._model.add_collection(self._index, name or ""))

    def name(self) -> str:
        return self._model.name(self._index)

    def parameters_list(self) -> list[Parameters]:
        return [member for member in self._model.members(self._index) if isinstance(member, Parameters)]

    def lookup_parameters_list(self) -> list[LookupParameters]:
        return [member for member in self._model.members(self._index) if isinstance(member, LookupParameters)]

    def parameter_count(self) -> int:
        """The number of elements in all parameters."""
        return self._model.scalar_count(self._index)

    def get_weight_decay(self) -> float:
        return self._model.weight_decay(self._index)

    def set_weight_decay(self, lam: float) -> None:
        self._model.set_weight_decay(self._index, lam)

    def set_weight_decay_lambda(self, lam: float) -> None:
        self.set_weight_decay(lam)

    def write_to_textfile(self, fname: Path, key: str = "", append: bool = False) -> None:
        self._model.save(self._index, fname, key, bool(append))

    def save(self, fname: Path, name: str = "", append: bool = False) -> None:
        self.write_to_textfile(fname, name, append)

    def populate(self, fname: Path, key: str = "") -> None:
        self.populate_from_textfile(fname, key)

    def populate_from_textfile(self, fname: Path, key: str = "") -> None:
        """Fills the parameters by position within each kind. If the file does not fit, nothing changes."""
        self._model.populate(self._index, fname, key)

    def load_param(self, fname: Path, key: str) -> Parameters:
        return cast(Parameters, self._model.load_parameter(self._index, fname, key, False))

    def load_lookup_param(self, fname: Path, key: str) -> LookupParameters:
        return cast(LookupParameters, self._model.load_parameter(self._index, fname, key, True))


Model = ParameterCollection


def check_collection(model: object, call: str) -> None:
    if not isinstance(model, ParameterCollection):
        raise TypeError(f"{call}: expected a ParameterCollection, not {type(model).__name__}")
