"""A child-sum Tree-LSTM over the syntax trees of Python's standard library."""

from collections.abc import Sequence

import harness
import numpy as np
from syntax_shared import RATE, STEPS, Tree, load

import dyngrad as dg

State = tuple[dg.Expr, dg.Expr]
FlatTree = tuple[np.ndarray, dg.Topology]


class Model(dg.Module):
    def __init__(self, first_weights: harness.Weights) -> None:
        for name, weights in first_weights.items():
            setattr(self, name, dg.Parameter(weights, table=name == "table"))

    def encode(self, tree: Tree) -> State:
        x, children = dg.lookup(self.table, tree[0]), [self.encode(child) for child in tree[1]]
        gates = x @ self.x_iou + self.b_iou
        if children:
            gates += dg.sum([h for h, _ in children], 0) @ self.h_iou
        i, o, u = gates.chunks(3)
        c = dg.sum(
            [i.sigmoid() * u.tanh()] + [(x @ self.x_f + h @ self.h_f + self.b_f).sigmoid() * c for h, c in children], 0
        )
        return o.sigmoid() * c.tanh(), c

    def __call__(self, trees: Sequence[Tree]) -> dg.Expr:
        return dg.stack([self.encode(tree)[0] for tree in trees]) @ self.output


class FoldModel(Model):
    """One call for each level of the whole forest."""

    @dg.cell
    def edge(self, x: dg.Expr, h: dg.Expr, c: dg.Expr) -> dg.Expr:
        return (x @ self.x_f + h @ self.h_f + self.b_f).sigmoid() * c

    @dg.cell
    def node(self, x: dg.Expr, h: dg.Expr | None, kept: dg.Expr | None) -> State:
        i, o, u = (x @ self.x_iou + self.b_iou + (0 if h is None else h @ self.h_iou)).chunks(3)
        c = i.sigmoid() * u.tanh() + (0 if kept is None else kept)
        return o.sigmoid() * c.tanh(), c

    def __call__(self, trees: Sequence[FlatTree]) -> dg.Expr:
        ids = np.concatenate([ids for ids, _ in trees])

        def step(level: dg.Level) -> State:
            x = dg.lookup(self.table, ids[level.nodes])
            if not level.has_children:
                return self.node(x, None, None)
            h, c = level.child_states()
            return self.node(x, level.reduce(h), level.reduce(self.edge(level.spread(x), h, c)))

        h, _ = dg.Topology.batch(topology for _, topology in trees).fold(step)
        return h[np.cumsum([len(ids) for ids, _ in trees]) - 1] @ self.output


def flatten(tree: Tree) -> FlatTree:
    ids, edges = [], []

    def visit(tree: Tree) -> int:
        children = [visit(child) for child in tree[1]]
        edges.extend((child, len(ids)) for child in children)
        ids.append(tree[0])
        return len(ids) - 1

    visit(tree)
    return np.array(ids), dg.Topology.from_edges(edges)


def train_step(batch: Sequence[tuple[Tree | FlatTree, int]]) -> float:
    trees, labels = zip(*batch, strict=True)
    with trainer.graph():
        loss = model(trees).cross_entropy(labels).mean()
        loss.backward()
    trainer.step()
    return loss.item()


args = harness.options(__doc__, steps=STEPS, modes=["plain", "fold"])
examples, first_weights = load(args)
if args.mode == "fold":
    examples = [(flatten(tree), label) for tree, label in examples]
model = {"plain": Model, "fold": FoldModel}[args.mode](first_weights)
trainer = dg.Trainer(model, dg.optim.Sgd(RATE))
harness.train(train_step, examples, "training trees", args.profile)
