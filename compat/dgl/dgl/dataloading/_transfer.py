"""Samples on their way from a loader's worker to the model, without the rows that the whole graph has too."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from torch import Tensor

from ..base import NID, DGLError
from ..frame import Frame, LazyFeature
from ..heterograph import DGLGraph


def mapped(item: Any, function: Callable[[Any], Any]) -> Any:
    """With `function` applied to all graphs and tensors, through dicts, lists and tuples."""
    if isinstance(item, Mapping):
        return {key: mapped(each, function) for key, each in item.items()}
    if isinstance(item, list | tuple):
        items = [mapped(each, function) for each in item]
        return getattr(type(item), "_make", type(item))(items)
    return function(item) if isinstance(item, DGLGraph | Tensor) else item


def _frames(g: DGLGraph) -> list[Frame]:
    return g._node_frames + g._edge_frames


def without_gradients(g: DGLGraph) -> DGLGraph:
    """For a worker. What `restored` gives back has them again."""
    g = g.clone()
    for frame in _frames(g):
        frame.update({name: x.detach() if x.requires_grad else x for name, x in frame.items() if isinstance(x, Tensor)})
    return g


class _Reference(LazyFeature):
    """Rows, or for `None` all, of a feature in the whole graph's frame with this place."""

    def __init__(self, place: int, name: str, ids: Tensor | None) -> None:
        super().__init__(name)
        # An array goes through the pipe, where each tensor would take a file of its own.
        self.place, self.ids = place, None if ids is None else ids.numpy()


def stripped(item: Any, whole: DGLGraph) -> Any:
    origins = {id(x): (at, name) for at, frame in enumerate(_frames(whole)) for name, x in frame.items()}

    def strip(g: Any) -> Any:
        for frame in _frames(g := g.clone()) if isinstance(g, DGLGraph) else ():
            for name, (x, ids) in frame.origins().items():
                frame.update({name: _Reference(*origins[id(x)], ids)} if id(x) in origins else {})
        return g

    return mapped(item, strip)


def _with_parents(g: DGLGraph, whole: DGLGraph) -> Iterator[tuple[Frame, Callable[[], Frame]]]:
    for frame, name in zip(g._node_frames, g.ntypes, strict=True):
        yield frame, lambda name=name: whole._node_frames[whole.get_ntype_id(name)]  # type: ignore[misc]
    for frame, key in zip(g._edge_frames, g.canonical_etypes, strict=True):
        yield frame, lambda key=key: whole._edge_frames[whole.get_etype_id(key)]  # type: ignore[misc]


def restored(item: Any, whole: DGLGraph, device: Any) -> Any:
    """On the `device`, with the features that were stripped or asked for."""

    def restore(g: Any) -> Any:
        for frame, parent in _with_parents(g, whole) if isinstance(g, DGLGraph) else ():
            for name, (mark, _) in frame.origins().items():
                if isinstance(mark, _Reference):
                    frame.take(name, _frames(whole)[mark.place][str(mark.name)], mark.ids)
                elif isinstance(mark, LazyFeature):
                    if (wanted := mark.name or name) not in parent():
                        raise DGLError(f"the sampler asks for the feature {wanted!r}, but the graph has {[*parent()]}")
                    frame.take(name, parent()[wanted], frame[NID] if mark.id_ is None else mark.id_)
        return g.to(device)

    return mapped(item, restore)
