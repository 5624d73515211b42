"""A two-layer graph convolutional network on Cora."""

import sys

import torch
from dgl.nn.pytorch import GraphConv
from torch.nn.functional import cross_entropy, dropout

import library

from .cora import Cora

EPOCHS, UNITS = 200, 16
LEAST_ACCURACY = 79.5


def main(data):
    print(f"GCN on Cora, {library.prove()}", flush=True)
    torch.manual_seed(0)
    cora = Cora(data)
    first, second = GraphConv(cora.features.shape[1], UNITS, activation=torch.relu), GraphConv(UNITS, cora.classes)
    groups = [{"params": first.parameters(), "weight_decay": 5e-4}, {"params": second.parameters()}]
    optimizer = torch.optim.Adam(groups, lr=0.01)

    def forward(training):
        hidden = first(dropout(cora.features, 0.5, training), cora.graph)
        return second(dropout(hidden, 0.5, training), cora.graph)

    def loss(logits, nodes):
        return cross_entropy(logits[nodes], cora.labels[nodes])

    history = []
    for _ in range(EPOCHS):
        optimizer.zero_grad()
        loss(forward(training=True), cora.train).backward()
        optimizer.step()
        with torch.no_grad():
            logits = forward(training=False)
            history.append((loss(logits, cora.validation).item(), logits))

    lowest, logits = min(history, key=lambda epoch: epoch[0])
    accuracy = cora.accuracy(logits, cora.test)
    print(f"  validation loss {history[0][0]:.3f} to {lowest:.3f} in {EPOCHS} epochs; test accuracy {accuracy:.1f}%")
    assert accuracy >= LEAST_ACCURACY, f"expected at least {LEAST_ACCURACY}%"


if __name__ == "__main__":
    main(*sys.argv[1:])
