"""The lowerings by their calls' names. A lowering's annotations say how its arguments are converted."""

import functools
import types
import typing
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from ..core import Unsupported, Value
from .operands import fixed, operand

F = TypeVar("F", bound=Callable[..., Any])

LOWERINGS: dict[str, Callable[..., Any]] = {}
REFUSED = {
    "Topology.fold": (
        "a fold cannot be written in ONNX, since its steps follow the shape of each graph. Use dg.export, or pass "
        "messages for a fixed number of rounds"
    ),
}


def lowers(*names: str) -> Callable[[F], F]:
    """Registers a function for some calls, by default for that of its own name."""

    def register(function: F) -> F:
        LOWERINGS.update(dict.fromkeys(names or [function.__name__], function))
        return function

    return register


def lowered(name: str, args: dict[str, Any]) -> Any:
    if name not in LOWERINGS:
        raise Unsupported("it has no lowering. Use dg.export")
    function, named = LOWERINGS[name], dict(args)
    own = [named.pop("self")] if "self" in named else []
    converters = _converters(function)
    for key, arg in named.items():
        named[key] = converters[key](arg) if arg is not None and key in converters else arg
    return function(*own, **named)


@functools.cache
def _converters(function: Callable[..., Any]) -> dict[str, Callable[[Any], Any]]:
    found: dict[str, Callable[[Any], Any]] = {}
    for name, hint in typing.get_type_hints(function, include_extras=True).items():
        if typing.get_origin(hint) in (typing.Union, types.UnionType):
            kinds = [kind for kind in typing.get_args(hint) if kind is not types.NoneType]
            hint = kinds[0] if len(kinds) == 1 else hint
        if typing.get_origin(hint) is Annotated:
            found[name] = hint.__metadata__[0]
        elif hint is Value:
            found[name] = operand
        elif hint in (int, float):
            found[name] = functools.partial(fixed, name)
    return found
