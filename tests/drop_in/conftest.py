import os
import subprocess
import sys
from pathlib import Path

import pytest

import dynet as dy

from .support import HERE, ROOT


@pytest.fixture(autouse=True)
def fresh_graph():
    dy.reset_random_seed(1)
    dy.renew_cg()


@pytest.fixture
def pc():
    return dy.ParameterCollection()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


@pytest.fixture(scope="session")
def dynet38_python():
    """The interpreter of an environment with the real DyNet, which is made if it is missing."""
    folder = Path(os.environ.get("DYNET38_VENV", ROOT / "target/venv-dynet38")).absolute()
    python = folder / "bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    install = [python, "-I", "-m", "pip", "install", "-q", "--disable-pip-version-check"]
    subprocess.run([*install, "-r", HERE / "requirements-dynet38.txt"], check=True)
    return python
