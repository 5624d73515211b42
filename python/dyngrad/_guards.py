"""Finds the Python state that a cell's function depends on, as guards that the extension checks at each call.

The function's code says which variables and attributes it may read. Following those gives all the objects and helpers
that it can reach. If each of them is either immutable or guarded, and no code assigns to anything outside itself, the
function records the same nodes for as long as the guards hold. A change to a list or a dict shows as a guard that
fails straight after a call.
"""

import abc
import builtins
import dataclasses
import enum
import functools
import itertools
import math
import operator
from collections import OrderedDict, defaultdict, deque, namedtuple
from types import (
    BuiltinFunctionType,
    CodeType,
    EllipsisType,
    FunctionType,
    MemberDescriptorType,
    MethodDescriptorType,
    MethodType,
    ModuleType,
    NoneType,
    NotImplementedType,
    SimpleNamespace,
    WrapperDescriptorType,
)
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ._bytecode import TEXT_METHODS, Chain, Item, reads_of
from ._native import layers, ops
from ._native.core import CellBase, Expr, Graph, Parameter, SparseMatrix, call_composed
from ._native.topology import Topology
from ._numpy import OURS

# Checking more would take longer than calling the function.
MOST_GUARDS = 400

# The value to start from, how to get the next one from it, with what, what to expect of that, and the expected value.
Guard: TypeAlias = tuple[int, str, object, str, object]

_MISSING: Any = object()

_IMMUTABLE = {
    *(NoneType, EllipsisType, NotImplementedType, bool, int, float, complex, str, bytes, range),
    *(Parameter, SparseMatrix, Topology),
    *(each for each in vars(layers).values() if isinstance(each, type)),
}
_CONTAINERS = (list, tuple, deque, dict, OrderedDict, defaultdict, set, frozenset)
_PURE_BUILTINS = (
    "abs all any bool dict divmod enumerate filter float frozenset int isinstance iter len list map max min next pow "
    "range reversed round set slice sorted str sum super tuple zip"
)
_PURE = {
    id(each): each
    for each in (
        *(getattr(builtins, name) for name in _PURE_BUILTINS.split()),
        *(
            each
            for module in (math, operator, ops)
            for each in vars(module).values()
            if type(each) is BuiltinFunctionType
        ),
        *(each for each in vars(itertools).values() if isinstance(each, type) and each.__module__ == "itertools"),
        *(functools.partial, functools.reduce, operator.itemgetter, np.float32, np.float64, np.int32, np.int64),
        *(each for each in vars(np).values() if isinstance(each, np.ufunc)),
        *(Expr, Graph.current, Parameter, call_composed, *OURS),
    )
}
# Python calls the other special methods of an object without naming them.
_NEVER_IMPLIED = {
    *("__init__", "__new__", "__post_init__", "__del__", "__setattr__", "__delattr__", "__set_name__"),
    *("__getstate__", "__setstate__", "__reduce__", "__reduce_ex__", "__getnewargs__", "__copy__", "__deepcopy__"),
    *(*TEXT_METHODS, "__replace__", "__annotate_func__"),
}
_FUNCTION_STATE = ("__dict__", "__globals__", "__closure__", "__name__", "__qualname__", "__doc__")
_FIELD_TYPES = (MemberDescriptorType, type(vars(namedtuple("Pair", "first")).get("first")))  # noqa: PYI024


def guards_of(function: object, owner: object) -> tuple[list[Guard], str | None]:
    """The guards, and any reason why they do not suffice. Values 0 and 1 are the function and a method's owner."""
    search = _Search()
    try:
        roots = [_Value(function, 0, "the function"), _Value(owner, 1, "self")]
        search.call(search.read(roots[0], "same", None, function), None if owner is None else search.pin(roots[1]))
        search.finish()
    except _Uncheckable as reason:
        return search.guards, str(reason)
    return search.guards, None


class _Uncheckable(Exception):  # noqa: N818
    pass


class _Value(NamedTuple):
    """An object, the number of the guard that finds it, and what the code calls it."""

    object: Any
    number: int
    name: str


