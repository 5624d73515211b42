"""`load_pytorch`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import nn
from .._module import Model
from .._native.core import Parameter
from .._search import ModuleBase, _direct_parts, search
from . import settings
from .namesakes import Layout, Origin, layout_of, own_parameters
from .state_dict import Array, Renaming, Source, as_array, joined, read, renamer


@dataclass(frozen=True)
class LoadReport:
    """What a partial `load_pytorch` left out.

    Attributes:
        missing: The model's parameters that kept their values, by their names in `parameters()`.
        unused: The entries that nothing took, by their names in the state dict.
    """

    missing: list[str]
    unused: list[str]


def load_pytorch(model: Model, source: Source, *, rename: Renaming | None = None, partial: bool = False) -> LoadReport:
    """Gives the model's layers the weights of their namesakes in PyTorch or PyG. If it fails, nothing changes.

    The model's attributes, lists and dicts must have the names and indices of PyTorch's modules. Within a layer, names
    are mapped, weights transposed and gates reordered. A parameter outside any layer is copied as it is.

    Args:
        model: A module, or a list or dict of them.
        source: A state dict of tensors or arrays, the path of a safetensors file or of one from `torch.save`, or a
            module of PyTorch's. Only a module has settings, such as the number of heads, which are then checked too.
        rename: A dict that replaces whole parts of the source's names, as in `{"encoder.layer": "layers"}`, or a
            function of a name. `None` in place of a new name leaves the entry out.
        partial: Allows missing parameters and unused entries, which are otherwise a `ValueError`.
    """
    named, objects = search(model)
    loader = _Loader(source, rename)
    for path, holder in _holders(model, named, objects):
        loader.take(path, holder)
    missing = {name: loader.wanted.get(id(each), name) for name, each in named.items() if id(each) not in loader.values}
    unused = [original for name, original in loader.originals.items() if name not in loader.used]
    if loader.faults or ((missing or unused) and not partial):
        lines = list(dict.fromkeys(loader.faults))
        if not lines:
            lines += [f"missing: {_listed(f'{name} (from {key})' for name, key in missing.items())}"] * bool(missing)
            lines += [f"unused: {_listed(unused)}"] * bool(unused)
            lines.append("match the names with rename, or pass partial=True to load the rest")
        raise ValueError("\n  ".join(["load_pytorch: nothing was loaded", *lines]))
    for parameter in named.values():
        if id(parameter) in loader.values:
            parameter.set(loader.values[id(parameter)][1])
    return LoadReport(list(missing), unused)


class _Loader:
    """Gathers the parameters' new values by their `id`, and all that is wrong, without changing any."""

    def __init__(self, source: Source, rename: Renaming | None) -> None:
        entries, renamed = read(source), renamer(rename)
        self.originals: dict[str, str] = {}
        for original in entries:
            if (name := renamed(original)) is None:
                continue
            if not isinstance(name, str):
                raise TypeError(f"load_pytorch: rename gave {name!r} for {original!r}; expected a string or None")
            if self.originals.setdefault(name, original) != original:
                raise ValueError(f"load_pytorch: {self.originals[name]!r} and {original!r} are both renamed {name!r}")
        self.entries = {name: entries[original] for name, original in self.originals.items()}
        named_modules = getattr(source, "named_modules", None)
        self.modules: dict[str, Any] = dict(named_modules(remove_duplicate=False)) if named_modules else {}
        self.values: dict[int, tuple[str, Array]] = {}
        self.wanted: dict[int, str] = {}
        self.used: set[str] = set()
        self.faults: list[str] = []

    def take(self, path: str, holder: object) -> None:
        """Finds the values of a lone parameter, or of those in a module's own attributes."""
        if isinstance(holder, Parameter):
            self._take_parameter(holder, path, "", [Origin((path,))])
            return
        start = f"{path}." if path else ""
        entries = {name.removeprefix(start): value for name, value in self.entries.items() if name.startswith(start)}
        try:
            layout = layout_of(holder, entries)
            if causes := "; ".join(self._differences(path, holder, layout)):
                raise ValueError(causes)
        except ValueError as cause:
            # A layer for which the source has nothing is only missing.
            if entries:
                self.faults.append(f"{path or 'the model'} ({type(holder).__name__}) cannot be loaded: {cause}")
            return
        self.used.update(joined(path, key) for key in layout.ignored)
        for name, parameter in own_parameters(holder).items():
            origins = layout.origins.get(name, [Origin((name,))])
            self._take_parameter(parameter, joined(path, name), path, origins)

    def _differences(self, path: str, layer: object, layout: Layout) -> Iterator[str]:
        """Compares the layer with the module that its entries come from, if the source has modules."""
        keys = [key for origins in layout.origins.values() for origin in origins for key in origin.keys] or ["weight"]
        originals = ((key, self.originals.get(joined(path, key), "")) for key in keys)
        owners = {name.removesuffix(key).rstrip(".") for key, name in originals if f".{name}".endswith(f".{key}")}
        if len(owners) == 1 and (namesake := self.modules.get(owners.pop())) is not None:
            is_wrapper = isinstance(layer, nn.BatchNorm) and hasattr(namesake, "module")
            yield from settings.differences(layer, namesake.module if is_wrapper else namesake)

    def _take_parameter(self, parameter: Parameter, name: str, path: str, origins: list[Origin]) -> None:
        self.wanted.setdefault(id(parameter), " and ".join(joined(path, key) for key in origins[0].keys))
        for origin in origins:
            keys = [joined(path, key) for key in origin.keys]
            if not all(key in self.entries for key in keys):
                continue
            self.used.update(keys)
            label = " and ".join(repr(self.originals[key]) for key in keys)
            try:
                arrays = [as_array(self.originals[key], self.entries[key]) for key in keys]
                values = _converted(parameter, name, label, origin, arrays)
            except ValueError as fault:
                self.faults.append(str(fault))
                continue
            first, earlier = self.values.setdefault(id(parameter), (label, values))
            if earlier is not values and not np.array_equal(earlier, values, equal_nan=True):
                self.faults.append(f"{first} and {label} differ, but the model has only {name} for both")


