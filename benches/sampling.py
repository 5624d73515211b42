"""Times a loader's batches on generated typed graphs of 5 and 50 million edges, and reports their memory.

A batch's cost should follow its sample, so the larger graph may take at most three times as long.
It needs psutil, and about 5 GB of memory.
"""

import argparse
import multiprocessing
import statistics
from concurrent.futures import ProcessPoolExecutor
from time import process_time
from typing import Any, NamedTuple

import numpy as np
import psutil

import dyngrad as dg

BATCH, FANOUTS, BATCHES = 512, [10, 5], 60
CASES = "Nodes", "Links", "Links, by weight", "Links, by time"
# Each relation's share of the edges. Their reverses come on top.
SHARES = {("user", "buys", "item"): 0.7, ("user", "follows", "user"): 0.25, ("item", "has", "tag"): 0.05}
EDGES_PER_NODE = {"user": 25, "item": 100, "tag": 5000}


class Result(NamedTuple):
    seconds: float
    sampled_edges: float
    setup_seconds: float
    resident_bytes: int


def generated(edge_count: int, random: np.random.Generator) -> dg.TypedTopology:
    """A few targets have most of the edges, as popular items do. Their ids are scattered."""
    counts = {name: edge_count // each for name, each in EDGES_PER_NODE.items()}
    edges = {}
    for (source, name, target), share in SHARES.items():
        size = round(share * edge_count)
        ranks = (random.random(size) ** 3 * counts[target]).astype(np.int32)
        ids = random.permutation(counts[target]).astype(np.int32)
        edges[source, name, target] = random.integers(counts[source], size=size, dtype=np.int32), ids[ranks]
    return dg.TypedTopology(edges, counts).with_reverses()


def loader_for(case: str, graph: dg.TypedTopology, random: np.random.Generator) -> dg.data.Loader[Any]:
    count, rules = graph.edge_counts["buys"], dict[str, Any]()
    if case.endswith("weight"):
        rules["weights"] = dict.fromkeys(["buys", "rev_buys"], random.random(count, np.float32))
    if case.endswith("time"):
        rules["times"] = {"buys": random.integers(10**9, size=count), ...: None}
    sampler = dg.NeighborSampler(graph, FANOUTS, **rules)
    if case == "Nodes":
        return dg.data.NodeLoader(sampler, node_type="user", batch_size=BATCH, shuffle=True, seed=1)
    return dg.data.LinkLoader(sampler, relation="buys", batch_size=BATCH, shuffle=True, seed=1)


def measure(case: str, edge_count: int) -> Result:
    random, before = np.random.default_rng(1), psutil.Process().memory_info().rss
    graph = generated(edge_count, random)
    start = process_time()
    loader = loader_for(case, graph, random)
    loader.batch(0)  # The first builds the indexes.
    setup, seconds, edges = process_time() - start, [], []
    for step in range(1, BATCHES + 1):
        start = process_time()
        batch = loader.batch(step)
        seconds.append(process_time() - start)
        edges.append(sum(sum(block.edge_counts.values()) for block in batch.blocks))
    resident = psutil.Process().memory_info().rss - before
    return Result(statistics.median(seconds), statistics.mean(edges), setup, resident)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, nargs=2, default=[5_000_000, 50_000_000])
    sizes = parser.parse_args().edges
    print(f"Each cell is for {sizes[0]:,} and {sizes[1]:,} edges.\n")
    print(
        "| Batch | Milliseconds | Ratio | Sampled edges | Indexing, seconds | Memory, MB |\n|---|---|---|---|---|---|"
    )
    # A new process for each, so that its memory is its own.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for case in CASES:
            small, large = pool.map(measure, [case] * 2, sizes)
            cells = [
                f"{small.seconds * 1e3:.1f}, {large.seconds * 1e3:.1f}",
                f"{large.seconds / small.seconds:.2f}",
                f"{small.sampled_edges / 1e3:.0f}k, {large.sampled_edges / 1e3:.0f}k",
                f"{small.setup_seconds:.1f}, {large.setup_seconds:.1f}",
                f"{small.resident_bytes / 1e6:.0f}, {large.resident_bytes / 1e6:.0f}",
            ]
            print("|", " | ".join([case, *cells]), "|", flush=True)
