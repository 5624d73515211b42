"""Samplers and walks share one stream, so after a seed their results depend only on it and the calls so far."""

import random

import pytest

from .binding import api
from .flows import by_layers, by_neighbors
from .graphs import random_graph
from .support import PATIENCE, in_fresh_process, on_another_thread

GRAPH = random_graph(random.Random(0), 12, 100)
DRAWS = {
    "neighbors": lambda: by_neighbors(GRAPH.build(), GRAPH.nodes, size=4),
    "layers": lambda: by_layers(GRAPH.build(), GRAPH.nodes, size=4),
    "walks": lambda: api.RandomWalk(GRAPH.build(), GRAPH.nodes, 2, 4),
    "restarts": lambda: api.RandomWalkWithRestart(GRAPH.build(), GRAPH.nodes, 0.5, 6, 0, 0),
    "double steps": lambda: api.BipartiteSingleSidedRandomWalkWithRestart(GRAPH.build(), GRAPH.nodes, 0.5, 6, 0, 0),
}


def after_seed(seed, *draws):
    api.set_seed(seed)
    return [draw() for draw in draws]


@pytest.mark.parametrize("name", DRAWS)
def test_a_seed_repeats_a_sequence_of_different_results(name):
    draw = DRAWS[name]
    first, second = after_seed(7, draw, draw)
    assert first != second
    assert after_seed(7, draw, lambda: on_another_thread(draw)) == [first, second]
    assert first not in after_seed(8, draw) + after_seed(2**32 + 7, draw)


@pytest.mark.parametrize("name", DRAWS)
def test_every_function_advances_the_same_stream(name):
    assert after_seed(7, DRAWS[name], DRAWS["walks"])[1:] != after_seed(7, DRAWS["walks"])


@pytest.mark.parametrize("sample", [by_neighbors, by_layers])
@pytest.mark.parametrize("most", [1, 4])
def test_batches_do_not_depend_on_how_many_a_call_makes(sample, most):
    handle = GRAPH.build()
    [at_once] = after_seed(7, lambda: sample(handle, GRAPH.nodes, size=2))
    api.set_seed(7)
    in_parts = [sample(handle, GRAPH.nodes, size=2, first=first, most=most) for first in range(0, 6, most)]
    assert sum(in_parts, []) == at_once


def printed_by(program, **variables):
    """The lines of a program in a new process. `draw` prints one, and `child` calls a function in a forked child."""
    code = f"""
        import signal
        from libdgl.flows import by_neighbors
        from libdgl.graphs import Graph
        graph = {GRAPH}
        def draw():
            flows = by_neighbors(graph.build(), graph.nodes, size=4)
            print([flows, api.RandomWalk(graph.build(), graph.nodes, 2, 4)], flush=True)
        def child(work=draw):
            if os.fork() == 0:
                signal.alarm({PATIENCE})
                work()
                os._exit(0)
            assert os.wait()[1] == 0
        {program}
    """
    return in_fresh_process(code, **variables).splitlines()


FAMILY = "child(); child(); draw(); child(); child(lambda: (child(), draw())); draw()"


def test_without_a_seed_every_call_process_and_child_draws_anew():
    assert len({*printed_by(FAMILY), *printed_by(FAMILY)}) == 14


def test_after_a_seed_children_draw_apart_and_the_program_repeats_whatever_its_threads():
    first, again = (printed_by(f"api.set_seed(0); {FAMILY}", DYNGRAD_THREADS=count) for count in "13")
    assert first == again and len(set(first)) == 7
    api.set_seed(0)
    assert [first[2], first[6]] == [str([DRAWS["neighbors"](), DRAWS["walks"]()]) for _ in range(2)]


def test_a_child_that_sets_a_seed_gets_that_seeds_draws():
    in_parent, in_child = printed_by("api.set_seed(5); draw(); child(lambda: (api.set_seed(5), draw()))")
    assert in_parent == in_child
