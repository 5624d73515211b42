"""Trains a force field, SchNet or PaiNN, on the energies and forces in an extended XYZ file.

The model is written for one molecule or crystal, and dyngrad batches the calls. It needs `pip install ase matplotlib`.
"""

import argparse
import io
import sys
from dataclasses import dataclass
from pathlib import Path

import ase.io
import numpy as np
from ase import Atoms
from ase.data import chemical_symbols
from matplotlib.figure import Figure
from numpy.typing import NDArray

import dyngrad as dg
from dyngrad.ase import ForceField, Structure
from dyngrad.topology import Neighbors

WIDTH = 64
LAYERS = 3
BASES = 20
CUTOFF = 4.0  # Å
RATE = 2e-3
BATCH_SIZE = 25
ENERGY_WEIGHT = 0.1


class SchNet(dg.Module):
    def __init__(self) -> None:
        self.elements = dg.nn.Embedding.from_vectors(dg.init.normal((len(chemical_symbols), WIDTH)))
        self.layers = [dg.nn.SchNetInteraction(WIDTH, BASES) for _ in range(LAYERS)]
        self.hidden, self.output = dg.nn.Linear(WIDTH, WIDTH // 2), dg.nn.Linear(WIDTH // 2, 1)

    def __call__(self, numbers: NDArray[np.int64], neighbors: Neighbors, vectors: dg.Expr) -> dg.Expr:
        lengths = vectors.l2_norm()
        basis, envelope = lengths.gaussian_basis(BASES, CUTOFF), lengths.cosine_cutoff(CUTOFF)
        states = self.elements(numbers)
        for layer in self.layers:
            states = states + layer(neighbors, states, basis, envelope)
        return self.output(self.hidden(states).silu())


class Painn(dg.Module):
    def __init__(self) -> None:
        self.elements = dg.nn.Embedding.from_vectors(dg.init.normal((len(chemical_symbols), WIDTH)))
        self.layers = [dg.nn.Painn(WIDTH, BASES) for _ in range(LAYERS)]
        self.hidden, self.output = dg.nn.Linear(WIDTH, WIDTH // 2), dg.nn.Linear(WIDTH // 2, 1)

    def __call__(self, numbers: NDArray[np.int64], neighbors: Neighbors, vectors: dg.Expr) -> dg.Expr:
        lengths, directions = vectors.l2_norm(), vectors.l2_normalize()
        basis, envelope = lengths.bessel_basis(BASES, CUTOFF), lengths.cosine_cutoff(CUTOFF)
        states, arrows = self.elements(numbers), None
        for layer in self.layers:
            states, arrows = layer(neighbors, states, arrows, basis, envelope, directions)
        return self.output(self.hidden(states).silu())


MODELS: dict[str, type[SchNet | Painn]] = {"schnet": SchNet, "painn": Painn}


@dataclass(frozen=True)
class Example:
    structure: Structure
    energy: float  # without the reference energies
    forces: NDArray[np.float64]


def read_frames(path: Path) -> list[Atoms]:
    try:
        # ASE would quietly stop at a blank line.
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            frames = list(ase.io.iread(io.StringIO("".join(filter(str.strip, file))), format="extxyz"))
    except Exception as error:  # ASE raises many kinds
        raise ValueError(f"cannot read {path} as extended XYZ: {error!r}") from None
    if not frames:
        raise ValueError(f"{path} has no frames")
    for index, atoms in enumerate(frames):
        labels = atoms.calc.results if atoms.calc else {}
        for name, shape in {"energy": (), "forces": (len(atoms), 3)}.items():
            values = np.asarray(labels.get(name))
            if values.dtype.kind not in "if" or values.shape != shape or not np.isfinite(values).all():
                raise ValueError(f"{path}, frame {index}: expected finite numbers under the key {name!r}")
    return frames


def prepare(field: ForceField, frames: list[Atoms], path: Path) -> list[Example]:
    examples = []
    for index, atoms in enumerate(frames):
        try:
            energy = atoms.get_potential_energy() - field.reference_energies(atoms).sum()
            examples.append(Example(Structure(atoms, CUTOFF), energy, atoms.get_forces(apply_constraint=False)))
        except ValueError as error:
            raise ValueError(f"{path}, frame {index}: {error}") from None
    return examples


def loss(field: ForceField, example: Example) -> dg.Expr:
    predicted = field(example.structure)
    energy_error, force_errors = predicted.energy - example.energy, predicted.forces - example.forces
    return ENERGY_WEIGHT * energy_error.square() + force_errors.square().mean()


def train(field: ForceField, examples: list[Example], epochs: int, seed: int) -> None:
    random, starts = np.random.default_rng(seed), range(0, len(examples), BATCH_SIZE)
    trainer = dg.Trainer(field, dg.optim.Adam(RATE), schedule=dg.optim.Linear(epochs * len(starts)), clip=10)
    for epoch in range(1, epochs + 1):
        order, losses = random.permutation(len(examples)), []
        for start in starts:
            with trainer.graph():
                mean = dg.mean(loss(field, examples[index]) for index in order[start : start + BATCH_SIZE])
                mean.backward()
            trainer.step()
            losses.append(mean.item())
        print(f"epoch {epoch}: loss {np.mean(losses):.3g}", flush=True)


def evaluate(field: ForceField, examples: list[Example], plot: Path) -> None:
    energies, forces = [], []
    for start in range(0, len(examples), BATCH_SIZE):
        with dg.Graph(training=False):
            batch = [field(example.structure) for example in examples[start : start + BATCH_SIZE]]
            energies += [predicted.energy.item() for predicted in batch]
            forces += [predicted.forces.numpy() for predicted in batch]
    true, found = np.concatenate([example.forces for example in examples]), np.concatenate(forces)
    energy_mae = np.abs(np.subtract(energies, [example.energy for example in examples])).mean()
    summary = f"energy MAE {1000 * energy_mae:.1f} meV, force MAE {1000 * np.abs(found - true).mean():.1f} meV/Å"
    print(f"{len(examples)} test frames: {summary}")

    figure = Figure(figsize=(5, 5), layout="constrained")
    axes = figure.subplots()
    axes.axline((0, 0), slope=1, color="gray", linewidth=0.5)
    axes.scatter(true, found, s=4, alpha=0.5, linewidths=0)
    axes.set(xlabel="True force component (eV/Å)", ylabel="Predicted force component (eV/Å)", title=summary)
    axes.set_aspect("equal", adjustable="datalim")
    # Renamed when it is whole, so that an interruption leaves no half of a file.
    figure.savefig(partial := plot.with_suffix(".partial"), format="png", dpi=150)
    partial.replace(plot)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("train", type=Path, help="frames with an energy in eV, and forces in eV/Å")
    parser.add_argument("test", type=Path, help="other such frames, for the errors and the plot")
    parser.add_argument("--test-count", type=int, help="use only so many test frames")
    parser.add_argument("--model", choices=MODELS, default="painn", help="the network")
    parser.add_argument("--epochs", type=int, default=300, help="passes over the training frames")
    parser.add_argument("--seed", type=int, default=1, help="decides the first weights and the batches")
    parser.add_argument("--out", type=Path, default="force-field", help="a folder for the weights and the plot")
    parser.add_argument("--overwrite", action="store_true", help="replace the weights in that folder")
    options = parser.parse_args()
    if options.epochs < 1 or options.seed < 0 or (options.test_count is not None and options.test_count < 1):
        parser.error("--epochs and --test-count must be at least 1, and --seed at least 0")
    weights, plot = options.out / f"{options.model}.safetensors", options.out / f"{options.model}.png"
    if weights.exists() and not options.overwrite:
        sys.exit(f"error: {weights} exists; give another --out, or --overwrite")

    dg.seed(options.seed)
    field = ForceField(MODELS[options.model](), CUTOFF)
    try:
        frames = read_frames(options.train)
        field.fit_references(frames)
        training_set = prepare(field, frames, options.train)
        test_set = prepare(field, read_frames(options.test)[: options.test_count], options.test)
        options.out.mkdir(parents=True, exist_ok=True)
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")

    train(field, training_set, options.epochs, options.seed)
    field.save(weights)
    evaluate(field, test_set, plot)
    print(f"wrote {weights} and {plot}")


if __name__ == "__main__":
    main()
