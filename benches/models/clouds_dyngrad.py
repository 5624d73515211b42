"""DGCNN (Wang et al., 2019) for one point cloud: each layer finds the nearest neighbours anew, by its features."""

import itertools
from collections.abc import Sequence

import harness
import numpy as np
from clouds_shared import NEIGHBOURS, NORMS, POOLED, RATE, STEPS, WIDTHS, Example, first_weights, generate

import dyngrad as dg
from dyngrad import nn


def edge_convolution(layer: nn.Linear, x: dg.Expr) -> dg.Expr:
    _, nearest = (2 * x @ x.T - x.square().sum(-1)).top_k(NEIGHBOURS)
    neighbours = x[nearest]
    centres = x[:, None].broadcast_to(neighbours.shape)
    return layer(dg.concat([centres, neighbours - centres], -1)).leaky_relu(0.2).max(1)


class Model(dg.Module):
    def __init__(self) -> None:
        self.layers = [nn.Linear(2 * inputs, outputs) for inputs, outputs in itertools.pairwise(WIDTHS)]
        self.mix, self.output = nn.Linear(sum(WIDTHS[1:]), POOLED), nn.Linear(POOLED, len(NORMS))

    def __call__(self, points: np.ndarray) -> dg.Expr:
        x, features = dg.array(points), []
        for layer in self.layers:
            features.append(x := edge_convolution(layer, x))
        return self.output(self.mix(dg.concat(features, -1)).leaky_relu(0.2).max(0))


def train_step(batch: Sequence[Example]) -> float:
    with trainer.graph():
        loss = dg.mean(model(points).cross_entropy(label) for points, label in batch)
        loss.backward()
    trainer.step()
    return loss.item()


args = harness.options(__doc__, steps=STEPS)
model = Model()
for name, weights in first_weights().items():
    model.parameters()[name].set(weights)
trainer = dg.Trainer(model, dg.optim.Sgd(RATE))
harness.train(train_step, generate(args), "training clouds", args.profile)
