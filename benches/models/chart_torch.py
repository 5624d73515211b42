"""A span CRF over SST's binary trees, padded and vectorised by width."""

from collections.abc import Sequence

import harness
import torch
from chart_shared import RATE, STEPS, Example, load
from torch.nn.utils.rnn import pad_sequence


def inside(scores: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
    starts = ends = scores.diagonal(0, 1, 2)[..., None]
    for width in range(1, scores.shape[1]):
        new = (scores.diagonal(width, 1, 2) + (starts[:, :-1] + ends[:, 1:]).logsumexp(-1))[..., None]
        starts, ends = torch.cat([starts[:, :-1], new], 2), torch.cat([new, ends[:, 1:]], 2)
    return starts[torch.arange(len(lengths)), 0, lengths - 1]


examples, first_weights = load(harness.options(__doc__, steps=STEPS))
table, left, right = (torch.nn.Parameter(torch.from_numpy(weights)) for weights in first_weights)
optimizer = torch.optim.SGD([table, left, right], RATE)


def train_step(batch: Sequence[Example]) -> float:
    lengths = torch.tensor([len(ids) for ids, _ in batch])
    x = torch.nn.functional.embedding(
        pad_sequence([torch.from_numpy(ids) for ids, _ in batch], True), table, sparse=True
    )
    scores = (x @ left).tanh() @ (x @ right).tanh().mT
    gold = torch.diag_embed(torch.arange(x.shape[1]) < lengths[:, None])
    for mask, (_, spans) in zip(gold.numpy(), batch, strict=True):
        mask[spans[:, 0], spans[:, 1]] = True
    loss = (inside(scores, lengths) - (scores * gold).sum((1, 2))).mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()


harness.train(train_step, examples, "training sentences")
