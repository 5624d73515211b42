"""The features of one type of nodes or edges."""

from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor

from .base import DGLError
from .init import zero_initializer as zero_initializer

Initializer: TypeAlias = Callable[..., Tensor]


class Scheme(NamedTuple):
    """The shape of one row of a feature, and its type."""

    shape: tuple[int, ...]
    dtype: torch.dtype


def infer_scheme(tensor: Tensor) -> Scheme:
    return Scheme(tuple(tensor.shape[1:]), tensor.dtype)


class LazyFeature:
    """Marks a feature that a loader is to fetch from the whole graph."""

    def __init__(self, name: str | None = None, id_: Tensor | None = None) -> None:
        self.name, self.id_ = name, id_


class _Rows:
    """Rows of a tensor that are copied only once they are read, since a subgraph needs few of its parent's features."""

    __slots__ = ("device", "ids", "whole")

    def __init__(self, whole: Tensor, ids: Tensor | None, device: torch.device) -> None:
        self.whole, self.ids, self.device = whole, ids, device

    def read(self) -> Tensor:
        whole, ids = self.whole, self.ids
        # Frames share it, and a later one may need it for a gradient.
        with torch.inference_mode(False):
            rows = (whole if ids is None else whole.index_select(0, ids.to(whole.device))).to(self.device)
        self.whole, self.ids = rows, None
        return rows


class Frame(MutableMapping[str, Any]):
    """Tensors by name, with a row for each node or edge. No method changes a tensor in place."""

    __slots__ = ("_columns", "_initializers", "num_rows")

    def __init__(self, data: Mapping[str, Any] | None = None, num_rows: int | None = None) -> None:
        self._columns: dict[str, Any] = {}
        # By name, or under `None` for any other. Frames share the dict, so it is replaced and never changed.
        self._initializers: dict[str | None, Initializer] = {}
        self.num_rows: int = num_rows or 0
        if data:
            self.num_rows = len(next(iter(data.values()))) if num_rows is None else num_rows
            self.update(data)

    def __getitem__(self, name: str) -> Any:
        column = self._columns[name]
        if type(column) is _Rows:
            column = self._columns[name] = column.read()
        return column

    def __setitem__(self, name: str, data: Any) -> None:
        if not isinstance(data, LazyFeature):
            check_rows(name, data, self.num_rows)
        self._columns[name] = data

    def __delitem__(self, name: str) -> None:
        del self._columns[name]

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        return repr(dict(self))

    @property
    def schemes(self) -> dict[str, Scheme]:
        known = ((name, it.whole if type(it) is _Rows else it) for name, it in self._columns.items())
        return {name: infer_scheme(column) for name, column in known if isinstance(column, Tensor)}

    def set_initializer(self, initializer: Initializer, column: str | None = None) -> None:
        self._initializers = self._initializers | {column: initializer}

    def get_initializer(self, column: str | None = None) -> Initializer | None:
        return self._initializers.get(column, self._initializers.get(None))

    def initial_rows(self, name: str, like: Tensor, first: int, count: int) -> Tensor:
        """What `count` rows from `first` on hold before they are set."""
        initializer = self.get_initializer(name) or zero_initializer
        return initializer((count, *like.shape[1:]), like.dtype, like.device, slice(first, first + count))

    def with_columns(self, columns: dict[str, Any], num_rows: int) -> "Frame":
        """Another with these initializers. The `columns` are not checked."""
        frame = Frame.__new__(Frame)
        frame._columns, frame._initializers, frame.num_rows = columns, self._initializers, num_rows
        return frame

    def clone(self) -> "Frame":
        """It shares the tensors."""
        return self.with_columns(self._columns.copy(), self.num_rows)

    def subframe(self, rowids: Tensor) -> "Frame":
        """The rows with these ids, which must be in range, and must not change afterwards."""

        def rows(column: Any) -> Any:
            if type(column) is _Rows:
                whole, ids = column.whole, column.ids
                return _Rows(whole, rowids if ids is None else ids[rowids.to(ids.device)], column.device)
            if isinstance(column, LazyFeature):
                return column
            # Rows of a learnt feature have a gradient, in whatever mode they are sampled or first read.
            if column.requires_grad:
                with torch.enable_grad():
                    return column.index_select(0, rowids.to(column.device))
            return _Rows(column, rowids, column.device)

        return self.with_columns({name: rows(column) for name, column in self._columns.items()}, len(rowids))

    def origins(self) -> dict[str, tuple[Any, Tensor | None]]:
        """Without reading them, each feature's tensor, and which rows of that it is if not all."""
        return {name: (it.whole, it.ids) if type(it) is _Rows else (it, None) for name, it in self._columns.items()}

    def take(self, name: str, whole: Tensor, ids: Any) -> None:
        """Sets a feature to some rows of a tensor, or for `None` to all."""
        source = Frame({name: whole})
        self._columns |= (source if ids is None else source.subframe(torch.as_tensor(ids)))._columns

    def to(self, device: torch.device, **keywords: Any) -> "Frame":
        def moved(column: Any) -> Any:
            if type(column) is _Rows:
                return _Rows(column.whole, column.ids, device)
            return column if isinstance(column, LazyFeature) else column.to(device, **keywords)

        return self.with_columns({name: moved(column) for name, column in self._columns.items()}, self.num_rows)

    def update_row(self, rowids: Tensor, data: Mapping[str, Tensor]) -> None:
        """Sets some rows. In a new feature, the others get the initializer's values."""
        updated = {}
        for name, rows in data.items():
            check_rows(name, rows, len(rowids))
            old = self[name] if name in self else self.initial_rows(name, rows, 0, self.num_rows)
            check_scheme(name, rows, old)
            updated[name] = old.index_copy(0, rowids.to(old.device, torch.int64), rows)
        self._columns.update(updated)

    def appended(self, count: int, data: Mapping[str, Tensor]) -> "Frame":
        """Another with `count` more rows. Whichever side lacks a feature gets the initializer's values."""
        for name, rows in data.items():
            check_rows(name, rows, count)
        columns, first = {}, self.num_rows
        for name in dict.fromkeys([*self, *data]):
            # Without rows, a feature has no shape to keep.
            is_old = name in self and (first > 0 or name not in data)
            old = self[name] if is_old else self.initial_rows(name, data[name], 0, first)
            new = data[name] if name in data else self.initial_rows(name, old, first, count)
            check_scheme(name, new, old)
            columns[name] = torch.cat([old, new])
        return self.with_columns(columns, first + count)

    def __getstate__(self) -> tuple[dict[str, Any], dict[str | None, Initializer], int]:
        return dict(self), self._initializers, self.num_rows

    def __setstate__(self, state: tuple[dict[str, Any], dict[str | None, Initializer], int]) -> None:
        self._columns, self._initializers, self.num_rows = state


