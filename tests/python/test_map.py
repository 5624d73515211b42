"""`dg.map` gives the results of a plain loop, with the reads of the longest example."""

import threading
import traceback

import numpy as np
import pytest

import dyngrad as dg
from dyngrad import nn


def reads(profiler):
    return sum(entry.count for entry in profiler.reads)


def halvings(start):
    x, count = dg.array(start) * 1, 0
    while x > 1:
        x, count = x / 2, count + 1
    return count


class Decoder(dg.Module):
    def __init__(self):
        self.words, self.mix, self.output = (
            dg.Parameter(dg.init.normal((64, 8)), table=True),
            nn.Linear(16, 8),
            nn.Linear(8, 64),
        )

    @dg.cell
    def step(self, x, h):
        return self.mix(dg.concat([x, h])).tanh()

    def __call__(self, first):
        words, h, loss = [first], dg.zeros(8), 0
        while len(words) == 1 or (len(words) < 20 and words[-1] % 5):
            h = self.step(self.words[words[-1]], h)
            scores = self.output(h)
            words.append(int(scores.argmax()))
            loss = loss + scores.cross_entropy(words[-1])
        return words, loss


def test_decoders_make_the_reads_of_the_longest_and_give_the_results_of_a_loop():
    outcomes = []
    for mapper in [map, dg.map]:
        dg.seed(1)
        decoder = Decoder()
        with dg.Profiler() as profiler, dg.Graph():
            words, losses = zip(*mapper(decoder, range(64)), strict=True)
            dg.sum(losses).backward()
        outcomes.append((words, np.array(decoder.words.grad), reads(profiler)))
    (words, gradient, loop_reads), mapped = outcomes
    steps = [len(own) - 1 for own in words]
    assert mapped[0] == words and min(steps) < max(steps)
    np.testing.assert_allclose(mapped[1], gradient, atol=1e-4)
    assert (loop_reads, mapped[2]) == (sum(steps) + 1, max(steps) + 1)


def test_it_takes_iterables_as_the_built_in_does():
    with dg.Graph():
        assert dg.map(lambda a, b: halvings(a) + b, iter([2, 8, 4]), (10, 20)) == [11, 23]
        assert dg.map(halvings, []) == []
        assert dg.map(lambda _: None, "ab") == [None, None]
        assert dg.map(lambda pair: pair, [(1,), (), (1, 2)]) == [(1,), (), (1, 2)]
        with pytest.raises(TypeError, match="at least one iterable"):
            dg.map(halvings)
        with pytest.raises(TypeError, match="expected a function first"):
            dg.map([1], halvings)


def test_an_example_may_have_a_graph_of_its_own():
    def alone(start):
        with dg.Graph():
            count = halvings(start)
        return count

    assert dg.map(alone, [2, 8]) == [1, 3]
    with dg.Graph() as graph:
        assert dg.map(lambda start: (alone(start), halvings(start), dg.Graph.current() is graph), [2, 8]) == [
            (1, 1, True),
            (3, 3, True),
        ]


def test_nested_maps_share_their_rounds():
    with dg.Profiler() as profiler, dg.Graph():
        assert dg.map(lambda starts: dg.map(halvings, starts), [[2, 16], [], [8, 1, 4]]) == [[1, 4], [], [3, 0, 2]]
    assert reads(profiler) == 5


@pytest.mark.parametrize("kind", [ValueError, KeyboardInterrupt, StopIteration])
def test_an_exception_cancels_the_others_and_keeps_its_traceback(kind):
    cleaned = []

    def faulty():
        halvings(2)
        raise kind("example 2")

    def example(index):
        try:
            return faulty() if index == 2 else halvings(1e6)
        finally:
            cleaned.append(index)
            if index != 2:
                assert (dg.array(index) * 2).item() == 2 * index

    with dg.Graph():
        with pytest.raises(kind, match="example 2") as raised:
            dg.map(lambda part: dg.map(example, part), [[0, 1], [2, 3]])
        assert traceback.extract_tb(raised.tb)[-1].name == "faulty"
        assert cleaned == [2, 3, 0, 1]
        assert dg.map(halvings, [4]) == [2]


def test_examples_that_wait_in_batch_norm_are_cancelled_too():
    norm = nn.BatchNorm(2)
    with dg.Graph():
        with pytest.raises(ValueError, match="BatchNorm: the input is"):
            dg.map(norm, [np.ones((2, 2)), np.ones((2, 3))])
        assert norm(np.eye(2)).shape == (2, 2)


def test_a_model_for_one_graph_equals_the_same_on_a_batch():
    random = np.random.default_rng(0)
    graphs = [(dg.Topology(*random.integers(0, n, (2, 2 * n)), n), random.normal(size=(n, 3))) for n in [1, 4, 2, 6]]
    outcomes = []
    for is_mapped in [False, True]:
        dg.seed(1)
        layer, norm = nn.Gin(3, 4), nn.BatchNorm(4)

        def model(topology, x, layer=layer, norm=norm):
            return topology.readout(norm(layer(topology, x)).tanh(), "sum")

        with dg.Graph():
            topologies, features = zip(*graphs, strict=True)
            y = (
                dg.concat(dg.map(model, topologies, features), 0)
                if is_mapped
                else model(dg.Topology.batch(topologies), np.concatenate(features))
            )
            averages = norm.running_mean.numpy()
            y.square().sum().backward()
            outcomes.append([y.numpy(), averages, np.array(norm.gain.grad)])
    for joined, mapped in zip(*outcomes, strict=True):
        np.testing.assert_allclose(mapped, joined, atol=1e-4)


def test_a_cell_or_a_fold_may_read():
    @dg.cell
    def magnitude(x):
        return x if (x * 1).sum() > 0 else -x

    def depth(length):
        def step(level):
            below = level.reduce(level.child_states()) if level.has_children else dg.zeros((len(level.nodes), 1))
            return magnitude(-below - 1)

        return dg.Topology.from_edges([(at, at + 1) for at in range(length)]).fold(step)[-1].item()

    with dg.Graph():
        assert dg.map(depth, [1, 4, 2]) == [2, 5, 3]


def test_deep_calls_and_many_examples():
    def descend(depth):
        return descend(depth - 1) if depth else halvings(4)

    with dg.Graph(training=False):
        assert dg.map(descend, [800, 0, 300]) == [2, 2, 2]
        assert dg.map(halvings, [4] * 5000) == [2] * 5000


def test_threads_map_side_by_side():
    results = {}

    def work(start):
        with dg.Graph():
            results[start] = [dg.map(halvings, [start, 2 * start]) for _ in range(50)]

    threads = [threading.Thread(target=work, args=(2**power,)) for power in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {2**power: [[power, power + 1]] * 50 for power in range(4)}
