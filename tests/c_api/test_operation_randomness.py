"""Random sources, noise and dropout: their distributions, and which elements share a draw."""

import math

import numpy as np
import pytest
from binding import api, dim, dim_text, gradient, value
from numpy.testing import assert_allclose
from tensors import array, scene

# The source, its settings and its cumulative distribution.
CONTINUOUS = [
    (api.ApplyRandomNormal, (1, 2), np.vectorize(lambda x: (1 + math.erf((x - 1) / 2 / math.sqrt(2))) / 2)),
    (api.ApplyRandomUniform, (-1, 3), lambda x: (x + 1) / 4),
    (api.ApplyRandomGumbel, (0, 1), lambda x: np.exp(-np.exp(-x))),
    (api.ApplyRandomGumbel, (1, 2), lambda x: np.exp(-np.exp((1 - x) / 2))),
]
# The operation, its arguments before the rate, and the axes of {4,5,6X7} along which one draw is shared.
DROPOUTS = [
    (api.ApplyDropout, [], ()),
    (api.ApplyDropoutDim, [0], (0,)),
    (api.ApplyDropoutDim, [1], (1,)),
    (api.ApplyDropoutDim, [2], (2,)),
    (api.ApplyDropoutBatch, [], (0, 1, 2)),
    (api.ApplyBlockDropout, [], (0, 1, 2, 3)),
]


@pytest.fixture
def here():
    api.ResetRng(7)
    with scene() as made:
        yield made


def assert_distributed(draws, cumulative):
    """A Kolmogorov-Smirnov test that right draws fail once in 100,000 seeds."""
    levels = cumulative(np.sort(draws))
    assert abs(levels - np.linspace(0, 1, len(draws))).max() < 2.5 / math.sqrt(len(draws))


@pytest.mark.parametrize("source, settings, cumulative", CONTINUOUS)
def test_continuous_draws_follow_their_distribution(here, source, settings, cumulative):
    first, second = (source(here.graph, dim(50, 100, batch=4), *settings) for _ in range(2))
    assert dim_text(first) == "{50,100X4}"
    assert_distributed(value(first), cumulative)
    members = np.reshape(value(first) + value(second), (8, -1))
    assert abs(np.corrcoef(members) - np.eye(8)).max() < 0.07


@pytest.mark.parametrize("p", [0, 0.2, 1])
def test_bernoulli_draws_are_the_scale_with_probability_p(here, p):
    draws = api.ApplyRandomBernoulli(here.graph, dim(5000, batch=4), p, 2.5)
    assert dim_text(draws) == "{5000X4}"
    assert set(value(draws)) <= {0, 2.5}
    assert np.mean(value(draws)) / 2.5 == pytest.approx(p, abs=0.08 * p * (1 - p))


def test_noise_is_normal_and_passes_the_gradient(here):
    x, _ = here.variable(np.full((50, 100, 4), 1.0))
    noisy = api.ApplyNoise(x, 2)
    here.backward(here.weighted_sum(noisy, np.full(20000, 3.0)))
    assert dim_text(noisy) == "{50,100X4}"
    assert_distributed(value(noisy), CONTINUOUS[0][2])
    assert set(gradient(x)) == {3}
    assert value(api.ApplyNoise(x, 0)) == value(x)


@pytest.mark.parametrize("dropout, arguments, shared", DROPOUTS)
def test_dropout_scales_survivors_and_shares_draws_along_the_right_axes(here, dropout, arguments, shared):
    values = np.random.default_rng(1).uniform(1, 2, (4, 5, 6, 7))
    x, _ = here.variable(values)
    results = [dropout(x, *arguments, 0.25) for _ in range(300)]
    here.backward(*[api.ApplySumBatches(api.ApplySumElems(result)) for result in results])
    assert dim_text(results[0]) == "{4,5,6X7}"
    found = np.stack([array(result) for result in results], -1)
    kept = found != 0
    assert_allclose(found, kept * values[..., None] / 0.75, rtol=1e-5)
    assert_allclose(gradient(x), kept.sum(-1).ravel("F") / 0.75, rtol=1e-4)
    assert tuple(axis for axis in range(5) if (kept == kept.take([0], axis)).all()) == shared
    draws = kept.size / math.prod(kept.shape[axis] for axis in shared)
    assert kept.mean() == pytest.approx(0.75, abs=2 / math.sqrt(draws))


@pytest.mark.parametrize("dropout, arguments, _", DROPOUTS)
def test_dropout_rates_of_0_and_1_keep_everything_and_nothing(here, dropout, arguments, _):
    x = api.ApplyOnes(here.graph, dim(2, 2, 2))
    assert (value(dropout(x, *arguments, 0)), value(dropout(x, *arguments, 1))) == ([1] * 8, [0] * 8)


def test_draws_last_until_a_full_forward_pass_and_repeat_with_the_seed():
    def run(seed):
        api.ResetRng(seed)
        with scene() as here:
            ones = api.ApplyOnes(here.graph, dim(64))
            nodes = [source(here.graph, dim(64), *settings) for source, settings, _ in CONTINUOUS]
            nodes += [api.ApplyRandomBernoulli(here.graph, dim(64), 0.5, 1), api.ApplyNoise(ones, 1)]
            nodes.append(api.ApplyDropout(ones, 0.5))
            first = [value(node) for node in nodes]
            value(api.ApplySum(nodes))
            assert [value(node) for node in nodes] == first
            api.ForwardExprOnComputationGraph(here.graph, nodes[-1])
            assert all(value(node) != before for node, before in zip(nodes, first, strict=True))
            return first

    assert run(3) == run(3) != run(4)
