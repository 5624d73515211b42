"""Predicts solubility from a CSV file of SMILES, with a directed message passing network (Yang et al., 2019).

The model is written for one molecule, and dyngrad batches the calls. It needs RDKit: `pip install rdkit`.
The default columns are those of ESOL (Delaney, 2004), as MoleculeNet gives it in `delaney-processed.csv`.
"""

import argparse
import copy
import csv
import math
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem, rdBase

import dyngrad as dg

WIDTH = 128
STEPS = 2
DROPOUT = 0.1
RATE = 2e-3
BATCH_SIZE = 32
# Brings the sum over a typical molecule's atoms to the size of one atom's state.
TYPICAL_ATOM_COUNT = 20

ELEMENTS = ["C", "N", "O", "F", "P", "S", "Cl", "Br", "I"]
HYBRIDIZATIONS = [Chem.HybridizationType.SP, Chem.HybridizationType.SP2, Chem.HybridizationType.SP3]
BOND_TYPES = [Chem.BondType.SINGLE, Chem.BondType.DOUBLE, Chem.BondType.TRIPLE, Chem.BondType.AROMATIC]
BOND_WIDTH = len(BOND_TYPES) + 3


@dataclass(frozen=True)
class Molecule:
    """Each bond is two edges, one each way. `atoms` has a row for each node, and `bonds` for each edge."""

    topology: dg.Topology
    atoms: NDArray[np.float32]
    bonds: NDArray[np.float32]
    solubility: float


class Model(dg.Module):
    """Keeps a state on each directed edge, so that no message returns straight to the atom that sent it."""

    def __init__(self, training_set: Sequence[Molecule]) -> None:
        atom_width = training_set[0].atoms.shape[1]
        self.start = dg.nn.Linear(atom_width + BOND_WIDTH, WIDTH, bias=False)
        self.message = dg.nn.Linear(WIDTH, WIDTH, bias=False)
        self.atom = dg.nn.Linear(atom_width + WIDTH, WIDTH)
        self.hidden = dg.nn.Linear(WIDTH, WIDTH)
        self.output = dg.nn.Linear(WIDTH, 1)
        values = [molecule.solubility for molecule in training_set]
        self.mean, self.deviation = float(np.mean(values)), float(np.std(values))

    def __call__(self, molecule: Molecule) -> dg.Expr:
        topology, atoms = molecule.topology, dg.array(molecule.atoms)
        reverses = topology.reverse_edges()

        start = self.start(dg.concat([topology.at_sources(atoms).to_edges(), molecule.bonds], axis=-1))
        edges = start.relu()
        for _ in range(STEPS):
            arrived = topology.at_edges(edges).reduce("sum")
            # An edge hears all that arrived at its source, except along its own reverse.
            messages = topology.at_sources(arrived).to_edges() - edges[reverses]
            edges = (start + self.message(messages)).relu().dropout(DROPOUT)

        arrived = topology.at_edges(edges).reduce("sum")
        states = self.atom(dg.concat([atoms, arrived], axis=-1)).relu().dropout(DROPOUT)
        whole = states.sum(axis=0) / TYPICAL_ATOM_COUNT
        return self.output(self.hidden(whole).relu())[0] * self.deviation + self.mean


def one_hot(value: object, choices: Sequence[object]) -> list[bool]:
    """The last entry stands for all other values."""
    return [*(value == choice for choice in choices), value not in choices]


def atom_features(atom: Chem.Atom) -> list[float]:
    return [
        *one_hot(atom.GetSymbol(), ELEMENTS),
        *one_hot(atom.GetDegree(), range(5)),
        *one_hot(atom.GetTotalNumHs(), range(4)),
        *one_hot(atom.GetHybridization(), HYBRIDIZATIONS),
        atom.GetFormalCharge(),
        atom.GetIsAromatic(),
        atom.IsInRing(),
        atom.GetMass() / 100,
    ]


def bond_features(bond: Chem.Bond) -> list[float]:
    return [*one_hot(bond.GetBondType(), BOND_TYPES), bond.GetIsConjugated(), bond.IsInRing()]


