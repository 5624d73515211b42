"""SchNet on ethanol in plain PyTorch: training on forces, and molecular dynamics."""

import math
from collections.abc import Sequence

import harness
import numpy as np
import schnet_shared as shared
import torch
from schnet_shared import ATOMS, BASES, CUTOFF, KINDS, LAYERS, WIDTH
from torch import Tensor
from torch.nn import Linear
from torch_weights import assign

CENTRES = torch.linspace(0, CUTOFF, BASES)


def shifted_softplus(x: Tensor) -> Tensor:
    return torch.nn.functional.softplus(x) - math.log(2)


class Interaction(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.expand = Linear(BASES, WIDTH)
        self.filter, self.before, self.after, self.update = (Linear(WIDTH, WIDTH) for _ in range(4))

    def forward(self, edges: Tensor, h: Tensor, basis: Tensor, envelope: Tensor) -> Tensor:
        filters = self.filter(shifted_softplus(self.expand(basis))) * envelope
        sums = torch.zeros_like(h).index_add_(0, edges[1], self.before(h).index_select(0, edges[0]) * filters)
        return self.update(shifted_softplus(self.after(sums)))


class SchNet(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = torch.nn.Parameter(torch.zeros(3, WIDTH))
        self.layers = torch.nn.ModuleList(Interaction() for _ in range(LAYERS))
        self.hidden, self.output = Linear(WIDTH, WIDTH // 2), Linear(WIDTH // 2, 1)

    def forward(self, positions: np.ndarray) -> tuple[Tensor, Tensor]:
        x, edges = torch.from_numpy(positions).view(-1, 3), torch.from_numpy(shared.close_pairs(positions))
        h = self.embedding.index_select(0, torch.from_numpy(np.tile(KINDS, len(positions))))
        lengths = (x.requires_grad_()[edges[0]] - x[edges[1]]).norm(dim=-1, keepdim=True)
        basis = ((lengths - CENTRES).square() * (-0.5 * ((BASES - 1) / CUTOFF) ** 2)).exp()
        envelope = ((lengths * (math.pi / CUTOFF)).cos() + 1) / 2
        for layer in self.layers:
            h = h + layer(edges, h, basis, envelope)
        energies = self.output(shifted_softplus(self.hidden(h))).view(-1, ATOMS).sum(1)
        return energies, -torch.autograd.grad(energies.sum(), x, create_graph=self.training)[0].view(positions.shape)


def train_step(batch: Sequence[shared.Molecule]) -> float:
    positions, *truth = shared.stacked(batch)
    errors = [(own - torch.from_numpy(true)).square().mean() for own, true in zip(model(positions), truth, strict=True)]
    loss = shared.ENERGY_WEIGHT * errors[0] + errors[1]
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()


# The tails of the Gaussians would otherwise slow its products.
torch.set_flush_denormal(True)
args = harness.options(__doc__, steps=shared.STEPS, modes=shared.MODES)
molecules, model = shared.read(args), SchNet()
assign(model, shared.first_weights())
optimizer = torch.optim.Adam(model.parameters(), shared.RATE, fused=True)
if args.mode == "dynamics":
    model.eval().requires_grad_(False)
    shared.run_dynamics(lambda positions: model(positions)[1].numpy(), molecules[0][0], args)
else:
    harness.train(train_step, molecules, "training molecules")
