"""Seeded random graphs and data."""

from dataclasses import dataclass

import dgl
import numpy as np
import torch

# In stock, the order of a read-only graph's rows depends on which direction was asked for first.
FORMS = ("mutable", "read-only", "read-only after in_degrees", "read-only after out_degrees")
PLAIN_FORMS, READ_ONLY_FORMS = FORMS[:2], FORMS[1:]


@dataclass
class Sample:
    name: str
    nodes: int
    edges: np.ndarray

    @property
    def multigraph(self):
        return len(set(map(tuple, self.edges))) < len(self.edges)

    def build(self, form):
        graph = dgl.DGLGraph(multigraph=self.multigraph)
        graph.add_nodes(self.nodes)
        if len(self.edges):
            graph.add_edges(*self.edges.T.tolist())
        if form != "mutable":
            graph.readonly()
        if " after " in form:
            getattr(graph, form.split()[-1])()
        return graph


def simple(seed, nodes, edges):
    """No parallel edges. Has self-loops, and the last node is isolated."""
    pairs = np.random.RandomState(seed).choice((nodes - 1) ** 2, edges, replace=False)
    return Sample(f"simple graph {seed}", nodes, np.stack(np.divmod(pairs, nodes - 1), axis=1))


def skewed(seed, nodes, edges):
    """A few nodes have most of the edges, many of them parallel. The last node is isolated."""
    rng = np.random.RandomState(seed)
    ends = ((nodes - 1) * rng.rand(edges, 2) ** 2).astype(np.int64)
    return Sample(f"multigraph {seed}", nodes, rng.permutation(nodes - 1)[ends])


def acyclic(seed, nodes, edges):
    rng = np.random.RandomState(seed)
    ends = np.sort([rng.choice(nodes, 2, replace=False) for _ in range(edges)])
    return Sample(f"acyclic graph {seed}", nodes, rng.permutation(nodes)[ends])


def tree(seed, nodes):
    rng = np.random.RandomState(seed)
    ends = rng.permutation([(child, rng.randint(child)) for child in range(1, nodes)])
    return Sample(f"tree {seed}", nodes, rng.permutation(nodes)[ends])


def without_dead_ends(seed, nodes, edges):
    ring = np.stack([np.arange(nodes), np.roll(np.arange(nodes), 1)], axis=1)
    return Sample(f"connected graph {seed}", nodes, np.concatenate([skewed(seed, nodes, edges).edges, ring]))


SIMPLE, MULTIGRAPH, LARGE = simple(1, 12, 45), skewed(2, 10, 40), skewed(3, 150, 1200)
SMALL = [SIMPLE, MULTIGRAPH]
ACYCLIC = [acyclic(4, 20, 45), tree(5, 25)]
GRAPHS = [*SMALL, LARGE, *ACYCLIC, simple(6, 30, 20)]
CONNECTED = [without_dead_ends(7, 12, 30), without_dead_ends(8, 60, 300)]
EDGELESS = Sample("no edges", 4, np.empty((0, 2), np.int64))


def from_edges(edges, readonly=False):
    return dgl.DGLGraph(edges, multigraph=len(set(edges)) < len(edges), readonly=readonly)


def values(rng, *shape):
    """Of either sign and near 1 in size, so that quotients and long products stay in range."""
    return torch.tensor(rng.uniform(0.5, 1.5, shape) * rng.choice([-1, 1], shape), dtype=torch.float32)


def some_nodes(graph, rng, repeats=False):
    return torch.tensor(rng.choice(len(graph), len(graph) // 2 + 1, replace=repeats))


def some_edges(graph, rng, repeats=False):
    return torch.tensor(rng.choice(graph.number_of_edges(), graph.number_of_edges() // 2 + 1, replace=repeats))


def add_features(graph, rng, gradients=False):
    """Sets `x` on the nodes and `w` on the edges, and returns both."""
    x = graph.ndata["x"] = values(rng, len(graph), 3).requires_grad_(gradients)
    w = graph.edata["w"] = values(rng, graph.number_of_edges(), 3).requires_grad_(gradients)
    return x, w


def with_gradients(output, inputs, rng):
    """The output, and the inputs' gradients of a weighted sum of it."""
    gradients = torch.autograd.grad(output, inputs, values(rng, *output.shape), allow_unused=True)
    return {"output": output, "gradients": gradients}
