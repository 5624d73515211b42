"""Sends the extension's calls to the active tracer, for as long as a function is traced.

Other threads pass through, a little more slowly.
"""

import contextlib
import functools
import inspect
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from types import GetSetDescriptorType, MethodDescriptorType, WrapperDescriptorType
from typing import Any

from .._native import core, layers, model, topology
from ..nn._layer import Layer
from . import refusals
from .rules import SCALAR_READS, constructed, rule_for
from .tracer import ACTIVE

# What they give is no part of a model. A `__new__` could not be put back.
_LEFT_ALONE = {
    "__format__", "__get__", "__getattribute__", "__hash__", "__new__", "__repr__", "__str__", "can_call",
}  # fmt: skip
_MISSING = object()
_LOCK = threading.Lock()
_IS_EXPORTING = ContextVar("dyngrad.is_exporting", default=False)
_rule_for = functools.cache(rule_for)


def _dispatch(name: str, function: Callable[..., Any], args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    if (active := ACTIVE.get()) is None or (rule := _rule_for(name)) is None:
        return function(*args, **keywords)
    tracer, is_inside = active
    if not is_inside:
        return rule(tracer, name, function, *args, **keywords)
    # An expression stands where the call wants a number.
    if name in SCALAR_READS and tracer.is_variable(args[0]):
        raise tracer.refuse(refusals.VALUE)
    return function(*args, **keywords)


def _hooked(name: str, member: Any) -> object:
    if isinstance(member, GetSetDescriptorType):

        def getter(self: object) -> Any:
            return member.__get__(self)

        return property(lambda own: _dispatch(name, getter, (own,), {}), member.__set__)
    if isinstance(member, staticmethod):
        return staticmethod(lambda *args, **keywords: _dispatch(name, member.__func__, args, keywords))
    if isinstance(member, MethodDescriptorType | WrapperDescriptorType):
        return lambda *args, **keywords: _dispatch(name, member, args, keywords)
    return None


def _initialiser(name: str) -> Callable[..., None]:
    def initialise(own: object, /, *args: Any, **keywords: Any) -> None:
        if (active := ACTIVE.get()) is not None and not active[1]:
            constructed(active[0], name, own, *args, **keywords)

    return initialise


def _native_of(layer: Layer[Any]) -> Any:
    if "_native" not in vars(layer):
        raise AttributeError("_native")
    if (active := ACTIVE.get()) is not None:
        active[0].note_layer(layer, vars(layer)["_native"])
    return vars(layer)["_native"]


@functools.cache
def _replacements() -> list[tuple[type, str, object]]:
    found: list[tuple[type, str, object]] = [(Layer, "_native", property(_native_of, _set_native))]
    for kind in (each for part in (core, layers, model, topology) for each in vars(part).values()):
        if not inspect.isclass(kind):
            continue
        for name, member in vars(kind).items():
            if name not in _LEFT_ALONE and (hook := _hooked(f"{kind.__name__}.{name}", member)) is not None:
                found.append((kind, name, hook))
        found.append((kind, "__init__", _initialiser(kind.__name__)))
    return found


def _set_native(layer: Layer[Any], native: object) -> None:
    vars(layer)["_native"] = native


@contextlib.contextmanager
def replaced(replacements: list[tuple[type, str, object]]) -> Iterator[None]:
    """Gives classes other attributes, for a while."""
    with contextlib.ExitStack() as undo:
        for kind, name, replacement in replacements:
            before = vars(kind).get(name, _MISSING)
            setattr(kind, name, replacement)
            if before is _MISSING:
                undo.callback(delattr, kind, name)
            else:
                undo.callback(setattr, kind, name, before)
        yield


@contextlib.contextmanager
def exclusively() -> Iterator[None]:
    """For a whole export, since the hooks are the process's."""
    if _IS_EXPORTING.get():
        raise refusals.current_site().refusal("a function that is being exported cannot export another")
    with _LOCK:
        token = _IS_EXPORTING.set(True)
        try:
            yield
        finally:
            _IS_EXPORTING.reset(token)


@contextlib.contextmanager
def hooked() -> Iterator[None]:
    with replaced(_replacements()):
        core.intercept_functions(lambda function, *call: _dispatch(function.__name__, function, *call))
        try:
            yield
        finally:
            core.intercept_functions(None)
