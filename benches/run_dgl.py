"""The graph workloads in DGL 2.x.

usage: run_dgl.py gcn|gat|sample THREADS
"""

import os
import sys

os.environ.update(OMP_NUM_THREADS=sys.argv[2], DGLBACKEND="pytorch")

import dgl
import torch
import torch.nn.functional as F
from workload import GRAPH, graph, measure

name = sys.argv[1]
src, dst, x, labels = map(torch.from_numpy, graph())
g = dgl.graph((src, dst)).int()
g.create_formats_()
f, h, k, heads = (GRAPH[key] for key in ("features", "hidden", "classes", "heads"))

if name == "sample":
    sampler = dgl.dataloading.NeighborSampler([10, 25])
    seeds = torch.arange(20 * 1024, dtype=torch.int32).split(1024)
    measure(name, lambda ids: len(sampler.sample_blocks(g, ids)[0]), seeds, 20 * 1024)
else:
    if name == "gcn":
        layers = torch.nn.ModuleList([dgl.nn.GraphConv(f, h), dgl.nn.GraphConv(h, k)])
    else:
        layers = torch.nn.ModuleList([dgl.nn.GATConv(f, h // heads, heads), dgl.nn.GATConv(h, k, 1)])
    optimizer = torch.optim.Adagrad(layers.parameters(), lr=0.05)

    def step(_: None) -> float:
        optimizer.zero_grad()
        loss = F.cross_entropy(layers[1](g, layers[0](g, x).flatten(1).relu()).flatten(1), labels)
        loss.backward()
        optimizer.step()
        return loss.item()

    measure(name, step, [None], 1)
