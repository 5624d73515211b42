"""How a function's results are nested, and their names."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

# As JSON: "array", or else one of {"list": [...]}, {"tuple": [...]} and {"dict": [[key, layout], ...]}.
Layout: TypeAlias = Any


def layout_of(result: object) -> Layout:
    if isinstance(result, Mapping):
        if not all(isinstance(key, str) for key in result):
            raise TypeError(f"export: the function gives a dict with the keys {list(result)}; expected texts")
        return {"dict": [[key, layout_of(value)] for key, value in result.items()]}
    if isinstance(result, tuple) or (isinstance(result, list) and not _is_numbers(result)):
        return {"tuple" if isinstance(result, tuple) else "list": [layout_of(part) for part in result]}
    return "array"


def _is_numbers(items: list[Any]) -> bool:
    return all(isinstance(item, int | float | np.number) for item in items)


def flattened(layout: Layout, result: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    """Each array with its name."""
    if layout == "array":
        yield "_".join(path) or "output", result
    elif "dict" in layout:
        for key, part in layout["dict"]:
            yield from flattened(part, result[key], (*path, key))
    else:
        for at, part in enumerate(*layout.values()):
            yield from flattened(part, result[at], (*(path or ["output"]), str(at)))


def nested(layout: Layout, arrays: Iterator[Any]) -> Any:
    if layout == "array":
        return next(arrays)
    if "dict" in layout:
        return {key: nested(part, arrays) for key, part in layout["dict"]}
    ((kind, parts),) = layout.items()
    return (tuple if kind == "tuple" else list)([nested(part, arrays) for part in parts])
