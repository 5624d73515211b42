"""Topologies in pickles, threads, forked workers and processes that are short of memory."""

import copy
import multiprocessing
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from dyngrad import Topology
from dyngrad.topology import TopologyBuilder

GRAPH = Topology([1, 0, 1], [2, 2, 2], 4)
STORED = [
    GRAPH,
    Topology([], []),
    Topology.bipartite([0], [2]),
    Topology.batch([GRAPH, Topology([], []), GRAPH]),
    Topology.batch([GRAPH.block([2]), GRAPH.block([2, 0])]),
    GRAPH.bidirected(),
    GRAPH.block([2]),
]


def described(graph):
    maps = [getattr(graph, name).tolist() for name in ("parent_nodes", "parent_edges") if hasattr(graph, name)]
    return type(graph), graph, maps


def large_graph():
    return Topology(*np.random.default_rng(0).integers(20_000, size=(2, 200_000)), 20_000)


def sampled(graph, seed):
    return graph.sample_neighbors(range(100), [5, 5], seed=seed)


def run_python(program):
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.parametrize("graph", [*STORED, Topology.batch([])])
def test_pickles_and_copies(graph):
    protocols = range(pickle.HIGHEST_PROTOCOL + 1)
    for twin in [copy.copy(graph), copy.deepcopy(graph), *(pickle.loads(pickle.dumps(graph, p)) for p in protocols)]:
        assert described(twin) == described(graph)


def test_a_pickle_of_version_1_loads():
    graphs, builder = pickle.loads((Path(__file__).parent / "files/topologies-v1.pickle").read_bytes())
    assert list(map(described, graphs)) == list(map(described, STORED))
    assert builder.freeze() == GRAPH


def test_a_copied_builder_grows_alone():
    builder = TopologyBuilder(GRAPH)
    twin = copy.deepcopy(builder)
    twin.add_edge(0, 0)
    assert (builder.edge_count, twin.edge_count) == (3, 4)


def test_later_and_damaged_pickles_are_refused():
    restore, (version, (kind, counts, sources, targets)) = GRAPH.__reduce__()
    with pytest.raises(ValueError, match="has format 3, but this release reads up to 2"):
        restore(3, None)
    for state in [
        (kind, counts, sources, targets[4:]),
        (kind, counts[1:], sources, targets),
        ("?", counts, sources, targets),
    ]:
        with pytest.raises(ValueError, match="damaged"):
            restore(version, state)
    with pytest.raises(IndexError, match="out of range"):
        restore(version, (kind, counts, sources, b"\xff" * 12))


def test_threads_share_a_graph_that_is_not_indexed_yet():
    shared, alone = large_graph(), large_graph()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda seed: sampled(shared, seed).blocks, range(16)))
    assert results == [sampled(alone, seed).blocks for seed in range(16)]


def test_long_work_lets_other_threads_run():
    graph, is_wanted, has_run = large_graph(), threading.Event(), threading.Event()
    other = threading.Thread(target=lambda: is_wanted.wait() and has_run.set())
    interval = sys.getswitchinterval()
    # Now only a call that gives up the lock lets the other thread in.
    sys.setswitchinterval(1000)
    try:
        other.start()
        is_wanted.set()
        assert any(graph.is_multigraph and has_run.is_set() for _ in range(2000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
def test_forked_workers_sample_as_their_parent_does():
    graph = large_graph()
    expected = [list(map(described, sampled(graph, seed).blocks)) for seed in range(4)]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        samples = pool.starmap(sampled, [(graph, seed) for seed in range(4)])
    assert [list(map(described, sample.blocks)) for sample in samples] == expected


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the limit")
def test_results_beyond_the_memory_raise():
    calls = [
        "Topology([0], [2**31 - 2])",
        "Topology(range(2**31 - 1), [])",
        "Topology.batch([Topology([], [], 10**6)] * 2000)",
        "Topology([0] * 40_000, [0] * 40_000).line_graph()",
        "Topology([0] * 40_000, [0] * 40_000).block([0] * 40_000)",
        "Topology([], [], 10**5).sample_negative_edges(2 * 10**9)",
        "Topology([0], [0]).random_walks([0], 2 * 10**9)",
        "Topology([], []).split(np.zeros(10**7, np.int8))",
    ]
    program = f"""
import resource
import numpy as np
from dyngrad import Topology
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**30, used + 2**30))
for call in {calls}:
    try:
        eval(call)
    except Exception as error:
        print(type(error).__name__)
"""
    assert run_python(program) == ["MemoryError"] * len(calls)


def test_importing_leaves_out_the_optional_libraries():
    modules = run_python("import sys, dyngrad; dyngrad.Topology([0], [1])._repr_svg_(); print(*sys.modules)")
    assert "dyngrad._drawing" in modules
    assert not {"scipy", "networkx"} & set(modules)
    assert "pygraphviz" not in run_python("import sys, dyngrad; print(*sys.modules)")
