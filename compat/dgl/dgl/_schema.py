"""A graph's types of nodes and edges."""

import functools
from typing import TypeAlias

from .base import DGLError

Canonical: TypeAlias = tuple[str, str, str]
Etype: TypeAlias = str | Canonical | None
# The ids of its source's and its destination's types, around its name.
Relation: TypeAlias = tuple[int, str, int]


class Schema:
    """Types by id. In a block, the first `source_count` node types are the sources', and names repeat after those."""

    def __init__(self, ntypes: tuple[str, ...], relations: tuple[Relation, ...], source_count: int | None) -> None:
        self.ntypes, self.relations, self.source_count = ntypes, relations, source_count
        self.canonical: list[Canonical] = [(ntypes[u], name, ntypes[v]) for u, name, v in relations]
        every, reached = range(len(ntypes)), {v for _, _, v in relations}
        self.is_unibipartite = source_count is not None or reached.isdisjoint(u for u, _, _ in relations)
        if source_count is not None:
            reached = set(every[source_count:])
        self.sources = {ntypes[at]: at for at in every if not (self.is_unibipartite and at in reached)}
        self.targets = {ntypes[at]: at for at in every if not self.is_unibipartite or at in reached}

    def ntype_id(self, ntype: str | None) -> int:
        if ntype is None:
            if len(self.ntypes) != 1:
                raise DGLError(f"the graph has the node types {list(self.ntypes)}, so one must be named")
            return 0
        if self.is_unibipartite and isinstance(ntype, str) and ntype[:4] in ("SRC/", "DST/"):
            return self.side_id(ntype[4:], is_source=ntype[0] == "S")
        return _find(self.targets | self.sources, ntype, "node")

    def side_id(self, ntype: str | None, is_source: bool) -> int:
        side, kind = (self.sources, "source node") if is_source else (self.targets, "destination node")
        if ntype is not None:
            return _find(side, ntype, kind)
        if len(side) != 1:
            raise DGLError(f"the graph has the {kind} types {list(side)}, so one must be named")
        return next(iter(side.values()))

    def etype_id(self, etype: Etype) -> int:
        if etype is None:
            if len(self.relations) != 1:
                raise DGLError(f"the graph has the edge types {self.canonical}, so one must be named")
            return 0
        found = [at for at, own in enumerate(self.canonical) if etype == own or etype == own[1]]
        if len(found) > 1:
            raise DGLError(f"the edge type {etype!r} could be any of {[self.canonical[at] for at in found]}")
        if not found:
            raise DGLError(f"there is no edge type {etype!r}; the graph has {self.canonical}")
        return found[0]


def _find(known: dict[str, int], name: object, kind: str) -> int:
    if not isinstance(name, str) or name not in known:
        raise DGLError(f"there is no {kind} type {name!r}; the graph has {sorted(known)}")
    return known[name]


@functools.lru_cache(maxsize=256)
def schema_of(ntypes: tuple[str, ...], relations: tuple[Relation, ...], source_count: int | None = None) -> Schema:
    return Schema(ntypes, relations, source_count)


def named_schema(ntypes: list[str], canonical: list[Canonical], targets: list[str] | None = None) -> Schema:
    """With the types of `targets` it is a block's, whose sources have the `ntypes`."""
    first = 0 if targets is None else len(ntypes)
    relations = tuple((ntypes.index(u), name, first + (targets or ntypes).index(v)) for u, name, v in canonical)
    return schema_of((*ntypes, *(targets or ())), relations, None if targets is None else first)


PLAIN = schema_of(("_N",), ((0, "_E", 0),))
PLAIN_BLOCK = schema_of(("_N", "_N"), ((0, "_E", 1),), 1)
