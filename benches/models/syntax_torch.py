"""A child-sum Tree-LSTM over the syntax trees of Python's standard library, batched by height."""

from collections.abc import Sequence

import harness
import numpy as np
import torch
import torch.nn.functional as F
from syntax_shared import RATE, STEPS, Tree, load


def flatten(tree: Tree) -> np.ndarray:
    """A row of (id, height, parent) for each node, in post-order. The root's parent is itself."""
    rows = []

    def visit(tree: Tree) -> int:
        children = [visit(child) for child in tree[1]]
        for child in children:
            rows[child][2] = len(rows)
        rows.append([tree[0], 1 + max((rows[child][1] for child in children), default=-1), len(rows)])
        return len(rows) - 1

    visit(tree)
    return np.array(rows)


class Model(torch.nn.Module):
    def __init__(self, first_weights: harness.Weights) -> None:
        super().__init__()
        for name, weights in first_weights.items():
            setattr(self, name, torch.nn.Parameter(torch.from_numpy(weights)))

    def forward(self, trees: Sequence[np.ndarray]) -> torch.Tensor:
        ends = np.cumsum([len(tree) for tree in trees])
        ids, heights, parents = np.concatenate(
            [tree + [0, 0, end - len(tree)] for tree, end in zip(trees, ends, strict=True)]
        ).T
        top = heights.max() + 1
        goes_to = np.where(parents == np.arange(len(ids)), top, heights[parents])  # roots go to an extra level
        order = np.lexsort((goes_to, heights))
        sizes = np.bincount(heights)
        place = np.argsort(order) - (np.cumsum(sizes) - sizes)[heights]  # each node's row in its level
        target = np.where(goes_to == top, np.searchsorted(ends, parents, "right"), place[parents])
        inboxes = [[] for _ in range(top + 1)]
        xs = F.embedding(torch.from_numpy(ids[order]), self.table).split(sizes.tolist())
        for x, nodes, inbox in zip(xs, np.split(order, np.cumsum(sizes)), inboxes, strict=False):
            gates, kept = torch.addmm(self.b_iou, x, self.x_iou), 0
            if inbox:
                h, c, rows = map(torch.cat, zip(*inbox, strict=True))
                f = torch.addmm(torch.addmm(self.b_f, x, self.x_f).index_select(0, rows), h, self.h_f).sigmoid()
                gates = torch.addmm(gates, torch.zeros_like(x).index_add_(0, rows, h), self.h_iou)
                kept = torch.zeros_like(x).index_add_(0, rows, f * c)
            i, o, u = gates.chunk(3, 1)
            c = i.sigmoid() * u.tanh() + kept
            levels, numbers = np.unique(goes_to[nodes], return_counts=True)
            sent = o.sigmoid() * c.tanh(), c, torch.from_numpy(target[nodes])
            for level, *part in zip(levels, *(a.split(numbers.tolist()) for a in sent), strict=True):
                inboxes[level].append(part)
        h, _, rows = map(torch.cat, zip(*inboxes[top], strict=True))
        return h[rows.argsort()] @ self.output


def train_step(batch: Sequence[tuple[np.ndarray, int]]) -> float:
    trees, labels = zip(*batch, strict=True)
    loss = F.cross_entropy(model(trees), torch.tensor(labels))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()


examples, first_weights = load(harness.options(__doc__, steps=STEPS))
model = Model(first_weights)
optimizer = torch.optim.SGD(model.parameters(), RATE)
harness.train(train_step, [(flatten(tree), label) for tree, label in examples], "training trees")
