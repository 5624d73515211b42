"""Notes the calls that a function makes, while they run on the example."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, ValuesView
from contextvars import ContextVar
from typing import Any

import numpy as np

from .._native import layers, ops
from .._native.core import Expr, Level, Messages, Parameter
from .._native.topology import Topology
from ..nn._layer import Layer
from . import refusals
from .program import Block, Node, StoredLayer, nodes_in
from .refusals import ExportError, Site, current_site
from .stand_ins import Rows, Size

RANDOM = {
    "random_bernoulli", "random_gumbel", "random_normal", "random_uniform", "sample", "FactoredSoftmax.sample",
}  # fmt: skip
# A longer list of numbers is stored as an array.
_SHORT_LIST = 8
_RECORDED = (Expr, Messages, Level, layers.State, Size)

# The tracer of this thread or task, and whether the extension is at work on one of its calls.
ACTIVE: ContextVar[tuple["Tracer", bool] | None] = ContextVar("dyngrad.tracer", default=None)


class Tracer:
    def __init__(self) -> None:
        self._blocks: list[Block] = []
        # By address. The objects are kept, so that no address is used twice.
        self._values: dict[int, tuple[object, Node, Block]] = {}
        self._layers: dict[int, tuple[object, StoredLayer]] = {}
        # These wait for the end, so that no `except` hides them.
        self.refusals: list[tuple[Site, str]] = []
        self.failures: list[Site] = []

    @contextlib.contextmanager
    def active(self, is_inside: bool = False) -> Iterator[None]:
        token = ACTIVE.set((self, is_inside))
        try:
            yield
        finally:
            ACTIVE.reset(token)

    def refuse(self, cause: str) -> ExportError:
        self.refusals.append((current_site(), cause))
        return current_site().refusal(cause)

    def trace(self, function: Callable[..., Any], inputs: tuple[object, ...]) -> tuple[Block, Any]:
        """A block of the calls that `function` makes on `inputs`, which must be new objects, and its result."""
        self._blocks.append(block := Block())
        try:
            with self.active():
                for value in inputs:
                    block.inputs.append(node := Node("input", {}, current_site(), is_variable=True))
                    self._note(value, node)
                result = prepared(function(*inputs))
                block.result = self._encoded(result)
        finally:
            self._blocks.pop()
        block.prune()
        return block, concrete(result)

    def call(self, function: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
        """Has the extension make a call, with the example's sizes."""
        try:
            with self.active(is_inside=True):
                return function(*concrete(args), **{name: concrete(value) for name, value in keywords.items()})
        except Exception:
            self.failures.append(current_site())
            raise

    def record(self, name: str, args: Mapping[str, Any], result: Any, blocks: list[Block] | None = None) -> Any:
        """Notes a call that has given `result`, and gives what the function gets in place of that."""
        if not self._blocks:  # A size has outlived its trace.
            return result
        encoded = {key: self._encoded(value) for key, value in args.items()}
        is_variable = name in RANDOM or bool(blocks) or any(it.is_variable for it in nodes_in(list(encoded.values())))
        self._blocks[-1].nodes.append(node := Node(name, encoded, current_site(), is_variable, blocks or []))
        return self._note(result, node)

    def expect(self, size: Size, expected: Size | float) -> None:
        self.record("expect", {"size": size, "expected": expected}, None)

    def take_back(self, site: Site) -> None:
        """Forgets what a constructor has read of its arguments, since it is about to be recorded."""
        nodes = self._blocks[-1].nodes
        while nodes and nodes[-1].name == "expect" and nodes[-1].site == site:
            nodes.pop()
        while self.refusals and self.refusals[-1][0] == site:
            self.refusals.pop()

    def block_of(self, value: object) -> Block:
        self._encoded(value)
        return self._values[id(value)][2]

    def is_variable(self, value: object) -> bool:
        if isinstance(value, Rows):
            return self.is_variable(value.matrix)
        if isinstance(value, list | tuple | dict):
            return any(map(self.is_variable, value.values() if isinstance(value, dict) else value))
        return id(value) in self._values and self._values[id(value)][1].is_variable

    def is_recorded(self, value: object) -> bool:
        return any(map(self.is_recorded, value)) if isinstance(value, list | tuple) else id(value) in self._values

    def note_layer(self, layer: Layer[Any], native: object) -> None:
        if id(native) not in self._layers:
            settings = _SettingsRead(layer)
            with self.active(is_inside=True):
                layer._native_type(layer._collection(), settings)
            weights = {name: value for name, value in vars(layer).items() if isinstance(value, Parameter)}
            self._layers[id(native)] = native, StoredLayer(type(native).__name__, settings.read, weights)

    def _note(self, result: Any, node: Node) -> Any:
        if result is None:
            return None
        with self.active(is_inside=True):
            if isinstance(result, np.ndarray) or node.name.endswith((".decode", ".sample")):
                result = ops.array(result, "int32")
            elif isinstance(result, int | float):
                result = Size(self, result)
            if isinstance(result, Expr):
                node.dtype, node.shape = result.dtype.name, result.shape
        if not isinstance(result, list | tuple):
            self._values[id(result)] = result, node, self._blocks[-1]
            return result
        each = enumerate(result)
        return type(result)(
            self.record("item", {"list": node, "index": at, "count": len(result)}, it) for at, it in each
        )

    def _encoded(self, value: Any) -> Any:
        if id(value) in self._values:
            _, node, block = self._values[id(value)]
            if block not in self._blocks:
                raise self.refuse(refusals.FOREIGN)
            return node
        if id(value) in self._layers:
            return self._layers[id(value)][1]
        if value is None or value is ... or isinstance(value, Node | Parameter | Topology | str):
            return value
        if isinstance(value, _RECORDED):
            raise self.refuse(refusals.FOREIGN)
        if isinstance(value, bool | int | float):
            return value.item() if isinstance(value, np.generic) else value
        if isinstance(value, slice):
            return slice(*map(self._encoded, (value.start, value.stop, value.step)))
        if isinstance(value, layers.Relations):
            with self.active(is_inside=True):
                args = {"topology": value.topology, "types": value.types, "type_count": value.type_count}
            return self._encoded(self.record("Relations", args, value))
        if isinstance(value, list | tuple) and not _is_table(value):
            return [self._encoded(item) for item in value]
        return self._constant(value)

    def _constant(self, value: Any) -> Any:
        array = np.from_dlpack(value) if hasattr(value, "__dlpack__") and not hasattr(value, "__array__") else value
        if (array := np.asarray(array)).dtype.kind not in "biuf":
            raise self.refuse(refusals.unsupported(type(value).__name__))
        if array.ndim == 0:
            return array.item()
        is_integer = array.dtype.kind in "iu" and np.array_equal(array, array.astype(np.int32))
        return array.astype(np.int32 if is_integer else np.float32)


