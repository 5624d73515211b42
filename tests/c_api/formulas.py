"""NumPy forms of the operations that need more than a line. Arrays are indexed as DyNet's Dims are written."""

import itertools
import math

import numpy as np


def ranked(x, rank):
    """Axes past the rank read as 1."""
    return x.reshape(x.shape + (1,) * (rank - x.ndim))


def aligned(function):
    """Broadcasts from axis 0, where NumPy would start from the last."""
    return lambda *xs: function(*(ranked(x, max(y.ndim for y in xs)) for x in xs))


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def elu(x, alpha):
    return np.where(x > 0, x, alpha * np.expm1(x))


def logsumexp(x, axis):
    return np.log(np.exp(x).sum(axis, keepdims=True))


def log_softmax(x, axis=0):
    return x - logsumexp(x, axis)


def restricted_log_softmax(x, allowed):
    result = np.full_like(x, -np.inf)
    result[allowed] = log_softmax(x[allowed])
    return result


def affine(xs):
    products = [w @ ranked(x, 2) for w, x in zip(xs[1::2], xs[2::2], strict=True)]
    return ranked(xs[0], 2) + sum(products)


def reduced(x, axes, batch):
    """The axes to reduce, in an array whose last axis is the batch."""
    return (*axes, x.ndim - 1) if batch else tuple(axes)


def moment(x, axes, order, batch, divisor):
    axes = reduced(x, axes, batch)
    return (x**order).sum(axes, keepdims=True) / (divisor or math.prod(x.shape[axis] for axis in axes))


def deviation(x, axes, batch, divisor):
    return np.sqrt(moment(x - moment(x, axes, 1, batch, divisor), axes, 2, batch, divisor))


def hinge(x, index, margin):
    return np.delete(np.maximum(0, x - x[index] + margin), index).sum()


def hinge_dim(x, indices, axis, margin):
    return np.array([hinge(line, i, margin) for line, i in zip(x.T if axis == 0 else x, indices, strict=True)])


def by_member(function):
    """Splits a list of indices evenly among the batch members."""

    def formula(x, indices, *rest):
        shares = np.reshape(indices, (x.shape[-1], -1))
        return np.stack([function(x[..., member], share, *rest) for member, share in enumerate(shares)], -1)

    return formula


def threshold(x):
    """The level above which sparsemax keeps a score."""
    return ((np.cumsum(np.sort(x.ravel())[::-1]) - 1) / np.arange(1, x.size + 1)).max()


def sparsemax(x):
    return np.maximum(x - threshold(x), 0)


def sparsemax_loss(x, support):
    kept = x[x > threshold(x)]
    return (kept**2 - threshold(x) ** 2).sum() / 2 + 1 / (2 * len(support)) - x[support].mean()


def constrained_softmax(x, bounds):
    capped = np.zeros(x.shape, bool)
    while True:
        result = np.where(capped, bounds, np.exp(x) / np.exp(x[~capped]).sum() * (1 - bounds[capped].sum()))
        if (result <= bounds).all():
            return result
        capped |= result > bounds


def huber(x, y, c):
    gap = abs(x - y)
    return np.where(gap < c, gap**2 / 2, c * (gap - c / 2)).sum()


def circular(sign):
    """Convolution for -1, correlation for 1."""
    return lambda u, v: np.array([sum(u[i] * v[(k + sign * i) % len(u)] for i in range(len(u))) for k in range(len(u))])


def strided(x, strides, starts, ends):
    return x[tuple(slice(s, e, step) for step, s, e in itertools.zip_longest(strides, starts or [], ends or []))]


def concatenate(xs, axis):
    return np.concatenate([ranked(x, max(axis + 1, *(y.ndim for y in xs))) for x in xs], axis)


def k_max(x, k, axis):
    return np.take_along_axis(x, np.sort(np.argsort(-x, axis).take(range(k), axis), axis), axis)


def filter_narrow(x, f):
    windows = np.lib.stride_tricks.sliding_window_view(x, f.shape[1], 1)
    return np.einsum("rtw,rwo->ot", windows, ranked(f, 3))


def patches(x, size, stride, valid, fill):
    """[row, column, channel, row in the patch, column in the patch]. SAME puts an odd cell of padding at the end."""
    x = ranked(x, 3)
    if not valid:
        extra = [max((math.ceil(n / s) - 1) * s + k - n, 0) for n, k, s in zip(x.shape, size, stride, strict=False)]
        x = np.pad(x, [(n // 2, n - n // 2) for n in extra] + [(0, 0)], constant_values=fill)
    return np.lib.stride_tricks.sliding_window_view(x, size, (0, 1))[:: stride[0], :: stride[1]]


def conv2d(x, f, stride, valid):
    return np.einsum("ijchw,hwco->ijo", patches(x, f.shape[:2], stride, valid, 0), ranked(f, 4))


def max_pool(x, size, stride, valid):
    return patches(x, size, stride, valid, -np.inf).max((3, 4))
