"""Graphs, arrays and NodeFlows that pass between processes."""

import os
import pickle
import traceback
from contextlib import contextmanager
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import dgl.function as fn
import numpy as np
import torch
from dgl.contrib import graph_store
from dgl.contrib.sampling import SamplerReceiver, SamplerSender

import library

from .flows import full_flows, layout
from .plain import plain, rows
from .registry import case, on_graphs, ours_only, refusal
from .samples import CONNECTED, SMALL, add_features

FORK = get_context("fork")
PATIENCE = 20
SHARED_MEMORY = Path("/dev/shm")


@contextmanager
def in_processes(*functions):
    """Runs each function in a process of its own. Gives a function that waits for all their results."""

    def report(function, pipe):
        try:
            library.prove()
            pipe.send_bytes(pickle.dumps((None, plain(function()))))
        except Exception:
            pipe.send_bytes(pickle.dumps((traceback.format_exc(), None)))

    def result(pipe):
        assert pipe.poll(PATIENCE), f"no result within {PATIENCE} s"
        failure, value = pickle.loads(pipe.recv_bytes())
        assert not failure, failure
        return value

    pipes = [FORK.Pipe() for _ in functions]
    processes = [FORK.Process(target=report, args=(function, end)) for function, (_, end) in zip(functions, pipes)]
    try:
        for process in processes:
            process.start()
        yield lambda: [result(pipe) for pipe, _ in pipes]
    finally:
        for process in processes:
            process.join(2)
            process.kill()


def shared_objects(name):
    return sorted(path.name[len(name) :] for path in SHARED_MEMORY.glob(f"{name}*"))


@case
def shared_arrays():
    name = f"dyngrad_array_{os.getpid()}"
    refusal(graph_store.empty_shared_mem, f"/{name}", False, (2, 3))
    created = graph_store.empty_shared_mem(f"/{name}", True, (2, 3))
    opened, fresh = graph_store.empty_shared_mem(f"/{name}", False, (2, 3)), created.asnumpy()
    created.copyfrom(np.arange(6, dtype=np.float32).reshape(2, 3))
    before = shared_objects(name)
    del created
    return fresh, opened, before, shared_objects(name)


@on_graphs([{"edge_dir": "in"}, {"edge_dir": "out"}], samples=SMALL, forms=["read-only"])
def store(graph, rng, edge_dir, workers=2):
    name, port, serving = f"dyngrad_store_{os.getpid()}_", library.free_port(), FORK.Event()
    x, w = add_features(graph, rng)

    def serve():
        options = {"multigraph": graph.is_multigraph, "edge_dir": edge_dir, "port": port}
        server = graph_store.create_graph_store_server(graph, name, "shared_mem", workers, **options)
        server.ndata["x"], server.edata["w"] = x, w
        objects = shared_objects(name)
        serving.set()
        server.run()
        return objects

    def work():
        assert serving.wait(PATIENCE)
        shared = graph_store.create_graph_from_store(name, "shared_mem", port)
        shared.init_ndata("y", (len(graph), 3), "float32")
        shared.update_all(fn.u_mul_e("x", "w", "m"), fn.sum("m", "y"))
        seen = plain(
            [shared.all_edges("all", "eid"), rows(shared), dict(shared.nodes[:].data), shared.edges[:].data["w"]]
        )
        shared.destroy()
        return seen

    try:
        with in_processes(*[work] * workers, serve) as results:
            seen = results()
        return seen, shared_objects(name)
    finally:
        # A server that had to be killed leaves its objects behind.
        for ending in shared_objects(name):
            (SHARED_MEMORY / (name + ending)).unlink()


@on_graphs(samples=CONNECTED, forms=["read-only"])
def two_senders_and_a_receiver(graph, rng, epochs=2):
    address, epoch_over = f"127.0.0.1:{library.free_port()}", FORK.Barrier(3, timeout=PATIENCE)

    def send(seeds):
        sender = SamplerSender({0: address})
        for _ in range(epochs):
            for flow in full_flows(graph, 4, num_hops=2, seed_nodes=seeds, add_self_loop=True):
                sender.send(flow, 0)
            sender.signal(0)
            # The receiver counts end signals without asking whose they are.
            epoch_over.wait()

    def receive():
        receiver, received = SamplerReceiver(graph, address, 2), []
        for _ in range(epochs):
            flows = sorted(receiver, key=lambda flow: int(flow.layer_parent_nid(-1)[0]))
            received.append([layout(flow) for flow in flows])
            epoch_over.wait()
        return received

    with in_processes(receive, *(partial(send, seeds) for seeds in torch.arange(len(graph)).chunk(2))) as results:
        return results()


@ours_only
def a_sender_that_dies_is_an_error():
    graph, address = CONNECTED[0].build("read-only"), f"127.0.0.1:{library.free_port()}"

    def send_and_die():
        sender = SamplerSender({0: address})
        sender.send(full_flows(graph, 4)[0], 0)
        os._exit(1)

    with in_processes(send_and_die):
        flows = iter(SamplerReceiver(graph, address, 1))
        assert next(flows).layer_parent_nid(-1).tolist() == [0, 1, 2, 3]
        refusal(next, flows)
