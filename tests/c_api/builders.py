"""The recurrent builders by kind, and shorthands for driving them."""

import numpy as np
from binding import api, value
from support import tensor_input

SEQUENCES = {
    "simple": lambda *sizes: api.CreateSimpleRNNBuilder(*sizes, False),
    "gru": api.CreateGRUBuilder,
    "coupled": api.CreateCoupledLSTMBuilder,
    "fast": api.CreateFastLSTMBuilder,
    "vanilla": lambda *sizes: api.CreateVanillaLSTMBuilder(*sizes, False, 1),
    "normed": lambda *sizes: api.CreateVanillaLSTMBuilder(*sizes, True, 1),
    "compact": api.CreateCompactVanillaLSTMBuilder,
}
LSTMS = ["coupled", "fast", "vanilla", "normed", "compact"]
TREES = {
    "nary": lambda *sizes: api.CreateNaryTreeLSTMBuilder(2, *sizes),
    "uni": api.CreateUnidirectionalTreeLSTMBuilder,
    "bi": api.CreateBidirectionalTreeLSTMBuilder,
}
KINDS = {**SEQUENCES, **TREES, "lags": lambda *sizes: api.CreateSimpleRNNBuilder(*sizes, True)}


def make(kind, model, layers=2, inputs=4, hidden=4):
    return KINDS[kind](layers, inputs, hidden, model)


def start(builder, graph, h_0=(), update=True):
    api.ResetRNNBuilderGraph(builder, graph, update)
    api.StartRNNBuilderNewSequence(builder, h_0)
    return builder


def numbers(seed, count=4):
    return np.random.RandomState(seed).uniform(-1, 1, count).astype(np.float32).tolist()


def sample(graph, seed, rows=4, batch=1):
    return tensor_input(graph, numbers(seed, rows * batch), rows, batch=batch)


def samples(graph, count, rows=4, seed=100):
    return [sample(graph, seed + index, rows) for index in range(count)]


def values(expressions):
    return [value(each) for each in expressions]


def pointer(builder):
    return api.GetRNNBuilderStatePointer(builder)


def run(builder, graph, steps=3):
    """The outputs for a fixed sequence."""
    return [api.AddRNNBuilderInput(builder, sample(graph, step)) for step in range(steps)]


def run_tree(builder, graph, ids=(0, 1, 2)):
    """The outputs of two leaves and their parent."""
    children = [[], [], ids[:2]]
    return [api.AddTreeLSTMBuilderInput(builder, ids[at], children[at], sample(graph, at)) for at in range(3)]
