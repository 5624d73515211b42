"""Threads, forks, and whatever might end the interpreter."""

import inspect
import multiprocessing
import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dyngrad as dg
from dyngrad import nn
from dyngrad._native import ops


class Model(dg.Module):
    def __init__(self):
        self.words = nn.Embedding(20, 64)
        self.lstm = nn.Lstm(64, 256)

    @dg.cell
    def squash(self, h):
        return h.tanh() * 2

    def __call__(self, word):
        return dg.sum(self.squash(h) for _ in range(4) for h in self.lstm(self.words([word, 1, 2]) + dg.zeros(1)))


MODEL = Model()


def predict(word):
    with dg.Graph(training=False):
        return MODEL(word).item()


def test_threads_share_a_model():
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(predict, list(range(20)) * 5)) == [predict(word) for word in range(20)] * 5


def test_gradients_from_threads_add_up_while_a_trainer_steps():
    model = Model()

    def work(word):
        with dg.Graph():
            model(word).backward()

    for word in range(16):
        work(word)
    expected = model.words.weight.grad
    model.clear_gradients()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(16)))
        assert_allclose(model.words.weight.grad, expected, rtol=1e-3, atol=1e-3)
        trainer = dg.Trainer(model, dg.optim.Adam())
        list(pool.map(lambda word: (work(word), trainer.step()), range(16)))
    assert trainer.steps == 16


def test_threads_may_even_share_a_graph(graph):
    x = dg.ones((50, 50))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda i: (x @ x * i)[0, 0].item(), range(99))) == [50 * i for i in range(99)]


def test_long_work_releases_the_interpreter(graph):
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: (go.wait(), ran.append(True)))
    other.start()
    x = dg.ones((600, 600))
    interval = sys.getswitchinterval()
    # Now only a release lets the other thread in.
    sys.setswitchinterval(1000)
    try:
        go.set()
        assert any((x @ x).sum().item() and ran for _ in range(500))
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers(method):
    with dg.Graph():
        # Large enough to start the pool's threads before the fork.
        (dg.ones((500, 500)) @ dg.ones((500, 500))).numpy()
    layer = nn.Linear(500, 500)
    with multiprocessing.get_context(method).Pool(2) as pool:
        results = pool.map_async(large_product, [layer] * 2).get(timeout=120)
    assert results == [large_product(layer)] * 2


def large_product(layer):
    with dg.Graph():
        return layer(dg.ones((500, 500))).sum().item()


def test_any_thread_count_gives_the_same_bits():
    layer, results = nn.Linear(500, 500), []
    for count in (1, 3, 2):
        dg.set_thread_count(count)
        assert f"{count} thread" in dg.device_name()
        results.append(large_product(layer))
    assert len(set(results)) == 1
    with pytest.raises(ValueError, match="0"):
        dg.set_thread_count(0)


def test_import_needs_only_numpy():
    script = """if True:
        import sys, numpy
        before = set(sys.modules)
        import dyngrad
        print({name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names - {"numpy"})
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "{'dyngrad'}"


def test_random_calls_raise_or_work():
    choose = random.Random(0).choice
    topologies = [dg.Topology([0, 1], [1, 2]), dg.Topology([], []), dg.Topology.bipartite([0, 1], [0, 0])]
    methods = "at_sources at_targets at_edges aggregate edge_softmax readout".split()
    functions = [getattr(ops, name) for name in ops.__all__] + [getattr(t, m) for t in topologies for m in methods]
    others = [0, 1, 2, 3, -1, -2, 0.5, np.nan, 2**31, 2**62, 2**63, -(2**63), None, "same", "max", True]
    others += [[], [0], [1, 0], (2, 3), (0, -1), [[0, 1]], (2**62, 0), [1] * 9]
    shapes = [(), (0,), (1,), (3,), (2, 3), (3, 3), (0, 3), (3, 0), (2, 3, 3), (1, 3, 3, 3), (1,) * 8]
    worked = 0
    for _ in range(20_000):
        with dg.Graph():
            function = choose(functions)
            count = len(inspect.signature(function).parameters)
            arrays = [choose([dg.array, dg.Parameter])(np.ones(choose(shapes))) for _ in range(count)]
            args = [
                choose([array, choose(others)] if i else [array] * 3 + [choose(others)])
                for i, array in enumerate(arrays)
            ]
            try:
                result = function(*args[: choose([count, count, choose(range(count)) + 1])])
                result = result.reduce() if isinstance(result, dg.Messages) else result
                if isinstance(result, dg.Expr) and result.size < 1000:
                    result.sum().backward()
                    worked += 1
            except (ValueError, TypeError, IndexError, OverflowError, MemoryError):
                pass
            except RuntimeError as error:
                assert "gradient would be lost" in str(error)
    assert worked > 5000


@pytest.mark.parametrize(
    "choose",
    [
        dg.set_device,
        lambda name: dg.Graph(device=name),
        lambda name: dg.Trainer(dg.nn.Linear(1, 1), dg.optim.Sgd(1), device=name),
    ],
)
def test_a_device_that_is_not_there_is_an_error(choose):
    before = dg.device_name()
    with pytest.raises(ValueError, match='there is no device "tpu"'):
        choose("tpu")
    with pytest.raises(RuntimeError, match="cannot use GPU 999|the feature `gpu`"):
        choose("gpu:999")
    assert dg.device_name() == before