def parse_molecule(smiles: str, value: str) -> Molecule:
    try:
        solubility = float(value)
    except ValueError:
        solubility = math.nan
    if not math.isfinite(solubility):
        raise ValueError(f"{value!r} is not a finite number")
    smiles = smiles.strip()
    # RDKit would quietly drop what follows a space, and characters beyond ASCII at either end.
    with rdBase.BlockLogs():
        structure = Chem.MolFromSmiles(smiles) if smiles.isascii() and len(smiles.split()) == 1 else None
    if structure is None or not structure.GetNumAtoms():
        raise ValueError(f"{smiles!r} is not a valid SMILES")

    atoms = [structure.GetAtomWithIdx(index) for index in range(structure.GetNumAtoms())]
    bonds = [structure.GetBondWithIdx(index) for index in range(structure.GetNumBonds())]
    begins, ends = [bond.GetBeginAtomIdx() for bond in bonds], [bond.GetEndAtomIdx() for bond in bonds]
    return Molecule(
        dg.Topology(begins + ends, ends + begins, len(atoms)),
        np.array([atom_features(atom) for atom in atoms], np.float32),
        # Methane has no bond to take the width from.
        np.array([bond_features(bond) for bond in bonds] * 2, np.float32).reshape(-1, BOND_WIDTH),
        solubility,
    )


def read_molecules(path: Path, smiles_column: str, value_column: str) -> list[Molecule]:
    # Stray bytes do no harm in other columns, and in these two they fail on their own line.
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = csv.DictReader(file, restval="")
        try:
            columns = rows.fieldnames or []
            for column in smiles_column, value_column:
                if column not in columns:
                    raise ValueError(f"there is no column {column!r}; the columns are {columns}")
            molecules = [parse_molecule(row[smiles_column], row[value_column]) for row in rows]
        except (ValueError, csv.Error) as error:
            raise ValueError(f"{path}:{max(rows.reader.line_num, 1)}: {error}") from None
    if len(molecules) < 10:
        raise ValueError(f"{path}: an 80/10/10 split needs 10 molecules, but there are {len(molecules)}")
    return molecules


def mean_squared_error(model: Model, molecules: Sequence[Molecule]) -> dg.Expr:
    return dg.mean((model(molecule) - molecule.solubility).square() for molecule in molecules)


def rmse(model: Model, molecules: Sequence[Molecule]) -> float:
    with dg.Graph(training=False):
        return math.sqrt(mean_squared_error(model, molecules).item())


def train(training_set: list[Molecule], validation_set: list[Molecule], epochs: int, seed: int) -> tuple[Model, int]:
    """The model of the epoch that did best on the validation set, and that epoch."""
    dg.seed(seed)
    random = np.random.default_rng(seed)
    model = Model(training_set)
    starts = range(0, len(training_set), BATCH_SIZE)
    schedule = dg.optim.Cosine(epochs * len(starts), warmup=len(starts))
    trainer = dg.Trainer(model, dg.optim.Adam(RATE), schedule=schedule, clip=5)

    best, best_epoch, best_error = model, 0, math.inf
    for epoch in range(1, epochs + 1):
        shuffled = [training_set[index] for index in random.permutation(len(training_set))]
        for start in starts:
            with trainer.graph():
                mean_squared_error(model, shuffled[start : start + BATCH_SIZE]).backward()
            trainer.step()
        if (error := rmse(model, validation_set)) < best_error:
            best, best_epoch, best_error = copy.deepcopy(model), epoch, error
    return best, best_epoch


def split(molecules: list[Molecule], seed: int) -> tuple[list[Molecule], list[Molecule], list[Molecule]]:
    """A random 80% for training, 10% for validation and 10% for the test."""
    shuffled = [molecules[index] for index in np.random.default_rng(seed).permutation(len(molecules))]
    tenth = round(len(molecules) / 10)
    return shuffled[2 * tenth :], shuffled[tenth : 2 * tenth], shuffled[:tenth]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("csv", type=Path, help="a file with a heading, and a row for each molecule")
    parser.add_argument("--smiles-column", default="smiles", help="the heading of the structures")
    parser.add_argument(
        "--value-column", default="measured log solubility in mols per litre", help="the heading of the values"
    )
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3, 4], help="one for each random split")
    parser.add_argument("--epochs", type=int, default=60, help="passes over the training set")
    options = parser.parse_args()
    if options.epochs < 1 or min(options.seeds) < 0:
        parser.error("--epochs must be at least 1, and --seeds at least 0")

    began = time.perf_counter()
    try:
        molecules = read_molecules(options.csv, options.smiles_column, options.value_column)
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")

    errors = []
    for seed in options.seeds:
        training_set, validation_set, test_set = split(molecules, seed)
        model, epoch = train(training_set, validation_set, options.epochs, seed)
        errors.append(rmse(model, test_set))
        figures = f"validation RMSE {rmse(model, validation_set):.3f}, test RMSE {errors[-1]:.3f}"
        print(f"seed {seed}: epoch {epoch}, {figures}", flush=True)
    print(f"mean test RMSE {np.mean(errors):.3f}, in {time.perf_counter() - began:.0f} s")


if __name__ == "__main__":
    main()
