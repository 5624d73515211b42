"""A binary Tree-LSTM on the five classes of the Stanford Sentiment Treebank, trained briefly."""

import random
import sys

import dgl
import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy, dropout

import library

from . import sst

EPOCHS, BATCH, EMBEDDING, UNITS, CLASSES = 2, 25, 300, 150, 5
# The commonest label is right for fewer than 29% of the roots.
LEAST_ROOT_ACCURACY = 38


class TreeLstm(nn.Module):
    def __init__(self, words):
        super().__init__()
        self.embedding = nn.Embedding(words, EMBEDDING, sparse=True)
        nn.init.normal_(self.embedding.weight, std=0.05)
        self.embedding.weight.data[0] = 0
        self.leaf, self.branch = nn.Linear(EMBEDDING, 3 * UNITS), nn.Linear(2 * UNITS, 5 * UNITS)
        self.classifier = nn.Linear(UNITS, CLASSES)

    @staticmethod
    def cell(gates, kept):
        write, show, update = gates.chunk(3, 1)
        c = write.sigmoid() * update.tanh() + kept
        return {"h": show.sigmoid() * c.tanh(), "c": c}

    def combine_children(self, nodes):
        gates, forget = self.branch(nodes.mailbox["h"].flatten(1)).split([3 * UNITS, 2 * UNITS], 1)
        return self.cell(gates, (forget.sigmoid().view(-1, 2, UNITS) * nodes.mailbox["c"]).sum(1))

    def forward(self, forest):
        leaves, *levels = dgl.topological_nodes_generator(forest)
        forest.set_n_initializer(dgl.init.zero_initializer)
        forest.nodes[leaves].data.update(self.cell(self.leaf(self.embedding(forest.ndata["word"][leaves])), 0))
        forest.prop_nodes(levels, lambda edges: {"h": edges.src["h"], "c": edges.src["c"]}, self.combine_children)
        return self.classifier(dropout(forest.ndata["h"], 0.5, self.training))


def batches(trees, size):
    return (dgl.batch(trees[start : start + size]) for start in range(0, len(trees), size))


def train_epoch(model, optimizer, trees):
    """Returns the mean loss of a node."""
    model.train()
    total = 0
    for forest in batches(random.sample(trees, len(trees)), BATCH):
        loss = cross_entropy(model(forest), forest.ndata["label"], reduction="sum")
        optimizer.zero_grad()
        (loss / BATCH).backward()
        optimizer.step()
        total += loss.item()
    return total / sum(map(len, trees))


def accuracies(model, trees):
    """At the roots, and over all nodes."""
    model.eval()
    with torch.no_grad():
        right = np.concatenate([model(forest).argmax(1) == forest.ndata["label"] for forest in batches(trees, 100)])
    roots = np.cumsum([0, *map(len, trees[:-1])])
    return 100 * right[roots].mean(), 100 * right.mean()


def main(data):
    print(f"Tree-LSTM on SST, {library.prove()}", flush=True)
    random.seed(0)
    torch.manual_seed(0)
    train, dev, test, words = sst.load(data)
    model = TreeLstm(words)
    weights = [parameter for parameter in model.parameters() if parameter is not model.embedding.weight]
    groups = [{"params": weights, "weight_decay": 1e-4}, {"params": model.embedding.parameters(), "lr": 0.1}]
    optimizer = torch.optim.Adagrad(groups, lr=0.05)

    for epoch in range(1, EPOCHS + 1):
        loss = train_epoch(model, optimizer, train)
        roots, nodes = accuracies(model, dev)
        print(f"  epoch {epoch}: loss {loss:.3f} a node; dev {roots:.1f}% of roots, {nodes:.1f}% of nodes", flush=True)
    roots, nodes = accuracies(model, test)
    print(f"  test {roots:.1f}% of roots, {nodes:.1f}% of nodes")
    assert roots >= LEAST_ROOT_ACCURACY, f"expected at least {LEAST_ROOT_ACCURACY}% of roots"


if __name__ == "__main__":
    main(*sys.argv[1:])
