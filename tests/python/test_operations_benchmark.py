"""The benchmark of operations covers them all, and compares like with like."""

import sys
from pathlib import Path

import numpy as np
import pytest

import dyngrad as dg
from dyngrad._native import ops

torch = pytest.importorskip("torch")
sys.path.append(str(Path(__file__).resolve().parents[2] / "benches"))

from operations import CASES, SMALL, Sides  # noqa: E402


def test_every_operation_has_a_row():
    assert set(ops.__all__) - {case.name for case in CASES} == set()


@pytest.mark.parametrize("shape", [SMALL, (2048, 4)])
@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.name} {case.variant}")
def test_both_sides_compute_the_same(case, shape):
    sides = Sides.of(case, shape)
    with dg.Graph():
        ours, theirs = case.ours(*sides.in_graph()), case.theirs(*sides.theirs)
        assert ours.shape == theirs.shape
        if case.is_random:
            return
        np.testing.assert_allclose(ours.numpy(), theirs.detach().numpy(), rtol=1e-3, atol=1e-3)
        if sides.has_gradient():
            weights = np.random.default_rng(1).normal(size=ours.shape).astype(np.float32) * np.isfinite(ours.numpy())
            (ours * weights).sum().backward()
            theirs.backward(torch.tensor(weights))
    for own, other in zip(sides.ours, sides.theirs, strict=True):
        if isinstance(other, torch.Tensor) and other.grad is not None:
            np.testing.assert_allclose(own.grad, other.grad.numpy(), rtol=2e-3, atol=2e-3)
