"""A graph as a plain list of edges, and the ways to give one to the library and to read it back."""

import random
from dataclasses import dataclass

from .binding import api

UNKNOWN = -1
READONLY_KINDS = ["readonly", "narrow"]
KINDS = ["mutable", *READONLY_KINDS]


@dataclass
class Graph:
    size: int
    edges: list

    @property
    def nodes(self):
        return list(range(self.size))

    @property
    def edge_ids(self):
        return list(range(len(self.edges)))

    @property
    def has_parallel_edges(self):
        return len(set(self.edges)) < len(self.edges)

    def reversed(self):
        return Graph(self.size, [(v, u) for u, v in self.edges])

    def out_row(self, *nodes):
        return [edge for node in nodes for edge, (u, _) in enumerate(self.edges) if u == node]

    def in_row(self, *nodes):
        return [edge for node in nodes for edge, (_, v) in enumerate(self.edges) if v == node]

    def between(self, u, v):
        return [edge for edge, pair in enumerate(self.edges) if pair == (u, v)]

    def successors(self, node):
        return [v for u, v in self.edges if u == node]

    def predecessors(self, node):
        return [u for u, v in self.edges if v == node]

    def listed(self, edge_ids):
        """Sources, destinations and ids, as the library lists edges."""
        return [self.edges[edge][0] for edge in edge_ids], [self.edges[edge][1] for edge in edge_ids], edge_ids

    def build(self, kind="readonly", flag=None):
        """A handle. A narrow graph is read-only with 32-bit ids. Unless given, the flag is true to the edges."""
        if flag is None:
            flag = int(self.has_parallel_edges) if kind == "mutable" else UNKNOWN
        sources, destinations, _ = self.listed(self.edge_ids)
        handle = api.GraphCreate(sources, destinations, flag, self.size, kind != "mutable")
        return api.ImmutableGraphAsNumBits(handle, 32) if kind == "narrow" else handle


# Two sources and one node that receives from both.
VEE = Graph(3, [(0, 2), (1, 2)])
# Parallel edges, a loop, a cycle, an isolated node, and ids in no order of the ends.
TANGLE = Graph(5, [(2, 3), (0, 3), (1, 3), (3, 0), (0, 3), (1, 1), (0, 1)])


def read(handle):
    sources, destinations, ids = api.GraphEdges(handle, "eid")
    assert ids == list(range(api.GraphNumEdges(handle)))
    return Graph(api.GraphNumVertices(handle), list(zip(sources, destinations, strict=True)))


def traits(handle):
    """Whether it is read-only, and its multigraph flag."""
    return api.GraphIsReadonly(handle), api.GraphIsMultigraph(handle)


def random_graph(rng, size, edge_count):
    return Graph(size, [(rng.randrange(size), rng.randrange(size)) for _ in range(edge_count)])


def graphs():
    """Edge cases, then seeded multigraphs from sparse to dense, each with a generator for further choices."""
    rng = random.Random(0)
    sizes = [(2, 6), (4, 3), (4, 14), (6, 6), (7, 12), (8, 30), (12, 9), (12, 24)]
    fixed = [Graph(0, []), Graph(3, []), Graph(1, [(0, 0), (0, 0)]), VEE, TANGLE]
    for graph in fixed + [random_graph(rng, *size) for size in sizes]:
        yield graph, rng


def some(rng, population, most=6):
    """Up to `most` members, with repeats."""
    return rng.choices(population, k=rng.randint(1, most)) if population else []


def distinct(values):
    return list(dict.fromkeys(values))


def joined(lists):
    return [value for values in lists for value in values]


def cut(values, sizes):
    assert sum(sizes) == len(values)
    rest = iter(values)
    return [[next(rest) for _ in range(size)] for size in sizes]
