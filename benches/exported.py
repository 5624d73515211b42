"""Exported models beside their own ONNX files in ONNX Runtime, on one thread. It prints requests a second.

python benches/exported.py [--rounds 5]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime

import dyngrad as dg
from dyngrad import nn

RANDOM = np.random.default_rng(0)
BATCH = 32


class Tagger(dg.Module):
    def __init__(self):
        self.words, self.encoder = nn.Embedding(20_000, 128), nn.BiRnn(nn.Lstm, 128, [128, 128])
        self.output, self.crf = nn.Linear(256, 17), nn.Crf(17)

    def __call__(self, ids):
        return self.crf.decode(self.output(self.encoder.scan(self.words(ids))))


class Gat(dg.Module):
    def __init__(self, inputs):
        self.first, self.second = nn.Gat(inputs, 8, heads=8), nn.Gat(64, 7)

    def __call__(self, graph, x):
        looped = graph.with_self_loops()
        return self.second(looped, self.first(looped, x).elu())


def graph_request(nodes, edges, inputs):
    graph = dg.Topology(*RANDOM.integers(nodes, size=(2, edges)), nodes)
    return {"graph": graph, "x": RANDOM.normal(size=(nodes, inputs)).astype(np.float32)}


def workloads():
    sentences = [{"ids": RANDOM.integers(20_000, size=length)} for length in RANDOM.integers(3, 40, size=256)]
    yield "tagger, 3 to 39 words", Tagger(), sentences
    yield "GAT, 10 to 49 nodes", Gat(64), [graph_request(n, 3 * n, 64) for n in RANDOM.integers(10, 50, size=512)]
    yield "GAT, Cora's size", Gat(1433), [graph_request(2708, 10_556, 1433) for _ in range(4)]


def feed(request):
    """ONNX has lists in place of a topology."""
    if (graph := request.get("graph")) is None:
        return request
    lists = {"graph_sources": graph.sources, "graph_targets": graph.targets}
    return lists | {"graph_node_count": np.array(graph.node_count), "x": request["x"]}


def ways_to_run(model, requests, folder):
    dg.export(model, folder / "model.dyngrad", **requests[0])
    dg.export_onnx(model, folder / "model.onnx", **requests[0])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    ours, theirs = (
        dg.load_exported(folder / "model.dyngrad"),
        onnxruntime.InferenceSession(folder / "model.onnx", options),
    )
    feeds, batches = list(map(feed, requests)), [requests[at : at + BATCH] for at in range(0, len(requests), BATCH)]
    np.testing.assert_allclose(ours(**requests[-1]), theirs.run(None, feeds[-1])[0], atol=1e-3)

    def fresh(request):
        """A topology keeps its indexes, which a new request would not have."""
        graph = request.get("graph")
        return request | {"graph": dg.Topology(graph.sources, graph.targets, graph.node_count)} if graph else request

    return {
        "ONNX Runtime": lambda: [theirs.run(None, each) for each in feeds],
        "one at a time": lambda: [ours(**fresh(each)) for each in requests],
        f"in batches of {BATCH}": lambda: [ours.run_batch(map(fresh, batch)) for batch in batches],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    dg.set_thread_count(1)
    dg.seed(1)
    for name, model, requests in workloads():
        with tempfile.TemporaryDirectory() as folder:
            ways = ways_to_run(model, requests, Path(folder))
        best = dict.fromkeys(ways, 0.0)
        for _ in range(rounds):
            for way, run in ways.items():
                start = time.process_time()
                run()
                best[way] = max(best[way], len(requests) / (time.process_time() - start))
        print(f"{name}: " + "; ".join(f"{way} {speed:,.0f}" for way, speed in best.items()))


if __name__ == "__main__":
    main()