class _Search:
    def __init__(self) -> None:
        self.guards: list[Guard] = []
        self._known: dict[tuple[int, str, object], _Value] = {}
        self._first_ways: dict[int, _Value] = {}
        self._called: set[tuple[int, int | None]] = set()
        self._called_first: FunctionType | None = None
        # Objects that the code passes around, so that it may take any of `_attributes` from each.
        self._loose: dict[int, _Value] = {}
        self._attributes: dict[str, None] = {}
        self._pending: deque[tuple[_Value, str]] = deque()

    def read(self, source: _Value, how: str, operand: object, found: object, name: str | None = None) -> _Value:
        """Adds a guard. It holds no mutable object, which might keep its model alive."""
        key = (source.number, how, id(operand) if how == "constant" else operand)
        if key not in self._known:
            if found is _MISSING:
                expected: tuple[str, object] = ("missing", None)
            elif how == "constant" or type(found) is MethodType:
                expected = ("anything", None)
            elif how in ("keys", "length") or type(found) is CodeType or _is_immutable(found):
                expected = ("equal", found)
            else:
                expected = ("address", (id(found), type(found)))
            self.guards.append((source.number, how, operand, *expected))
            value = _Value(found, len(self.guards) + 1, name or source.name)
            self._known[key] = self._first_ways.setdefault(id(found), value)._replace(name=value.name)
            if len(self.guards) > MOST_GUARDS:
                raise _Uncheckable(f"it may read more than {MOST_GUARDS} values, such as {value.name}")
        return self._known[key]

    def pin(self, value: _Value) -> _Value:
        return self.read(value, "same", None, value.object)

    def constant(self, found: object, name: str) -> _Value:
        """A class or a module's variables, which are implied by a guard that there is already."""
        return self.read(_Value(None, 0, name), "constant", found, found)

    def field(self, source: _Value, attribute: str, name: str | None = None) -> _Value:
        return self.read(source, "attribute", attribute, getattr(source.object, attribute, _MISSING), name)

    def entry(self, source: _Value, key: object, name: str) -> _Value:
        return self.read(source, "entry", key, dict.get(source.object, key, _MISSING), name)

    def call(self, function: _Value, owner: _Value | None = None) -> None:
        """Follows all that calling `function` may read, with any `owner` as its first argument."""
        found = function.object
        if isinstance(found, CellBase):
            return self.call(self.field(function, "__wrapped__"), owner)
        if type(found) is not FunctionType:
            self.release(function)
            return None if owner is None else self.release(owner)
        if (key := (id(found), owner and id(owner.object))) in self._called:
            return None
        self._called.add(key)
        self._called_first = self._called_first or found
        reads = reads_of(self.field(function, "__code__").object)
        if reads.fault:
            raise _Uncheckable(f"{found.__qualname__} {reads.fault}")
        for defaults in ("__defaults__", "__kwdefaults__"):
            if getattr(found, defaults):
                self.release(self.field(function, defaults, f"a default of {found.__qualname__}"))
        if owner is not None and (reads.reassigns_first or not found.__code__.co_argcount):
            self.release(owner)
            owner = None
        self.allow(list(reads.attributes))
        for chain in reads.chains:
            if chain.name == "super":
                self.follow_super(found, owner, list(reads.attributes))
            self.follow(self.variable(function, chain, owner), chain.path)
        return None

    def variable(self, function: _Value, chain: Chain, owner: _Value | None) -> _Value | None:
        found, name = function.object, chain.name
        if chain.scope == "first":
            return owner
        if chain.scope == "global":
            if self._called_first is not found:
                name = f"{name} in {found.__qualname__}"
            value = self.entry(self.constant(found.__globals__, name), chain.name, name)
            return _Value(found.__builtins__.get(chain.name, _MISSING), -1, name) if value.object is _MISSING else value
        if name == "__class__" and not chain.path:
            return None
        position = found.__code__.co_freevars.index(name)
        cell = self.read(self.field(function, "__closure__"), "index", position, found.__closure__[position], name)
        try:
            return self.read(cell, "attribute", "cell_contents", cell.object.cell_contents)
        except ValueError:
            return self.read(cell, "attribute", "cell_contents", _MISSING)

    def follow_super(self, function: FunctionType, owner: _Value | None, attributes: list[str]) -> None:
        if owner is None or isinstance(owner.object, type):
            raise _Uncheckable(f"{function.__qualname__} uses super() on an unknown object")
        for base, attribute in itertools.product(type(owner.object).__mro__, attributes):
            if attribute in vars(base):
                self.follow(self.inherited(owner, base, attribute), ())

    def follow(self, value: _Value | None, path: tuple[str | Item, ...]) -> None:
        """`None` stands for a value that came from the arguments or from a call, and so is loose already."""
        for position, step in enumerate(path):
            if value is None:
                return self.allow([rest for rest in path[position:] if isinstance(rest, str)])
            value = self.item(value, step.key) if isinstance(step, Item) else self.attribute(value, step)
        return None if value is None else self.release(value)

    def item(self, source: _Value, key: Any) -> _Value | None:
        found, name = source.object, f"{source.name}[{key!r}]"
        if type(found) is dict:
            return self.entry(source, key, name)
        if type(found) in (list, tuple) and type(key) is int and 0 <= key < len(found) and not _is_immutable(found):
            return self.read(source, "index", key, found[key], name)
        self.release(source)
        return None

    def attribute(self, source: _Value, attribute: str, *, is_loose: bool = False) -> _Value | None:
        """The value of an attribute. One that runs code is followed instead."""
        found, name = source.object, f"{source.name}.{attribute}"
        if found is _MISSING:
            return None
        is_opaque = type(found) is not ModuleType and not isinstance(found, type) and not _is_transparent(type(found))
        if is_opaque or source.number < 0 or (_is_immutable(found) and not isinstance(found, type)):
            self.allow([attribute])
            self.release(source)
            return None
        if type(found) is ModuleType:
            value = self.entry(self.constant(vars(found), name), attribute, name)
            if value.object is _MISSING and not is_loose and "__getattr__" in vars(found):
                raise _Uncheckable(f"it uses {name}")
            return value
        if isinstance(found, type):
            return self.class_attribute(source, attribute)
        inherited = _find(type(found), attribute)
        if hasattr(type(inherited), "__set__"):
            return self.inherited(source, type(found), attribute)
        if attribute in (own := getattr(found, "__dict__", {})):
            return self.field(source, attribute, name)
        if hasattr(found, "__dict__") and not is_loose:
            self.entry(self.read(source, "attribute", "__dict__", own), attribute, name)
        if inherited is not _MISSING:
            return self.inherited(source, type(found), attribute)
        if _find(type(found), "__getattr__") is not _MISSING:
            return self.inherited(source, type(found), "__getattr__")
        return None if is_loose else self.field(self.constant(type(found), name), attribute)

    def class_attribute(self, source: _Value, attribute: str) -> _Value | None:
        inherited, name = _find(source.object, attribute), f"{source.name}.{attribute}"
        if inherited is _MISSING and attribute in ("__name__", "__qualname__"):
            return None
        if inherited is _MISSING and hasattr(source.object, attribute):
            raise _Uncheckable(f"it uses {name}")
        if isinstance(inherited, enum.property):
            raise _Uncheckable(f"it uses {name}")
        if isinstance(inherited, (property, functools.cached_property, *_FIELD_TYPES)):
            return self.inherited(None, source.object, attribute)
        if not isinstance(inherited, (FunctionType, CellBase, staticmethod, classmethod)):
            _check_plain_data(inherited, name)
        return self.field(source, attribute, name)

    def inherited(self, instance: _Value | None, kind: type, attribute: str) -> _Value | None:
        """An attribute that `instance` gets from its class. Without one, it is an instance that the code makes."""
        found, name = _find(kind, attribute), f"{instance.name if instance else kind.__name__}.{attribute}"
        if isinstance(found, _FIELD_TYPES):
            return instance and self.field(instance, attribute, name)
        if isinstance(found, MethodDescriptorType | WrapperDescriptorType):
            if instance is not None:
                self.release(instance)
            return None
        if not isinstance(found, FunctionType | CellBase | property | functools.cached_property):
            return self.class_attribute(self.constant(kind, name.rpartition(".")[0]), attribute)
        method = self.field(self.constant(kind, name), attribute, name)
        if isinstance(found, functools.cached_property):
            raise _Uncheckable(f"{name} has not been computed yet")
        self.call(self.field(method, "fget") if isinstance(found, property) else method, instance)
        return None

    def release(self, value: _Value) -> None:
        """The code may do anything with this object: call it, go through it, or hand it to any helper."""
        found = value.object
        if found is _MISSING or _is_immutable(found) or id(found) in self._loose:
            return
        if value.number < 0:
            raise _Uncheckable(f"it uses {value.name}")
        self._loose[id(found)] = value
        if type(found) is MethodType:
            return self.call(self.field(value, "__func__"), self.field(value, "__self__"))
        if type(found) in (staticmethod, functools.partial):
            for part in ("__func__",) if type(found) is staticmethod else ("func", "args", "keywords"):
                self.release(self.field(value, part))
            return
        self._pending.extend((value, attribute) for attribute in self._attributes)
        if type(found) is FunctionType or isinstance(found, CellBase):
            self.call(value)
        elif isinstance(found, type):
            self.release_class(value)
        elif type(found) is not ModuleType:
            self.release_instance(value)
        return

    def release_class(self, value: _Value) -> None:
        if type(value.object) not in (type, abc.ABCMeta) or not _is_transparent(value.object):
            raise _Uncheckable(f"it uses {value.name}")
        for attribute in _special_methods(value.object, implied_only=False):
            self.call(self.field(value, attribute))

    def release_instance(self, value: _Value) -> None:
        found = value.object
        if not _is_transparent(type(found)):
            kind = "an expression that is not an argument" if isinstance(found, Expr) else type(found).__name__
            raise _Uncheckable(f"it uses {value.name} ({kind})")
        if hasattr(found, "__dict__"):
            self.read(self.field(value, "__dict__"), "length", None, len(vars(found)))
        for attribute in _special_methods(type(found), implied_only=True):
            if attribute in ("__eq__", "__hash__") and dataclasses.is_dataclass(found):
                self._pending.extend((value, field.name) for field in dataclasses.fields(found))
            else:
                self.inherited(value, type(found), attribute)
        if isinstance(found, SimpleNamespace):
            # It compares and prints all its attributes.
            self.release(self.field(value, "__dict__"))
        if isinstance(found, defaultdict):
            self.release(self.field(value, "default_factory"))
        if isinstance(found, _CONTAINERS):
            self.release_items(value)

    def release_items(self, value: _Value) -> None:
        found = value.object
        if len(found) > MOST_GUARDS:
            raise _Uncheckable(f"it may read more than {MOST_GUARDS} values, from {value.name}")
        if isinstance(found, list | tuple | deque):
            self.read(value, "length", None, len(found))
            for position in range(len(found)):
                self.release(self.read(value, "index", position, found[position], f"{value.name}[{position}]"))
        elif _is_immutable(keys := tuple(found)):
            self.read(value, "keys", None, keys)
            for key in keys if isinstance(found, dict) else ():
                self.release(self.entry(value, key, f"{value.name}[{key!r}]"))
        else:
            raise _Uncheckable(f"it uses {value.name}, whose keys may change")

    def allow(self, attributes: list[str]) -> None:
        """The code takes these attributes from objects that it does not name."""
        for attribute in attributes:
            if attribute not in self._attributes:
                self._attributes[attribute] = None
                self._pending.extend((value, attribute) for value in self._loose.values())
                if type(vars(Expr).get(attribute)) in (FunctionType, property):
                    self.inherited(None, Expr, attribute)

    def finish(self) -> None:
        while self._pending:
            value, attribute = self._pending.popleft()
            found = value.object
            if type(found) is FunctionType or isinstance(found, CellBase):
                if attribute in vars(found) or attribute in _FUNCTION_STATE:
                    self.release(self.field(value, attribute, f"{value.name}.{attribute}"))
            elif type(found) not in (MethodType, staticmethod, functools.partial) and not _is_only_text(
                found, attribute
            ):
                self.follow(self.attribute(value, attribute, is_loose=True), ())


