"""Ranking metrics, on scores with many ties."""

import itertools

import numpy as np
import pytest
from scipy import stats

import dyngrad as dg
from dyngrad.metrics import auc, hits_at, mrr, ranks, recall_at


@pytest.mark.parametrize("seed", range(3))
def test_auc_is_the_statistic_of_mann_and_whitney(seed):
    random = np.random.default_rng(seed)
    scores, labels = random.choice([-np.inf, -1, -0.0, 0.0, 2, np.inf], 60), random.random(60) < 0.3
    wins = stats.mannwhitneyu(scores[labels], scores[~labels]).statistic
    assert auc(scores, labels) == pytest.approx(wins / labels.sum() / (~labels).sum())


def test_ties_share_their_places():
    random = np.random.default_rng(1)
    positives, negatives = random.integers(5, size=6), random.integers(5, size=(9, 6)).T
    expected = [stats.rankdata(-np.append(own, others))[0] for own, others in zip(positives, negatives, strict=True)]
    assert ranks(positives, negatives).tolist() == expected
    assert ranks(positives, negatives[0]).tolist() == ranks(positives, negatives[[0] * 6]).tolist()
    assert ranks([0], [0, 0, 0, -np.inf]).tolist() == [2.5]
    assert (mrr([1, 2.5, 10]), hits_at([1, 2, 2.5, 10], 2)) == (pytest.approx(0.5), 0.5)


@pytest.mark.parametrize("k", [1, 2, 3, 5, 9])
def test_recall_is_the_mean_over_the_orders_of_ties(k):
    scores, labels = np.array([3, 1, 1, 1, 0, 3]), np.array([0, 1, 0, 1, 1, 1])
    orders = (sorted(order, key=lambda at: -scores[at]) for order in itertools.permutations(range(6)))
    expected = np.mean([labels[order[:k]].sum() / 4 for order in orders])
    assert recall_at(scores, labels, k) == pytest.approx(expected)
    assert recall_at([scores] * 3, [labels, [0] * 6, [1] * 6], k) == pytest.approx((expected + min(k, 6) / 6) / 2)


def test_expressions_are_read_and_doubles_are_not_rounded(graph):
    assert auc(dg.Parameter([0.2, 0.7]) * 2, dg.array([0, 1])) == auc([1, 1 + 1e-12], [0, 1]) == 1


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: auc([0, np.nan], [0, 1]), FloatingPointError, r"the scores have NaN at \[1\]"),
        (lambda: ranks([1], [[0, np.nan]]), FloatingPointError, r"the negatives have NaN at \[0, 1\]"),
        (lambda: auc([0, 1], [0.2, 0.7]), ValueError, "a label is 0.2; expected 0 or 1. The scores come first"),
        (lambda: auc([1, 2], [1, 1]), ValueError, "2 labels are true and 0 false"),
        (lambda: auc([[1], [2]], [0, 1]), ValueError, r"the scores are \[2, 1\], but the labels \[2\]"),
        (lambda: auc(["a"], [1]), TypeError, "expected real numbers"),
        (lambda: ranks([1, 2], [[1, 2, 3]]), ValueError, r"expected \[n\], and \[n, m\] or \[m\]"),
        (lambda: mrr([]), ValueError, "there are no ranks"),
        (lambda: mrr([1, 0]), ValueError, "rank 1 is 0"),
        (lambda: hits_at([1.7], 1), ValueError, "rank 0 is 1.7"),
        (lambda: hits_at([1], 0), ValueError, "k is 0"),
        (lambda: recall_at([1, 2], [0, 0], 1), ValueError, "nothing to recall"),
    ],
)
def test_misuse_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
