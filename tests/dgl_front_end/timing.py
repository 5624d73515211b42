"""Times one pass of each workload that is named on standard input, and answers each with a line of JSON."""

import json
import sys
from functools import lru_cache
from time import perf_counter

import dgl
import dgl.function as fn
import numpy as np
import torch

import library
from speed import WORKLOADS

FIELDS = {"copy_src": ["x"], "copy_edge": ["w"], "src_mul_edge": ["x", "w"]}


def benchmark_graph(nodes, edges):
    """Both ends of an edge favour the same few nodes, which are scattered. Every node has a self-loop."""
    rng = np.random.RandomState(0)
    by_popularity = rng.permutation(nodes)
    ends = by_popularity[(nodes * rng.rand(2, edges) ** 2).astype(np.int64)]
    graph = dgl.DGLGraph(multigraph=True)
    graph.add_nodes(nodes)
    graph.add_edges(*torch.from_numpy(np.hstack([ends, np.tile(np.arange(nodes), (2, 1))])))
    graph.readonly()
    return graph


@lru_cache(maxsize=None)
def normal(seed, *shape):
    torch.manual_seed(seed)
    return torch.randn(shape)


def one_pass(graph, features, message, reducer, edge_width):
    graph.ndata["x"] = normal(0, len(graph), features).detach().requires_grad_()
    if "w" in FIELDS[message]:
        graph.edata["w"] = normal(1, graph.number_of_edges(), edge_width or features).detach().requires_grad_()
    upstream = normal(2, len(graph), features)
    inputs = [graph.ndata["x"] if field == "x" else graph.edata["w"] for field in FIELDS[message]]

    start = perf_counter()
    graph.update_all(getattr(fn, message)(*FIELDS[message], "m"), getattr(fn, reducer)("m", "y"))
    output = graph.ndata.pop("y")
    middle = perf_counter()
    gradients = torch.autograd.grad(output, inputs, upstream)
    end = perf_counter()

    # Parallel edges tie for the maximum, and stock gives each of them the whole gradient.
    comparable = [output] if reducer == "max" else [output, *gradients]
    norms = [tensor.detach().norm(dim=1).double().norm().item() for tensor in comparable]
    return {"forward": middle - start, "backward": end - middle, "both": end - start, "norms": norms}


def main(nodes, edges, features):
    proof, graph = library.prove(), benchmark_graph(nodes, edges)
    print(json.dumps(proof), flush=True)
    for line in sys.stdin:
        print(json.dumps(one_pass(graph, features, *WORKLOADS[line.strip()])), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
