"""A graph's features, its scopes, and its copies on other devices."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

import torch
from torch import Tensor

from .._ids import checked_idtype
from .._schema import Etype
from ..base import DGLError
from ..frame import Frame, Initializer, Scheme
from .structure import CPU, FORMATS, Structure


class Features(Structure):
    def _store(self, frame: Frame, data: Mapping[str, Any], rows: Tensor | None = None) -> None:
        """Sets features for all `rows`, or for some. If one is refused, none is set."""
        for name, value in data.items():
            if isinstance(value, Tensor) and value.device != self._device:
                raise DGLError(
                    f"the feature {name!r} is on {value.device}, but the graph is on {self._device}; move one with `to`"
                )
        if rows is not None:
            frame.update_row(rows, data)
        else:
            frame.update(data if len(data) == 1 else Frame(data, frame.num_rows))

    def node_attr_schemes(self, ntype: str | None = None) -> dict[str, Scheme]:
        return self._node_frames[self.get_ntype_id(ntype)].schemes

    def edge_attr_schemes(self, etype: Etype = None) -> dict[str, Scheme]:
        return self._edge_frames[self.get_etype_id(etype)].schemes

    def set_n_initializer(self, initializer: Initializer, field: str | None = None, ntype: str | None = None) -> None:
        """Says what nodes get for a feature that they lack, in place of zeros."""
        self._node_frames[self.get_ntype_id(ntype)].set_initializer(initializer, field)

    def set_e_initializer(self, initializer: Initializer, field: str | None = None, etype: Etype = None) -> None:
        self._edge_frames[self.get_etype_id(etype)].set_initializer(initializer, field)

    def local_var(self) -> Self:
        """A graph whose features can be set without changing this one's. It shares the tensors."""
        return self._copy()

    def clone(self) -> Self:
        """A graph that can be changed without changing this one. It shares the tensors."""
        return self._copy()

    @contextlib.contextmanager
    def local_scope(self) -> Iterator[None]:
        """The features that are set within it are forgotten at its end. So is any change to the nodes or edges."""
        before = self._node_frames, self._edge_frames, self._edges, self._batch_nodes, self._batch_edges
        self._node_frames = [frame.clone() for frame in self._node_frames]
        self._edge_frames = [frame.clone() for frame in self._edge_frames]
        try:
            yield
        finally:
            self._node_frames, self._edge_frames, self._edges, self._batch_nodes, self._batch_edges = before

    def to(self, device: Any, **kwargs: Any) -> Self:
        """The graph with its features and ids on a device. The structure stays on the CPU too."""
        # As in DGL, a device's name always gives a copy.
        if device is None or device == self._device:
            return self
        moved = self._copy()
        moved._device = device = named_device(device)
        moved._node_frames = [frame.to(device, **kwargs) for frame in self._node_frames]
        moved._edge_frames = [frame.to(device, **kwargs) for frame in self._edge_frames]
        return moved

    def cpu(self) -> Self:
        return self.to(CPU)

    def astype(self, idtype: torch.dtype | None) -> Self:
        """The graph with another `idtype`."""
        if idtype is None or checked_idtype(idtype) == self._idtype:
            return self
        converted = self._copy()
        converted._idtype = idtype
        return converted

    def formats(self, formats: str | Iterable[str] | None = None) -> Any:
        """A copy that reports these formats, or else the report. Whatever it says, indexes are built when needed."""
        allowed, created = self._formats
        if formats is None:
            return {"created": list(created), "not created": [each for each in allowed if each not in created]}
        wanted = {formats} if isinstance(formats, str) else set(formats)
        if not wanted or not wanted.issubset(FORMATS):
            raise DGLError(f"the formats are {sorted(wanted)}; expected some of {FORMATS}")
        copy, allowed = self._copy(), [each for each in FORMATS if each in wanted]
        copy._formats = allowed, [each for each in created if each in wanted] or allowed[:1]
        return copy

    def create_formats_(self) -> None:
        """Builds the indexes now, so that a loader's workers share them."""
        for each in (own.topology for own in self._edges if own.count):
            each.in_degree(0), each.out_degree(0)
        self._formats = (self._formats[0],) * 2

    def materialize_data(self) -> Self:
        """Copies the rows that a subgraph has so far only referred to."""
        for frame in self._node_frames + self._edge_frames:
            frame.update(dict(frame))
        return self

    def is_pinned(self) -> bool:
        return False

    def pin_memory_(self) -> Self:
        """It changes nothing, since no GPU reads the structure where it lies."""
        return self

    unpin_memory_ = pin_memory_

    def record_stream(self, stream: Any) -> Self:
        for frame in self._node_frames + self._edge_frames:
            for tensor in frame.values():
                tensor.record_stream(stream)
        return self

    def long(self) -> Self:
        return self.astype(torch.int64)

    def int(self) -> Self:
        return self.astype(torch.int32)


def named_device(device: Any) -> torch.device:
    """As a tensor there reports it, so that `cuda` is the current GPU."""
    return CPU if device == "cpu" or device == CPU else torch.empty(0, device=device).device
