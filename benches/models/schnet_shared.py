"""The sizes, first weights and data of SchNet on ethanol, and the dynamics that both sides run."""

import argparse
import re
from collections.abc import Callable, Sequence

import harness
import numpy as np

WIDTH, BASES, LAYERS, CUTOFF, RATE, ENERGY_WEIGHT, STEPS = 64, 32, 3, 4.0, 0.002, 0.1, 90
MODES = "batches", "molecules", "dynamics"
KINDS = np.array([1, 1, 2, 0, 0, 0, 0, 0, 0])
MASSES = np.array([1.008, 12.011, 15.999])[KINDS, None]
ATOMS, REFERENCE_ENERGY = len(KINDS), -4209.6
# Half a femtosecond, in the unit that follows from eV, Å and atomic masses.
TIME_STEP = 0.5 / 10.1805

# Positions, energy and forces.
Molecule = tuple[np.ndarray, float, np.ndarray]


def first_weights() -> harness.Weights:
    random = np.random.default_rng(0)
    weights = {"embedding": harness.normal(random, 1, (3, WIDTH))}
    for layer in range(LAYERS):
        for name in "expand", "filter", "before", "after", "update":
            weights |= harness.linear(random, f"layers/{layer}/{name}", BASES if name == "expand" else WIDTH, WIDTH)
    return (
        weights | harness.linear(random, "hidden", WIDTH, WIDTH // 2) | harness.linear(random, "output", WIDTH // 2, 1)
    )


def read(args: argparse.Namespace) -> list[Molecule]:
    lines, molecules = (args.data / "ethanol/train.xyz").read_text(encoding="utf-8").splitlines(), []
    for first in range(0, len(lines), ATOMS + 2):
        atoms = np.loadtxt(lines[first + 2 : first + 2 + ATOMS], np.float32, usecols=range(1, 7))
        energy = float(re.findall(r"energy=(\S+)", lines[first + 1])[0]) - REFERENCE_ENERGY
        molecules.append((atoms[:, :3], energy, atoms[:, 3:]))
    return [molecules[at % len(molecules)] for at in range(args.steps * harness.BATCH)]


def stacked(batch: Sequence[Molecule]) -> list[np.ndarray]:
    return [np.array(part, np.float32) for part in zip(*batch, strict=True)]


def close_pairs(positions: np.ndarray) -> np.ndarray:
    """The sources and targets within each molecule of `[molecules, atoms, 3]`."""
    squares = np.square(positions[:, :, None] - positions[:, None]).sum(-1)
    molecules, targets, sources = np.nonzero((squares < CUTOFF**2) & ~np.eye(ATOMS, dtype=bool))
    return molecules * ATOMS + np.stack([sources, targets])


def run_dynamics(forces_at: Callable[[np.ndarray], np.ndarray], start: np.ndarray, args: argparse.Namespace) -> None:
    positions, velocities = start.astype(float)[None], np.zeros((1, ATOMS, 3))

    def leap(_: int) -> float:
        velocities[:] += TIME_STEP * forces_at(positions.astype(np.float32)) / MASSES
        positions[:] += TIME_STEP * velocities
        return float(np.linalg.norm(velocities))

    speeds, seconds = harness.timed(leap, range(10 * args.steps), args.profile)
    # Later on, rounding parts the two paths.
    harness.report(len(speeds) / seconds, "steps", early_speed=speeds[10])
