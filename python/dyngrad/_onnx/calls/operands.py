"""The kinds of argument that calls take."""

from typing import Annotated, Any, TypeAlias

from ..core import DOUBLE, FLOAT, INT, Dim, Number, Unsupported, Value, cast, constant, promoted, stack


def operand(arg: Any) -> Value:
    """An array of `float32` or `int64`."""
    if isinstance(arg, list):
        if all(isinstance(item, int | float) for item in arg):
            return constant(arg, FLOAT if any(isinstance(item, float) for item in arg) else INT)
        return stack([operand(item) for item in arg])
    (value,) = promoted(arg)
    return cast(value, FLOAT) if value.dtype == DOUBLE else value


def floats(arg: Any) -> Value:
    return cast(operand(arg), FLOAT)


def ids(arg: Any) -> Value:
    return cast(operand(arg), INT)


def fixed(name: str, arg: Any) -> Any:
    if isinstance(arg, Value):
        raise Unsupported(f"its {name} depends on an open size. Give it a plain number")
    return arg


def dims(arg: Any) -> list[Any]:
    """One length stands for a list of it."""
    if isinstance(arg, Value) and arg.data is not None and arg.ndim:
        return list(arg.data.tolist())
    return arg if isinstance(arg, list) else [arg]


def listed(arg: Any) -> list[Value]:
    """The items of a list, or the rows of an array."""
    if isinstance(arg, list):
        return [operand(item) for item in arg]
    return [arg[row] for row in range(fixed("number of parts", arg.shape[0]))]


Floats: TypeAlias = Annotated[Value, floats]
Ids: TypeAlias = Annotated[Value, ids]
Parts: TypeAlias = Annotated[list[Value], listed]
Shape: TypeAlias = Annotated[list[Dim], dims]
Counts: TypeAlias = Annotated[list[int], lambda arg: [fixed("setting", item) for item in dims(arg)]]
# A setting that may follow an open size.
Real: TypeAlias = Annotated[Number, lambda arg: floats(arg) if isinstance(arg, Value) else arg]
