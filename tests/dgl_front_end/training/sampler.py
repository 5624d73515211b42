"""Samples neighbourhoods of Cora's training nodes, and sends them to the trainer at the address that is named."""

import sys

import numpy as np
import torch
from dgl.contrib.sampling import NeighborSampler, SamplerSender

import library

from .cora import Cora

EPOCHS, BATCH, FAN_OUT, HOPS = 40, 35, 4, 2


def main(data, address):
    print(f"  sampler: {library.prove()}", flush=True)
    np.random.seed(0)
    torch.manual_seed(0)
    cora, sender = Cora(data), SamplerSender({0: address})
    for _ in range(EPOCHS):
        for flow in NeighborSampler(cora.graph, BATCH, FAN_OUT, HOPS, seed_nodes=cora.train, shuffle=True):
            sender.send(flow, 0)
        sender.signal(0)
    # Stays connected until the trainer has read everything.
    sys.stdin.read()


if __name__ == "__main__":
    main(*sys.argv[1:])
