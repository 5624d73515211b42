"""The arc-hybrid transition system with its dynamic oracle, sentences of English, and the first weights."""

import argparse
from typing import NamedTuple

import harness
import numpy as np

WIDTH, UNITS, HIDDEN, FEATURES, STEPS, RATE = 100, 128, 100, 4, 30, 0.1
SHIFT, LEFT, RIGHT = MOVES = range(3)


class Sentence(NamedTuple):
    words: np.ndarray  # The root and a blank follow the words.
    heads: list[int]


class Configuration:
    """A parse under way. The root comes last, and `front` is the first word of the buffer."""

    def __init__(self, heads: list[int]) -> None:
        self.heads, self.root, self.stack, self.front = heads, len(heads), [], 0

    def done(self) -> bool:
        return self.front == self.root and not self.stack

    def features(self) -> list[int]:
        """The top three words of the stack, or blanks, and the front of the buffer."""
        return ([self.root + 1] * 3 + self.stack[-3:])[-3:] + [self.front]

    def allowed(self) -> list[bool]:
        return [self.front < self.root, len(self.stack) > 0, len(self.stack) > 1]

    def best(self) -> list[bool]:
        """The allowed moves that lose the fewest gold arcs (Goldberg and Nivre, 2013)."""
        heads, stack, front, costs = self.heads, self.stack, self.front, [np.inf] * len(MOVES)
        if front < self.root:
            costs[SHIFT] = sum(heads[word] == front for word in stack) + (heads[front] in stack[:-1])
        if stack:
            head, orphans = heads[stack[-1]], heads[front:].count(stack[-1])
            costs[LEFT] = orphans + (head > front or head in stack[-2:-1])
            if len(stack) > 1:
                costs[RIGHT] = orphans + (head >= front)
        least = min(costs)
        return [cost == least for cost in costs]

    def apply(self, move: int) -> None:
        if move == SHIFT:
            self.stack.append(self.front)
            self.front += 1
        else:
            self.stack.pop()


def load(args: argparse.Namespace) -> tuple[list[Sentence], harness.Weights]:
    blocks = (args.data / "ud_english_ewt/en_ewt-ud-dev.conllu").read_text("utf-8").strip().split("\n\n")
    random, words, sentences = np.random.default_rng(0), {"<root>": 0, "<blank>": 1}, []
    for index in random.permutation(len(blocks))[: harness.BATCH * args.steps]:
        rows = [row for line in blocks[index].split("\n") if (row := line.split("\t"))[0].isdigit()]
        ids = [words.setdefault(row[1].lower(), len(words)) for row in rows]
        sentences.append(Sentence(np.array([*ids, 0, 1]), [(int(row[6]) - 1) % (len(rows) + 1) for row in rows]))
    weights = {"embedding/weight": harness.normal(random, 0.5, (len(words), WIDTH))}
    for direction in ("forward", "backward"):
        name = f"encoder/0/{direction}/0"
        weights[f"{name}/input_weight"] = harness.normal(random, 0.1, (WIDTH, 4 * UNITS))
        weights[f"{name}/hidden_weight"] = harness.normal(random, 0.05, (UNITS, 4 * UNITS))
        weights[f"{name}/bias"] = np.zeros(4 * UNITS, np.float32)
    weights |= harness.linear(random, "hidden", FEATURES * 2 * UNITS, HIDDEN)
    return sentences, weights | harness.linear(random, "output", HIDDEN, len(MOVES))
