"""A span CRF over SST's binary trees, trained through the inside algorithm."""

from collections.abc import Sequence

import harness
import numpy as np
from chart_shared import RATE, STEPS, Example, load

import dyngrad as dg


def inside_by_spans(scores: dg.Expr) -> dg.Expr:
    """The textbook's three loops."""
    n = len(scores)
    chart = {(i, i): scores[i, i] for i in range(n)}
    for width in range(1, n):
        for i in range(n - width):
            j = i + width
            chart[i, j] = scores[i, j] + dg.stack([chart[i, k] + chart[k + 1, j] for k in range(i, j)]).logsumexp()
    return chart[0, n - 1]


def inside_by_widths(scores: dg.Expr) -> dg.Expr:
    """A whole width at once: `starts[i]` and `ends[i]` hold the shorter spans that share an end with span i."""
    n = len(scores)
    flat = scores.reshape((-1, 1))
    starts = ends = new = flat[:: n + 1]
    for width in range(1, n):
        new = flat[width : (n - width) * n : n + 1] + (starts[:-1] + ends[1:]).logsumexp(keepdims=True)
        starts, ends = dg.concat([starts[:-1], new], 1), dg.concat([new, ends[1:]], 1)
    return new[0, 0]


args = harness.options(__doc__, steps=STEPS, modes=["widths", "spans"])
examples, first_weights = load(args)
inside = {"spans": inside_by_spans, "widths": inside_by_widths}[args.mode]
table, left, right = dg.Parameter(first_weights[0], table=True), *map(dg.Parameter, first_weights[1:])
trainer = dg.Trainer([table, left, right], dg.optim.Sgd(RATE))


def loss_of(ids: np.ndarray, spans: np.ndarray) -> dg.Expr:
    x = dg.lookup(table, ids)
    scores = (x @ left).tanh() @ (x @ right).tanh().T
    n = len(ids)
    return inside(scores) - scores.take(np.append(spans @ [n, 1], np.arange(n) * (n + 1))).sum()


def train_step(batch: Sequence[Example]) -> float:
    with trainer.graph():
        loss = dg.mean(loss_of(*example) for example in batch)
        loss.backward()
    trainer.step()
    return loss.item()


harness.train(train_step, examples, "training sentences", args.profile)
