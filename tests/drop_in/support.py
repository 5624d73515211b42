"""DyNet's list of names, and ways to run Python in another process."""

import csv
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]

with (HERE / "names.tsv").open(newline="") as _file:
    NAMES = list(csv.DictReader(_file, delimiter="\t", quoting=csv.QUOTE_NONE))


def our_packages():
    """The folder that holds `dynet` and `dyngrad`."""
    import dynet

    return Path(dynet.__file__).resolve().parents[1]


def run(python, *arguments, path=(), check=True, **options):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [*path, HERE.parent]))}
    command = [python, *map(str, arguments)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0 or not check, done.stderr
    return done


def run_program(source, *flags, check=True):
    """Runs a program on our packages in a fresh interpreter."""
    return run(sys.executable, "-c", source, *flags, path=[our_packages()], check=check)
