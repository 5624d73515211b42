"""Recorded derivatives against PyTorch's, for every operation that the benchmark times."""

import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dyngrad as dg

torch = pytest.importorskip("torch")
sys.path.insert(0, str(Path(__file__).parents[2] / "benches"))
from operation_pairs import CASES, sparsemax  # noqa: E402
from operations import Sides  # noqa: E402

SHAPE = (16, 16)
COMPARABLE = [case for case in CASES if not case.is_random and Sides.of(case, SHAPE).has_gradient()]
# PyTorch's usual forms of these have no right second derivative.
REWRITTEN = {
    "hinge_loss": lambda x, labels: (1 - x.gather(1, labels[:, None]) + x).relu().sum(1) - 1,
    "sparsemax_loss": lambda x, q: (((p := sparsemax(x)) - q) * (x - (p + q) / 2)).sum(1),
}


def in_torch(result):
    return result.where(result.isfinite(), 0).sin().sum()


def in_dyngrad(result):
    return result.masked(result > -np.inf).sin().sum()


@pytest.mark.parametrize("case", COMPARABLE, ids=lambda case: f"{case.name} {case.variant}")
def test_first_and_second_derivatives(case):
    sides = Sides.of(case, SHAPE)
    pairs = [pair for pair in zip(sides.ours, sides.theirs, strict=True) if getattr(pair[1], "requires_grad", False)]
    parameters, tensors = zip(*pairs, strict=True)
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        result = REWRITTEN.get(case.name, case.theirs)(*sides.theirs)
    first = torch.autograd.grad(in_torch(result), tensors, create_graph=True)
    second = torch.autograd.grad(sum(each.sin().sum() for each in first), tensors)
    with dg.Graph():
        own_first = dg.grad(in_dyngrad(case.ours(*sides.in_graph())), parameters)
        penalty = dg.sum([each.sin().sum() for each in own_first])
        own_second = dg.grad(penalty, parameters)
        penalty.backward()
    found = [each.numpy() for each in own_first + own_second] + [each.grad for each in parameters]
    for ours, theirs in zip(found, first + second + second, strict=True):
        assert_allclose(ours, theirs.detach(), rtol=0, atol=2e-3 * max(1, np.abs(ours).max()), equal_nan=False)
