"""The names of a typed graph's relations, and dicts by relation or by type."""

from typing import Any, NamedTuple, TypeVar

Value = TypeVar("Value")


class Relation(NamedTuple):
    """A kind of edge: the type that its edges start at, its name, and the type that they end at.

    It equals the plain tuple of those three.
    """

    source: str
    name: str
    target: str

    def __repr__(self) -> str:
        return repr(tuple(self))


class _Named(dict[Any, Value]):
    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class ByType(_Named[Value]):
    """A dict by node type, whose error for an unknown one gives the others. A copy is a plain dict."""

    def __missing__(self, key: object) -> Value:
        raise KeyError(f"there is no node type {key!r}; the types are {list(self)}")


class ByRelation(_Named[Value]):
    """A dict by `Relation`, in which `[name]` finds the only relation of that name. A copy is a plain dict."""

    def __missing__(self, key: object) -> Value:
        found = [relation for relation in self if relation.name == key]
        if len(found) > 1:
            raise KeyError(f"several relations are called {key!r}; give one of {found}")
        if not found:
            raise KeyError(f"there is no relation {key!r}; the relations are {list(self)}")
        return self[found[0]]
