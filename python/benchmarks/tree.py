"""The `tree` workload of `dyngrad-bench` in Python: a binary Tree-LSTM with a loss at every node."""

import argparse
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import dyngrad as dg
from dyngrad import Expr, nn

TREES, BATCH, PASSES = 1280, 64, 3
EMBEDDING, HIDDEN, CLASSES = 300, 150, 5


@dataclass
class Example:
    """A tree, with an entry for each node. Only those of leaves count in `words`."""

    topology: dg.Topology
    children: list[list[int]]
    words: NDArray[np.int64]
    labels: NDArray[np.int64]


class Model(dg.Module):
    def __init__(self, vocabulary: int) -> None:
        self.words = nn.Embedding(vocabulary, EMBEDDING)
        self.leaf_gates = nn.Linear(EMBEDDING, 3 * HIDDEN)
        self.branch_gates = nn.Linear(2 * HIDDEN, 5 * HIDDEN)
        self.output = nn.Linear(HIDDEN, CLASSES)

    @dg.cell
    def leaf(self, x: Expr) -> tuple[Expr, Expr]:
        i, o, u = self.leaf_gates(x).chunks(3)
        c = i.sigmoid() * u.tanh()
        return o.sigmoid() * c.tanh(), c

    @dg.cell
    def branch(self, h1: Expr, c1: Expr, h2: Expr, c2: Expr) -> tuple[Expr, Expr]:
        i, o, u, f1, f2 = self.branch_gates(dg.concat([h1, h2], -1)).chunks(5)
        c = i.sigmoid() * u.tanh() + f1.sigmoid() * c1 + f2.sigmoid() * c2
        return o.sigmoid() * c.tanh(), c

    def by_fold(self, batch: Sequence[Example]) -> Expr:
        words = np.concatenate([tree.words for tree in batch])

        def states(level: dg.Level) -> tuple[Expr, Expr]:
            if not level.has_children:
                return self.leaf(self.words(words[level.nodes]))
            left, right = level.children(2)
            return self.branch(*left, *right)

        h, _ = dg.Topology.batch(tree.topology for tree in batch).fold(states)
        return self.output(h).cross_entropy(np.concatenate([tree.labels for tree in batch])).sum()

    def by_node(self, batch: Sequence[Example]) -> Expr:
        losses = []
        for tree in batch:
            states: list[tuple[Expr, Expr]] = []
            for children, word, label in zip(tree.children, tree.words.tolist(), tree.labels.tolist(), strict=True):
                if children:
                    states.append(self.branch(*states[children[0]], *states[children[1]]))
                else:
                    states.append(self.leaf(self.words(word)))
                losses.append(self.output(states[-1][0]).cross_entropy(label))
        return dg.sum(losses)


def read(path: Path) -> tuple[list[Example], int]:
    """The first trees of the file, and the size of the whole file's vocabulary."""
    trees = dg.data.read_trees(path, format="brackets")
    vocabulary = dg.data.Vocabulary(word for tree in trees for word in tree.words)

    def example(tree: dg.data.Tree) -> Example:
        children = [tree.children(node) for node in range(len(tree.words))]
        return Example(tree.topology, children, vocabulary.encode(tree.words, 0), np.array(tree.labels, np.int64))

    return list(map(example, trees[:TREES])), len(vocabulary)


def measure(step: Callable[[list[Example]], float], examples: list[Example]) -> dict[str, float]:
    """Warms up on one batch, and then times the best of several passes."""
    batches = [examples[start : start + BATCH] for start in range(0, len(examples), BATCH)]
    step(batches[0])
    seconds, losses = [], []
    for _ in range(PASSES):
        start = time.perf_counter()
        losses.append(sum(map(step, batches)))
        seconds.append(time.perf_counter() - start)
    return {"per_second": round(len(examples) / min(seconds), 3), "first_loss": losses[0], "last_loss": losses[-1]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with sst/train.txt")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--by-node", action="store_true", help="call the cells for each node, without fold")
    options = parser.parse_args()

    dg.seed(1)
    dg.set_thread_count(options.threads)
    examples, vocabulary = read(options.data / "sst" / "train.txt")
    model = Model(vocabulary)
    trainer = dg.Trainer(model, dg.optim.Adagrad(0.05))

    def step(batch: list[Example]) -> float:
        with trainer.graph():
            loss = model.by_node(batch) if options.by_node else model.by_fold(batch)
            loss.backward()
        trainer.step()
        return float(loss)

    print(json.dumps({"workload": "tree", **measure(step, examples)}))


if __name__ == "__main__":
    main()
