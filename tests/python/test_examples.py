"""The example programs, run as a user would."""

import csv
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

SOLUBILITY = Path(__file__).resolve().parents[2] / "python/examples/solubility.py"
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
