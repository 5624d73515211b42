"""Samplers and walks share one stream, so their results depend only on the seed and the calls so far."""

import random

import pytest

from .binding import api
from .flows import by_layers, by_neighbors
from .graphs import random_graph
from .support import in_fresh_process, on_another_thread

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


def test_a_process_starts_at_seed_zero_whatever_its_threads():
    code = f"""
        from libdgl.flows import by_neighbors
        from libdgl.graphs import Graph
        graph = {GRAPH}
        print([by_neighbors(graph.build(), graph.nodes, size=4), api.RandomWalk(graph.build(), graph.nodes, 2, 4)])
    """
    expected = str(after_seed(0, DRAWS["neighbors"], DRAWS["walks"]))
    assert [in_fresh_process(code, DYNGRAD_THREADS=count) for count in "13"] == [expected] * 2
