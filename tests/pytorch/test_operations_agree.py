"""Operations against PyTorch's: their values and gradients."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dyngrad as dg

torch = pytest.importorskip("torch")
F = torch.nn.functional

RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


def agree(ours, theirs, *arrays):
    tensors = [torch.tensor(array, requires_grad=True) for array in arrays]
    expected = theirs(*tensors)
    weights = normal(*expected.shape)
    (expected * torch.tensor(weights)).sum().backward()
    with dg.Graph():
        inputs = [dg.array(array) for array in arrays]
        result = ours(*inputs)
        (result * weights).sum().backward()
    assert result.shape == expected.shape
    assert_allclose(result.numpy(), expected.detach(), rtol=1e-4, atol=1e-5, equal_nan=False)
    for expr, tensor in zip(inputs, tensors, strict=True):
        assert_allclose(expr.grad, tensor.grad, rtol=1e-4, atol=2e-5, equal_nan=False)


@pytest.mark.parametrize("axis", [0, 1])
def test_products_with_zeros(axis):
    agree(lambda x: x.prod(axis), lambda x: x.prod(axis), normal(7, 5) * (normal(7, 5) < 1))


def attended(q, k, v, **options):
    q, k, v = (x.unflatten(-1, (-1, 3)).transpose(-2, -3) for x in (q, k, v))
    return F.scaled_dot_product_attention(q, k, v, enable_gqa=True, **options).transpose(-2, -3).flatten(-2)


@pytest.mark.parametrize("key_heads", [4, 2, 1])
@pytest.mark.parametrize("shape", [(5, 6), (4, 5, 6), (2, 1, 1, 6), (2, 4, 5, 6)])
def test_attention(key_heads, shape):
    operands = normal(2, 5, 12), normal(2, 6, 3 * key_heads), normal(2, 6, 3 * key_heads)
    mask = normal(*shape) > 0
    mask[(0,) * (mask.ndim - 1)] = False
    agree(
        lambda q, k, v: dg.attention(q, k, v, 4, key_heads=key_heads, mask=mask),
        lambda q, k, v: attended(q, k, v, attn_mask=torch.tensor(mask)),
        *operands,
    )
    agree(
        lambda q, k, v, bias: q.attention(k, v, 4, key_heads=key_heads, bias=bias),
        lambda q, k, v, bias: attended(q, k, v, attn_mask=bias),
        *operands,
        normal(*shape),
    )


def test_attention_within_graphs_with_a_bias_for_each_pair():
    sizes = [3, 1, 4]
    graphs = dg.Topology.batch([dg.Topology([], [], node_count=size) for size in sizes])

    def one_by_one(x, bias):
        biases = [part.T.reshape(2, n, n) for n, part in zip(sizes, bias.split([n * n for n in sizes]), strict=True)]
        return torch.cat([attended(h, h, h, attn_mask=b) for h, b in zip(x.split(sizes), biases, strict=True)])

    agree(lambda x, bias: x.attention(x, x, 2, within=graphs, pair_bias=bias), one_by_one, normal(8, 6), normal(26, 2))


def test_attentions_dropout_keeps_the_mean_and_bad_options_are_explained():
    with dg.Graph(seed=1):
        x = dg.ones((400, 1))
        values = x.attention(x, x, dropout=0.5).numpy()
        assert_allclose([values.mean(), values.std()], [1, 0.05], atol=0.01)
        with pytest.raises(ValueError, match="attention: there is a bias and a pair_bias"):
            x.attention(x, x, bias=0, pair_bias=0)
        with pytest.raises(ValueError, match=r"attention: the mask is \[3\]"):
            x.attention(x, x, mask=[True] * 3)


@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
@pytest.mark.parametrize("smoothing", [0.0, 0.2])
@pytest.mark.parametrize("weight", [None, [0.5, 2.0, 0.0, 1.0]])
def test_cross_entropy(reduction, smoothing, weight):
    ours = {"reduction": reduction, "label_smoothing": smoothing, "weight": weight}
    theirs = ours | {"weight": weight and torch.tensor(weight)}
    for labels, ignored in [([3, 0, 2, 1, 0], None), ([3, -100, 2, -100, 0], -100), ([3, 0, 2, 1, 0], 0)]:
        expected = partial(
            F.cross_entropy, target=torch.tensor(labels), ignore_index=-1 if ignored is None else ignored, **theirs
        )
        loss = partial(dg.cross_entropy, ignore_index=ignored, **ours)
        agree(partial(loss, labels=labels), expected, normal(5, 4))
        agree(lambda x, loss=loss, labels=labels: loss(x, dg.array(labels, "int32") + 0), expected, normal(5, 4))
    soft = RANDOM.dirichlet(np.ones(4), 5).astype(np.float32)
    agree(partial(dg.cross_entropy, **ours), partial(F.cross_entropy, **theirs), normal(5, 4), soft)
    agree(
        lambda x: x.cross_entropy(soft, **ours),
        lambda x: F.cross_entropy(x, torch.tensor(soft), **theirs),
        normal(5, 4),
    )


@pytest.mark.parametrize(("ours", "theirs"), [("sum", "sum"), ("mean", "mean"), ("max", "amax"), ("min", "amin")])
def test_segments(ours, theirs):
    indices = [4, 1, 1, 0, 4, 4]

    def expected(x):
        spread = torch.tensor(indices)[:, None, None].expand_as(x)
        return torch.zeros(6, 2, 3).scatter_reduce(0, spread, x, theirs, include_self=False)

    agree(lambda x: x.scatter(indices, 6, ours), expected, normal(6, 2, 3))
    agree(lambda x: getattr(dg, f"segment_{ours}")(x, dg.one_hot(indices, 5).argmax(-1), 6), expected, normal(6, 2, 3))
