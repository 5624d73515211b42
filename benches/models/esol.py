"""The molecules of ESOL, with their solubilities."""

import argparse
import json
from typing import NamedTuple

import harness
import numpy as np

ATOM_FEATURES, BOND_KINDS, TRAINING = 23, 4, 896


class Molecule(NamedTuple):
    edges: np.ndarray
    atoms: np.ndarray
    bonds: np.ndarray
    target: float


def read(args: argparse.Namespace) -> list[Molecule]:
    """The training set, in a fixed random order."""
    molecules = []
    for entry in json.loads((args.data / "esol/graphs.json").read_text("utf-8")):
        bonds = np.array(entry["bonds"], int).reshape(-1, 3)
        atoms = np.eye(ATOM_FEATURES, dtype=np.float32)[entry["atoms"]].sum(1)
        kinds = np.eye(BOND_KINDS, dtype=np.float32)[bonds[:, 2]]
        molecules.append(Molecule(bonds[:, :2].T.copy(), atoms, kinds, entry["y"] + 3))
    return [molecules[i] for i in np.random.default_rng(0).permutation(len(molecules))[:TRAINING]]


def epochs(examples: list[harness.T], steps: int) -> list[harness.T]:
    """The examples of so many steps, shuffled anew for each pass."""
    random, count = np.random.default_rng(1), harness.BATCH * steps
    return [examples[i] for _ in range(0, count, len(examples)) for i in random.permutation(len(examples))][:count]