def _is_immutable(value: object) -> bool:
    """Whether it never changes, and has no code that reads anything but its arguments."""
    kind = type(value)
    if kind in (tuple, frozenset):
        return all(map(_is_immutable, value))  # type: ignore[call-overload]
    if isinstance(value, type):
        is_error = issubclass(value, BaseException) and value.__module__ == "builtins"
        is_enum = issubclass(value, enum.Enum) and FunctionType not in map(type, _own_members(value))
        is_enum = is_enum and all(_is_immutable(member.value) for member in value)  # type: ignore[attr-defined]
        return id(value) in _PURE or is_error or is_enum or value.__module__ in ("collections.abc", "numbers")
    if isinstance(value, enum.Enum):
        return _is_immutable(kind)
    return id(value) in _PURE or kind in _IMMUTABLE or isinstance(value, np.number | np.bool_)


def _own_members(kind: type) -> list[object]:
    return [value for name, value in vars(kind).items() if not name.startswith("_")]


def _is_transparent(kind: type) -> bool:
    """Whether all of an instance's state is in its attributes and items, and can be read without running code."""
    for base in kind.__mro__:
        if base in (object, SimpleNamespace, *_CONTAINERS) or base.__module__ == "typing":
            continue
        is_native = not {MethodDescriptorType, WrapperDescriptorType}.isdisjoint(map(type, vars(base).values()))
        if is_native or "__getattribute__" in vars(base) or type(vars(base).get("__new__")) is BuiltinFunctionType:
            return False
        if issubclass(kind, _CONTAINERS) and vars(base).keys() & {"__len__", "__iter__", "__getitem__"}:
            return False
    return True


def _find(kind: type, attribute: str) -> Any:
    """An attribute as a class holds it."""
    return next((vars(base)[attribute] for base in kind.__mro__ if attribute in vars(base)), _MISSING)


def _special_methods(kind: type, *, implied_only: bool) -> list[str]:
    names = dict.fromkeys(name for base in kind.__mro__[:-1] for name in vars(base) if name.startswith("__"))
    constructors = () if implied_only else ("__init__", "__new__")
    return [
        name
        for name in names
        if name.endswith("__")
        and (name not in _NEVER_IMPLIED or name in constructors)
        and isinstance(_find(kind, name), FunctionType | CellBase | staticmethod)
    ]


def _check_plain_data(value: object, name: str) -> None:
    if hasattr(type(value), "__get__"):
        raise _Uncheckable(f"it uses {name} ({type(value).__name__})")


def _is_only_text(found: object, attribute: str) -> bool:
    """Whether it is the text of one of our own modules, or of an object that has none of its own."""
    if attribute not in TEXT_METHODS:
        return False
    method = _find(type(found), attribute)
    return type(method) is not FunctionType or method.__module__.startswith("dyngrad")
