"""A graph transformer on ESOL. The atoms are packed, and only attention is padded."""

from collections.abc import Sequence

import harness
import numpy as np
import torch
import torch.nn.functional as F
from esol import ATOM_FEATURES
from torch import Tensor, nn
from torch_weights import assign
from transformer_shared import FARTHEST, HEADS, LAYERS, RATE, STEPS, WIDTH, Example, first_weights, read


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.distance = nn.Embedding(FARTHEST + 1, HEADS)
        self.project, self.mix = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(2 * WIDTH, WIDTH)
        self.first_norm, self.second_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)

    def forward(self, x: Tensor, distances: Tensor, places: Tensor) -> Tensor:
        count, length, _ = distances.shape
        padded = x.new_zeros(count * length, 3 * WIDTH).index_copy(0, places, self.project(self.first_norm(x)))
        queries, keys, values = padded.view(count, length, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
        # One more distance hides the padding.
        table = F.pad(self.distance.weight.T, (0, 1), value=-torch.inf)
        bias = table.index_select(1, distances.flatten()).view(HEADS, count, length, length).transpose(0, 1)
        mixed = F.scaled_dot_product_attention(queries, keys, values, bias).transpose(1, 2).reshape(-1, WIDTH)
        x = x + self.mix(mixed.index_select(0, places))
        return x + self.down(F.gelu(self.up(self.second_norm(x))))


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.atoms, self.output = nn.Linear(ATOM_FEATURES, WIDTH), nn.Linear(WIDTH, 1)
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))

    def forward(self, batch: Sequence[Example]) -> Tensor:
        sizes = torch.tensor([len(atoms) for atoms, _, _ in batch])
        length = int(sizes.max())
        distances = np.full((len(batch), length, length), FARTHEST + 1)
        distances[:, :, 0] = 0  # Every row must see a key.
        for padded, (_, hops, _) in zip(distances, batch, strict=True):
            padded[: len(hops), : len(hops)] = hops
        places = (torch.arange(length) < sizes[:, None]).flatten().nonzero()[:, 0]
        x = self.atoms(torch.from_numpy(np.concatenate([atoms for atoms, _, _ in batch])))
        for layer in self.layers:
            x = layer(x, torch.from_numpy(distances), places)
        return self.output(x.new_zeros(len(batch), WIDTH).index_add(0, places // length, x) / sizes[:, None])[:, 0]


def train_step(batch: Sequence[Example]) -> float:
    loss = F.mse_loss(model(batch), torch.tensor([target for _, _, target in batch]))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()


model = Model()
assign(model, first_weights())
optimizer = torch.optim.SGD(model.parameters(), RATE)
harness.train(train_step, read(harness.options(__doc__, steps=STEPS)), "training molecules")
