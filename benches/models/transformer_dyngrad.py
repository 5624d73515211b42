"""A graph transformer on ESOL, whose attention has a learned bias for each shortest-path distance."""

from collections.abc import Sequence

import harness
import numpy as np
from esol import ATOM_FEATURES
from transformer_shared import FARTHEST, HEADS, LAYERS, RATE, STEPS, WIDTH, Example, first_weights, read

import dyngrad as dg
from dyngrad import nn


class Layer(dg.Module):
    def __init__(self) -> None:
        self.distance = nn.Embedding(FARTHEST + 1, HEADS)
        self.project, self.mix = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(2 * WIDTH, WIDTH)
        self.first_norm, self.second_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)

    def __call__(self, x: dg.Expr, distances: np.ndarray) -> dg.Expr:
        queries, keys, values = self.project(self.first_norm(x)).chunks(3)
        x = x + self.mix(dg.attention(queries, keys, values, HEADS, pair_bias=self.distance(distances)))
        return x + self.down(self.up(self.second_norm(x)).gelu())


class Model(dg.Module):
    def __init__(self) -> None:
        self.atoms, self.output = nn.Linear(ATOM_FEATURES, WIDTH), nn.Linear(WIDTH, 1)
        self.layers = [Layer() for _ in range(LAYERS)]

    def __call__(self, atoms: np.ndarray, distances: np.ndarray) -> dg.Expr:
        x = self.atoms(atoms)
        for layer in self.layers:
            x = layer(x, distances)
        return self.output(x.mean(0))[0]


def train_step(batch: Sequence[Example]) -> float:
    with trainer.graph():
        loss = dg.mean((model(atoms, distances) - target).square() for atoms, distances, target in batch)
        loss.backward()
    trainer.step()
    return loss.item()


args = harness.options(__doc__, steps=STEPS)
model = Model()
for name, weights in first_weights().items():
    model.parameters()[name].set(weights)
trainer = dg.Trainer(model, dg.optim.Sgd(RATE))
harness.train(train_step, read(args), "training molecules", args.profile)
