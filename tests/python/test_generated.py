"""The files that `tools/generate.py` writes from the extension. `dyngrad-codegen` tests the others."""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("tool", ["stubs", "reference"])
def test_the_files_are_up_to_date(monkeypatch, tool):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "tools")
    files = importlib.import_module(tool).files()
    assert files
    for path, text in files.items():
        assert path.read_text(encoding="utf-8") == text, f"{path.name} is out of date; run python tools/generate.py"


def test_the_stubs_match_the_extension(tmp_path):
    command = [sys.executable, "-m", "mypy.stubtest", "dyngrad._native"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
