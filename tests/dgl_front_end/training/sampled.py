"""A mean-aggregating network on Cora, trained on the NodeFlows that another process sends over loopback."""

import signal
import subprocess
import sys

import dgl.function as fn
import torch
from dgl.contrib.sampling import NeighborSampler, SamplerReceiver
from torch import nn
from torch.nn.functional import cross_entropy, dropout

import library

from .cora import Cora
from .sampler import EPOCHS, HOPS

UNITS, LEAST_ACCURACY, MOST_SECONDS = 32, 77, 300


class MeanNetwork(nn.Module):
    def __init__(self, features, classes):
        super().__init__()
        self.features = features
        self.layers = nn.ModuleList([nn.Linear(features.shape[1], UNITS), nn.Linear(UNITS, classes)])

    def forward(self, flow):
        hidden = self.features[flow.layer_parent_nid(0)]
        for block, layer in enumerate(self.layers):
            flow.layers[block].data["h"] = layer(dropout(hidden.relu(), 0.5, self.training))
            flow.block_compute(block, fn.copy_src("h", "m"), fn.sum("m", "total"))
            hidden = flow.layers[block + 1].data["total"] / flow.layer_in_degree(block + 1).to(torch.float32)[:, None]
        return hidden


def train(model, cora, receiver):
    """Returns each epoch's mean loss."""
    optimizer, losses = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4), []
    for _ in range(EPOCHS):
        seeds, total = [], 0
        for flow in receiver:
            nodes = flow.layer_parent_nid(-1)
            loss = cross_entropy(model(flow), cora.labels[nodes])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            seeds += nodes.tolist()
            total += loss.item() * len(nodes)
        assert sorted(seeds) == sorted(cora.train.tolist()), "an epoch must bring each training node once"
        losses.append(total / len(seeds))
    return losses


def main(data):
    print(f"Sampled training on Cora, {library.prove()}", flush=True)
    torch.manual_seed(0)
    cora, address = Cora(data), f"127.0.0.1:{library.free_port()}"
    model = MeanNetwork(cora.features, cora.classes)

    # Stock would wait for ever on a sampler that has died.
    signal.alarm(MOST_SECONDS)
    sampler = library.start("training.sampler", data, address, stdin=subprocess.PIPE, **library.wanted())
    try:
        receiver = SamplerReceiver(cora.graph, address, 1)
        losses = train(model, cora, receiver)
        sampler.communicate()
        assert sampler.returncode == 0, f"the sampler ended with status {sampler.returncode}"
    finally:
        sampler.kill()

    [whole_graph] = NeighborSampler(cora.graph, len(cora.graph), cora.graph.number_of_edges(), HOPS)
    accuracy = cora.accuracy(model.eval()(whole_graph), cora.test)
    print(f"  loss {losses[0]:.3f} to {losses[-1]:.3f} in {EPOCHS} epochs; test accuracy {accuracy:.1f}%", flush=True)
    assert accuracy >= LEAST_ACCURACY, f"expected at least {LEAST_ACCURACY}%"


if __name__ == "__main__":
    main(*sys.argv[1:])
