"""The example programs, run as a user would."""

import csv
import re
import runpy
import subprocess
import sys
from pathlib import Path

import ase.io
import matplotlib.image
import numpy as np
import pytest
from ase.build import molecule
from ase.calculators.morse import MorsePotential
from ase.calculators.singlepoint import SinglePointCalculator

from dyngrad.ase import Calculator, ForceField

EXAMPLES = Path(__file__).resolve().parents[2] / "python/examples"
SOLUBILITY, FORCE_FIELD = EXAMPLES / "solubility.py", EXAMPLES / "force_field.py"
COLUMNS = ["--smiles-column", "structure", "--value-column", "logS"]


def run(folder, *arguments):
    command = [sys.executable, SOLUBILITY, "molecules.csv", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")


def test_solubility_learns_a_rule_of_thumb(tmp_path):
    # Made-up values: each carbon lowers them, and each end group adds its own amount.
    ends = {"": 0, "O": 2, "N": 1.5, "Cl": -1, "Br": -1.5, "c1ccccc1": -2}
    molecules = [
        (f"{left}{'C' * length}{right}", ends[left] + ends[right] - 0.5 * length)
        for left in ends
        for right in ends
        if left <= right
        for length in range(1, 8)
    ]
    with (tmp_path / "molecules.csv").open("w", encoding="utf-8-sig", newline="") as file:
        rows = [(f"{smiles} ", "a name, with a comma", value) for smiles, value in molecules]
        csv.writer(file).writerows([("smiles", "name", "measured log solubility in mols per litre"), *rows])

    outcome = run(tmp_path, "--seeds", "1", "2", "--epochs", "20")
    assert outcome.returncode == 0, outcome.stderr
    first, second, mean = map(float, re.findall(r"test RMSE ([\d.]+)", outcome.stdout))
    assert mean == pytest.approx((first + second) / 2, abs=0.002)
    assert mean < 0.25 * np.std([value for _, value in molecules])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "molecules.csv:1: there is no column 'structure'"),
        (
            b"structure,value\nC,1\n",
            "molecules.csv:1: there is no column 'logS'; the columns are ['structure', 'value']",
        ),
        (b"structure,logS\nC,1\n\nCC,high\n", "molecules.csv:4: 'high' is not a finite number"),
        (b"structure,logS\nC,nan\n", "molecules.csv:2: 'nan' is not a finite number"),
        (b"structure,logS\nC\n", "molecules.csv:2: '' is not a finite number"),
        (b"structure,logS\nC,1\nC1CC,2\n", "molecules.csv:3: 'C1CC' is not a valid SMILES"),
        (b"structure,logS\n,1\n", "molecules.csv:2: '' is not a valid SMILES"),
        (b"structure,logS\nCC O,1\n", "molecules.csv:2: 'CC O' is not a valid SMILES"),
        (b"structure,logS\nCC\xe9,1\n", "molecules.csv:2: 'CC"),
        (b"structure,logS\nC,1\n", "molecules.csv: an 80/10/10 split needs 10 molecules, but there are 1"),
        (None, "No such file or directory: 'molecules.csv'"),
    ],
)
def test_solubility_says_what_is_wrong_with_a_file(tmp_path, content, message):
    if content is not None:
        (tmp_path / "molecules.csv").write_bytes(content)
    outcome = run(tmp_path, *COLUMNS)
    assert outcome.returncode == 1
    [line] = outcome.stderr.splitlines()
    assert message in line


def run_force_field(folder, *arguments):
    command = [sys.executable, FORCE_FIELD, "train.xyz", "test.xyz", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")


def shaken_molecule(seed):
    """Made-up labels: a pair potential, on top of a large energy for each atom."""
    atoms = molecule(["H2O", "NH3", "CH4"][seed % 3])
    atoms.rattle(0.07, seed=seed)
    morse = MorsePotential(r0=1.0, rho0=2.0)
    energy = morse.get_potential_energy(atoms) - 30.0 * (atoms.numbers**2).sum()
    atoms.calc = SinglePointCalculator(atoms, energy=energy, forces=morse.get_forces(atoms))
    return atoms


@pytest.mark.parametrize("model", ["schnet", "painn"])
def test_force_field_learns_a_pair_potential(tmp_path, model):
    frames = [shaken_molecule(seed) for seed in range(62)]
    ase.io.write(tmp_path / "train.xyz", frames[:50])
    ase.io.write(tmp_path / "test.xyz", frames[50:])
    outcome = run_force_field(tmp_path, "--model", model, "--epochs", "80", "--test-count", "10")
    assert outcome.returncode == 0, outcome.stderr
    found = re.search(r"10 test frames: energy MAE ([\d.]+) meV, force MAE ([\d.]+)", outcome.stdout)
    energy_mae, force_mae = (float(figure) / 1000 for figure in found.groups())
    true = np.concatenate([atoms.get_forces() for atoms in frames[50:60]])
    assert energy_mae < 0.1 and force_mae < 0.2 * abs(true).mean()
    assert matplotlib.image.imread(tmp_path / f"force-field/{model}.png").std() > 0

    example, weights = runpy.run_path(FORCE_FIELD), tmp_path / f"force-field/{model}.safetensors"
    calculator = Calculator(ForceField(example["MODELS"][model](), example["CUTOFF"]).load(weights))
    errors = [calculator.get_potential_energy(atoms) - atoms.get_potential_energy() for atoms in frames[50:60]]
    assert np.abs(errors).mean() == pytest.approx(energy_mae, abs=1e-4)

    saved, again = weights.read_bytes(), run_force_field(tmp_path, "--model", model)
    assert "exists; give another --out, or --overwrite" in again.stderr and weights.read_bytes() == saved


FRAME = "2\nProperties=species:S:1:pos:R:3:forces:R:3 energy=-31.5\nH 0 0 0 0 0 1\nH 0 0 0.8 0 0 -1\n"


def test_force_field_reads_past_blank_lines_and_a_byte_order_mark(tmp_path):
    for name in "train.xyz", "test.xyz":
        (tmp_path / name).write_text(f"{FRAME}\n{FRAME}\n", encoding="utf-8-sig", newline="\r\n")
    assert "2 test frames" in run_force_field(tmp_path, "--epochs", "1").stdout


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "test.xyz has no frames"),
        (FRAME + FRAME[:-18], "Frame has 1 atoms, expected 2"),
        (FRAME.replace("0.8", "0,8"), "could not convert string to float: '0,8'"),
        (FRAME + FRAME.replace("-31.5", "nan"), "test.xyz, frame 1: expected finite numbers under the key 'energy'"),
        (FRAME.replace("forces", "REF_forces"), "test.xyz, frame 0: expected finite numbers under the key 'forces'"),
        (FRAME.replace("0.8", "0"), "test.xyz, frame 0: atoms 0 and 1 are in the same place"),
        (FRAME.replace("H", "O"), "test.xyz, frame 0: there is no reference energy for O"),
        (None, "No such file or directory"),
    ],
)
def test_force_field_says_what_is_wrong_with_a_file(tmp_path, content, message):
    (tmp_path / "train.xyz").write_text(FRAME)
    if content is not None:
        (tmp_path / "test.xyz").write_text(content)
    outcome = run_force_field(tmp_path)
    assert outcome.returncode == 1
    [line] = outcome.stderr.splitlines()
    assert message in line
