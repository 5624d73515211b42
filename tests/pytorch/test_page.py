"""Runs the examples of the manual's page on PyTorch."""

import runpy
from pathlib import Path

import pytest

pytest.importorskip("torch")

ROOT = Path(__file__).resolve().parents[2]


def test_page(tmp_path):
    run_page = runpy.run_path(str(ROOT / "tests/python/test_docs.py"))["run_page"]
    outcome = run_page(ROOT / "docs/pytorch.md", tmp_path)
    assert outcome.returncode == 0, outcome.stderr
