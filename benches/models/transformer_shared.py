"""Molecules with the distances between their atoms, and the first weights of a graph transformer."""

import argparse

import esol
import harness
import numpy as np

WIDTH, HEADS, LAYERS, FARTHEST, STEPS, RATE = 64, 8, 3, 12, 56, 0.002
Example = tuple[np.ndarray, np.ndarray, float]


def distances(molecule: esol.Molecule) -> np.ndarray:
    """The bonds on the shortest path between each two atoms, up to FARTHEST."""
    hops = np.full((len(molecule.atoms),) * 2, FARTHEST)
    hops[tuple(molecule.edges)] = 1
    np.fill_diagonal(hops, 0)
    for via in range(len(hops)):
        hops = np.minimum(hops, hops[:, via, None] + hops[via])
    return hops


def read(args: argparse.Namespace) -> list[Example]:
    return esol.epochs([(m.atoms, distances(m), m.target) for m in esol.read(args)], args.steps)


def first_weights() -> harness.Weights:
    random = np.random.default_rng(0)
    weights = harness.linear(random, "atoms", esol.ATOM_FEATURES, WIDTH) | harness.linear(random, "output", WIDTH, 1)
    for layer in range(LAYERS):
        name = f"layers/{layer}"
        weights[f"{name}/distance/weight"] = harness.normal(random, 0.5, (FARTHEST + 1, HEADS))
        weights |= harness.linear(random, f"{name}/project", WIDTH, 3 * WIDTH)
        weights |= harness.linear(random, f"{name}/mix", WIDTH, WIDTH)
        weights |= harness.linear(random, f"{name}/up", WIDTH, 2 * WIDTH)
        weights |= harness.linear(random, f"{name}/down", 2 * WIDTH, WIDTH)
    return weights
