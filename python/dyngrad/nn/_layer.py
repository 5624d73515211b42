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
    """Its settings and parameters are its attributes, and the layer in Rust is made again whenever one is set.

    A setting cannot change if the layer would then have made other parameters.
    """

    # Which layer it is. Its parameters' names start with this in errors and drawings.
    _kind: ClassVar[str]
    _native_type: ClassVar[type[Any]]
    _native: Native

    def _create(self, **settings: object) -> None:
        vars(self).update(settings)
        collection = Collection()
        vars(self)["_native"] = self._native_type(collection, self)
        vars(self).update((name.removeprefix(f"{self._kind}/"), added) for name, added in collection.added())

    @classmethod
    def _own_class(cls) -> type:
        """The library's class, of which this may be a user's subclass."""
        return next(kind for kind in cls.__mro__ if "_native_type" in vars(kind))

    def _collection(self) -> Collection:
        own = vars(self).items()
        return Collection({f"{self._kind}/{name}": value for name, value in own if isinstance(value, Parameter)})

    def _rebuild(self) -> None:
        vars(self)["_native"] = self._native_type(self._collection(), self)

    def __setattr__(self, name: str, value: object) -> None:
        before = dict(vars(self))
        if "_native" not in before or name not in before:
            super().__setattr__(name, value)
            return
        former = self._collection()
        self._native_type(former, self)
        is_list = isinstance(value, list) and name in self._own_class().__annotations__
        try:
            super().__setattr__(name, as_tuple(value) if is_list else value)
            self._change(name, former)
        except BaseException:
            vars(self).update(before)
            raise

    def _change(self, name: str, former: Collection) -> None:
        """Makes the layer again, if it asks for the parameters that it asked of the `former` collection."""
        present = self._collection()
        try:
            vars(self)["_native"] = self._native_type(present, self)
        except ValueError:
            # It stopped early, so what it did not ask for says nothing.
            self._check_requests(name, [each for each in present.requests() if each not in former.requests()], former)
            raise
        old, new = former.requests(), present.requests()
        self._check_requests(name, [each for each in new + old if (each in old) != (each in new)], former)

    def _check_requests(self, name: str, changed: list[tuple[str, list[int], str]], former: Collection) -> None:
        if not changed:
            return
        whole, shape, _ = first = changed[0]
        parameter, old = whole.removeprefix(f"{self._kind}/"), former.requests()
        if first not in old and any(each[:2] == (whole, shape) for each in old):
            cause = f"it decides how the parameter {parameter!r} starts; call `set` on that, or make a new layer"
        else:
            cause = f"it shapes the parameters, such as {parameter!r}; make a new layer"
        raise ValueError(f"{type(self).__name__}: {name} cannot change, since {cause}") from None

    def __getstate__(self) -> tuple[int, dict[str, object]]:
        return _PICKLE_FORMAT, {name: value for name, value in vars(self).items() if name != "_native"}

    def _other_defaults(self, stored: dict[str, object]) -> dict[str, object]:
        """The defaults of settings that its own class does not declare, such as a recurrent unit's."""
        return {}

    def __setstate__(self, state: tuple[int, dict[str, object]]) -> None:
        check_version(self, state[0], _PICKLE_FORMAT)
        # A setting that is newer than the pickle has its default.
        own_class = self._own_class()
        hints, defaults = own_class.__annotations__, vars(own_class)["__init__"].__kwdefaults__ or {}
        defaults = {f"has_{name}" if f"has_{name}" in hints else name: value for name, value in defaults.items()}
        vars(self).update({name: defaults[name] for name in defaults if hints.get(name, Parameter) is not Parameter})
        vars(self).update(self._other_defaults(state[1]) | state[1])
        self._rebuild()
