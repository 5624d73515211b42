"""A greedy parser, batched by hand: it moves in lockstep without gradients, then scores all moves at once."""

from collections.abc import Sequence

import harness
import numpy as np
import torch
from parser_shared import FEATURES, HIDDEN, MOVES, RATE, STEPS, UNITS, WIDTH, Configuration, Sentence, load
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_sequence, pad_packed_sequence
from torch_weights import assign


class Parser(nn.Module):
    def __init__(self, weights: harness.Weights) -> None:
        super().__init__()
        self.embedding = nn.Embedding(*weights["embedding/weight"].shape, sparse=True)
        self.encoder = nn.LSTM(WIDTH, UNITS, bidirectional=True)
        self.hidden, self.output = nn.Linear(FEATURES * 2 * UNITS, HIDDEN), nn.Linear(HIDDEN, len(MOVES))
        converted = {name: values for name, values in weights.items() if not name.startswith("encoder")}
        for direction, suffix in (("forward", "l0"), ("backward", "l0_reverse")):
            for ours, theirs in (("input_weight", "weight_ih"), ("hidden_weight", "weight_hh"), ("bias", "bias_ih")):
                i, f, o, g = np.split(weights[f"encoder/0/{direction}/0/{ours}"].T, 4)
                converted[f"encoder/{theirs}_{suffix}"] = np.concatenate([i, f, g, o])
            # The second bias stands for dyngrad's constant on the forget gate.
            converted[f"encoder/bias_hh_{suffix}"] = np.repeat(np.float32([0, 1, 0, 0]), UNITS)
            self.encoder.get_parameter(f"bias_hh_{suffix}").requires_grad_(False)
        assign(self, converted)

    def score(self, encoded: Tensor, features: Tensor, allowed: Tensor) -> Tensor:
        x = encoded.index_select(0, features.flatten()).view(len(features), -1)
        return self.output(self.hidden(x).tanh()).masked_fill(~allowed, -torch.inf)

    def forward(self, batch: Sequence[Sentence]) -> Tensor:
        words = pack_sequence([torch.from_numpy(sentence.words) for sentence in batch], enforce_sorted=False)
        padded, _ = pad_packed_sequence(self.encoder(words._replace(data=self.embedding(words.data)))[0], True)
        encoded = padded.flatten(0, 1)
        states = [(row * padded.shape[1], Configuration(sentence.heads)) for row, sentence in enumerate(batch)]
        features, allowed, best = [], [], []
        with torch.no_grad():
            while states := [(start, state) for start, state in states if not state.done()]:
                features.append(torch.tensor([[start + word for word in state.features()] for start, state in states]))
                allowed.append(torch.tensor([state.allowed() for _, state in states]))
                moves = self.score(encoded, features[-1], allowed[-1]).argmax(-1).tolist()
                for (_, state), move in zip(states, moves, strict=True):
                    best.append(state.best())
                    state.apply(move)
        scores = self.score(encoded, torch.cat(features), torch.cat(allowed)).log_softmax(-1)
        return -torch.where(torch.tensor(best), scores, -1e9).logsumexp(-1).mean()


def train_step(batch: Sequence[Sentence]) -> float:
    loss = model(batch)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()


sentences, first_weights = load(harness.options(__doc__, steps=STEPS))
model = Parser(first_weights)
optimizer = torch.optim.SGD(model.parameters(), RATE)
harness.train(train_step, sentences, "training sentences")
