"""The benchmark of operations covers them all, and compares like with like."""

import sys
from pathlib import Path

import numpy as np
import pytest

import dyngrad as dg
from dyngrad._native import ops

pytest.importorskip("torch")
sys.path.append(str(Path(__file__).resolve().parents[2] / "benches"))

from operations import CASES, SMALL, Sides  # noqa: E402


def test_every_operation_has_a_row():
    assert set(ops.__all__) - {case.name for case in CASES} == set()


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.name} {case.variant}")
def test_both_sides_compute_the_same(case):
    sides = Sides.of(case, SMALL)
    with dg.Graph():
        ours, theirs = case.ours(*sides.ours).numpy(), case.theirs(*sides.theirs).detach().numpy()
    assert ours.shape == theirs.shape
    if not case.is_random:
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-3)
