"""Kernel calls that are large enough to be shared among threads."""

import hashlib

import numpy as np

from .binding import api
from .kernels import EDGE, SOURCE, UNMAPPED, unwritten

NODES, EDGES, WIDTH = 1000, 12_000, 32


def digest():
    """A hash of the results and gradients."""
    rng, hashed = np.random.default_rng(0), hashlib.sha256()
    graph = api.GraphCreate(*rng.integers(NODES, size=(2, EDGES)), 1, NODES, True)
    left, right, arriving = (rng.random((rows, WIDTH), np.float32) for rows in (NODES, EDGES, NODES))
    # Rows that many nodes map to are where the order of summation could depend on the threads.
    crowded = [rng.integers(50, size=count) for count in (NODES, EDGES, NODES)]
    for reducer, maps in [("sum", [UNMAPPED] * 3), ("max", [UNMAPPED] * 3), ("sum", crowded)]:
        head = (reducer, "mul", graph, SOURCE, EDGE)
        result, *gradients = (unwritten(rows, WIDTH) for rows in (NODES, NODES, EDGES))
        api.KernelBinaryOpReduce(*head, left, right, result, *maps)
        api.KernelBackwardLhsBinaryOpReduce(*head, *maps, left, right, result, arriving, gradients[0])
        api.KernelBackwardRhsBinaryOpReduce(*head, *maps, left, right, result, arriving, gradients[1])
        for written in (result, *gradients):
            assert np.isfinite(written).all()
            hashed.update(written)
    api.GraphFree(graph)
    return hashed.hexdigest()
