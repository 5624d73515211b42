"""The process outlives short memory, Ctrl-C and forks, and so does its work."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import dyngrad as dg
from dyngrad import nn

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs fork, timers and a limit on address space")

UNDER_A_CAP = """
import resource, sys
import numpy as np, dyngrad as dg
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + (300 << 20),) * 2)
with dg.Graph():
    weight = dg.Parameter([2.0])
    before = weight * 3
    before.item()
    weight.set([5.0])
    try:
        exec(sys.argv[1], {"dg": dg, "np": np, "weight": weight})
    except MemoryError:
        pass
with dg.Graph():
    assert (weight + 1).item() == 6
"""


@pytest.mark.parametrize(
    "code",
    [
        "dg.ones((40000, 1)).windows(20000, 0).sum().item()",
        "dg.ones(40_000_000)[::-1].sum().item()",
        "(dg.ones((4000, 1)) * dg.ones(4000) * weight).reshape(-1, 2, 1).sum(1).sum().backward()",
        "(dg.ones((3000, 1, 1)) + dg.ones((3000, 2)) * weight).swapaxes(0, 1).max(1).sum().backward()",
        "dg.ones(16_000_000).sort().sum().item()",
        "dg.ones(16_000_000).hardmax().sum().item()",
        "dg.ones(8)[np.zeros(20_000_000, int)].sum().item()",
        "list(dg.ones(30_000_000))",
        "import io; dg.data.read_trees(io.StringIO('(1 (2 a) (3 b))\\n' * 1_000_000))",
        "import io; dg.data.read_tagged(io.StringIO('a|X b|Y c|Z\\n' * 2_000_000))",
        "import io; dg.data.read_graphs(io.BytesIO(b''.join(b'%d,%d\\n' % (i, -i) for i in range(1_500_000))))",
        "with open('v.txt', 'w') as file: file.writelines(f'w{i} 1 2\\n' for i in range(3_000_000))\n"
        "dg.data.read_word_vectors('v.txt')",
        "dg.data.Vocabulary(map(str, range(10**7)))",
        "builder, ids = dg.topology.TopologyBuilder(dg.Topology([0], [0])), np.zeros(10**6, int)\n"
        "while True: builder.add_edges(ids, ids)",
        "dg.Topology([0], [6_000_000]).fold(lambda level: dg.ones((len(level.nodes), 1)))",
        "x = dg.ones(4)\nwhile True: x = x + x",
        "x = weight * 1\nfor _ in range(1_500_000): x = x.tanh()\nx.backward()",
        "kept = []\nwhile True: kept.append(bytes(1 << 16)), dg.concat([dg.ones(3)] * 20).tanh().sum().item()",
    ],
)
def test_short_memory_is_an_exception(code, tmp_path):
    environment = {**os.environ, "DYNGRAD_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", UNDER_A_CAP, code]
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


class Stall(dg.Operation):
    """The identity. Once armed, it takes long enough for signals to be looked at, and then one is waiting."""

    def __init__(self, armed):
        self.armed = armed

    def forward(self, x):
        return self.backward(x, None, None)

    def backward(self, gradient, result, x):
        if self.armed:
            self.armed.pop()
            time.sleep(0.15)
            signal.setitimer(signal.ITIMER_REAL, 0.002)
        return gradient


@pytest.fixture
def interrupting():
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    yield
    signal.signal(signal.SIGALRM, before)


@pytest.mark.usefixtures("interrupting")
def test_a_graph_goes_on_after_an_interrupt_and_no_gradient_is_half_added():
    def run(interrupts):
        dg.seed(1)
        words, layer, armed = nn.Embedding(4, 256), nn.Linear(256, 256), []
        with dg.Graph():
            x = Stall(armed)(words([1, 2] * 128))
            for _ in range(300):
                x = x + layer(x).tanh() / 100
            loss = Stall(armed)(x).mean()
            words.weight.set(np.zeros((4, 256)))
            for work in (loss.item, loss.backward, loss.backward):
                if interrupts:
                    before = layer.weight.grad
                    armed.append(True)
                    with pytest.raises(KeyboardInterrupt):
                        work()
                    np.testing.assert_array_equal(layer.weight.grad, before)
                work()
        return loss.item(), layer.weight.grad.tolist(), words.weight.grad.tolist()

    assert run(interrupts=True) == run(interrupts=False)


def test_a_child_forked_while_another_thread_computes_works():
    class Through(dg.Operation):
        def forward(self, x):
            return x

        def backward(self, gradient, result, x):
            return gradient

    layer, finished = nn.Linear(256, 256), threading.Event()
    trainer = dg.Trainer(layer, dg.optim.Sgd(1e-6))

    def work():
        with trainer.graph():
            Through()(layer(dg.ones((256, 256)))).tanh().sum().backward()
        trainer.step()

    def keep_working():
        while not finished.is_set():
            work()

    thread = threading.Thread(target=keep_working)
    thread.start()
    try:
        for _ in range(20):
            child = multiprocessing.get_context("fork").Process(target=work)
            child.start()
            child.join(60)
            child.kill()
            assert child.exitcode == 0
    finally:
        finished.set()
        thread.join()


def test_forked_workers_draw_apart_and_repeat():
    star = dg.Topology(range(1, 1000), [0] * 999)
    context = multiprocessing.get_context("fork")

    def draws(trainer):
        with dg.Graph():
            own = dg.random_uniform(4).tolist()
        with trainer.graph():
            trainers = dg.random_uniform(4).tolist()
        return own, trainers, dg.init.normal(4).tolist(), star.sample_neighbors([0], [10]).input_nodes.tolist()

    def run():
        dg.seed(1)
        trainer, queue, seen = dg.Trainer(dg.Parameter([0.0]), dg.optim.Sgd(1)), context.SimpleQueue(), []
        for _ in range(2):
            child = context.Process(target=lambda: queue.put(draws(trainer)))
            child.start()
            child.join()
            seen.append(queue.get())
        return [*seen, draws(trainer)]

    first = run()
    assert all(len({tuple(each) for each in kind}) == 3 for kind in zip(*first, strict=True))
    assert run() == first
