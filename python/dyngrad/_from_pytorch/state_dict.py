"""Reads a state dict and renames its entries. Only the files of `torch.save` need PyTorch."""

import importlib
import re
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.floating[Any]]
Renaming: TypeAlias = Mapping[str, str | None] | Callable[[str], str | None]


class TorchModule(Protocol):
    def state_dict(self) -> Mapping[str, Any]: ...


Source: TypeAlias = str | PathLike[str] | Mapping[str, Any] | TorchModule


class _Stored(NamedTuple):
    """A tensor of a safetensors file. The library's own reader for NumPy has no bfloat16."""

    dtype: str
    shape: list[int]
    data: bytes


def read(source: Source) -> Mapping[str, Any]:
    """The entries by name, each for `as_array`."""
    found: Any = _read_file(Path(source)) if isinstance(source, str | PathLike) else source
    found = found.state_dict() if hasattr(found, "state_dict") else found
    if not isinstance(found, Mapping):
        kind = type(found).__name__
        raise TypeError(f"load_pytorch: expected a path, a state dict or a module of PyTorch's, but found {kind}")
    for name, value in found.items():
        if not isinstance(name, str):
            raise TypeError(f"load_pytorch: the state dict has the key {name!r}; expected names")
        if isinstance(value, Mapping) and not name.endswith("_extra_state"):
            raise TypeError(f"load_pytorch: {name!r} holds a dict; of a checkpoint, give only the model's state dict")
    return found


def _read_file(path: Path) -> object:
    with path.open("rb") as file:
        is_zip = file.read(4) == b"PK\x03\x04"
    if is_zip:
        try:
            torch = importlib.import_module("torch")
        except ImportError:
            raise ValueError(f"{path} is a zip archive, as torch.save writes, and only PyTorch reads those") from None
        try:
            return torch.load(path, map_location="cpu", weights_only=True)
        except (RuntimeError, UnpicklingError) as error:
            raise ValueError(f"{path} is a zip archive, but not a state dict from torch.save") from error
    # Imported late, so that `import dyngrad` needs only NumPy.
    library = importlib.import_module("safetensors")
    try:
        tensors = library.deserialize(path.read_bytes())
    except library.SafetensorError as error:
        raise ValueError(f"{path} is not a whole safetensors file ({error})") from None
    with library.safe_open(path, "numpy") as file:
        if "dyngrad.format" in (file.metadata() or {}):
            raise ValueError(f"{path} is a file of dyngrad's, whose weights need no conversion; read it with load")
    return {name: _Stored(**tensor) for name, tensor in sorted(tensors)}


def as_array(name: str, value: Any) -> Array:
    """An entry as float32, or as float64 if it is that."""
    if isinstance(value, _Stored):
        kind = value.dtype
        if kind == "BF16":  # The upper half of a float32.
            return (np.frombuffer(value.data, "<u2").astype(np.uint32) << 16).view(np.float32).reshape(value.shape)
        if code := {"F16": "<f2", "F32": "<f4", "F64": "<f8"}.get(kind):
            return as_array(name, np.frombuffer(value.data, code).reshape(value.shape))
    elif hasattr(value, "detach"):
        kind = str(value.dtype).removeprefix("torch.")
        if kind in ("float16", "bfloat16", "float32", "float64"):
            tensor = value.detach().cpu()
            return as_array(name, (tensor if kind == "float64" else tensor.float()).numpy())
    else:
        array = np.asarray(value)
        kind = array.dtype.name
        if kind in ("float16", "bfloat16", "float32", "float64"):
            return array.astype(np.float64 if kind == "float64" else np.float32, copy=False)
    raise ValueError(f"{name!r} has the type {kind}; expected float16, bfloat16, float32 or float64")


def renamer(rename: Renaming | None) -> Callable[[str], str | None]:
    """A function from a name in the state dict to the model's name for it, or to `None` to leave it out."""
    if callable(rename):
        return rename
    if not isinstance(rename, Mapping | None):
        raise TypeError(f"load_pytorch: rename is {type(rename).__name__}; expected a dict or a function")
    if not rename:
        return lambda name: name
    if not all(isinstance(old, str) and isinstance(new, str | None) for old, new in rename.items()):
        raise TypeError("load_pytorch: rename must map strings to strings or None")
    parts = {old.strip("."): new for old, new in rename.items() if old.strip(".")}
    start = rename.get("") or ""
    choices = "|".join(map(re.escape, sorted(parts, key=len, reverse=True))) or "(?!)"
    pattern = re.compile(rf"(?<![^.])(?:{choices})(?![^.])")

    def renamed(name: str) -> str | None:
        if any(parts[old] is None for old in pattern.findall(name)):
            return None
        return joined(start, *pattern.sub(lambda found: parts[found[0]] or "", name).split("."))

    return renamed


def joined(*parts: str) -> str:
    """A dotted name. Empty parts add nothing."""
    return ".".join(part for part in parts if part)
