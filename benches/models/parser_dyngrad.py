"""A greedy dependency parser over a BiLSTM (Kiperwasser and Goldberg, 2016), which trains on its own moves."""

from collections.abc import Sequence

import harness
from parser_shared import FEATURES, HIDDEN, MOVES, RATE, STEPS, UNITS, WIDTH, Configuration, Sentence, load

import dyngrad as dg
from dyngrad import nn


class Parser(dg.Module):
    def __init__(self, word_count: int) -> None:
        self.embedding, self.encoder = nn.Embedding(word_count, WIDTH), nn.BiRnn(nn.Lstm, WIDTH, UNITS)
        self.hidden, self.output = nn.Linear(FEATURES * 2 * UNITS, HIDDEN), nn.Linear(HIDDEN, len(MOVES))

    def losses(self, sentence: Sentence) -> dg.Expr:
        """For each move, the negative log of the chance of a best one."""
        encoded = self.encoder.scan(self.embedding(sentence.words))
        state, losses = Configuration(sentence.heads), []
        while not state.done():
            scores = self.output(self.hidden(encoded[state.features()].flatten()).tanh())
            scores = scores.masked_log_softmax(state.allowed())
            losses.append(-dg.where(state.best(), scores, -1e9).logsumexp())
            state.apply(int(scores.argmax()))
        return dg.stack(losses)


def train_step(batch: Sequence[Sentence]) -> float:
    with trainer.graph():
        loss = dg.concat(dg.map(model.losses, batch)).mean()
        loss.backward()
    trainer.step()
    return loss.item()


args = harness.options(__doc__, steps=STEPS)
sentences, first_weights = load(args)
model = Parser(len(first_weights["embedding/weight"]))
for name, weights in first_weights.items():
    model.parameters()[name].set(weights)
trainer = dg.Trainer(model, dg.optim.Sgd(RATE))
harness.train(train_step, sentences, "training sentences", args.profile)
