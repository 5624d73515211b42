"""DGCNN on the packed points of a batch. Neighbours are found cloud by cloud, which spares the padding."""

import itertools
from collections.abc import Sequence

import harness
import numpy as np
import torch
import torch.nn.functional as F
from clouds_shared import NEIGHBOURS, NORMS, POOLED, RATE, STEPS, WIDTHS, Example, first_weights, generate
from torch import Tensor, nn
from torch_weights import assign


@torch.no_grad()
def nearest(x: Tensor, sizes: list[int]) -> Tensor:
    parts, start = [], 0
    for cloud, squares in zip(x.split(sizes), x.square().sum(-1).split(sizes), strict=True):
        parts.append(torch.addmm(squares, cloud, cloud.T, beta=-1, alpha=2).topk(NEIGHBOURS).indices + start)
        start += len(cloud)
    return torch.cat(parts)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(2 * inputs, outputs) for inputs, outputs in itertools.pairwise(WIDTHS))
        self.mix, self.output = nn.Linear(sum(WIDTHS[1:]), POOLED), nn.Linear(POOLED, len(NORMS))

    def forward(self, x: Tensor, sizes: list[int]) -> Tensor:
        features = []
        for layer in self.layers:
            neighbours = x.index_select(0, nearest(x, sizes).flatten()).view(len(x), NEIGHBOURS, -1)
            centres = x[:, None].expand_as(neighbours)
            x = F.leaky_relu(layer(torch.cat([centres, neighbours - centres], -1)), 0.2).max(1).values
            features.append(x)
        mixed = F.leaky_relu(self.mix(torch.cat(features, -1)), 0.2)
        return self.output(torch.stack([cloud.max(0).values for cloud in mixed.split(sizes)]))


def train_step(batch: Sequence[Example]) -> float:
    clouds, labels = zip(*batch, strict=True)
    scores = model(torch.from_numpy(np.concatenate(clouds)), [len(cloud) for cloud in clouds])
    loss = F.cross_entropy(scores, torch.tensor(labels))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()


model = Model()
assign(model, first_weights())
optimizer = torch.optim.SGD(model.parameters(), RATE)
harness.train(train_step, generate(harness.options(__doc__, steps=STEPS)), "training clouds")
