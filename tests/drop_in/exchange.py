"""Saves models in one folder and loads those of another, on whichever `dynet` it imports.

usage: python -m drop_in.exchange FOLDER_TO_SAVE_IN FOLDER_TO_LOAD_FROM
"""

import json
import sys
from pathlib import Path

import dynet as dy

RECURRENT = ["SimpleRNN", "GRU", "CoupledLSTM", "CompactVanillaLSTM", "VanillaLSTM", "SparseLSTM"]


class Layer:
    """A program's own class, with what `dy.save` asks of it."""

    def __init__(self, size, activation, model):
        self.spec, self.part = (size, activation), model.add_subcollection("layer")
        self.weight = self.part.add_parameters((size, 3))

    @classmethod
    def from_spec(cls, spec, model):
        return cls(*spec, model)

    def param_collection(self):
        return self.part


def build(model):
    objects = [model.add_lookup_parameters((4, 3)), model.add_parameters((2, 3), name="w")]
    objects += [dy.BiRNNBuilder(2, 3, 4, model, dy.LSTMBuilder), Layer(2, dy.tanh, model)]
    return objects + [getattr(dy, f"{name}Builder")(2, 3, 4, model) for name in RECURRENT]


def outputs(objects):
    dy.renew_cg()
    table, weight, both_ways, layer, *builders = objects
    inputs = [table[row] for row in range(4)]
    results = [weight * inputs[0], both_ways.transduce(inputs)[1], layer.spec[1](layer.weight * inputs[0])]
    results += [builder.initial_state().transduce(inputs)[-1] for builder in builders]
    return dy.concatenate(results).value()


def save(folder):
    model = dy.ParameterCollection()
    objects = build(model)
    model.save(f"{folder}/whole")
    dy.save(f"{folder}/objects", objects)
    Path(folder, "outputs.json").write_text(json.dumps(outputs(objects)))


def load(folder):
    """The outputs after each way of loading."""
    models = [dy.ParameterCollection() for _ in range(3)]
    objects = build(models[0])
    models[0].populate(f"{folder}/whole")
    loaded = [objects, dy.load(f"{folder}/objects", models[1]), list(dy.load_generator(f"{folder}/objects", models[2]))]
    return list(map(outputs, loaded))


if __name__ == "__main__":
    # So that the pickles name this module and not `__main__`.
    from drop_in import exchange

    exchange.save(sys.argv[1])
    print(json.dumps(exchange.load(sys.argv[2])))
