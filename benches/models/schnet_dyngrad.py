"""SchNet on ethanol: training on forces, in whole batches or written for one molecule, and molecular dynamics."""

from collections.abc import Sequence

import harness
import numpy as np
import schnet_shared as shared
from schnet_shared import ATOMS, BASES, CUTOFF, KINDS, LAYERS, WIDTH

import dyngrad as dg
from dyngrad import nn


def shifted_softplus(x: dg.Expr) -> dg.Expr:
    return x.softplus() - np.log(2)


class Interaction(dg.Module):
    def __init__(self) -> None:
        self.expand = nn.Linear(BASES, WIDTH)
        self.filter, self.before, self.after, self.update = (nn.Linear(WIDTH, WIDTH) for _ in range(4))

    def __call__(self, t: dg.Topology, h: dg.Expr, basis: dg.Expr, envelope: dg.Expr) -> dg.Expr:
        filters = self.filter(shifted_softplus(self.expand(basis))) * envelope
        return self.update(shifted_softplus(self.after(t.aggregate(self.before(h), weights=filters))))


class SchNet(dg.Module):
    def __init__(self) -> None:
        self.embedding = dg.Parameter(np.zeros((3, WIDTH)), table=True)
        self.layers = [Interaction() for _ in range(LAYERS)]
        self.hidden, self.output = nn.Linear(WIDTH, WIDTH // 2), nn.Linear(WIDTH // 2, 1)

    def __call__(self, positions: np.ndarray) -> tuple[dg.Expr, dg.Expr]:
        x = dg.array(positions.reshape(-1, 3))
        t, h = dg.Topology(*shared.close_pairs(positions), len(x)), self.embedding[np.tile(KINDS, len(positions))]
        lengths = (t.at_sources(x) - t.at_targets(x)).to_edges().l2_norm()
        basis, envelope = lengths.gaussian_basis(BASES, CUTOFF), lengths.cosine_cutoff(CUTOFF)[:, None]
        for layer in self.layers:
            h = h + layer(t, h, basis, envelope)
        energies = self.output(shifted_softplus(self.hidden(h))).reshape(-1, ATOMS).sum(1)
        return energies, -dg.grad(energies.sum(), x).reshape(positions.shape)


def loss_of(molecules: Sequence[shared.Molecule]) -> dg.Expr:
    positions, true_energies, true_forces = shared.stacked(molecules)
    energies, forces = model(positions)
    return shared.ENERGY_WEIGHT * (energies - true_energies).square().mean() + (forces - true_forces).square().mean()


def train_step(batch: Sequence[shared.Molecule]) -> float:
    with trainer.graph():
        loss = loss_of(batch) if args.mode == "batches" else dg.mean(loss_of([molecule]) for molecule in batch)
        loss.backward()
    trainer.step()
    return loss.item()


def forces_at(positions: np.ndarray) -> np.ndarray:
    with dg.Graph(training=False):
        return model(positions)[1].numpy()


args = harness.options(__doc__, steps=shared.STEPS, modes=shared.MODES)
molecules, model = shared.read(args), SchNet()
for name, weights in shared.first_weights().items():
    model.parameters()[name].set(weights)
trainer = dg.Trainer(model, dg.optim.Adam(shared.RATE))
if args.mode == "dynamics":
    shared.run_dynamics(forces_at, molecules[0][0], args)
else:
    harness.train(train_step, molecules, "training molecules", args.profile)