def _converted(parameter: Parameter, name: str, label: str, origin: Origin, arrays: list[Array]) -> Array:
    if parameter.weight_type != "float32":
        raise ValueError(f"{name} is {parameter.weight_type}; load the model first, and then quantise it")
    shapes = " and ".join(str(list(array.shape)) for array in arrays)
    misfit = f"{label} of {shapes} does not fit {name} of {list(parameter.shape)}"
    try:
        values = np.asarray(origin.convert(*arrays))
    except (ValueError, IndexError):
        raise ValueError(misfit) from None
    if values.shape != parameter.shape:
        raise ValueError(f"{misfit}: it gives {list(values.shape)}. For another layout, rearrange the entry first")
    try:
        with np.errstate(over="raise"):
            return values.astype(np.float32, copy=False)
    except FloatingPointError:
        raise ValueError(f"{label} has values too large for float32") from None


def _holders(model: object, named: dict[str, Parameter], objects: list[object]) -> Iterator[tuple[str, object]]:
    """The modules with parameters, and the lone parameters, by dotted paths. One that is shared comes under each."""
    reached: set[int] = set()
    for path, holder in _walk("", model, ()):
        reached.update(map(id, [holder] if isinstance(holder, Parameter) else own_parameters(holder).values()))
        yield path, holder
    # The rest are behind closures, cells or other objects.
    modules = (each for each in objects if isinstance(each, ModuleBase))
    owners = {id(own): (name, module) for module in modules for name, own in own_parameters(module).items()}
    for name, parameter in named.items():
        if id(parameter) not in reached:
            attribute, holder = owners.get(id(parameter), ("", parameter))
            reached.update(map(id, own_parameters(holder).values() if attribute else ()))
            yield joined(*name.removesuffix(attribute).split("/")), holder


def _walk(path: str, whole: object, ancestors: tuple[int, ...]) -> Iterator[tuple[str, object]]:
    if isinstance(whole, Parameter):
        yield path, whole
        return
    if id(whole) in ancestors or (parts := _direct_parts(whole)) is None:
        return
    if isinstance(whole, ModuleBase):
        parts = [(key, part) for key, part in parts if not isinstance(part, Parameter)]
        if own_parameters(whole):
            yield path, whole
    if isinstance(whole, nn.PerRelation):  # As PyG's HeteroConv names them.
        parts = [(key, part) for key, part in parts if key != "layers"] + [
            (f"convs.<{source}___{name}___{target}>", layer)
            for source, relations in whole.layers.items()
            for name, targets in relations.items()
            for target, layer in targets.items()
        ]
    for key, part in parts:
        yield from _walk(joined(path, str(key)), part, (*ancestors, id(whole)))


def _listed(names: Iterable[str], limit: int = 12) -> str:
    every = list(names)
    return ", ".join(every[:limit]) + (f", and {len(every) - limit} more" if len(every) > limit else "")
