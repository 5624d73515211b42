"""Built-in messages and reducers, which run as one kernel.

In a name, u is the source, v the destination and e the edge.
`copy_u(field, out)` and `copy_e` copy a feature. `u_add_v(lhs_field, rhs_field, out)` and its like combine any two of
the three with add, sub, mul, div or dot. `sum(msg, out)`, `mean`, `max` and `min` reduce.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING


class BuiltinFunction:
    name: str


@dataclass(frozen=True)
class MessageFunction(BuiltinFunction):
    name: str
    operator: str
    # For each operand, its letter and its feature.
    operands: tuple[tuple[str, str], ...]
    out_field: str


@dataclass(frozen=True)
class ReduceFunction(BuiltinFunction):
    name: str
    msg_field: str
    out_field: str


def copy_u(u: str, out: str) -> MessageFunction:
    return MessageFunction("copy_u", "copy", (("u", u),), out)


def copy_e(e: str, out: str) -> MessageFunction:
    return MessageFunction("copy_e", "copy", (("e", e),), out)


def _binary(lhs: str, operator: str, rhs: str) -> Callable[[str, str, str], MessageFunction]:
    def message(lhs_field: str, rhs_field: str, out: str) -> MessageFunction:
        return MessageFunction(message.__name__, operator, ((lhs, lhs_field), (rhs, rhs_field)), out)

    message.__name__ = message.__qualname__ = f"{lhs}_{operator}_{rhs}"
    return message


def _reducer(name: str) -> Callable[[str, str], ReduceFunction]:
    def reduce(msg: str, out: str) -> ReduceFunction:
        return ReduceFunction(name, msg, out)

    reduce.__name__ = reduce.__qualname__ = name
    return reduce


OPERATORS = ("add", "sub", "mul", "div", "dot")
_BINARY = [_binary(lhs, name, rhs) for lhs, rhs in itertools.permutations("uve", 2) for name in OPERATORS]
globals().update((each.__name__, each) for each in _BINARY)
sum, mean, max, min = map(_reducer, ("sum", "mean", "max", "min"))

__all__ = ["BuiltinFunction", "copy_e", "copy_u", "max", "mean", "min", "sum"]
__all__ += [each.__name__ for each in _BINARY]

if TYPE_CHECKING:

    def __getattr__(name: str) -> Callable[[str, str, str], MessageFunction]: ...
