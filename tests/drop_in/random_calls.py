"""Calls every function and method with arguments drawn at random, and prints how many calls succeeded.

usage: python -m drop_in.random_calls SEED COUNT
"""

import inspect
import random
import resource
import sys
from collections import defaultdict
from math import inf, nan

import numpy as np

import _dynet as dy

from .support import NAMES

SIZES = [0, 1, 1, 2, 2, 2, 3, 4, 8]
ODD = [None, -1, 2**31, 2**32 - 1, 2**70, nan, inf, "", "x", [], [[]], (), np.ones((2, 0)), np.array(["a"]), object()]
LEFT_OUT = ["init", "init_from_params", "DynetParams", "print_graphviz", "Trainer"]


class Caller:
    def __init__(self, seed):
        self.random, self.objects = random.Random(seed), defaultdict(list)

    def start(self):
        self.objects.clear()
        model = dy.ParameterCollection()
        self.keep([dy.renew_cg(), model, model.add_parameters((2, 2)), model.add_lookup_parameters((3, 2))])
        self.keep([dy.ones(2), dy.ones(2, 2), dy.ones((2, 2, 2)), dy.ones(8), dy.ones(2).tensor_value()])
        self.keep(dy.LSTMBuilder(1, 2, 2, model).initial_state())

    def keep(self, result):
        if isinstance(result, list | tuple):
            for item in result[:4]:
                self.keep(item)
        else:
            for kind in type(result).__mro__:
                self.objects[kind.__name__].append(result)

    def argument(self, name, kind):
        choice = self.random.choice

        def several(draw):
            return [draw() for _ in range(choice([0, 1, 1, 2, 2, 3]))]

        if self.random.random() < 0.05:
            return choice([choice(ODD), [choice(ODD), 2], [2, choice(ODD)]])
        if kind in ["Expression", "LookupParameters", "ParameterCollection", "_RNNBuilder"]:
            return choice(self.objects[kind])
        if name in ["model", "params"]:
            return choice(self.objects["ParameterCollection"])
        if name in ["xs", "exprs", "exps", "es", "vecs", "x_t"]:
            return several(lambda: choice(self.objects["Expression"]))
        if kind in ["list", "tuple"] or kind.startswith("seq") or name in ["dim", "shape", "rows"] and not kind:
            return several(lambda: choice(SIZES))
        known = {
            "other": lambda: choice([*self.objects["Expression"], 2.0]),
            "index": lambda: choice([1, -1, slice(choice(SIZES), choice(SIZES)), (slice(None), slice(0, 2, 3))]),
            "arr": lambda: np.ones(several(lambda: choice(SIZES))),
            "array": lambda: np.ones(several(lambda: choice(SIZES))),
            "init": lambda: choice([None, 1, "he", "identity", "normal", *self.objects["PyInitializer"]]),
            "states": lambda: several(lambda: choice(self.objects["RNNState"])),
            "rnn_builder_factory": lambda: choice([dy.GRUBuilder, dy.SparseLSTMBuilder]),
            "gradient_mode": lambda: "straight_through_gradient",
            "fname": lambda: choice(["first", "second"]),
            "filename": lambda: "dump",
            "key": lambda: choice(["", "/_0", "/_1"]),
            "name": lambda: choice(["", "w"]),
            "device": lambda: "",
        }
        return known.get(name, lambda: choice([0, 0.5, 1] if kind == "float" else SIZES))()

    def call(self, row):
        *owner, name = row["name"].split(".")[1:]
        target = self.random.choice(self.objects[owner[0]]) if owner else dy
        scope = {}
        exec(f"from __future__ import annotations\ndef listed({row['parameters']}): pass", scope)
        arguments = []
        for own in inspect.signature(scope["listed"]).parameters.values():
            if own.default is not own.empty and self.random.random() < 0.3:
                break
            arguments.append(self.argument(own.name, "" if own.annotation is own.empty else own.annotation))
        result = getattr(target, name)(*arguments)
        # Reading a huge value would only test the machine.
        if isinstance(result, dy.Expression) and np.prod([*result.dim()[0], result.dim()[1]], dtype=float) > 1e5:
            return self.start()
        self.keep(result)
        if isinstance(result, dy.Expression) and self.random.random() < 0.3:
            dy.sum_batches(dy.sum_elems(result)).backward()


def main(seed, count):
    resource.setrlimit(resource.RLIMIT_AS, (8 << 30, 8 << 30))
    rows = [row for row in NAMES if row["kind"] in ["function", "class", "method", "operator"]]
    rows = [row for row in rows if not row["name"].startswith("dynet_config") and row["name"][6:] not in LEFT_OUT]
    rows = [row for row in rows if "DynetParams" not in row["name"]]
    caller, succeeded = Caller(seed), 0
    for number in range(count):
        if number % 300 == 0:
            caller.start()
        row = caller.random.choice(rows)
        try:
            caller.call(row)
            succeeded += 1
        except Exception as error:
            assert "internal error" not in str(error), row["name"]
    print(succeeded)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