class _SettingsRead:
    """A layer's settings, which note those that the extension reads. Any others are the user's own."""

    def __init__(self, layer: Layer[Any]) -> None:
        self._layer = layer
        self.read: dict[str, Any] = {}

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._layer, name)
        self.read[name] = np.asarray(value).tolist()
        return value


def _is_table(items: list[Any] | tuple[Any, ...]) -> bool:
    """Whether it is a long list of plain numbers, or of lists of them that are all alike."""

    def shape(item: object) -> tuple[int, ...] | None:
        if not isinstance(item, list | tuple):
            return () if isinstance(item, int | float | np.generic) else None
        inner, *others = set(map(shape, item)) or [()]
        return None if inner is None or others else (len(item), *inner)

    return len(items) > _SHORT_LIST and shape(items) is not None


def prepared(value: Any) -> Any:
    """An argument that can be read twice. The code of a generator runs now, so that its calls are traced."""
    if isinstance(value, Rows):
        return value.matrix
    if isinstance(value, list | Iterator | ValuesView):
        return [prepared(item) for item in value]
    return tuple(map(prepared, value)) if isinstance(value, tuple) else value


def concrete(value: Any) -> Any:
    """An argument with the example's sizes."""
    if isinstance(value, Size):
        return value.value
    if isinstance(value, slice):
        return slice(*map(concrete, (value.start, value.stop, value.step)))
    return type(value)(map(concrete, value)) if type(value) in (list, tuple) else value
