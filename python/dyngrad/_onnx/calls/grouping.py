"""Algorithms on lists of ids, as whole-array operations."""

from .. import core as c
from ..core import INT, Dim, Value


def starts(sizes: Value) -> Value:
    return c.cumsum(sizes) - sizes


def runs(sizes: Value, count: Dim | None = None) -> tuple[Value, Value]:
    """For runs of those sizes, end to end: each element's run, and its place in that."""
    count = count or c.total(sizes)
    owners = c.alias(c.cumsum(c.bincount(c.cumsum(sizes), count + 1))[:-1], [count])
    return owners, c.arange(count) - starts(sizes)[owners]


def places_in(ids: Value, count: Dim) -> Value:
    """Where each id below `count` first comes in the list, or -1."""
    first = c.scattered(c.arange(ids.shape[0]), ids, count, "min", 2**62)
    return c.where(first < ids.shape[0], first, -1)


def is_first(ids: Value, count: Dim) -> Value:
    return c.equal(places_in(ids, count)[ids], c.arange(ids.shape[0]))


def compact(keys: Value) -> Value:
    """Ids below the list's length, which are equal where the keys are. No key is negative."""
    order = c.argsort(keys)
    in_order = keys[order]
    is_new = c.cast(in_order > c.alias(c.pad(in_order, 0, 1, 0, -1)[:-1], keys.shape), INT)
    return c.scattered(c.cumsum(is_new) - 1, order, keys.shape[0])


class Groups:
    """The items that share each key below `count`, in order."""

    def __init__(self, keys: Value, count: Dim) -> None:
        self.order, self.sizes = c.argsort(keys), c.bincount(keys, count)
        self._starts, length = starts(self.sizes), keys.shape[0]
        # Each item's place in its group.
        self.ranks = c.scattered(c.arange(length), self.order, length) - self._starts[keys]

    def item(self, keys: Value, ranks: Value) -> Value:
        """Or -1, where the group is smaller."""
        return c.pad(self.order, 0, 0, 1, -1)[c.where(ranks < self.sizes[keys], self._starts[keys] + ranks, -1)]

    def join(self, keys: Value) -> tuple[Value, Value]:
        """All pairs of a place in `keys` and an item with that key."""
        places, ranks = runs(self.sizes[keys])
        return places, self.order[self._starts[keys][places] + ranks]