def check_rows(name: str, data: object, count: int) -> None:
    if not isinstance(data, Tensor):
        raise DGLError(f"the feature {name!r} is of type {type(data).__name__}; expected a tensor")
    if data.dim() == 0 or data.shape[0] != count:
        raise DGLError(f"the feature {name!r} has the shape {tuple(data.shape)}; expected {count} rows")


def check_scheme(name: str, new: Tensor, old: Tensor) -> None:
    if new.shape[1:] != old.shape[1:] or new.dtype != old.dtype:
        raise DGLError(f"the feature {name!r} has {infer_scheme(old)}, but the new rows have {infer_scheme(new)}")


def concatenated(frames: list[Frame], names: list[str] | None = None) -> Frame:
    """The frames' rows, one after another. Those with rows must all have the `names`, or else the same features."""
    count = sum(frame.num_rows for frame in frames)
    filled = [frame for frame in frames if frame.num_rows] or [max(frames, key=len)]
    wanted = list(filled[0]) if names is None else [name for name in names if count or name in filled[0]]
    for frame in filled:
        if odd := set(wanted).symmetric_difference(frame) if names is None else set(wanted).difference(frame):
            raise DGLError(f"the feature {min(odd)!r} is missing from some of the parts; expected it in all")
    columns = {}
    for name in wanted:
        parts = [frame[name] for frame in filled]
        if len({(part.shape[1:], part.dtype) for part in parts}) > 1:
            schemes = list(dict.fromkeys(map(infer_scheme, parts)))
            raise DGLError(f"the feature {name!r} has {schemes[0]} in one part, and {schemes[1]} in another")
        columns[name] = torch.cat(parts)
    return Frame().with_columns(columns, count)
