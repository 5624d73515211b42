"""Generated point clouds of varying size, and the first weights of a DGCNN that tells their shapes apart."""

import argparse
import itertools

import harness
import numpy as np

WIDTHS, POOLED, NEIGHBOURS, STEPS, RATE = (3, 32, 32, 64), 128, 10, 16, 0.01
# The shapes are the unit spheres of these norms.
NORMS = 0.5, 1, 2, np.inf
Example = tuple[np.ndarray, int]


def generate(args: argparse.Namespace) -> list[Example]:
    random, examples = np.random.default_rng(1), []
    for label in random.integers(len(NORMS), size=harness.BATCH * args.steps).tolist():
        points = random.normal(size=(random.integers(64, 257), 3))
        points /= np.linalg.norm(points, NORMS[label], axis=1, keepdims=True)
        examples.append(((points * random.uniform(0.8, 1.2, 3)).astype(np.float32), label))
    return examples


def first_weights() -> harness.Weights:
    random, weights = np.random.default_rng(0), {}
    for layer, (inputs, outputs) in enumerate(itertools.pairwise(WIDTHS)):
        weights |= harness.linear(random, f"layers/{layer}", 2 * inputs, outputs)
    weights |= harness.linear(random, "mix", sum(WIDTHS[1:]), POOLED)
    return weights | harness.linear(random, "output", POOLED, len(NORMS))
