"""Graph regression on ESOL with PyG's GATv2 and top-k pooling."""

from collections.abc import Sequence

import esol
import harness
import torch
from pooling_shared import HEADS, LAYERS, RATE, RATIO, STEPS, WIDTH, first_weights
from torch import Tensor
from torch.nn import Linear

# PyG 2.8.1 needs this to import, and torch 2.16 lacks it.
if not hasattr(torch.jit, "script"):
    torch.jit.script = lambda function: function

from torch_geometric.data import Batch, Data
from torch_geometric.nn import GATv2Conv, TopKPooling, global_add_pool

# PyG's name for each parameter of a layer.
NAMES = {
    "source/weight": "conv.lin_l.weight",
    "source/bias": "conv.lin_l.bias",
    "target/weight": "conv.lin_r.weight",
    "target/bias": "conv.lin_r.bias",
    "edge/weight": "conv.lin_edge.weight",
    "attention": "conv.att",
    "bias": "conv.bias",
    "direction": "pool.select.weight",
}


class GatV2TopK(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv = GATv2Conv(WIDTH, WIDTH // HEADS, HEADS, add_self_loops=False, edge_dim=WIDTH)
        self.pool = TopKPooling(WIDTH, RATIO)

    def forward(self, x: Tensor, edges: Tensor, e: Tensor, batch: Tensor) -> tuple[Tensor, ...]:
        return self.pool(x + self.conv(x, edges, e).relu(), edges, e, batch)[:4]


class Model(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.atoms, self.bonds = Linear(esol.ATOM_FEATURES, WIDTH), Linear(esol.BOND_KINDS, WIDTH)
        self.layers = torch.nn.ModuleList(GatV2TopK() for _ in range(LAYERS))
        self.hidden, self.output = Linear(WIDTH, WIDTH), Linear(WIDTH, 1)

    def forward(self, data: Batch) -> Tensor:
        x, edges, e, batch, pooled = self.atoms(data.x), data.edge_index, self.bonds(data.edge_attr), data.batch, 0
        for layer in self.layers:
            x, edges, e, batch = layer(x, edges, e, batch)
            pooled = pooled + global_add_pool(x, batch, data.num_graphs)
        return self.output(self.hidden(0.05 * pooled).relu())[:, 0]

    @torch.no_grad()
    def set(self, weights: harness.Weights) -> None:
        for name, values in weights.items():
            path = name.split("/", 2)
            if path[0] == "layers":
                path[2] = NAMES[path[2]]
            parameter = self.get_parameter(".".join(path))
            parameter.copy_(torch.from_numpy(values.T if name.endswith("weight") else values))


def train_step(graphs: Sequence[Data]) -> float:
    batch = Batch.from_data_list(graphs)
    loss = (model(batch) - batch.y).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    schedule.step()
    return loss.item()


args = harness.options(__doc__, steps=STEPS)
graphs = [Data(*map(torch.tensor, (x, edges, e, [y]))) for edges, x, e, y in esol.read(args)]
model = Model()
model.set(first_weights())
optimizer = torch.optim.Adam(model.parameters(), RATE, fused=True)
schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, args.steps)
harness.train(train_step, esol.epochs(graphs, args.steps), "training molecules")
