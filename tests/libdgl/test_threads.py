"""Callers on several threads, the kernels' own threads, and forks."""

import random
import threading
from pathlib import Path

import pytest

from .binding import Failure, api
from .graphs import Graph, random_graph, read
from .support import PATIENCE, in_background, in_fresh_process
from .workload import digest


@pytest.fixture(scope="module")
def expected_digest():
    return digest()


def at_once(*functions):
    barrier = threading.Barrier(len(functions))

    def run(function):
        barrier.wait(PATIENCE)
        return function()

    return [future.result(PATIENCE) for future in [in_background(run, function) for function in functions]]


def test_threads_race_to_ask_a_new_graph_its_first_questions(kind):
    graph = random_graph(random.Random(0), 300, 5000)

    def ask(handle):
        return api.GraphInEdges_1(handle, 7), api.GraphOutEdges_1(handle, 7), api.GraphIsMultigraph(handle)

    expected = graph.listed(graph.in_row(7)), graph.listed(graph.out_row(7)), 1
    for handle in [graph.build(kind) for _ in range(5)]:
        assert at_once(*[lambda handle=handle: ask(handle)] * 4) == [expected] * 4


def test_readers_see_whole_changes_while_threads_add_edges():
    handle = Graph(3, []).build("mutable")

    def write():
        for _ in range(100):
            api.GraphAddEdges(handle, [0, 1], [2, 2])

    def watch():
        return {api.GraphInDegree(handle, 2) % 2 for _ in range(200)}

    assert at_once(write, write, watch, watch) == [None, None, {0}, {0}]
    assert read(handle) == Graph(3, [(0, 2), (1, 2)] * 200)


def test_of_threads_that_use_and_free_the_same_graphs_one_frees_each():
    handles = [Graph(3, [(0, 1)]).build() for _ in range(200)]

    def free_all():
        freed = []
        for handle in handles:
            try:
                assert api.GraphOutDegree(handle, 0) == 1
                api.GraphFree(handle)
                freed.append(handle)
            except Failure as failure:
                assert "internal error" not in str(failure)
        return freed

    assert sorted(sum(at_once(*[free_all] * 4), [])) == sorted(handles)


def test_kernels_run_from_several_threads(expected_digest):
    assert at_once(digest, digest) == [expected_digest] * 2


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="counts threads in /proc")
@pytest.mark.parametrize(
    "variables, count",
    [
        ({"DYNGRAD_THREADS": "1", "OMP_NUM_THREADS": "3"}, 1),
        ({"DYNGRAD_THREADS": "5", "OMP_NUM_THREADS": "1"}, 5),
        ({"OMP_NUM_THREADS": "3"}, 3),
    ],
    ids=str,
)
def test_the_environment_sets_the_threads_and_no_bit_depends_on_them(expected_digest, variables, count):
    printed = in_fresh_process(f"""
        from libdgl.workload import digest
        os.environ.update({variables})
        before = len(os.listdir("/proc/self/task"))
        print(digest(), 1 + len(os.listdir("/proc/self/task")) - before)
    """)
    assert printed.split() == [expected_digest, str(count)]


def test_a_forked_child_runs_kernels_after_its_parent_started_threads(expected_digest):
    code = f"""
        import signal
        from libdgl.workload import digest
        digest()
        if os.fork() == 0:
            signal.alarm({PATIENCE})
            print(digest(), flush=True)
            os._exit(0)
        print(os.wait()[1])
    """
    assert in_fresh_process(code, DYNGRAD_THREADS="2").split() == [expected_digest, "0"]


def test_a_child_forked_while_another_thread_makes_calls_can_make_its_own():
    printed = in_fresh_process(f"""
        import signal, threading
        from libdgl.graphs import TANGLE

        def work():
            graph = TANGLE.build()
            api.RandomWalk(graph, [0], 2, 2), fetch("dyngrad.version"), api.GraphFree(graph)

        def keep_working():
            while not stop.is_set():
                work()

        stop, statuses = threading.Event(), set()
        threading.Thread(target=keep_working).start()
        while len(statuses) < 40 and not any(status for _, status in statuses):
            if os.fork() == 0:
                signal.alarm({PATIENCE // 4})
                work()
                os._exit(0)
            statuses.add(os.wait())
        stop.set()
        print({{status for _, status in statuses}})
    """)
    assert printed == "{0}"
