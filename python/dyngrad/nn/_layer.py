"""The base of the layers that the Rust library computes."""

from collections.abc import Iterable
from typing import Any, ClassVar, Generic, TypeVar

from .._module import Module
from .._native.core import Parameter
from .._native.model import Collection
from .._versions import check_version

Native = TypeVar("Native")

_PICKLE_FORMAT = 1


def as_tuple(setting: object) -> object:
    """A copy of a list that the caller cannot change. Anything else stays, for the extension to check."""
    return tuple(setting) if isinstance(setting, Iterable) and not isinstance(setting, str) else setting


class Layer(Module, Generic[Native]):
    """Its settings and parameters are its attributes, and the layer in Rust is made again whenever one is set."""

    # Which layer it is. Its parameters' names start with this in errors and drawings.
    _kind: ClassVar[str]
    _native_type: ClassVar[type[Any]]
    _native: Native

    def _create(self, **settings: object) -> None:
        vars(self).update(settings)
        collection = Collection()
        vars(self)["_native"] = self._native_type(collection, self)
        vars(self).update((name.removeprefix(f"{self._kind}/"), added) for name, added in collection.added())

    def _rebuild(self) -> None:
        own = {f"{self._kind}/{name}": value for name, value in vars(self).items() if isinstance(value, Parameter)}
        vars(self)["_native"] = self._native_type(Collection(own), self)

    def __setattr__(self, name: str, value: object) -> None:
        before = dict(vars(self))
        super().__setattr__(name, value)
        if "_native" in before and name in before:
            try:
                self._rebuild()
            except BaseException:
                vars(self).update(before)
                raise

    def __getstate__(self) -> tuple[int, dict[str, object]]:
        return _PICKLE_FORMAT, {name: value for name, value in vars(self).items() if name != "_native"}

    def __setstate__(self, state: tuple[int, dict[str, object]]) -> None:
        check_version(self, state[0], _PICKLE_FORMAT)
        # A setting that is newer than the pickle has its default.
        own_class = next(kind for kind in type(self).__mro__ if "_native_type" in vars(kind))
        hints, defaults = own_class.__annotations__, vars(own_class)["__init__"].__kwdefaults__ or {}
        vars(self).update({name: defaults[name] for name in defaults if hints.get(name, Parameter) is not Parameter})
        vars(self).update(state[1])
        self._rebuild()
