"""Finds and names the parameters within a model."""

import functools
from collections import ChainMap, UserDict, UserList, deque
from collections.abc import Iterable, Iterator, Mapping, Set
from types import (
    CodeType,
    FrameType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any, TypeAlias

import numpy as np

from ._native.core import CellBase, Expr, Parameter

# A part with the key `None` adds nothing to the name.
_Parts: TypeAlias = Iterable[tuple[object, object]]

_SEQUENCES = (list, tuple, deque)
_DICT_VALUES: Any = type({}.values())
_LEAVES = (str, bytes, int, float, type(None), type, ModuleType, CodeType, FrameType, Expr, np.generic)


class ModuleBase:
    """The base of `Module`."""

    __slots__ = ()


class _Found(dict[str, Parameter]):
    """Files of formats 1 and 2 have only the first `direct_count`. A copy is a plain dict."""

    direct_count: int

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def named_parameters(model: object) -> dict[str, Parameter]:
    """The parameters within `model`, depth first.

    Those in attributes, lists and dicts come first, so that a closure or a cell over one never changes its name.
    """
    return search(model)[0]


def search(model: object) -> tuple[dict[str, Parameter], list[object]]:
    """The named parameters, and all the objects that were looked into for them."""
    if isinstance(model, Parameter):
        return {"parameter": model}, []
    if _direct_parts(model) is None and not isinstance(model, CellBase | Mapping):
        kind = f"{type(model).__module__}.{type(model).__name__}".removeprefix("builtins.")
        raise TypeError(f"expected a Module, a Parameter, or a list or dict of them, but found {kind}")
    found = _Found()
    # The objects are kept, so that no address is used twice.
    seen = {id(model): model}
    # Each with the object in an attribute, list or dict through which it is held.
    pending: deque[tuple[str, object, object]] = deque([("", model, None)])
    while pending:
        path, holder, origin = pending.popleft()
        for name, part in list(_walk(path, holder, seen)):
            if isinstance(part, Parameter):
                if found.setdefault(name, part) is not part:
                    raise ValueError(f"two parameters have the name {name!r}")
                continue
            for key, other in _other_parts(name, part):
                if (isinstance(other, Parameter) or not isinstance(other, _LEAVES)) and id(other) not in seen:
                    # A callback may lead to the module that this one is a part of, or was copied from.
                    way = part if origin is None or part is not holder else origin
                    if not (isinstance(other, ModuleBase) and _contains(other, [model, way])):
                        seen[id(other)] = other
                        pending.append((_joined(name, key), other, way))
        vars(found).setdefault("direct_count", len(found))
    return found, list(seen.values())


def _joined(path: str, key: object) -> str:
    return path if key is None else f"{path}/{key}" if path else f"{key}"


def _walk(path: str, whole: object, seen: dict[int, object]) -> Iterator[tuple[str, object]]:
    """`whole` and all that it holds directly, with their paths."""
    yield path, whole
    stack = [(f"{path}/" if path else "", iter(_direct_parts(whole) or ()))]
    while stack:
        prefix, parts = stack[-1]
        for key, part in parts:
            if (isinstance(part, _LEAVES) and not isinstance(part, Parameter)) or id(part) in seen:
                continue
            seen[id(part)] = part
            yield f"{prefix}{key}", part
            if (inner := _direct_parts(part)) is not None:
                stack.append((f"{prefix}{key}/", iter(inner)))
                break
        else:
            stack.pop()


def _contains(whole: object, wanted: list[object]) -> bool:
    """A copy of a cell is another object, around the same function."""
    targets = {id(_unwrapped(each)) for each in wanted}
    return any(id(_unwrapped(part)) in targets for _, part in _walk("", whole, {}) if part is not whole)


def _unwrapped(part: object) -> object:
    function = getattr(part, "__wrapped__", None) if isinstance(part, CellBase) else None
    return function if isinstance(function, FunctionType) else part


def _direct_parts(whole: object) -> _Parts | None:
    if isinstance(whole, ModuleBase | SimpleNamespace):
        return vars(whole).items()
    if isinstance(whole, dict):
        return whole.items()
    return enumerate(whole) if isinstance(whole, _SEQUENCES) else None


def _other_parts(path: str, whole: object) -> _Parts:
    """What `whole` holds in any way but those of `_direct_parts`."""
    if type(whole) in (dict, *_SEQUENCES):
        return ()
    if isinstance(whole, Set):
        if any(isinstance(member, ModuleBase | Parameter) for member in whole):
            raise TypeError(f"{path} is a set, whose parameters would have no lasting names; use a list")
        return ()
    if isinstance(whole, CellBase):
        return [(None, getattr(whole, "__wrapped__", None))]
    if isinstance(whole, MethodType):
        return [(None, whole.__self__)]
    if isinstance(whole, FunctionType):
        return _captured(whole)
    if isinstance(whole, functools.partial):
        return [(None, whole.func), *enumerate(whole.args), *whole.keywords.items()]
    if isinstance(whole, np.ndarray):
        return enumerate(whole.flat) if whole.dtype == object else ()
    return _attributes(whole)


def _captured(function: FunctionType) -> Iterator[tuple[object, object]]:
    code = function.__code__
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        try:
            yield name, cell.cell_contents
        except ValueError:  # It has not been assigned.
            continue
    yield from zip(reversed(code.co_varnames[: code.co_argcount]), reversed(function.__defaults__ or ()), strict=False)
    yield from (function.__kwdefaults__ or {}).items()


def _attributes(whole: object) -> Iterator[tuple[object, object]]:
    # Other mappings may load or compute their items.
    if isinstance(whole, MappingProxyType | UserDict | ChainMap):
        yield from whole.items()
    elif isinstance(whole, UserList | _DICT_VALUES):
        yield from enumerate(whole)
    own = getattr(whole, "__dict__", {}) if type(whole).__dictoffset__ else {}
    yield from own.items()
    for kind in type(whole).__mro__[:-1]:
        has_slots = "__slots__" in vars(kind)
        for name, value in vars(kind).items():
            if type(value) is MemberDescriptorType and has_slots:
                yield name, getattr(whole, name, None)
            elif isinstance(whole, ModuleBase) and name not in own and not name.startswith("__"):
                held = getattr(value, "__wrapped__", None) if isinstance(value, CellBase) else value
                yield name, held if isinstance(held, Parameter) or _direct_parts(held) is not None else None
